"""The interior-point method in doubles, on all terms if they fit. Its steps hardly depend on conditioning.

Its α are all strictly inside [0, 1], and a certificate would have to list them. So near the end comes a
*crossover*: the terms that are settled get their default α, and the last steps are taken on the rest.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.path import Path
from mhtl_cvx.solver.screening import policy
from mhtl_cvx.solver.screening.band import widest_band
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.starts import starts
from mhtl_cvx.solver.task import Events, Note, Task

PAIR_WORK = 4000
"""What a step spends on each pair, counted in multiplications."""

STEP_WORK = 5e7
"""The interpreter's share of a step, counted in the same way."""

AIMS = 1e-12, 1e-8
"""It aims well below the tolerance, to leave room for rounding M to its rank, but within this range."""

CROSSOVER = 1e-7
"""The relative gap from which few terms are unsettled."""

CROSSOVER_STEPS = 12
"""The most steps of one try. Where the settled terms were right, half as many are enough."""

CROSSOVER_TRIES = 3
"""The last try keeps every pair."""

MOST_STEPS_INSIDE = 3
"""Each leaves 3% of what the iterate misses of the linear conditions."""

FEWEST_OPEN, ROWS_AN_UNKNOWN = 1500, 6
"""A working set has a few rows for each that can end on its margin, or as many as cost nothing."""

WATCHED, MISSED = 1e-3, 10
"""From the first relative gap on, a run ends if the terms that are not open add so many times its gap."""

SHORT_STEP = 0.02
"""A step is short if it goes less than this share of its way."""

MOST_SHORT_STEPS = 5
"""After so many short steps in a row, the method has jammed."""


def step_work(choices: Choices) -> float:
    """About the multiplications that a step takes."""
    terms = choices.problem.terms.distinct
    held = min(len(terms), policy.MOST_HELD)
    return choices.system.step_work(len(terms.X), choices.problem.d, held) + PAIR_WORK * held + STEP_WORK


@stage(Needs(penalty=NewtonPenalty, whole_cone=False))
def run(task: Task) -> Events:
    """The budget counts steps."""
    L = task.best_factor()
    band = widest_band(task.choices, L, task.check_time)
    size = task.choices.policy.working_size(2 * len(band))
    yield from solve_growing(task, lambda start: _solve(task, start, (0, 2)), band.at(L), size)


@stage(run.needs)
def on_few_terms(task: Task) -> Events:
    """On the terms whose losses bend at the last point, or nearly do. The budget counts steps."""
    start = task.point.lifted()
    bending = int(np.sum(start.relaxation.loss.beyond(start.residuals) == 0))
    size = max(FEWEST_OPEN, ROWS_AN_UNKNOWN * task.choices.unknowns) + 2 * bending
    yield from solve_growing(task, lambda start: _solve(task, start, (1, 2)), start, size)


def _solve(task: Task, start: Point, tries: tuple[int, ...]) -> Iterator[Point | Note]:
    """From each of the `starts` whose number is in `tries`, until a run does not jam."""
    aim = float(np.clip(task.tol / 40, *AIMS))
    for number, (W, W_inverse) in zip(range(max(tries) + 1), starts(start), strict=False):
        if number not in tries:
            continue
        path = Path.of(start.relaxation, W, W_inverse, task.check_time)
        path = yield from _follow(path, max(aim, CROSSOVER), aim, task.budget, watchful=True)
        if _lacks_terms(path.point):
            yield replace(path.point, final=True)
            return
        if path.point.within(100 * CROSSOVER):
            yield from _cross_over(path, aim)
            return


def _lacks_terms(point: Point) -> bool:
    """Whether it is clear already that the relaxation's optimum is not the problem's."""
    if point.relaxation.holds_every_term:
        return False
    if point.objective < -point.value:  # F is never negative, so the relaxation may have no least value.
        return True
    return point.within(WATCHED) and point.lifted().gap > MISSED * point.gap


def _cross_over(path: Path, aim: float) -> Iterator[Point | Note]:
    """Finish on the unsettled terms. If that turns others, try again with those, and at last with all."""
    keep = ~path.point.settled()
    slopes = path.relaxation.slopes(path.point.L)
    for tries_left in reversed(range(CROSSOVER_TRIES)):
        end = yield from _follow(path.narrowed(keep), aim, aim, CROSSOVER_STEPS)
        end = yield from _step_inside(end, aim)
        turned = ~keep & path.relaxation.turned(end.point.L, slopes)
        if not turned.any():
            yield from end.answers()
        if keep.all():
            return
        if turned.any() and tries_left > 1:
            keep = keep | turned | path.relaxation.nearest(end.point.L, path.W, 2 * keep.sum())
        else:
            keep = np.ones_like(keep)


def _step_inside(path: Path, aim: float) -> Generator[Point | Note, None, Path]:
    """A few more steps at the same gap, while a proof would refuse the point."""
    for _ in range(MOST_STEPS_INSIDE):
        if path.is_inside():
            break
        path = yield from _follow(path, 0.0, aim, 1)
    return path


def _follow(
    path: Path, until: float, aim: float, steps: int, *, watchful: bool = False
) -> Generator[Point | Note, None, Path]:
    """Step until the relative gap is `until`. Gives the end, wherever that is."""
    short = 0
    for _ in range(steps):
        if path.point.within(until) or short == MOST_SHORT_STEPS or (watchful and _lacks_terms(path.point)):
            break
        yield Note(f"gap {path.point.gap / path.point.value:.0e}")
        try:
            following = path.stepped(aim / 2)
            yield following.point
        except np.linalg.LinAlgError as error:
            yield Note(error=error)
            break
        path = following
        short = short + 1 if path.iterate.length < SHORT_STEP else 0
    return path
