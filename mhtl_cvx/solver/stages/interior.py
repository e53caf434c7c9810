"""The interior-point method in doubles, on all terms if they fit. Its steps hardly depend on conditioning.

Its α are all strictly inside [0, 1], and a certificate would have to list them. So near the end comes a
*crossover*: the terms that are settled get their default α, and the last steps are taken on the rest.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.losses import DistanceLoss
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.path import Path
from mhtl_cvx.solver.screening import policy
from mhtl_cvx.solver.screening.band import widest_band
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.starts import starts, warm_start
from mhtl_cvx.solver.task import Events, Note, Task
from mhtl_cvx.solver.watching import watched, with_unsettled_terms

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

HELD_A_ROW = 50
"""A step looks at every held term, which takes as long as one open row for so many of them."""

WARM_GAPS = (0.3, 30, 3e3, 3e5)
"""The relative gaps at which a warm start is tried, each in turn. From too small a one, its steps jam."""

SLICE_GAP = 4
"""Before those it may be tried at this multiple of the open terms' Σ w |r|."""

TRIAL_STEPS, TRIAL_PROGRESS = 3, 0.2
"""A warm start is kept if the lengths of so many steps add up to this."""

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
    tries = (0, 2) if task.problem.penalty_function.growth else (2, 3)
    yield from solve_growing(task, lambda start: _from_afar(task, start, tries), band.at(L), size)


@stage(run.needs)
def on_few_terms(task: Task) -> Events:
    """On the terms whose losses bend at the last point, or nearly do. The budget counts steps."""
    L = task.point.L
    start = widest_band(task.choices, L, task.check_time).at(L)
    held = len(start.relaxation)
    bending = int(np.sum(start.relaxation.loss.beyond(start.residuals) == 0))
    size = max(FEWEST_OPEN, ROWS_AN_UNKNOWN * task.choices.unknowns, held // HELD_A_ROW) + 2 * bending
    if isinstance(task.problem.loss_function, DistanceLoss):
        return solve_growing(task, lambda start: _from_afar(task, start, (1, 2)), start, held)
    if size > held / 2:
        size = held
    return solve_growing(task, lambda start: _from_nearby(task, start), start, size)


def _from_afar(task: Task, start: Point, tries: tuple[int, ...]) -> Iterator[Point | Note]:
    """From each of the `starts` whose number is in `tries`, until a run does not jam."""
    for number, (W, W_inverse) in zip(range(max(tries) + 1), starts(start), strict=False):
        if number in tries:
            path = Path.of(start.relaxation, W, W_inverse, task.check_time)
            if (yield from _to_the_end(task, path, watchful=False)):
                return


def _from_nearby(task: Task, start: Point) -> Iterator[Point | Note]:
    """From the start's own metric, where the terms that are not open have the slopes that were assumed."""
    W, W_inverse = warm_start(start)
    for gap in _warm_gaps(start, W):
        path = Path.warm(start, W, W_inverse, gap, task.check_time)
        progress = 0.0
        for _ in range(TRIAL_STEPS):
            following = path.stepped(0.0)
            progress += following.iterate.length
            path = watched(path, following)
            yield path.point
            if progress > TRIAL_PROGRESS:
                yield from _to_the_end(task, path, watchful=True)
                return


def _warm_gaps(start: Point, W: Floats) -> list[float]:
    """Where the open terms are a thin slice of all, a wide gap would carry M far across the others."""
    rows = start.relaxation.rows
    of_slice = SLICE_GAP * float(rows.weight @ np.abs(rows.residuals_at(W.T))) / start.value
    is_thin = not start.relaxation.loss.smooth and 0 < of_slice < WARM_GAPS[0] / 10
    return [of_slice, *WARM_GAPS] if is_thin else list(WARM_GAPS)


def _to_the_end(task: Task, path: Path, *, watchful: bool) -> Generator[Point | Note, None, bool]:
    """Gives False if the run jams."""
    aim = float(np.clip(task.tol / 40, *AIMS))
    path = yield from _follow(path, max(aim, CROSSOVER), aim, task.budget, watchful=watchful)
    if _has_run_away(path.point):
        yield replace(path.point, final=True)
    elif path.point.within(100 * CROSSOVER):
        yield from _cross_over(with_unsettled_terms(path) if watchful else path, aim)
    else:
        return False
    return True


def _has_run_away(point: Point) -> bool:
    """F is never below 0. A relaxation that goes far below lacks terms, and may have no least value."""
    return point.objective < -point.relaxation.problem.scale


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
        if path.point.within(until) or short == MOST_SHORT_STEPS or _has_run_away(path.point):
            break
        yield Note(f"gap {path.point.gap / path.point.value:.0e}")
        try:
            following = path.stepped(aim / 2)
            short = short + 1 if following.iterate.length < SHORT_STEP else 0
            following = watched(path, following) if watchful else following
            yield following.point
        except np.linalg.LinAlgError as error:
            yield Note(error=error)
            break
        path = following
    return path
