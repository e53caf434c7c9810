"""Runs the plan, has each witness proven on the request's own problem, and keeps the best proof."""

from __future__ import annotations

import contextlib
import functools
import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Prover, Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.errors import InfeasibleMetric, NotCertifiedError
from mhtl_cvx.factors import graded_factor
from mhtl_cvx.solver import completion, plan, shortfall
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.conflict import conflicting
from mhtl_cvx.solver.inside import moved_inside, on_forced_face, within_constraints
from mhtl_cvx.solver.log import Log, Run
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.working_set import WorkingSet
from mhtl_cvx.solver.task import BREAKDOWNS, DOUBLES, Note, OutOfTime, Reached, Request, Task


class Driver:
    def __init__(self, request: Request, log: Log) -> None:
        self.request = request
        self.log = log
        self.choices = Choices(request.problem)
        self.best: Solution | None = None
        self._reached: dict[plan.Step, Point] = {}
        """The last point of each step."""
        self._best_unproven: Point | None = None
        self._has_proven_late = False
        """Whether a proof has ended after the time limit. Only one may."""

    def solve(self) -> Solution | None:
        """The narrowest interval that the plan and the time allow. None if no feasible M is found.

        NotCertifiedError if it is proven that there is none.
        """
        for step in plan.PLAN:
            if not step.stage.needs.are_met(self.choices):
                continue
            if self.log.seconds_left() <= 0 or self._is_done():
                break
            if not self._is_done(step.enough) and step.when(task := self.task(step.budget)):
                self._run(step, task)
                self._refuse_conflicts(step)
        return self.finish()

    def task(self, budget: int) -> Task:
        return Task(
            **vars(self.request),
            choices=self.choices,
            seconds_left=self.log.seconds_left,
            subsolve=self._subsolve,
            reached=tuple((step.stage.reaches, point) for step, point in self._reached.items()),
            best=self.best,
            budget=budget,
        )

    def _subsolve(self, request: Request) -> Solution:
        """A conflict that is found there proves nothing here, since its constraints may be rounded."""
        solution = None
        try:
            with contextlib.suppress(NotCertifiedError):
                solution = _InnerDriver(request, self.log).solve()
        except _HandedOver as late:
            solution = Solution(request.problem, late.witness)
        if solution is None:
            raise FloatingPointError("no feasible metric was found")
        return solution

    def _is_done(self, enough: float = 0.0) -> bool:
        return self.best is not None and self._suffices(self.best, enough)

    def _suffices(self, proof: Solution, enough: float) -> bool:
        """Whether it meets the tolerance, or the wider one `enough`, or puts the optimum in the target."""
        target = self.request.target
        if target is not None and proof.radius <= target.room_at(proof.M):
            return True
        return proof.meets(max(self.request.tol, enough))

    def _run(self, step: plan.Step, task: Task) -> None:
        began = time.perf_counter()
        run = self.log.begin(step.name)
        gaps = []
        for outcome in self._outcomes(step, task):
            if isinstance(outcome, Note):
                self.log.add(run, outcome)
                continue
            gaps.append(round_up(outcome.relative_gap))
            if self._is_done(step.enough):
                break
        run.seconds = time.perf_counter() - began
        run.gap = min(gaps, default=None)

    def _refuse_conflicts(self, step: plan.Step) -> None:
        """While no M is feasible, see whether the step's multipliers prove that none can be."""
        point = self._reached.get(step)
        if self.best is not None or point is None or len(point.nu) == 0:
            return
        if places := conflicting(self.request.problem.feasible, point.nu.clip(0)):
            raise NotCertifiedError(shortfall.of_conflict(places), None)

    def _outcomes(self, step: plan.Step, task: Task) -> Iterator[Solution | Note]:
        """The stage's notes, the proofs of what it finds, and the breakdown that ends it, if one does."""
        try:
            for event in step.stage(task):
                if isinstance(event, Note):
                    yield event
                    if event.status:  # The solver's answer comes next, and is taken even if time is up.
                        continue
                elif witness := self._witness_to_prove(step, task, event):
                    proof = self.try_to_prove(witness)
                    if proof is not None:
                        yield proof
                task.check_time()
        except (OutOfTime, *BREAKDOWNS) as error:
            yield Note(error=error)

    def _witness_to_prove(self, step: plan.Step, task: Task, event: Point | Witness) -> Witness | None:
        if isinstance(event, Witness):
            return event
        if not isinstance(event, Point):
            raise TypeError(f"a stage yields points, witnesses and notes, not a {type(event).__name__}")
        self._remember(step, event)
        if event.final:
            return event.witness(self.request.tol)
        if task.target is None or step.stage.reaches is Reached.GUESS:
            return None
        return task.witness_in_target(event)

    def _remember(self, step: plan.Step, point: Point) -> None:
        if not point.is_finite():
            raise FloatingPointError("the point is not finite")
        self._reached[step] = point
        # The gap of a working set leaves out most pairs, and that of a guess is not worth working out.
        if point.final or isinstance(point.relaxation, WorkingSet) or step.stage.reaches is Reached.GUESS:
            return
        if self._best_unproven is None or point.gap < self._best_unproven.gap:
            self._best_unproven = point

    def try_to_prove(self, witness: Witness) -> Solution | None:
        """None if its metric is not feasible, or F is infinite there. That goes into the trace."""
        try:
            return self.prove(witness)
        except InfeasibleMetric as error:
            self._record("feasibility", error)
            return None

    def _record(self, name: str, error: Exception) -> None:
        self.log.runs.append(Run(name))
        self.log.runs[-1].record(error)

    def _prover(self, witness: Witness) -> Prover:
        """Of the witness, or of one a rounding error away if that is what it takes to be feasible."""
        problem = self.request.problem
        self.log.show_proof(len(problem.terms))
        prover_of = functools.partial(Prover, problem, progress=self.log.show_terms_proven)
        try:
            return prover_of(witness)
        except InfeasibleMetric:
            on_face = on_forced_face(problem.feasible, witness.L)
            for L in itertools.chain([on_face], moved_inside(problem.feasible, on_face)):
                with contextlib.suppress(InfeasibleMetric):
                    return prover_of(replace(witness, L=L))
            raise

    def prove(self, witness: Witness) -> Solution:
        """Prove what the witness proves, with the best Z or θ that can be found for it."""
        prover = self._prover(witness)
        proofs = [prover.solution(witness.R)]
        try:
            tol = max(self.request.tol, DOUBLES)
            others = completion.completions(prover.sums, proofs[0], tol, self.choices)
            while not self._suffices(proofs[-1], DOUBLES) and (other := next(others, None)) is not None:
                proofs.append(prover.solution(*other))
        except BREAKDOWNS as error:
            self._record("completion", error)
        proof = min(proofs, key=lambda proof: proof.exact_gap)
        if self.best is None or proof.exact_gap < self.best.exact_gap:
            self.best = proof
        self._has_proven_late = self.log.seconds_left() <= 0
        return proof

    def finish(self) -> Solution | None:
        """The best proof. If that falls short, one more is made: of the best point that has none."""
        if (
            not self._is_done()
            and not self._has_proven_late
            and (point := self._most_promising()) is not None
        ):
            # Listing α lengthens a proof, so it is done only for a gain that was asked for.
            self.try_to_prove(point.witness(max(4 * point.gap / point.value, self.request.tol)))
        for L in self._last_resorts():
            if self.best is not None:
                break
            self.try_to_prove(self.choices.witness_of_metric(L))
        return self.best

    def _last_resorts(self) -> Iterator[Floats]:
        """Factors of metrics that need no search. The last is positive definite, so F is finite there."""
        if self.best is not None:
            return
        if self.request.start is not None:
            yield self.request.start
        yield graded_factor(self.request.problem.penalty_function.source)
        identity = np.eye(self.request.problem.d)
        yield within_constraints(self.request.problem.feasible, identity, identity)[0].T

    def _most_promising(self) -> Point | None:
        """The best point that has no proof, if it may be better than the best proof. Later ones win ties."""
        candidates = [*reversed(self._reached.values()), self._best_unproven]
        points = [point.lifted() for point in candidates if point is not None and not point.final]
        point = min(points, key=lambda point: min(point.gap, point.value), default=None)
        return point if point is not None and (self.best is None or point.gap < self.best.gap) else None


class _HandedOver(Exception):
    """Unwinds an inner solve."""

    def __init__(self, witness: Witness) -> None:
        self.witness = witness


class _InnerDriver(Driver):
    """For a stage's own problem. Once time is up, the one proof that is left belongs to the caller's."""

    def prove(self, witness: Witness) -> Solution:
        if self.log.seconds_left() <= 0:
            raise _HandedOver(witness)
        return super().prove(witness)
