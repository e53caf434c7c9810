"""The named sources, and the paper's rules for the margins, λ and β (its section 5 and Problem 5)."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.problem import PENALTIES, Problem, penalties
from mhtl_cvx.problem.scaled_source import ScaledLoss, SourceDistances, complexity_curve, scaled_loss
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.problem.terms.keywords import DEFAULT_MARGINS, Keywords

SOURCES = ("identity", "zero", "mahalanobis")
MARGIN_RULES = ("distance", "squared")

PAPER_PENALTIES = (penalties.Squared, penalties.Norm)
"""The rules for λ and β weigh the loss against ‖M_S‖_F, which says nothing about any other penalty."""

COLLINEAR = 1e-7
"""A singular value of the standardised data below this share of the largest is rounding."""

NO_LOSS = 1e-12
"""A loss below this share of the problem's scale is rounding, as when all distances are equal."""

TINY_LAM = 1e-300
"""It stands in for λ until that is known. So small a λ makes no objective overflow."""


def named_source(name: str, X: ArrayLike) -> Floats:
    """The identity, the zero matrix, or the inverse of the covariance of X (with n − 1)."""
    data = arguments.data_matrix(X)
    n, d = data.shape
    if arguments.choice("source", name, SOURCES) != "mahalanobis":
        return np.eye(d) if name == "identity" else np.zeros((d, d))
    inverse, rank = inverse_covariance(data)
    if rank < d:
        remedy = "Give more rows than columns" if n <= d else "Drop constant or collinear columns"
        warnings.warn(
            f"The covariance of X is singular (rank {rank} of {d}), so the Mahalanobis source is its "
            f"pseudo-inverse. {remedy} to avoid this.",
            MhtlWarning,
            stacklevel=2,
        )
    return inverse


def inverse_covariance(X: Floats) -> tuple[Floats, int]:
    """The pseudo-inverse of the covariance of two or more rows (with n − 1), and its rank."""
    n, d = X.shape
    centred = X - X[0]  # Makes a constant column exactly 0.
    centred = (centred - centred.mean(axis=0)) / math.sqrt(n - 1)
    spread = np.linalg.norm(centred, axis=0)
    spread[spread == 0] = 1.0
    _, values, directions = np.linalg.svd(centred / spread, full_matrices=False)
    rank = int(np.sum(values > COLLINEAR * values[0]))
    if rank == d:
        factor = directions / values[:, None] / spread
    else:
        root = values[:rank, None] * directions[:rank] * spread
        factor = np.linalg.pinv(root, rcond=0).T if rank else root
    return factor.T @ factor, rank


def _complexity_of(problem: Problem) -> Any:
    if not problem.penalty_function.has_source:
        raise InputError(
            f"The complexity is that of a source, and the penalty {problem.penalty!r} has none. Choose the "
            "penalty 'squared'."
        )
    return complexity_curve(scaled_loss(problem, problem.base_source), problem.lam)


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
    weights: ArrayLike | str | None = None,
    triplets: ArrayLike | None = None,
    quadruplets: ArrayLike | None = None,
    targets: ArrayLike | int | str | None = None,
    margin: float = 1.0,
    pull: float = 0.0,
    diagonal: bool = False,
    constraints: Iterable[tuple[ArrayLike, float]] = (),
    spread: float = 1.0,
) -> Problem:
    """Make a Problem, with the paper's rule for each parameter that is left open.

    In this order, all from the unweighted source M_S (from the identity if M_S is zero):

    1. `margins=None`: the 5th and 95th percentiles of √(d_pᵀ M_S d_p) over the pairs, or of
       d_pᵀ M_S d_p itself with `margin_rule="squared"`.
    2. `lam=None`: λ = L_T(M_S)/‖M_S‖²_F.
    3. `beta="auto"`: β minimises C(βM_S) = √(L_T(βM_S)/λ) + ‖βM_S‖_F.
    4. `spread`, which is not the paper's: near is divided by √spread, and far is multiplied by it.

    `source` is "identity", "zero", "mahalanobis", or whatever `Problem` takes. The problem's source is βM_S.
    The other keywords are those of `Problem`.

    L_T is the problem's own loss, with its terms, weights and pull, but the percentiles are unweighted. The
    rules pay no heed to `constraints`. Triplets, quadruplets and targets have no rule for their `margin`.

    The penalties "trace", "logdet" and "none" have no rule for λ or β. Under "trace" and "none" the problem
    keeps no source, so `source` serves only the rule for the margins.
    """
    arguments.choice("margin_rule", margin_rule, MARGIN_RULES)
    kind = penalties.BY_NAME[arguments.choice("penalty", penalty, PENALTIES)]
    search = isinstance(beta, str) and beta == "auto"
    weight = 0.0 if search else arguments.number("beta (unless 'auto')", beta, positive=False)
    if not kind.has_lam:
        lam = 0.0
    elif lam is not None:
        lam = arguments.number("lam", lam, positive=True)
    margins = None if margins is None else arguments.margin_pair(margins)
    terms = Keywords(margins, pairs, similar, weights, triplets, quadruplets, targets, margin, pull)
    margins_by_rule = margins is None and not terms.compares
    _check_rules_exist(kind, lam_by_rule=lam is None, beta_by_rule=search)
    if terms.compares and (margins is not None or margin_rule != "distance"):
        raise InputError(
            f"margins (near, far) and their rule are for pairs. With {terms.listed}, give one margin "
            "(--margin)."
        )
    spread = arguments.number("spread", spread, positive=True)
    if terms.compares and spread != 1:
        raise InputError(
            f"spread moves the margins (near, far) of pairs. With {terms.listed}, give a wider margin "
            "(--margin)."
        )
    if not kind.has_source:
        _check_source_is_used(kind, source, weight, for_margins=margins_by_rule)
    if kind is penalties.LogDet and weight == 0:
        raise InputError("beta is 0, and the penalty 'logdet' needs a definite source. Give beta above 0.")

    data = arguments.data_matrix(X, listed=terms.listed is not None)
    matrix = named_source(source, data) if isinstance(source, str) else source
    base = Problem(
        X,
        y,
        source=matrix if kind.has_source else None,
        lam=TINY_LAM,
        penalty=penalty,
        loss=loss,
        smoothing=smoothing,
        diagonal=diagonal,
        constraints=constraints,
        **terms._replace(margins=margins or DEFAULT_MARGINS)._asdict(),
    )
    unweighted = base.source if kind.has_source else _source_of_margins(matrix, X, base.d)
    rules = dict.fromkeys(("source", "beta"), "given") if kind.has_source else {}
    rules |= {"lam": "given"} if kind.has_lam else {}
    rules |= {} if terms.compares else {"margins": "given"}
    if kind.has_source and isinstance(source, str):
        rules["source"] = source

    zero = not unweighted.any()
    under = "the identity" if zero else "the source"
    yardstick = np.eye(base.d) if zero else unweighted
    distances = None
    if margins_by_rule:
        distances = SourceDistances(base, yardstick)
        base = base.with_changes(margins=_margins_by_rule(distances, margin_rule, under))
        values = "distances" if margin_rule == "distance" else "squared distances"
        rules["margins"] = f"5th and 95th percentiles of the {values} under {under}"
    if search or lam is None:
        scaled = scaled_loss(base, yardstick, distances)
        if lam is None:
            lam = _lam_by_rule(scaled, under)
            rules["lam"] = f"loss of {under} over its squared norm"
        if search:
            weight = 0.0 if zero else complexity_curve(scaled, lam).minimiser()
            rules["beta"] = "global minimum of C(β·source)"

    problem = base.with_changes(source=weight * unweighted if kind.has_source else None, lam=lam)
    return with_spread(problem.with_origin(weight, base.source, rules), spread)


