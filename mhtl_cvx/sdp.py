"""The problem as a semidefinite program in CVXPY. Every conic solve uses this model.

minimise    Σ_t w_t ℓ(ξ_t) + ⟨P, M⟩ + λ Ω(M)
subject to  ξ_t ≥ r_t(M),   ξ_t ≥ 0,   M ⪰ 0,   ⟨A_k, M⟩ ≤ b_k,   and perhaps M diagonal

Problem (1) has r_p = s_p (d_pᵀ M d_p − γ_p), ℓ(ξ) = ξ and Ω(M) = ‖M − M_S‖²_F, with no P and no A_k.
The logistic loss needs no slack, and takes r_t itself.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from mhtl_cvx.arguments import Floats
from mhtl_cvx.limits import check_full_model
from mhtl_cvx.problem import Problem, require_problem
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.penalties import Penalty
from mhtl_cvx.problem.terms.held import HeldTerms


@dataclass(frozen=True, eq=False)
class Model:
    """A `cvxpy.Problem`, with its variables and its constraints by name."""

    problem: cp.Problem
    M: cp.Variable
    slack: Any
    """ξ, one for each term, in the order of the list or of `numpy.triu_indices(n, 1)`. None if logistic.

    With targets, the order is that of the target pairs, and for each of them that of the other rows.
    """
    hinges: Any
    """ξ_t ≥ r_t(M). Its dual value is w_t α_t."""
    cone: Any
    """M ⪰ 0. Its dual value is Z."""
    inequalities: Any = None
    """⟨A_k, M⟩ ≤ b_k, if the problem has any. Its dual value is ν."""


def to_cvxpy(problem: Problem) -> Model:
    """The problem in CVXPY, in its own units and with one slack a term, to solve or to extend.

    The optimal value is F*. What a solver makes of it is not proven: give `model.M.value` to `certify`.
    """
    terms = require_problem(problem).terms
    check_full_model(len(terms), problem.d)
    held = terms.take(*terms.indices())
    return formulate(
        held, problem.loss_function, problem.penalty_function, terms.linear_part, problem.feasible
    )


def formulate(terms: HeldTerms, loss: Loss, penalty: Penalty, P: Floats, feasible: Feasible) -> Model:
    """The model of any terms, so that `solve` can pose a smaller and better scaled one.

    There, P also stands for the terms that are left out as surely active.
    """
    M = cp.Variable((terms.d, terms.d), symmetric=True, name="M")
    losses, slack, hinges = loss.of(terms).in_cvxpy(terms.residuals_in_cvxpy(M))
    objective = terms.weight @ losses + penalty.in_cvxpy(M)
    if P.any():
        objective += P.ravel() @ cp.vec(M, order="C")
    cone = M >> 0
    diagonal, inequalities = feasible.in_cvxpy(M)
    constraints = [one for one in (hinges, cone, diagonal, inequalities) if one is not None]
    return Model(cp.Problem(cp.Minimize(objective), constraints), M, slack, hinges, cone, inequalities)
