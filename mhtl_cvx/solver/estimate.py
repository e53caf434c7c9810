"""A metric that the stages take to be optimal, with no proof. It serves only where no bound is claimed."""

from __future__ import annotations

import time

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.clock import Clock
from mhtl_cvx.problem import Problem, check_solvable
from mhtl_cvx.solver import plan, threads
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.task import Reached, Request, Task


def estimate(problem: Problem, start: Floats, seconds: float) -> Floats | None:
    """About the optimum, from the factor `start`. None if it is not reached in so many seconds.

    A proof can take ten times as long as the search, and cannot be stopped, so `solve` keeps to no budget.

    Raises:
        InputError: the problem is past the limits.
        NotCertifiedError: its constraints conflict.
    """
    clock = Clock(seconds, time.perf_counter())
    L = estimated_factor(problem, start, clock, problem.penalty_function.default_tolerance)
    return None if L is None else L.T @ L


def estimated_factor(problem: Problem, start: Floats | None, clock: Clock, tol: float) -> Floats | None:
    """A factor L of `estimate`, to the relative gap `tol`. It has no rows of zeros, so it is a `start`."""
    check_solvable(problem)
    request = Request(problem, tol, solver=None, start=start)
    log = Log(clock.limit, began=clock.began)
    with threads.alone(log.seconds_left()) as in_time, np.errstate(all="ignore"):
        try:
            solution = _Estimator(request, log).solve() if in_time else None
        except _Reached as reached:
            return _without_zeros(reached.L)
    return _without_zeros(solution.L) if solution is not None and log.seconds_left() > 0 else None


def _without_zeros(L: Floats) -> Floats:
    return L[L.any(axis=1)]


class _Reached(Exception):
    """Unwinds the plan."""

    def __init__(self, L: Floats) -> None:
        self.L = L


class _Estimator(Driver):
    """It takes a stage's word for a point. A bare witness comes with no gap, so that is proven as usual."""

    def _witness_to_prove(self, step: plan.Step, task: Task, event: Point | Witness) -> Witness | None:
        if not isinstance(event, Point):
            return super()._witness_to_prove(step, task, event)
        self._remember(step, event)
        if self._is_close(step, event):
            raise _Reached(event.L)
        return None

    def try_to_prove(self, witness: Witness) -> Solution | None:
        return super().try_to_prove(witness) if self.log.seconds_left() > 0 else None

    def _is_close(self, step: plan.Step, point: Point) -> bool:
        """A method goes on far past a loose tolerance before it calls a point final, so any point may do."""
        tol = self.request.tol
        if point.final:
            return point.within(tol)
        if step.stage.reaches is Reached.GUESS or not point.within(tol):
            return False
        lifted = point.lifted()
        return lifted.relaxation.holds_every_term and lifted.within(tol)

    def finish(self) -> Solution | None:
        if self.best is None and self.log.seconds_left() > 0 and self._reached:
            raise _Reached(min(self._reached.values(), key=lambda point: point.gap).L)
        return self.best
