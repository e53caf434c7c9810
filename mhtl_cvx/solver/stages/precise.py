"""The last resort: the interior-point method on exact data, with as many bits as the gap calls for.

It begins in doubles and goes on from the same iterate. No library that CVXPY drives returns such iterates.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.problem.terms.held import HeldPairs
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm, cone_weight
from mhtl_cvx.solver.screening.band import band_around, band_size
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.policy import CLEAR
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.stages import interior, newton
from mhtl_cvx.solver.systems import Dense
from mhtl_cvx.solver.systems.base import NewtonSystem
from mhtl_cvx.solver.systems.linearised import REFINED, Variables
from mhtl_cvx.solver.systems.precise import (
    Precise,
    cholesky_rows,
    from_dyadic,
    inverse,
    midpoints,
    to_dyadic,
)
from mhtl_cvx.solver.task import BREAKDOWNS, Events, Note, Task

MOST_COLUMNS = 32
"""A step in high precision costs d⁶, and a run takes dozens of them."""

DOUBLE_BITS = 53

DATA_BITS = 4000
"""Enough to hold the data of the relaxation exactly."""

SPARE_BITS = 100
"""The precision before the gap has fallen at all."""

BITS_PER_BIT = 1.6
"""For each bit that μ falls, the precision grows by so many: the condition number is between 1/μ and 1/μ²."""

MOST_BITS_PER_BIT = 2.0
"""After an inexact step, which shows a condition number near 1/μ², the precision grows by so many."""

DOUBLES_END = 1e-10
"""The relative gap at which steps in doubles lose their accuracy."""

MOST_DOUBLE_STEPS = 80
"""If so many steps in doubles do not get there, high precision takes over anyway."""

MOST_SHORT_DOUBLE_STEPS = 3
"""It also takes over after more short steps in a row than these."""

FIRST_CHECKPOINT = 1e-8
"""At this relative gap the iterate is offered, and Newton's method gets a try."""

NEXT_CHECKPOINT = 1e-5
"""The same happens each time that the gap has fallen by this factor."""

SHORT_STEP = 0.05
"""A step is short if it goes less than this share of its way, or is inexact and gains as little."""

MOST_SHORT_STEPS = 25
"""After more short steps in a row in high precision, the method has jammed."""


@stage(Needs(terms=PairTerms, penalty=Squared, most_columns=MOST_COLUMNS))
def run(task: Task) -> Events:
    """The budget counts the steps from one start."""
    d = task.problem.d
    L = task.best_factor()
    size = max(2000, 2 * d * (d + 1))
    band = band_around(task.choices, L, max(band_size(d), 4 * size), task.check_time)
    if task.best is not None:
        # |r_p(M*) − r_p(M)| ≤ ‖M − M*‖ ‖d_p‖², so a pair further than that from its margin is settled.
        rows = band.rows
        radius = task.best.radius + np.linalg.norm(L.T @ L - task.best.M)
        settled = np.abs(rows.residuals_at(L)) > radius * rows.differences.lengths() + CLEAR * rows.margin
        size = min(size, 2 * int(np.sum(~settled)) + d)
    yield from solve_growing(task, lambda start: _solve(task, start), band.at(L), size)


def _solve(task: Task, start: Point) -> Events:
    every_row = np.ones(len(start.alpha), dtype=bool)
    relaxation = ExactRelaxation.of(task.problem, start.relaxation.witness(start, every_row))
    for W, W_inverse in itertools.islice(interior.starts(task, start), 1, None):
        yield from _follow(task, start, _Path(relaxation, W, W_inverse))


def _follow(task: Task, start: Point, path: _Path) -> Events:
    """Step until the driver is content, or the path can go no further."""
    least_gap = exact_twin_of_loss(task.problem.loss_function).least_gap
    objective = start.value
    checkpoint = FIRST_CHECKPOINT
    short = 0
    for number in range(task.budget):
        yield Note(f"gap {path.duality / objective:.0e} at {path.bits} bits")
        gap_before = path.gap
        broken = False
        try:
            path.step()
        except BREAKDOWNS as error:
            broken = True
            yield Note(error=error)
        idle = path.was_inexact and path.gap > (1 - SHORT_STEP) * gap_before
        short = short + 1 if idle or path.iterate.length < SHORT_STEP else 0

        if broken or path.duality < checkpoint * objective or path.gap < task.tol * objective / 2:
            try:
                objective = yield from _checkpoint(task, start, path)
            except BREAKDOWNS as error:
                yield Note(error=error)
            checkpoint = min(path.duality / objective * NEXT_CHECKPOINT, FIRST_CHECKPOINT)
        if least_gap and checkpoint < least_gap:
            raise FloatingPointError(f"the proof encloses the {task.problem.loss_name} loss no more tightly")

        if path.is_precise:
            if broken or short > MOST_SHORT_STEPS:
                return
            continue
        struggles = broken or short > MOST_SHORT_DOUBLE_STEPS or number > MOST_DOUBLE_STEPS
        if struggles or path.duality < DOUBLES_END * objective:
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
    if near and newton.dense.needs.are_met(task.choices):
        yield from newton.refine(task, witness, point.value, jacobians=4, whole_jacobian=True)
    return point.value


