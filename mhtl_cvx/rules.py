"""The named sources, and the paper's rules for the margins, λ and β (its section 5 and Problem 5)."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.limits import check_size, check_width
from mhtl_cvx.problem import PENALTIES, Problem
from mhtl_cvx.problem.pairs import pair_count

SOURCES = ("identity", "zero", "mahalanobis")
MARGIN_RULES = ("distance", "squared")
PERCENTILES = (5, 95)

COLLINEAR = 1e-7
"""A singular value of the standardised data below this share of the largest is rounding."""

INDEFINITE = 1e-7
"""A negative eigenvalue of the source above this share of the largest is more than rounding."""

NO_LOSS = 1e-12
"""A loss below this share of the larger margin is rounding, as when all distances are equal."""

CHUNK = 2**20
"""How many distances or breakpoints are worked on at once."""


def named_source(name: str, X: ArrayLike) -> Floats:
    """The identity, the zero matrix, or the inverse of the covariance of X (with n − 1)."""
    data = arguments.data_matrix(X)
    n, d = data.shape
    if arguments.choice("source", name, SOURCES) != "mahalanobis":
        return np.eye(d) if name == "identity" else np.zeros((d, d))
    centred = data - data[0]  # Makes a constant column exactly 0.
    centred = (centred - centred.mean(axis=0)) / math.sqrt(n - 1)
    spread = np.linalg.norm(centred, axis=0)
    spread[spread == 0] = 1.0
    _, values, directions = np.linalg.svd(centred / spread, full_matrices=False)
    rank = int(np.sum(values > COLLINEAR * values[0]))
    if rank == d:
        factor = directions / values[:, None] / spread
    else:
        warnings.warn(
            f"The covariance of X is singular (rank {rank} of {d}), so the Mahalanobis source is its "
            "pseudo-inverse. Drop constant or collinear columns to avoid this.",
            MhtlWarning,
            stacklevel=2,
        )
        root = values[:rank, None] * directions[:rank] * spread
        factor = np.linalg.pinv(root, rcond=0).T if rank else root
    return factor.T @ factor


class _SourceDistances:
    """d_pᵀ M_S d_p for every pair, the pairs within a class first."""

    def __init__(self, X: Floats, codes: Indices, source: Floats) -> None:
        from scipy.spatial.distance import cdist, pdist

        check_size(len(X))
        self.weight = 2 / len(X) ** 2
        self.norm = math.hypot(*source.flat)
        Y = _embed(X, source)[np.argsort(codes, kind="stable")]
        sizes = np.bincount(codes)
        self.all = np.empty(pair_count(len(X)))
        self.same, self.different = np.split(self.all, [int(np.sum(sizes * (sizes - 1) // 2))])
        within = between = 0
        for size, stop in zip(sizes.tolist(), np.cumsum(sizes).tolist(), strict=True):
            members, later = Y[stop - size : stop], Y[stop:]
            out = self.same[within : within + size * (size - 1) // 2]
            within += pdist(members, "sqeuclidean", out=out).size
            out = self.different[between : between + size * len(later)].reshape(size, len(later))
            between += cdist(members, later, "sqeuclidean", out=out).size

    def margins(self, rule: str) -> tuple[float, float]:
        values = np.sqrt(self.all) if rule == "distance" else self.all.copy()
        near, far = np.percentile(values, PERCENTILES, overwrite_input=True)
        return float(near), float(far)

    def loss(self, near: float, far: float) -> float:
        total = 0.0
        for start in range(0, len(self.all), CHUNK):
            total += (self.same[start : start + CHUNK] - near).clip(0).sum()
            total += (far - self.different[start : start + CHUNK]).clip(0).sum()
        return float(self.weight * total)


def _embed(X: Floats, source: Floats) -> Floats:
    """Points whose Euclidean distances are those of X under the source."""
    diagonal = np.diag(source)
    if np.array_equal(source, np.eye(len(source))):
        return X
    X = X - X[0]  # An offset would cost digits in the product.
    if np.array_equal(source, np.diag(diagonal.clip(0))):
        return X * np.sqrt(diagonal)
    # Equilibrating keeps small columns accurate, but it magnifies noise on a diagonal that should be 0.
    for scale in (np.sqrt(np.where(diagonal > 0, diagonal, np.abs(source).max())), np.ones(len(source))):
        values, vectors = np.linalg.eigh(source / scale / scale[:, None])
        if values[0] >= -INDEFINITE * values[-1]:
            return (X * scale) @ (vectors * np.sqrt(values.clip(0)))
    raise InputError(
        f"source is not positive semidefinite (it has the eigenvalue {values[0]:.3g}), so the rules have no "
        "distances to work from. Give lam, margins and a number for beta (--lam, --margins, --beta)."
    )


class _Complexity:
    """C(βM_S) = √(L_T(βM_S)/λ) + β‖M_S‖_F at many β, from one sort."""

    def __init__(self, distances: _SourceDistances, lam: float, margins: tuple[float, float]) -> None:
        self.distances, self.lam, self.margins = distances, lam, margins
        distances.same.sort()
        distances.different.sort()
        self.largest_same = _running_sum(distances.same[::-1])
        self.smallest_different = _running_sum(distances.different)

    def __call__(self, betas: Floats) -> Floats:
        (near, far), distances = self.margins, self.distances
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            too_far = len(distances.same) - np.searchsorted(distances.same, near / betas, side="right")
            too_near = np.searchsorted(distances.different, far / betas)
        loss = (betas * self.largest_same[too_far] - near * too_far).clip(0)
        loss += (far * too_near - betas * self.smallest_different[too_near]).clip(0)
        return np.sqrt(distances.weight * loss / self.lam) + betas * distances.norm

    def minimiser(self) -> float:
        """C is concave between the breakpoints γ_p / d_pᵀM_S d_p, so one of them, or 0, is the minimum."""
        best, least = 0.0, self(np.zeros(1))[0]
        kinds = zip((1, -1), self.margins, (self.distances.same, self.distances.different), strict=True)
        for sign, margin, distances in kinds:
            for start in range(0, len(distances), CHUNK):
                with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                    q = distances[start : start + CHUNK]
                    betas = margin / q
                    # Rounding must not leave the hinge active: the root would magnify that.
                    active = np.flatnonzero(sign * (q - margin / betas) > 0)
                    betas[active] = np.nextafter(betas[active], -sign * np.inf)
                    betas = betas[betas * self.distances.norm < least]
                values = self(betas)
                if len(values) and values.min() < least:
                    best, least = float(betas[values.argmin()]), values.min()
        return best


def _running_sum(values: Floats) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums


def _complexity_of(problem: Problem) -> _Complexity:
    distances = _SourceDistances(problem.X, problem.codes, problem.base_source)
    return _Complexity(distances, problem.lam, problem.margins)


def complexity(problem: Problem, betas: ArrayLike) -> Floats:
    """C(β · `problem.base_source`) at each β ≥ 0, with the problem's λ and margins."""
    values = np.abs(arguments.real_array("betas", betas))
    if np.any(np.less(betas, 0)):
        raise InputError("betas holds a negative value. Give weights that are 0 or more.")
    return _complexity_of(problem)(values)