def with_spread(problem: Problem, spread: float) -> Problem:
    """The problem on pairs with far/near `spread` times as large, and their product as it was."""
    if spread == 1:
        return problem
    near, far = problem.margins
    root = math.sqrt(spread)
    rules = dict(problem.rules)
    if "margins" in rules:
        rules["margins"] += f", then spread by {spread:g}"
    moved = problem.with_changes(margins=(near / root, far * root))
    return moved.with_origin(problem.beta, problem.base_source, rules)


def _check_rules_exist(kind: type[penalties.Penalty], *, lam_by_rule: bool, beta_by_rule: bool) -> None:
    if kind in PAPER_PENALTIES or not (lam_by_rule or beta_by_rule):
        return
    remedies = ["give lam (--lam L)"] if lam_by_rule else []
    if beta_by_rule:
        remedies.append("give a number for beta (--beta B)" if kind.has_source else "leave beta out")
    raise InputError(
        f"The paper has no rule for lam or beta with the penalty {kind.name!r}, so {' and '.join(remedies)}."
    )


def _check_source_is_used(
    kind: type[penalties.Penalty], source: Any, beta: float, *, for_margins: bool
) -> None:
    """Under a penalty that has no source, refuse one that would change nothing."""
    if beta != 1:
        raise InputError(f"beta weighs the source, and the penalty {kind.name!r} has none. Leave beta out.")
    is_default = source is None or (isinstance(source, str) and source == "identity")
    if not is_default and not for_margins:
        raise InputError(
            f"The penalty {kind.name!r} has no source, and no margins are left to the rule, so the source "
            "would be ignored. Leave it out, or choose the penalty 'squared', 'norm' or 'logdet'."
        )


def _source_of_margins(source: Any, X: Any, d: int) -> Floats:
    """The source as a checked matrix, where the problem does not keep it."""
    if source is None:
        return np.eye(d)
    return arguments.source_matrix(as_source(source, feature_names=getattr(X, "columns", None)), d)


def _margins_by_rule(distances: SourceDistances, rule: str, under: str) -> tuple[float, float]:
    near, far = distances.margins(rule)
    if far == 0:
        raise InputError(
            f"The rule for the margins gives far = 0, because nearly all rows coincide under {under}. "
            "Give margins=(near, far) (--margins NEAR FAR)."
        )
    return near, far


def _lam_by_rule(scaled: ScaledLoss, under: str) -> float:
    loss = scaled(1.0)
    lam = loss / scaled.norm / scaled.norm if loss > NO_LOSS * scaled.problem.scale else 0.0
    if 0 < lam < math.inf:
        return lam
    if lam == 0:
        reason = "already meets every margin"
    else:
        reason = "has an infinite loss" if math.isinf(loss) else "is so small"
    raise InputError(f"The rule for lam gives {lam:g}, because {under} {reason}. Give lam (--lam L).")
