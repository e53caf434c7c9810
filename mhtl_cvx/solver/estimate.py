"""A metric that the stages take to be optimal, with no proof. It serves only where no bound is claimed."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem, check_solvable
from mhtl_cvx.solver import plan, threads
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.task import Request, Task


def estimate(problem: Problem, start: Floats, seconds: float) -> Floats | None:
    """About the optimum, from the factor `start`. None if it is not reached in so many seconds.

    A proof can take ten times as long as the search, and cannot be stopped, so `solve` keeps to no budget.

    Raises:
        InputError: the problem is past the limits.
        NotCertifiedError: its constraints conflict.
    """
    check_solvable(problem)
    request = Request(problem, problem.penalty_function.default_tolerance, solver=None, start=start)
    log = Log(seconds)
    with threads.alone(seconds) as in_time, np.errstate(all="ignore"):
        try:
            solution = _Estimator(request, log).solve() if in_time else None
        except _Reached as reached:
            return reached.M
    return solution.M if solution is not None and log.seconds_left() > 0 else None


class _Reached(Exception):
    """Unwinds the plan."""

    def __init__(self, M: Floats) -> None:
        self.M = M


class _Estimator(Driver):
    """It takes a stage's word for a point. A bare witness comes with no gap, so that is proven as usual."""

    def _witness_to_prove(self, step: plan.Step, task: Task, event: Point | Witness) -> Witness | None:
        if not isinstance(event, Point):
            return super()._witness_to_prove(step, task, event)
        self._remember(step, event)
        if event.final and event.within(self.request.tol):
            raise _Reached(event.M)
        return None

    def finish(self) -> Solution | None:
        if self.best is None and self.log.seconds_left() > 0 and self._reached:
            raise _Reached(min(self._reached.values(), key=lambda point: point.gap).M)
        return self.best