def best_beta(problem: Problem) -> float:
    """β*, the global minimiser of `complexity` over β ≥ 0 (Problem 5)."""
    return _complexity_of(problem).minimiser()


def from_rules(
    X: ArrayLike,
    y: ArrayLike,
    *,
    source: Any = "identity",
    beta: float | str = 1.0,
    lam: float | None = None,
    margins: tuple[float, float] | None = None,
    margin_rule: str = "distance",
    penalty: str = "squared",
) -> Problem:
    """Make a Problem, with the paper's rule for each parameter that is left open.

    In this order, all from the unweighted source M_S (from the identity if M_S is zero):

    1. `margins=None`: the 5th and 95th percentiles of √(d_pᵀ M_S d_p) over the pairs, or of
       d_pᵀ M_S d_p itself with `margin_rule="squared"`.
    2. `lam=None`: λ = L_T(M_S)/‖M_S‖²_F.
    3. `beta="auto"`: β minimises C(βM_S) = √(L_T(βM_S)/λ) + ‖βM_S‖_F.

    `source` is "identity", "zero", "mahalanobis", or whatever `Problem` takes. The problem's source is βM_S.
    """
    arguments.choice("margin_rule", margin_rule, MARGIN_RULES)
    arguments.choice("penalty", penalty, PENALTIES)
    search = isinstance(beta, str) and beta == "auto"
    weight = 0.0 if search else arguments.number("beta (unless 'auto')", beta, positive=False)
    lam = None if lam is None else arguments.number("lam", lam, positive=True)
    margins = None if margins is None else arguments.margin_pair(margins)
    check_width(arguments.data_matrix(X).shape[1])
    base = Problem(X, y, source=named_source(source, X) if isinstance(source, str) else source, lam=1e-300)
    rules = dict.fromkeys(("source", "beta", "lam", "margins"), "given")
    if isinstance(source, str):
        rules["source"] = source

    if search or lam is None or margins is None:
        zero = not base.source.any()
        under = "the identity" if zero else "the source"
        distances = _SourceDistances(base.X, base.codes, np.eye(base.d) if zero else base.source)
        if margins is None:
            margins = _margins_by_rule(distances, margin_rule, under)
            kind = "distances" if margin_rule == "distance" else "squared distances"
            rules["margins"] = f"5th and 95th percentiles of the {kind} under {under}"
        if lam is None:
            lam = _lam_by_rule(distances, margins, under)
            rules["lam"] = f"loss of {under} over its squared norm"
        if search:
            weight = 0.0 if zero else _Complexity(distances, lam, margins).minimiser()
            rules["beta"] = "global minimum of C(β·source)"

    parameters: dict[str, Any] = {"lam": lam, "margins": margins, "penalty": penalty}
    problem = base.with_changes(source=weight * base.source, **parameters)
    return problem.with_origin(weight, base.source, rules)


def _margins_by_rule(distances: _SourceDistances, rule: str, under: str) -> tuple[float, float]:
    near, far = distances.margins(rule)
    if far == 0:
        raise InputError(
            f"The rule for the margins gives far = 0, because nearly all rows coincide under {under}. "
            "Give margins=(near, far) (--margins NEAR FAR)."
        )
    return near, far


def _lam_by_rule(distances: _SourceDistances, margins: tuple[float, float], under: str) -> float:
    loss = distances.loss(*margins)
    lam = loss / distances.norm / distances.norm if loss > NO_LOSS * max(margins) else 0.0
    if not 0 < lam < math.inf:
        reason = f"{under} already meets every margin" if lam == 0 else f"{under} is so small"
        raise InputError(f"The rule for lam gives {lam:g}, because {reason}. Give lam (--lam L).")
    return lam
