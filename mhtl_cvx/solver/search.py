"""The record of one solve: the best proof so far, and what was done to get it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import Witness, allowed_gap
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.clock import Clock

BREAKDOWNS = (ArithmeticError, ValueError)
"""How floating point gives way on extreme scales, LinAlgError included. The next stage has its turn."""


@dataclass
class Search:
    problem: Problem
    solver: str
    method: str
    tol: float
    clock: Clock
    progress: Callable[[str], None] | None = None
    best: Solution | None = None
    guess: Floats | None = None
    stages: list[str] = field(default_factory=list)
    solvers: list[str] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    rounds: int = 0
    slacks: int = 0

    def report(self, text: str) -> None:
        self.clock.check()
        if self.progress is not None:
            self.progress(text)

    def begin(self, stage: str, detail: str = "") -> None:
        self.report(f"{stage}: {detail}" if detail else stage)
        if stage not in self.stages:
            self.stages.append(stage)

    def offer(self, witness: Witness) -> Solution:
        """Prove what the witness proves, and keep it if its interval is the narrowest so far."""
        return self.keep(Solution.prove(self.problem, witness))

    def keep(self, solution: Solution) -> Solution:
        if self.best is None or solution.exact_gap < self.best.exact_gap:
            self.best = solution
        return solution

    def reached(self, tol: float | None = None) -> bool:
        return self.best is not None and self.best.meets(self.tol if tol is None else tol)

    @property
    def solution(self) -> Solution:
        assert self.best is not None, "a witness is offered before this is read"
        return self.best

    def allowed_gap(self) -> Fraction:
        return allowed_gap(self.problem, self.solution.exact_upper, self.tol)

    def scale(self) -> float:
        """What the tolerance is relative to."""
        return float(allowed_gap(self.problem, self.solution.exact_upper, 1.0))

    def result(self) -> Solution:
        info = {
            "method": self.method,
            "tol": self.tol,
            "stages": tuple(self.stages),
            "solvers": tuple(self.solvers),
            "statuses": tuple(self.statuses),
            "rounds": self.rounds,
            "slacks": self.slacks,
            "seconds": self.clock.elapsed(),
        }
        return replace(self.solution, info=info)
