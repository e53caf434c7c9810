"""Looking for the points and labels that come nearest to a bound.

Random samples stay far below the bounds, so they would pass a wrong constant. The search starts from random
data and climbs twice: on the closed form of `linear`, which is quick, and then on proven optima, where λ and
the margins move too. Only the proven value of the result is reported.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

from mhtl_cvx.arguments import Floats, Indices, whole
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import round_down
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.bounds import linear
from mhtl_cvx.stability.bounds.checks import Check, judge_quantity
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import solve_all
from mhtl_cvx.stability.plan import AUTO_SOLVES

SEARCHED = {"theorem3": "loss_change", "theorem1": "epsilon"}

MAX_COORDINATES = 400
"""The climb takes finite differences in every coordinate of every point."""

GAIN = 1e-6
"""A smaller relative gain is not worth another round."""

ROUNDS = 6
"""The most rounds of a climb."""

CLASSES = 3
"""A random start has at most so many labels."""

LAM = 1.0
"""With the diameter scaled to 1, this λ is well inside the regime of `linear`."""

MARGINS = (0.0, 4.0)
"""So are these margins."""

Score = Callable[[Floats, Indices], float]


@dataclass(frozen=True)
class Found:
    """The best case of a search.

    For Theorem 1, D is uniform on `pool`. For Theorem 3, T is its first n rows, and its last row replaces the
    last of them.
    """

    claim: str
    pool: Problem
    n: int
    observed: Interval
    """A proven interval around the quantity that the theorem bounds."""
    checks: tuple[Check, ...]
    """Against the paper's bound, then the sharper one."""
    ratio: float
    """A proven lower bound on the share of the sharper bound that is reached."""
    constant: float
    """A proven lower bound on observed · λn/k². The paper allows 4 for Theorem 3, and 8 for Theorem 1."""


def search(
    claim: str,
    *,
    n: int,
    pool_size: int | None = None,
    d: int | None = None,
    restarts: int = 12,
    steps: int = 20,
    seed: int = 0,
) -> Found:
    """Search for the worst case of "theorem3" or "theorem1" at sample size `n`.

    Args:
        pool_size: for Theorem 1, the number of points that D is uniform on. The default is n.
        d: the dimension. The default is 2 for Theorem 3, and room for a simplex for Theorem 1.
        restarts: random starts of the climb on the closed form.
        steps: random moves tried afterwards on proven optima. A pool with too many samples to enumerate
            takes none, and its ε is proven by the closed form.
    """
    if claim not in SEARCHED:
        raise InputError(f"claim must be one of {', '.join(SEARCHED)}, not {claim!r}.")
    n = whole("n", n, 2)
    steps = whole("steps", steps, 0)
    rng = np.random.default_rng(whole("seed", seed, 0))
    size = n + 1 if claim == "theorem3" else whole("pool_size", n if pool_size is None else pool_size, 2)
    d = whole("d", (2 if claim == "theorem3" else size - 1) if d is None else d, 1)
    if size * d > MAX_COORDINATES:
        raise InputError(
            f"{size} points in {d} dimensions are over {MAX_COORDINATES} coordinates. Use fewer."
        )

    def score(points: Floats, labels: Indices) -> float:
        if claim == "theorem3":
            return linear.scaled_loss_change(points, labels)
        return float(linear.scaled_epsilon(points, labels, n))

    climbs = [
        _climb(score, rng.normal(size=(size, d)), rng.integers(rng.integers(1, CLASSES + 1), size=size))
        for _ in range(whole("restarts", restarts, 1))
    ]
    pool = Problem(*max(climbs, key=lambda climbed: score(*climbed)), lam=LAM, margins=MARGINS)
    if claim == "theorem1" and math.comb(size + n - 1, n) > AUTO_SOLVES:
        return _found(claim, pool, n, Interval.of(linear.exact_epsilon(pool, n)))
    best = _prove(claim, pool, n)
    for _ in range(steps):
        best = max(best, _prove(claim, _move(best.pool, rng), n), key=lambda found: found.constant)
    return best


