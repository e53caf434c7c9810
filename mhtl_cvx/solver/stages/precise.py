"""The last resort: the interior-point method on exact data, with as many bits as the gap calls for.

It begins in doubles and goes on from the same iterate. No library that CVXPY drives returns such iterates.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, ctx

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.solver import mehrotra
from mhtl_cvx.solver.arithmetic import Doubles, Precise
from mhtl_cvx.solver.band import band_around, band_size
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.mehrotra import Iterate, Program, Variables
from mhtl_cvx.solver.relaxation import CLEAR, Point
from mhtl_cvx.solver.stages import interior, newton
from mhtl_cvx.solver.task import BREAKDOWNS, Events, Note, Task
from mhtl_cvx.solver.working_set import solve_growing

DATA_BITS = 4000
"""Enough to hold the data of the relaxation exactly."""

SPARE_BITS, BITS_PER_BIT = 100, (1.6, 2.0)
"""The Newton system's condition number grows between 1/μ and 1/μ². An inexact step calls for the second."""

DOUBLES_END, MOST_DOUBLE_STEPS = 1e-10, 80
"""The relative gap at which steps in doubles lose their accuracy, and how many may fail to get there."""

FIRST_CHECKPOINT, CHECKPOINT = 1e-8, 1e-5
"""At this relative gap, and each time that it falls by the second factor, Newton's method gets a try."""

ENCLOSED = 1e-65
"""A relative gap below this is lost in the proof's enclosures of the logistic loss."""

SHORT_STEP, MOST_SHORT_STEPS = 0.05, 25
"""After so many steps in a row that are short, or inexact and gain as little, the method has jammed."""


def run(task: Task) -> Events:
    """The budget counts the steps from one start."""
    problem, best, L = task.problem, task.best, task.best_factor()
    size = max(2000, 2 * problem.d * (problem.d + 1))
    band = band_around(problem, L, max(band_size(problem.d), 4 * size), task.check_time)
    if problem.loss_function.smooth:
        size = len(band)
    elif best is not None:
        # |r_p(M*) − r_p(M)| ≤ ‖M − M*‖ ‖d_p‖², so a pair further than that from its margin is settled.
        rows, radius = band.rows, best.radius + np.linalg.norm(L.T @ L - best.M)
        settled = np.abs(rows.residuals_at(L)) > radius * rows.differences.lengths() + CLEAR * rows.margin
        size = min(size, 2 * int(np.sum(~settled)) + problem.d)
    yield from solve_growing(task, lambda start: _solve(task, start), band.at(L), size)


def _solve(task: Task, start: Point) -> Events:
    listed = start.relaxation.witness(start.L, start.R, start.alpha, np.ones(len(start.alpha), bool))
    relaxation = ExactRelaxation.of(task.problem, listed)
    for W, W_inverse in itertools.islice(interior.starts(task, start), 1, None):
        yield from _follow(task, start, _Path(relaxation, W, W_inverse))


def _follow(task: Task, start: Point, path: _Path) -> Events:
    """Step until the driver is content, or the path can go no further."""
    scale, checkpoint, short = start.value, FIRST_CHECKPOINT, 0
    for number in range(task.budget):
        yield Note(f"gap {path.duality / scale:.0e} at {path.bits} bits")
        broken, before = False, path.gap
        try:
            path.step()
        except BREAKDOWNS as error:
            broken = True
            yield Note(error=error)
        idle = path.precise and path.iterate.error > mehrotra.REFINED and path.gap > (1 - SHORT_STEP) * before
        short = short + 1 if idle or path.iterate.length < SHORT_STEP else 0
        if broken or path.duality < checkpoint * scale or path.gap < task.tol * scale / 2:
            try:
                scale = yield from _checkpoint(task, start, path)
            except BREAKDOWNS as error:
                yield Note(error=error)
            checkpoint = min(path.duality / scale * CHECKPOINT, FIRST_CHECKPOINT)
        if task.problem.loss_name == "logistic" and checkpoint < ENCLOSED:
            raise FloatingPointError("the proof encloses the logistic loss no more tightly")
        if path.precise and (broken or short > MOST_SHORT_STEPS):
            return
        if not path.precise and (
            broken or short > 3 or number > MOST_DOUBLE_STEPS or path.duality < DOUBLES_END * scale
        ):
            path.go_precise()
            short = 0


