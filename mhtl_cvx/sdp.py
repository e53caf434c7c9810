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
from mhtl_cvx.problem.penalties import Penalty
from mhtl_cvx.problem.terms.held import HeldPairs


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
    terms = require_problem(problem).terms
    check_full_model(len(terms), problem.d)
    return formulate(terms.take(*terms.indices()), problem.loss_function, problem.penalty_function)


def formulate(terms: HeldPairs, loss: Loss, penalty: Penalty, G: Floats | None = None) -> Model:
    """The model of any terms, so that `solve` can pose a smaller and better scaled one.

    G adds ⟨G, M⟩ to the objective. It stands for the pairs that are left out as surely active.
    """
    M = cp.Variable((terms.d, terms.d), symmetric=True, name="M")
    losses, slack, hinges = loss.in_cvxpy(terms.residuals_in_cvxpy(M))
    objective = terms.weight @ losses + penalty.in_cvxpy(M)
    if G is not None:
        objective += G.ravel() @ cp.vec(M, order="C")
    cone = M >> 0
    constraints = [cone] if hinges is None else [hinges, cone]
    return Model(cp.Problem(cp.Minimize(objective), constraints), M, slack, hinges, cone)
