"""What is chosen, or worked out, once for a problem. Every stage that works on it shares this."""

from __future__ import annotations

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.data_span import DataSpan
from mhtl_cvx.solver.screening.policy import policy_for
from mhtl_cvx.solver.systems import system_for


class Choices:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.system = system_for(problem)
        self.policy = policy_for(problem)

    @cached
    def coordinates(self) -> Coordinates:
        return Coordinates.of(self.problem)

    @cached
    def data_span(self) -> DataSpan:
        return DataSpan.of(self.problem)

    def witness_of_metric(self, L: Floats) -> Witness:
        """LᵀL alone. The driver finds it a Z."""
        return Witness.of_metric(self.problem, self.system.witness_factor(L))