def _climb(score: Score, points: Floats, labels: Indices) -> tuple[Floats, Indices]:
    """Slide the points and let them jump, in turn, until no jump helps."""
    points = _unit_diameter(points)
    for _ in range(ROUNDS):
        points = _best_points(score, points, labels)
        before = score(points, labels)
        points, labels = _best_jumps(score, points, labels)
        if score(points, labels) == before:
            break
    return _unit_diameter(points), labels


def _best_jumps(score: Score, points: Floats, labels: Indices) -> tuple[Floats, Indices]:
    """Give each example in turn the best label, at its own place or at another example's."""
    best = score(points, labels)
    rows = range(len(labels))
    for row, place, label in itertools.product(rows, rows, [*np.unique(labels), labels.max() + 1]):
        moved = points.copy()
        relabelled = labels.copy()
        moved[row] = points[place]
        relabelled[row] = label
        if (value := score(moved, relabelled)) > best * (1 + GAIN):
            best = value
            points = moved
            labels = relabelled
    return points, labels


def _best_points(score: Score, points: Floats, labels: Indices) -> Floats:
    """A local maximum of the score among points no more than 1 apart."""
    shape = points.shape
    first, second = np.triu_indices(len(points), 1)
    incidence = np.eye(len(points))[first] - np.eye(len(points))[second]

    def room(flat: Floats) -> Floats:
        return 1 - np.square(incidence @ flat.reshape(shape)).sum(axis=1)

    def room_jacobian(flat: Floats) -> Floats:
        return (-2 * incidence[:, :, None] * (incidence @ flat.reshape(shape))[:, None]).reshape(
            len(first), -1
        )

    with np.errstate(all="ignore"):
        moved = minimize(
            lambda flat: -score(flat.reshape(shape), labels),
            points.ravel(),
            method="SLSQP",
            constraints={"type": "ineq", "fun": room, "jac": room_jacobian},
            options={"maxiter": 100, "ftol": GAIN**1.5},
        ).x.reshape(shape)
        moved = _unit_diameter(moved)
        return moved if score(moved, labels) > score(points, labels) else points


def _unit_diameter(points: Floats) -> Floats:
    return (points - points[0]) / pdist(points).max()


def _move(pool: Problem, rng: np.random.Generator) -> Problem:
    """A random neighbour. Small λ and other margins reach cases in which hinges switch and the cone binds."""
    points = pool.X.copy()
    labels = pool.codes.copy()
    if rng.random() < 0.5:
        points += 10 ** rng.uniform(-3, -0.5) * rng.normal(size=points.shape)
    if rng.random() < 0.25:
        labels[rng.integers(pool.n)] = rng.integers(labels.max() + 2)
    moved = pool.with_changes(X=_unit_diameter(points), y=labels)
    if rng.random() < 0.25:
        return moved
    return moved.with_changes(
        lam=10 ** rng.uniform(-2, 0.5), margins=(rng.uniform(0, 1.2), rng.uniform(0.5, 2))
    )


def _prove(claim: str, pool: Problem, n: int) -> Found:
    if claim == "theorem1":
        return _found(claim, pool, n, solve_all(pool, n).epsilon)
    pair = measure.compare(*(measure.subsample(pool, [*range(n - 1), last], pool.lam) for last in (n - 1, n)))
    return _found(claim, pool, n, measure.loss_change(Domain(pool), pair.first, pair.second))


def _found(claim: str, pool: Problem, n: int, observed: Interval) -> Found:
    key = SEARCHED[claim]
    k = Domain(pool).k
    ratio = round_down(observed.low / QUANTITIES[key].exact_bounds["sharper"](k, pool.lam, n))
    constant = round_down(observed.low * Fraction(pool.lam) * n / k**2)
    return Found(claim, pool, n, observed, judge_quantity(key, observed, k, pool.lam, n), ratio, constant)
