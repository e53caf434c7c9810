"""Problem (1) as a semidefinite program in CVXPY. Every conic solve uses this model.

minimise    Σ_p w_p ℓ(ξ_p) + λ ‖M − M_S‖²_F
subject to  ξ_p ≥ s_p (d_pᵀ M d_p − γ_p),   ξ_p ≥ 0,   M ⪰ 0

For the hinge ℓ(ξ) = ξ. The logistic loss needs no slack, and takes the right side itself.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from mhtl_cvx.arguments import Floats
from mhtl_cvx.limits import check_full_model
from mhtl_cvx.problem import Problem, require_problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.pairs import PairList


@dataclass(frozen=True, eq=False)
class Model:
    """A `cvxpy.Problem`, with its variables and its constraints by name."""

    problem: cp.Problem
    M: cp.Variable
    slack: Any
    """ξ, one for each pair, in the order of the list or of `numpy.triu_indices(n, 1)`. None if logistic."""
    hinges: Any
    """ξ_p ≥ r_p(M). Its dual value is w_p α_p."""
    cone: Any
    """M ⪰ 0. Its dual value is Z."""


def to_cvxpy(problem: Problem) -> Model:
    """The problem in CVXPY, in its own units and with one slack a pair, to solve or to extend.

    The optimal value is F*. What a solver makes of it is not proven: give `model.M.value` to `certify`.
    """
    check_full_model(len(require_problem(problem).pair_set), problem.d)
    pairs = problem.pair_set.take(*problem.pair_set.indices())
    return formulate(pairs, problem.loss_function, problem.source, problem.lam, problem.penalty)


def formulate(
    pairs: PairList,
    loss: Loss,
    source: Floats,
    lam: float,
    penalty: str,
    G: Floats | None = None,
    stretch: Floats | None = None,
) -> Model:
    """The model of any pairs. The last two arguments let `solve` pose a smaller and better scaled one.

    Args:
        G: adds ⟨G, M⟩ to the objective, for pairs that are left out because their hinges are surely active.
        stretch: multiplies M in the penalty, entry by entry, which undoes a change of coordinates.
    """
    D, M = pairs.differences.rows(), cp.Variable(source.shape, symmetric=True, name="M")
    outer_products = (D[:, :, None] * D[:, None, :]).reshape(len(D), source.size)

    distances = outer_products @ cp.vec(M, order="C")
    losses, slack, hinges = loss.in_cvxpy(cp.multiply(pairs.sign, distances - pairs.margin))
    shift = (M if stretch is None else cp.multiply(stretch, M)) - source
    size = cp.sum_squares(shift) if penalty == "squared" else cp.norm(shift, "fro")
    objective = pairs.weight @ losses + lam * size
    if G is not None:
        objective += G.ravel() @ cp.vec(M, order="C")
    cone = M >> 0
    constraints = [cone] if hinges is None else [hinges, cone]
    return Model(cp.Problem(cp.Minimize(objective), constraints), M, slack, hinges, cone)