def _checkpoint(task: Task, start: Point, path: _Path) -> Generator[Any, None, float]:
    """Offer the iterate, and what Newton's method makes of it. Gives its objective."""
    for witness in path.witnesses():
        alpha = np.zeros(len(start.alpha))
        alpha[start.relaxation.row_of] = witness.alpha.floats()
        point = Point(
            start.relaxation, witness.L.floats(), witness.R.floats(), alpha, stated_gap=path.duality
        )
        near = point.within(newton.NEWTON_RANGE)
        for exact in newton.shortest_first(task, witness):
            yield replace(point, exact=exact, final=near)
    if near and not task.problem.loss_function.smooth:
        yield from newton.refine(task, witness, point.value, 4, dense=True)
    return point.value


class _Path:
    """An iterate for the exact relaxation, in coordinates M = W N Wᵀ in which the first is N = I."""

    def __init__(self, relaxation: ExactRelaxation, W: Floats, W_inverse: Floats) -> None:
        self.relaxation, self.problem, self.bits = relaxation, relaxation.problem, 53
        self.W, self.W_inverse, self.w = Dyadic.of(W), W_inverse, float(relaxation.w)
        self.D = relaxation.D @ self.W
        program = self._program(Doubles(Differences.of_rows(self.D.floats())), Dyadic.floats)
        self.iterate = Iterate.first(program, max(self.problem.margins), central=True)
        self.first_gap, self.bits_per_bit = self.iterate.gap, BITS_PER_BIT[0]
        self._measure()

    def _program(self, arithmetic: Doubles | Precise, array: Any) -> Program:
        relaxation, W, loss = self.relaxation, self.W, self.problem.loss_function
        sign, margin, count = map(array, (Dyadic.of(relaxation.sign), relaxation.margin, relaxation.count))
        C, P, curvature = map(array, (W.T @ relaxation.C @ W, W.T @ W, relaxation.curvature))
        cone = mehrotra.cone_weight(relaxation.count.floats(), len(C))
        return Program(arithmetic, sign, margin, count, C, P, curvature[0], cone, loss)

    @property
    def precise(self) -> bool:
        return isinstance(self.iterate.program.arithmetic, Precise)

    def _measure(self) -> None:
        """The gap in the units of F: what complementarity leaves, and all of it."""
        self.duality = self.w * float(self.iterate.gap)
        residual = self.W_inverse.T @ self.iterate.stationarity.astype(float) @ self.W_inverse
        self.gap = self.duality + float(np.sum((residual * (self.w / 2 / math.sqrt(self.problem.lam))) ** 2))

    def _precision(self) -> Any:
        if self.precise:
            gained = float((arb(self.first_gap) / self.iterate.gap).log()) / math.log(2)
            self.bits = max(self.bits, SPARE_BITS + int(self.bits_per_bit * max(0, gained)))
        return ctx.workprec(self.bits)

    def go_precise(self) -> None:
        with ctx.workprec(DATA_BITS):
            self.iterate = Iterate(
                self._program(Precise(self.D), Precise.array), Variables(*map(Precise.tidy, self.iterate.x))
            )

    def step(self) -> None:
        with self._precision():
            self.iterate = self.iterate.step()
            self._measure()
        if self.precise and self.iterate.error > mehrotra.REFINED:
            self.bits_per_bit = BITS_PER_BIT[1]

    def witnesses(self) -> Iterator[Witness]:
        """The iterate without its vanishing parts, which is the tidier witness, and then as it stands."""
        x, d, unit = Variables(*map(Precise.tidy, self.iterate.x)), self.problem.d, max(self.problem.margins)
        with ctx.workprec(max(self.bits, 2 * SPARE_BITS)):
            weight, alpha = self.relaxation.w, self.iterate.program.alpha(x)
            Z, r = x.Z * (arb(weight.numerator) / weight.denominator), (x.xi - x.eta).astype(float) / unit
            departure = np.where(r > 0, x.b / (x.a + x.b), alpha).astype(float)
            settled = departure < np.abs(r) * unit ** (self.problem.loss_function.degree - 1)
            snapped = Precise.tidy(np.where(settled, (r > 0).astype(float), alpha))
            rank = int(np.sum(np.linalg.eigvalsh((x.N - Z / self.problem.scale).astype(float)) > 0))
            back = Precise.inverse(Precise.array(self.W))
            parts = [
                (Precise.factor(x.N, rank=rows_L), Precise.factor(Z, rank=rows_R) @ back, values)
                for rows_L, rows_R, values in [(rank, d - rank, snapped), (d, d, alpha)]
            ]
        for K, R, values in parts:
            yield self.relaxation.witness(Precise.dyadic(K) @ self.W.T, *map(Precise.dyadic, (R, values)))
