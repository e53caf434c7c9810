"""What is chosen, or worked out, once for a problem. Every stage that works on it shares this."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import FlatPenalty
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.data_span import DataSpan
from mhtl_cvx.solver.dependence import Dependence
from mhtl_cvx.solver.screening.policy import policy_for
from mhtl_cvx.solver.systems import system_for


class Choices:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.system = system_for(problem)
        self.policy = policy_for(problem)

    @property
    def unknowns(self) -> int:
        d = self.problem.d
        return d if self.problem.feasible.diagonal else d * (d + 1) // 2

    @cached
    def coordinates(self) -> Coordinates:
        penalty = self.problem.penalty_function
        if isinstance(penalty, FlatPenalty):
            return Coordinates.of_flat(self.problem, penalty, self.dependence)
        return Coordinates.of(self.problem)

    @cached
    def dependence(self) -> Dependence:
        return Dependence(self.problem)

    @cached
    def data_span(self) -> DataSpan:
        return DataSpan.of(self.problem)

    def witness_factor(self, F: Floats) -> Dyadic:
        """L or R as a witness holds it."""
        if self.problem.feasible.diagonal:
            F = np.diag(np.linalg.norm(F, axis=0))[F.any(axis=0)]
        return self.system.witness_factor(F)

    def witness_of_metric(self, L: Floats) -> Witness:
        """LᵀL alone. The driver finds it a Z."""
        return Witness.of_metric(self.problem, self.witness_factor(L))
