"""The named sources, and the paper's rules for the margins, λ and β (its section 5 and Problem 5)."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.problem import PENALTIES, Problem, penalties
from mhtl_cvx.problem.scaled_source import SourceDistances, complexity_curve

SOURCES = ("identity", "zero", "mahalanobis")
MARGIN_RULES = ("distance", "squared")

PAPER_PENALTIES = (penalties.Squared, penalties.Norm)
"""The rules for λ and β weigh the loss against ‖M_S‖_F, which says nothing about any other penalty."""

COLLINEAR = 1e-7
"""A singular value of the standardised data below this share of the largest is rounding."""

NO_LOSS = 1e-12
"""A loss below this share of the problem's scale is rounding, as when all distances are equal."""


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
        remedy = "Give more rows than columns" if n <= d else "Drop constant or collinear columns"
        warnings.warn(
            f"The covariance of X is singular (rank {rank} of {d}), so the Mahalanobis source is its "
            f"pseudo-inverse. {remedy} to avoid this.",
            MhtlWarning,
            stacklevel=2,
        )
        root = values[:rank, None] * directions[:rank] * spread
        factor = np.linalg.pinv(root, rcond=0).T if rank else root
    return factor.T @ factor


def _complexity_of(problem: Problem) -> Any:
    distances = SourceDistances(problem, problem.base_source)
    return complexity_curve(distances, problem.lam, problem.margins)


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
    y: ArrayLike | None = None,
    *,
    source: Any = "identity",
    beta: float | str = 1.0,
    lam: float | None = None,
    margins: tuple[float, float] | None = None,
    margin_rule: str = "distance",
    penalty: str = "squared",
    loss: str = "hinge",
    smoothing: float = 1.0,
    pairs: ArrayLike | None = None,
    similar: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Problem:
    """Make a Problem, with the paper's rule for each parameter that is left open.

    In this order, all from the unweighted source M_S (from the identity if M_S is zero):

    1. `margins=None`: the 5th and 95th percentiles of √(d_pᵀ M_S d_p) over the pairs, or of
       d_pᵀ M_S d_p itself with `margin_rule="squared"`.
    2. `lam=None`: λ = L_T(M_S)/‖M_S‖²_F.
    3. `beta="auto"`: β minimises C(βM_S) = √(L_T(βM_S)/λ) + ‖βM_S‖_F.

    `source` is "identity", "zero", "mahalanobis", or whatever `Problem` takes. The problem's source is βM_S.
    The rules use the problem's own pairs, weights and loss, but the percentiles are unweighted.
    """
    arguments.choice("margin_rule", margin_rule, MARGIN_RULES)
    arguments.choice("penalty", penalty, PENALTIES)
    search = isinstance(beta, str) and beta == "auto"
    weight = 0.0 if search else arguments.number("beta (unless 'auto')", beta, positive=False)
    lam = None if lam is None else arguments.number("lam", lam, positive=True)
    margins = None if margins is None else arguments.margin_pair(margins)
    if (search or lam is None) and penalties.BY_NAME[penalty] not in PAPER_PENALTIES:
        raise InputError(
            f"The paper has no rule for lam or beta with the penalty {penalty!r}. Give a number for each "
            "(--lam L, --beta B)."
        )
    data = arguments.data_matrix(X, listed=pairs is not None)
    matrix = named_source(source, data) if isinstance(source, str) else source
    listed: dict[str, Any] = {"pairs": pairs, "similar": similar, "weights": weights}
    base = Problem(X, y, source=matrix, lam=1e-300, loss=loss, smoothing=smoothing, **listed)
    rules = dict.fromkeys(("source", "beta", "lam", "margins"), "given")
    if isinstance(source, str):
        rules["source"] = source

    if search or lam is None or margins is None:
        zero = not base.source.any()
        under = "the identity" if zero else "the source"
        distances = SourceDistances(base, np.eye(base.d) if zero else base.source)
        if margins is None:
            margins = _margins_by_rule(distances, margin_rule, under)
            kind = "distances" if margin_rule == "distance" else "squared distances"
            rules["margins"] = f"5th and 95th percentiles of the {kind} under {under}"
        if lam is None:
            lam = _lam_by_rule(distances, margins, under)
            rules["lam"] = f"loss of {under} over its squared norm"
        if search:
            weight = 0.0 if zero else complexity_curve(distances, lam, margins).minimiser()
            rules["beta"] = "global minimum of C(β·source)"

    parameters: dict[str, Any] = {"lam": lam, "margins": margins, "penalty": penalty}
    problem = base.with_changes(source=weight * base.source, **parameters)
    return problem.with_origin(weight, base.source, rules)


def _margins_by_rule(distances: SourceDistances, rule: str, under: str) -> tuple[float, float]:
    near, far = distances.margins(rule)
    if far == 0:
        raise InputError(
            f"The rule for the margins gives far = 0, because nearly all rows coincide under {under}. "
            "Give margins=(near, far) (--margins NEAR FAR)."
        )
    return near, far


def _lam_by_rule(distances: SourceDistances, margins: tuple[float, float], under: str) -> float:
    loss = distances.loss(margins)
    lam = loss / distances.norm / distances.norm if loss > NO_LOSS * distances.scale(margins) else 0.0
    if not 0 < lam < math.inf:
        reason = f"{under} already meets every margin" if lam == 0 else f"{under} is so small"
        raise InputError(f"The rule for lam gives {lam:g}, because {reason}. Give lam (--lam L).")
    return lam