class _Path:
    """An iterate for the exact relaxation, in coordinates M = W N Wᵀ in which the first is N = I.

    Every use of Arb's numbers is inside one of its methods, at a precision that the method sets.
    """

    def __init__(self, relaxation: ExactRelaxation, W: Floats, W_inverse: Floats) -> None:
        self.relaxation = relaxation
        self.problem = relaxation.problem
        self.W = Dyadic.of(W)
        self.W_inverse = W_inverse
        self.D = relaxation.D @ self.W
        rows = HeldPairs(
            Differences.of_rows(self.D.floats()),
            relaxation.sign.astype(np.float64),
            relaxation.margin.floats(),
            relaxation.count.floats(),
        )
        form = self._standard_form(Dense(rows), Dyadic.floats)
        self.iterate = Iterate.first(form, self.problem.terms.margin_unit, central=True)
        self.first_gap = self.iterate.gap
        self.bits = DOUBLE_BITS
        self.bits_per_bit = BITS_PER_BIT
        self._measure()

    def _standard_form(self, system: NewtonSystem, convert: Callable[[Dyadic], Array]) -> StandardForm:
        relaxation = self.relaxation
        return StandardForm(
            system=system,
            weight=convert(relaxation.count),
            loss=self.problem.loss_function,
            C=convert(self.W.T @ relaxation.C @ self.W),
            P=convert(self.W.T @ self.W),
            curvature=convert(relaxation.curvature)[0],
            cone=cone_weight(relaxation.count.floats(), self.problem.d),
        )

    @property
    def is_precise(self) -> bool:
        return isinstance(self.iterate.form.system, Precise)

    @property
    def was_inexact(self) -> bool:
        """Whether the last step had too few bits, although it was in high precision."""
        return self.is_precise and self.iterate.error > REFINED

    def _measure(self) -> None:
        """Sets `gap`, and `duality`, the part of it that complementarity leaves. Both are in units of F."""
        w = float(self.relaxation.w)
        self.duality = w * float(self.iterate.gap)
        residual = self.W_inverse.T @ self.iterate.stationarity.astype(float) @ self.W_inverse
        self.gap = self.duality + float(np.sum((residual * (w / 2 / math.sqrt(self.problem.lam))) ** 2))

    def go_precise(self) -> None:
        relaxation = self.relaxation
        with arb_precision(DATA_BITS):
            system = Precise(self.D, Dyadic.of(relaxation.sign), relaxation.margin)
            variables = Variables(*map(midpoints, self.iterate.x))
            self.iterate = Iterate(self._standard_form(system, from_dyadic), variables)

    def step(self) -> None:
        if self.is_precise:
            with arb_precision(DOUBLE_BITS):
                bits_gained = float((arb(self.first_gap) / self.iterate.gap).log()) / math.log(2)
            self.bits = max(self.bits, SPARE_BITS + int(self.bits_per_bit * max(0, bits_gained)))
        with arb_precision(self.bits):
            self.iterate = self.iterate.step()
            self._measure()
        if self.was_inexact:
            self.bits_per_bit = MOST_BITS_PER_BIT

    def witnesses(self) -> list[Witness]:
        """The iterate without its vanishing parts, which is the tidier witness, and then as it stands."""
        with arb_precision(max(self.bits, 2 * SPARE_BITS)):
            iterate = Iterate(self.iterate.form, Variables(*map(midpoints, self.iterate.x)))
            w = self.relaxation.w
            N = iterate.x.N
            Z = iterate.x.Z * (arb(w.numerator) / w.denominator)
            back = inverse(from_dyadic(self.W))

            def witness(rows_of_L: int, rows_of_R: int, alpha: Array) -> Witness:
                L = to_dyadic(cholesky_rows(N, rows_of_L)) @ self.W.T
                R = to_dyadic(cholesky_rows(Z, rows_of_R) @ back)
                return self.relaxation.witness(L, R, to_dyadic(alpha))

            d = self.problem.d
            rank = int(np.sum(np.linalg.eigvalsh((N - Z / self.problem.scale).astype(float)) > 0))
            return [witness(rank, d - rank, self._snapped(iterate)), witness(d, d, iterate.alpha)]

    def _snapped(self, iterate: Iterate) -> Array:
        """α, set to 0 or 1 wherever it is nearer to that value than r_p is to 0."""
        x = iterate.x
        alpha = iterate.alpha
        unit = self.problem.terms.margin_unit
        r = (x.xi - x.eta).astype(float) / unit
        departure = np.where(r > 0, x.b / (x.a + x.b), alpha).astype(float)
        settled = departure < np.abs(r) * unit ** (self.problem.loss_function.degree - 1)
        return midpoints(np.where(settled, (r > 0).astype(float), alpha))
