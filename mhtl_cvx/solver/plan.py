"""The stages in order. Each runs only if those before it left the gap too wide, and its condition holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mhtl_cvx.limits import model_bytes
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.backends import SMALL_MODEL
from mhtl_cvx.solver.band import band_size
from mhtl_cvx.solver.linalg import NARROW
from mhtl_cvx.solver.stages import (
    conic,
    dual,
    guess,
    interior,
    newton,
    norm,
    precise,
    reduced,
    source,
    subspace,
    warm,
)
from mhtl_cvx.solver.task import Events, Task

DOUBLES = 1e-12
"""A stage that works in doubles has done its part at this tolerance, whatever was asked."""

CONIC_COLUMNS = 24
"""Above this the conic subproblem is slower than the dual method that polishes it."""

DENSE_COLUMNS = 64
"""Above this the whole Jacobian of Newton's method takes too much time and memory."""

PRECISE_COLUMNS = 32
"""A step in high precision costs d⁶, and a run takes dozens of them."""


Condition = Callable[[Task], bool]


class Step(NamedTuple):
    name: str
    stage: Callable[[Task], Events]
    when: Condition
    budget: int = 0
    """When to hand over: in passes for the guess, iterations for SCS, interior-point steps or their worth of
    work for the three methods, steps for the active set, Jacobians for Newton's, and solves for the norm."""
    enough: float = 0.0
    """The step is skipped, or ended, once this tolerance is proven."""


def always(task: Task) -> bool:
    return True


def reducible(task: Task) -> bool:
    """A narrow problem is reduced only if that halves it, and doubles are enough."""
    problem = task.problem
    worth = problem.d > NARROW or (problem.d > max(PRECISE_COLUMNS, 2 * problem.n) and task.tol >= DOUBLES)
    return worth and task.method in ("auto", "certify") and len(task.span().outside) > 0


def all_columns(task: Task) -> bool:
    """Where a wide problem's reduction falls short, the same methods on all its columns would too."""
    return task.problem.d <= NARROW or not reducible(task)


def few_rows(task: Task) -> bool:
    cold = task.start is None and task.method != "reduced"
    return cold and all_columns(task) and subspace.is_small(task.problem)


def no_point_yet(task: Task) -> bool:
    return not task.reached and all_columns(task)


def has_point(task: Task) -> bool:
    return bool(task.reached)


def hinge(task: Task) -> bool:
    return not task.problem.loss_function.smooth


def source_may_do(task: Task) -> bool:
    return task.method != "full" and (task.problem.penalty == "norm" or source.may_be_optimal(task.problem))


def few_slacks(task: Task) -> bool:
    """From a caller's start, the dual method is quicker by itself."""
    cold = task.start is None and "guess" in task.reached
    return task.method == "auto" and cold and hinge(task) and task.problem.d <= CONIC_COLUMNS


def small_and_warm(task: Task) -> bool:
    """From a caller's start, with every pair in memory."""
    warm = task.start is not None and after("guess")(task) and not task.point.relaxation.partial
    return warm and hinge(task) and task.problem.d <= CONIC_COLUMNS


def all_slacks(task: Task) -> bool:
    """If asked for, and for the norm if that takes only a second."""
    small = model_bytes(len(task.problem.terms), task.problem.d) < SMALL_MODEL
    return task.method == "full" or (task.method == "auto" and task.problem.penalty == "norm" and small)


def no_conic_answer(task: Task) -> bool:
    return all_slacks(task) and "conic" not in task.reached


def after(*stages: str) -> Condition:
    """One of those was the last to find a point."""
    return lambda task: bool(task.reached) and [*task.reached][-1] in stages


def near(fewest_columns: int, most_columns: int) -> Condition:
    """The last point is close enough for Newton's method, which is for the hinge."""
    return lambda task: (
        fewest_columns <= task.problem.d <= most_columns
        and hinge(task)
        and bool(task.reached)
        and task.point.within(newton.NEWTON_RANGE)
    )


def small_enough(task: Task) -> bool:
    """A smooth loss keeps every pair open, so they must be few."""
    few = hinge(task) or len(task.problem.terms.distinct) <= band_size(task.problem.d)
    return task.method != "certify" and task.problem.d <= PRECISE_COLUMNS and few


# fmt: off
SQUARED = (
    #     name                stage               when                                 budget  enough
    Step("source",            source.run,         source_may_do),
    Step("reduction",         reduced.run,        reducible),
    Step("guess",             guess.run,          always,                              20,     DOUBLES),
    Step("conic",             conic.reduced,      few_slacks,                          250,    DOUBLES),
    Step("conic",             conic.full,         all_slacks,                          1000,   DOUBLES),
    Step("conic",             conic.other_solver, no_conic_answer,                     1000,   DOUBLES),
    Step("polish",            dual.run,           after("conic"),                      16,     DOUBLES),
    Step("active set",        warm.run,           small_and_warm,                      16,     DOUBLES),
    Step("dual method",       dual.run,           after("guess", "active set"),        16,     DOUBLES),
    Step("exact Newton",      newton.quick,       near(PRECISE_COLUMNS + 1, NARROW),   4),
    Step("interior point",    interior.run,       always,                              80,     DOUBLES),
    Step("exact Newton",      newton.dense,       near(1, DENSE_COLUMNS),              4),
    Step("high precision",    precise.run,        small_enough,                        1200),
)

WIDE = (  # The squared penalty on more than NARROW columns.
    Step("source",            source.run,         source_may_do),
    Step("reduction",         reduced.run,        reducible),
    Step("subspace",          subspace.run,       few_rows,                            0,      DOUBLES),
    Step("guess",             guess.run,          no_point_yet,                        20,     DOUBLES),
    Step("conic",             conic.full,         all_slacks,                          1000,   DOUBLES),
    Step("conic",             conic.other_solver, no_conic_answer,                     1000,   DOUBLES),
    Step("dual method",       dual.run,           has_point,                           24,     DOUBLES),
    Step("interior point",    interior.run,       all_columns,                         80,     DOUBLES),
)

NORM = (
    Step("source",            source.run,         source_may_do),
    Step("reduction",         reduced.run,        reducible),
    Step("conic",             conic.full,         all_slacks,                          2500),
    Step("conic",             conic.other_solver, all_slacks,                          2500),
    Step("squared problems",  norm.run,           all_columns,                         60),
)
# fmt: on

PLANS = {"squared": SQUARED, "wide": WIDE, "norm": NORM}


def steps(problem: Problem) -> Sequence[Step]:
    return PLANS["wide" if problem.penalty == "squared" and problem.d > NARROW else problem.penalty]
