"""Choosing a source metric: the curve C(βM_S), its minimiser β*, and the bound of Theorem 5."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import exact_loss
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.limits import check_size
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem import Problem, require_default
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.scaled_source import INDEFINITE
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.rules import complexity, from_rules
from mhtl_cvx.solver import solve
from mhtl_cvx.stability.measuring.domain import Domain

CURVE_POINTS = 201
"""Evenly spaced values of β on each of a curve's two scales. β* and 1 are added to them."""

K_ROUNDING = Fraction(1, 10**12)
"""A k that the caller computed in floats can be this share below the exact one, which then replaces it."""


@dataclass(frozen=True)
class Theorem5:
    """With probability 1 − δ:  L_D(M*) ≤ L_T(M*) + 2K/n + (2K + 4σ + 2m) √(ln(2/δ)/(2n)).

    Here K = 4k²/λ, σ = max(near, far) and m = 2k·C(M_S). `value` is the right-hand side, and `loss`,
    `fast_term` and `slow_term` are its three parts. Each is evaluated exactly and rounded up. `trivial` is
    max(far, k·λ_max(M) − near), in floats: no pair of the domain has a larger loss.

    The theorem takes k over the whole domain, and λ, the margins and the source as fixed before the sample
    was drawn. `from_sample` names those that are known to have come from the sample instead.
    """

    n: int
    delta: float
    k: float
    K: float
    sigma: float
    complexity: float
    m: float
    loss: float
    fast_term: float
    slow_term: float
    value: float
    trivial: float
    from_sample: tuple[str, ...]

    @property
    def vacuous(self) -> bool:
        """Whether the bound says no more than `trivial`, which needs no theorem."""
        return self.value >= self.trivial


@dataclass(frozen=True, eq=False)
class SourceReview:
    """One source: C(βM_S) at each of `betas`, and the solution and the bound with the source β*M_S."""

    name: str
    betas: Floats
    curve: Floats
    solution: Solution
    bound: Theorem5

    @property
    def beta(self) -> float:
        """β*."""
        return self.solution.problem.beta

    @property
    def discarded(self) -> bool:
        """Whether β* = 0, so that the penalty pulls toward the zero matrix and not toward this source."""
        return self.beta == 0 and bool(self.solution.problem.base_source.any())

    @property
    def unweighted(self) -> float:
        """C(M_S), the curve at β = 1."""
        return float(self.curve[np.searchsorted(self.betas, 1.0)])


@dataclass(frozen=True, eq=False)
class SourceComparison:
    """The reviews, in the order given."""

    reviews: tuple[SourceReview, ...]

    def __getitem__(self, name: str) -> SourceReview:
        return {review.name: review for review in self.reviews}[name]

    def __iter__(self) -> Iterator[SourceReview]:
        return iter(self.reviews)

    @property
    def comparable(self) -> bool:
        """Whether all share λ and the margins. If not, each C measures a different loss."""
        problems = [review.solution.problem for review in self.reviews]
        return len({(problem.lam, problem.margins) for problem in problems}) == 1

    @property
    def best(self) -> SourceReview | None:
        """The source of least C(β*M_S). None if they are not comparable, or if every β* is 0."""
        kept = [review for review in self.reviews if review.beta > 0]
        return min(kept, key=lambda review: review.bound.complexity) if kept and self.comparable else None


def compare_sources(
    X: ArrayLike,
    y: ArrayLike,
    sources: Any,
    *,
    shared: bool = False,
    lam: float | None = None,
    margins: tuple[float, float] | None = None,
    margin_rule: str = "distance",
    delta: float = 0.05,
    k: float | None = None,
    **posed: Any,
) -> SourceComparison:
    """For each source: trace C(βM_S) = √(L_T(βM_S)/λ) + β‖M_S‖_F, solve at β*, and evaluate Theorem 5.

    Args:
        X, y: the training sample.
        sources: one source as `MHTL` takes it, a list of them, or a dict of them by name.
        shared: take λ and the margins, where left open, from the identity for every source, so that the
            sources can be ranked. By default each sets its own, as it does in `MHTL`.
        lam, margins, margin_rule: as in `from_rules`.
        delta, k: as in `theorem5`.
        posed: `loss`, `smoothing`, `pairs`, `similar` and `weights` may only have their defaults, since
            Theorem 5 is about the hinge on all pairs.
    """
    delta = _probability(delta)
    if unknown := posed.keys() - {"loss", "smoothing", "pairs", "similar", "weights"}:
        raise TypeError(f"compare_sources() got an unexpected keyword argument {min(unknown)!r}")
    if posed:
        require_default(Problem(X, y, **posed), "compare_sources")
    check_size(*arguments.data_matrix(X).shape)
    if shared:
        common = from_rules(X, y, lam=lam, margins=margins, margin_rule=margin_rule)
        rules = {name: common.rules[name] for name in ("lam", "margins")}
        lam, margins = common.lam, common.margins
    reviews = []
    for name, source in _by_name(sources).items():
        try:
            source = as_source(source, feature_names=getattr(X, "columns", None))
            problem = from_rules(
                X, y, source=source, beta="auto", lam=lam, margins=margins, margin_rule=margin_rule
            )
        except InputError as error:
            raise InputError(f"With the source {name!r}: {error}") from error
        if shared:
            problem = problem.with_origin(problem.beta, problem.base_source, {**problem.rules, **rules})
        betas = _curve_betas(problem)
        curve = arguments.frozen(complexity(problem, betas))
        solution = solve(problem)
        reviews.append(SourceReview(name, betas, curve, solution, theorem5(solution, delta=delta, k=k)))
    return SourceComparison(tuple(reviews))


