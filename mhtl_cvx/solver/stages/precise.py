"""The last resort: the interior-point method on exact data, with as many bits as the gap calls for.

It begins in doubles and goes on from the same iterate. No library that CVXPY drives returns such iterates.
"""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.precise_path import PrecisePath
from mhtl_cvx.solver.screening.band import band_around, band_size
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.policy import CLEAR
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.stages import newton
from mhtl_cvx.solver.starts import far_starts
from mhtl_cvx.solver.task import BREAKDOWNS, Events, Note, Task

MOST_COLUMNS = 32
"""A step in high precision costs d⁶, and a run takes dozens of them."""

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

HOPELESS = 1e-25
"""If the proof is not content when the gap is this share of what it may be, going on would not help."""


@stage(Needs(penalty=NewtonPenalty, most_columns=MOST_COLUMNS, whole_cone=False))
def run(task: Task) -> Events:
    """The budget counts the steps from one start."""
    d = task.problem.d
    L = task.best_factor()
    size = max(2000, 2 * d * (d + 1))
    band = band_around(task.choices, L, max(band_size(d), 4 * size), task.check_time)
    if task.best is not None and math.isfinite(task.best.radius):
        # |r_p(M*) − r_p(M)| ≤ ‖M − M*‖ ‖A_t‖, so a term further than that from its margin is settled.
        rows = band.rows
        radius = task.best.radius + np.linalg.norm(L.T @ L - task.best.M)
        norms = sum(part.lengths() for _, part in rows.differences.parts())
        settled = np.abs(rows.residuals_at(L)) > radius * norms + CLEAR * np.abs(rows.margin)
        size = min(size, 2 * int(np.sum(~settled)) + d)
    size = task.choices.policy.working_size(size)
    yield from solve_growing(task, lambda start: _solve(task, start), band.at(L), size)


def _solve(task: Task, start: Point) -> Events:
    every_row = np.ones(len(start.alpha), dtype=bool)
    reference = start.relaxation.witness(start, every_row)
    relaxation = ExactRelaxation.of(task.problem, reference, len(task.choices.policy.rowless[0]))
    for far_start in far_starts(start):
        yield from _follow(task, start, PrecisePath(task.choices, relaxation, *far_start))


def _follow(task: Task, start: Point, path: PrecisePath) -> Events:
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
                objective = yield from _checkpoint(task, start, path, objective)
            except BREAKDOWNS as error:
                yield Note(error=error)
            checkpoint = min(path.duality / objective * NEXT_CHECKPOINT, FIRST_CHECKPOINT)
        if least_gap and max(checkpoint, path.gap / objective * NEXT_CHECKPOINT) < least_gap:
            raise FloatingPointError(f"the proof encloses the {task.problem.loss_name} loss no more tightly")
        if path.gap < HOPELESS * task.tol * min(objective, task.problem.scale):
            return

        if path.is_precise:
            if broken or short > MOST_SHORT_STEPS:
                return
            continue
        struggles = broken or short > MOST_SHORT_DOUBLE_STEPS or number > MOST_DOUBLE_STEPS
        if struggles or path.duality < DOUBLES_END * objective:
            path.go_precise()
            short = 0


def _checkpoint(task: Task, start: Point, path: PrecisePath, objective: float) -> Generator[Any, None, float]:
    """Offer the iterate, and what Newton's method makes of it. Gives its objective, if doubles can tell."""
    for witness in path.witnesses():
        alpha = np.zeros(len(start.alpha))
        alpha[start.relaxation.row_of] = witness.alpha.floats()[: len(start.relaxation.row_of)]
        L, R, nu = (part.floats() for part in (witness.L, witness.R, witness.nu))
        point = Point(start.relaxation, L, R, alpha, nu, stated_gap=path.duality)
        value = point.value if math.isfinite(point.value) else objective
        near = path.duality <= newton.NEWTON_RANGE * value < math.inf
        for exact in newton.shortest_first(task, witness):
            yield replace(point, exact=exact, final=near)
    if near and newton.dense.needs.are_met(task.choices):
        yield from newton.refine(task, witness, value, jacobians=4, whole_jacobian=True)
    return value
