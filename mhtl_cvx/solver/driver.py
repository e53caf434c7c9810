"""Runs the plan. This is the only owner of the clock, the best proof and the trace."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Prover, Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.solver import completion, plan
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.linalg import graded_factor
from mhtl_cvx.solver.relaxation import Point
from mhtl_cvx.solver.span import Span
from mhtl_cvx.solver.stages.source import bare_witness
from mhtl_cvx.solver.task import BREAKDOWNS, Note, OutOfTime, Request, Task


@dataclass
class Log:
    """The clock and the record, which a solve shares with the solves inside it."""

    limit: float = math.inf
    progress: Callable[[str], None] = lambda _: None
    began: float = field(default_factory=time.perf_counter)
    trace: list[dict[str, Any]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    def seconds_left(self) -> float:
        return self.limit - self.elapsed()

    def info(self, request: Request) -> dict[str, Any]:
        return {
            "method": request.method,
            "tol": request.tol,
            "stages": tuple(dict.fromkeys(run["stage"] for run in self.trace)),
            "solvers": tuple(note.solver for note in self.notes if note.solver),
            "statuses": tuple(note.status for note in self.notes if note.status),
            "rounds": sum(note.rounds for note in self.notes),
            "slacks": max((note.slacks for note in self.notes), default=0),
            "seconds": self.elapsed(),
            "trace": tuple(self.trace),
        }


class Driver:
    def __init__(self, request: Request, log: Log) -> None:
        self.request, self.problem, self.log = request, request.problem, log
        self.coordinates = functools.cache(lambda: Coordinates.of(request.problem))
        self.span = functools.cache(lambda: Span.of(request.problem))
        self.best: Solution | None = None
        self.reached: dict[str, Point] = {}
        self.unproven: list[Point] = []

    def solve(self) -> Solution:
        """The narrowest interval that the plan and the time allow."""
        for step in plan.steps(self.problem):
            if self.log.seconds_left() <= 0 or self._meets(0.0):
                break
            if not self._meets(step.enough) and step.when(task := self._task(step)):
                self._run(step, task)
        return self.finish()

    def _task(self, step: plan.Step) -> Task:
        return Task(
            **vars(self.request),
            coordinates=self.coordinates,
            span=self.span,
            seconds_left=self.log.seconds_left,
            subsolve=lambda request: Driver(request, self.log).solve(),
            reached=dict(self.reached),
            best=self.best,
            budget=step.budget,
        )

    def _meets(self, enough: float) -> bool:
        return self.best is not None and self.best.meets(max(self.request.tol, enough))

    def _run(self, step: plan.Step, task: Task) -> None:
        run: dict[str, Any] = {"stage": step.name, "seconds": 0.0, "gap": None, "error": None}
        began, gaps = time.perf_counter(), []
        self.log.trace.append(run)
        self.log.progress(step.name)
        for outcome in self._outcomes(step, task):
            if isinstance(outcome, Solution):
                gaps.append(round_up(outcome.relative_gap))
                if self._meets(step.enough):
                    break
            elif outcome.error:
                run["error"] = _described(outcome.error)
            else:
                self.log.notes.append(outcome)
                if outcome.text:
                    self.log.progress(f"{step.name}: {outcome.text}")
        run.update(seconds=time.perf_counter() - began, gap=min(gaps, default=None))

    def _outcomes(self, step: plan.Step, task: Task) -> Iterator[Solution | Note]:
        """The stage's notes, the proofs of what it finds, and the breakdown that ends it, if one does."""
        try:
            for event in step.stage(task):
                if outcome := event if isinstance(event, Note) else self._take(step, event):
                    yield outcome
                if not (isinstance(event, Note) and event.status):  # The solver's answer comes next.
                    task.check_time()
        except (OutOfTime, *BREAKDOWNS) as error:
            yield Note(error=error)

    def _take(self, step: plan.Step, event: Point | Witness) -> Solution | None:
        if isinstance(event, Witness):
            return self.prove(event)
        if not (np.isfinite(event.L).all() and np.isfinite(event.R).all() and np.isfinite(event.alpha).all()):
            raise FloatingPointError("the point is not finite")
        self.reached[step.name] = event
        if event.final:
            return self.prove(event.witness(self.request.tol))
        if event.relaxation.wider is None and step.name != "guess":  # Its gap counts every pair of the band.
            self.unproven = [min([*self.unproven, event], key=lambda point: point.gap)]
        return None

    def prove(self, witness: Witness) -> Solution:
        """Prove what the witness proves, with the best Z that can be found for it."""
        found, tol = [], max(self.request.tol, plan.DOUBLES)
        try:
            for proof in completion.proofs(Prover(self.problem, witness), tol, self.coordinates):
                found.append(proof)
                if proof.meets(tol):
                    break
        except BREAKDOWNS as error:
            self.log.trace.append(
                {"stage": "completion", "seconds": 0.0, "gap": None, "error": _described(error)}
            )
        return self._keep(min(found, key=lambda proof: proof.exact_gap))

    def _keep(self, proof: Solution) -> Solution:
        if self.best is None or proof.exact_gap < self.best.exact_gap:
            self.best = proof
        return proof

    def finish(self) -> Solution:
        """The best proof. If that falls short, one more is made: of the best point that has none."""
        if self.best is not None and self._meets(0.0):
            return self.best
        points = [point.lifted() for point in (*self.unproven, *self.reached.values()) if not point.final]
        point = min(reversed(points), key=lambda point: min(point.gap, point.value), default=None)
        if point is not None and (self.best is None or point.gap < self.best.gap):
            self.prove(point.witness(4 * point.gap / point.value))
        if self.best is None:
            L = graded_factor(self.problem.source) if self.request.start is None else self.request.start
            return self.prove(bare_witness(self.problem, L))
        return self.best


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