def theorem5(solution: Solution, *, delta: float = 0.05, k: float | None = None) -> Theorem5:
    """The bound of Theorem 5 for the optimum that `solution` encloses.

    Args:
        solution: from `solve`, or an estimator's `solution_`.
        delta: the bound may fail with this probability, 0 < δ < 1.
        k: max ‖x − x′‖² over the whole domain. The default is the sample's own, which can be too small.
    """
    problem = _covered_problem(solution)
    delta = _probability(delta)
    n = problem.n
    lam = Fraction(problem.lam)
    near, far = problem.margins
    diameter = _squared_diameter(problem, k)
    source_norm = Interval.distance(problem.source, np.zeros_like(problem.source))
    C = (Interval.of(exact_loss(problem, problem.source) / lam).sqrt() + source_norm).high
    root = (Interval.of(2 / Fraction(delta)).log() / (2 * n)).sqrt().high
    K = 4 * diameter**2 / lam
    sigma = Fraction(max(near, far))
    m = 2 * diameter * C
    # The loss is k-Lipschitz, and it is also no larger than the objective.
    loss = min(exact_loss(problem, solution.M) + diameter * Fraction(solution.radius), solution.exact_upper)
    fast = 2 * K / n
    slow = (2 * K + 4 * sigma + 2 * m) * root
    exact = {"k": diameter, "K": K, "sigma": sigma, "complexity": C, "m": m}
    exact |= {"loss": loss, "fast_term": fast, "slow_term": slow, "value": loss + fast + slow}
    return Theorem5(
        n=n,
        delta=delta,
        trivial=max(far, round_up(diameter) * float(np.linalg.eigvalsh(solution.M)[-1]) - near),
        from_sample=(("k",) if k is None else ()) + _chosen_from_sample(problem),
        **{name: round_up(value) for name, value in exact.items()},
    )


def _by_name(sources: Any) -> dict[str, Any]:
    if isinstance(sources, Mapping):
        pairs = [(str(name), source) for name, source in sources.items()]
    else:
        listed = sources if isinstance(sources, list | tuple) and not _is_rows(sources) else [sources]
        pairs = [(s if isinstance(s, str) else f"source {place}", s) for place, s in enumerate(listed, 1)]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("sources is empty or repeats a name. Give one or more, such as ['identity', M].")
    return dict(pairs)


def _is_rows(items: Sequence[Any]) -> bool:
    """Whether a list is one matrix, written as its rows."""
    first = items[0] if items else None
    return isinstance(first, list | tuple | np.ndarray) and len(first) > 0 and np.isscalar(first[0])


def _curve_betas(problem: Problem) -> Floats:
    """From 0 to past 1, and again over the source's own scale: to where ‖βM_S‖ alone is twice C(0)."""
    steps = np.linspace(0, 1, CURVE_POINTS)
    norm = frobenius(problem.base_source)
    reach = 2 * complexity(problem, [0.0])[0] / norm if norm else 0.0
    return arguments.frozen(np.unique([*steps * 1.25, *steps * reach, problem.beta, 1.0]))


def _covered_problem(solution: Any) -> Problem:
    if not isinstance(solution, Solution):
        raise InputError(f"solution is a {type(solution).__name__}. Give solve's result, or model.solution_.")
    problem = solution.problem
    require_default(problem, "Theorem 5")
    if not isinstance(problem.penalty_function, Squared):
        raise InputError(
            f'Theorem 5 needs the squared penalty, not {problem.penalty!r}. Solve with penalty="squared".'
        )
    eigenvalues = np.linalg.eigvalsh(problem.source)
    if eigenvalues[0] < -INDEFINITE * eigenvalues[-1]:
        raise InputError("Theorem 5 needs a positive semidefinite source. Clip its negative eigenvalues.")
    return problem


def _probability(delta: Any) -> float:
    if arguments.number("delta", delta, positive=True) >= 1:
        raise InputError(f"delta is the chance that the bound fails. Give a value below 1, not {delta}.")
    return float(delta)


def _squared_diameter(problem: Problem, k: float | None) -> Fraction:
    own = Domain(problem).k
    if k is None:
        return own
    given = Fraction(arguments.number("k", k, positive=False))
    if given < own * (1 - K_ROUNDING):
        raise InputError(
            f"k is {k}, but two rows of X are at squared distance {round_up(own):.6g}. "
            "Give the largest squared distance in the whole domain."
        )
    return max(given, own)


def _chosen_from_sample(problem: Problem) -> tuple[str, ...]:
    fixed = ("given", "identity", "zero")
    chosen = [name for name, rule in problem.rules.items() if rule not in fixed]
    return tuple(name for name in chosen if name != "beta" or problem.base_source.any())
