"""The problem without M ⪰ 0: a support vector machine. In floating point, for a diagnosis, not a proof."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import DistanceLoss
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm
from mhtl_cvx.solver.systems import Dense
from mhtl_cvx.validation.diagnosis.budget import Budget
from mhtl_cvx.validation.reference import is_wide

MAX_ENTRIES = 5_000_000
"""Terms times unknowns. This many take a few seconds."""

MAX_STEPS = 80
FINAL_GAP = 1e-13
"""The duality gap at which to stop, as a share of the larger margin: near the limit of doubles."""


def obstacle(problem: Problem) -> str | None:
    """Why `unconstrained_optimum` cannot take this problem, if it cannot."""
    if type(problem.penalty_function) is not Squared:
        return f"with the penalty {problem.penalty!r}"
    if isinstance(problem.loss_function, DistanceLoss):
        return f"with the loss {problem.loss_name!r}"
    if not problem.feasible.is_whole_cone:
        return f"with {problem.feasible.description}"
    if is_wide(problem) or len(problem.terms) * problem.d * (problem.d + 1) // 2 > MAX_ENTRIES:
        return "on so large a problem"
    return None


def unconstrained_optimum(problem: Problem, budget: Budget) -> np.ndarray | None:
    """The symmetric matrix that minimises F. None if the time runs out.

    It is M_S + W N Wᵀ, where W spans the differences, which are few when d > n.
    """
    W = Coordinates.of(problem).W[:, : problem.n - 1]
    P = W.T @ W
    terms = problem.terms.take(*problem.terms.indices()).with_rows()
    terms = terms.take(terms.weight > 0)
    from_source = replace(terms, margin=terms.margin - terms.differences.distances(problem.source))
    form = StandardForm(
        system=Dense(from_source.mapped(W)),
        weight=terms.weight,
        loss=problem.loss_function,
        C=W.T @ problem.terms.linear_part @ W,
        P=P,
        curvature=2 * problem.lam,
        cone=0.0,
        feasible=problem.feasible.mapped(W),
    )
    iterate = Iterate.first(form, problem.terms.margin_unit)
    for _ in range(MAX_STEPS):
        if not iterate.gap > FINAL_GAP * problem.scale:
            break
        if budget.is_spent():
            return None
        try:
            iterate = iterate.step()
        except np.linalg.LinAlgError:  # Rounding has taken over, and this iterate is as good as they get.
            break
    return problem.source + W @ iterate.x.N @ W.T
