"""The penalties in the SDP.

With t_ab ≥ (M − M_S)_ab²/e, the t_ab sum to ‖M − M_S‖² for e = 1, and the least (e + Σ t_ab)/2 over e is
‖M − M_S‖. The trace is linear, so it is a cost on M itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import NoPenalty, Norm, Penalty, Squared, Trace
from mhtl_cvx.sdpa.metric import Entries
from mhtl_cvx.sdpa.program import Program, unit_near

LEAST_OBJECTIVE = 0.01
"""Units are chosen as if F* were at least this share of the problem's `scale`, since it may be 0."""


@dataclass(frozen=True)
class PenaltyForm:
    """How a penalty is written, which grows as λ times the size of M − M_S to the power `degree`."""

    degree: int
    add: Callable[[Program, Problem, float], None] | None = None
    """Adds its variables and blocks, given the unit of M − M_S. With None, it is the cost λ tr M."""

    def shift_unit(self, solution: Solution) -> float:
        """The shift whose penalty is as large as F*. It is infinite where there is no penalty."""
        problem = solution.problem
        if problem.lam == 0:
            return math.inf
        objective = max(solution.upper, LEAST_OBJECTIVE * problem.scale)
        return unit_near((objective / problem.lam) ** (1 / self.degree))


def _add_squared(program: Program, problem: Problem, unit: float) -> None:
    blocks = _shift_squares(program, problem, unit, cost=problem.lam * unit * unit)
    program.put(0, blocks, 2, 2, 1)


def _add_norm(program: Program, problem: Problem, unit: float) -> None:
    cost = problem.lam * unit / 2
    blocks = _shift_squares(program, problem, unit, cost=cost)
    e = program.variables(np.array([cost]))
    program.put(e, blocks, 2, 2, 1)


def _shift_squares(program: Program, problem: Problem, unit: float, *, cost: float) -> Indices:
    """For each entry of M, the block t_ab ≥ ((M − M_S)_ab/unit)²/e, which still lacks e."""
    entries = Entries.of(problem)
    _, blocks = program.squares(entries.variables, 1 / unit, cost * entries.times)
    program.put(0, blocks, 1, 2, -problem.source[entries.a, entries.b] / unit)
    return blocks


PENALTY_FORMS: dict[type[Penalty], PenaltyForm] = {
    Squared: PenaltyForm(degree=2, add=_add_squared),
    Norm: PenaltyForm(degree=1, add=_add_norm),
    Trace: PenaltyForm(degree=1),
    NoPenalty: PenaltyForm(degree=1),  # Its λ is 0.
}
"""Any other penalty is refused."""
