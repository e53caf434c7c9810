"""The stages in order.

A step runs if the problem has what its stage declares that it needs, the steps before it have left the gap
too wide, and its condition holds. A step's name is only shown: nothing is decided by it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mhtl_cvx.limits import model_bytes
from mhtl_cvx.solver.backends import SMALL_MODEL
from mhtl_cvx.solver.screening.band import band_size
from mhtl_cvx.solver.stage import Stage
from mhtl_cvx.solver.stages import (
    ascent,
    balancing,
    conic,
    dual,
    guess,
    interior,
    newton,
    norm,
    precise,
    recoded,
    reduced,
    rotated,
    source,
    subspace,
    warm,
)
from mhtl_cvx.solver.task import DOUBLES, Reached, Task

LEAST_REDUCTION = 0.05
"""Leaving out a smaller share of the dimensions saves less than the second proof costs."""

MOST_CANCELLATION = 1e6
"""With more, the distances in doubles have fewer digits left than the default tolerance needs."""


class Step(NamedTuple):
    name: str
    stage: Stage
    when: Callable[[Task], bool]
    budget: int = 0
    """When to hand over. Each stage's docstring says what its budget counts."""
    enough: float = 0.0
    """The step is skipped, or ended, once this tolerance is proven."""


def source_may_do(task: Task) -> bool:
    if task.full_model:
        return False
    return task.problem.penalty_function.kink_at_source or source.may_be_optimal(task.problem)


def reducible(task: Task) -> bool:
    """Reducing keeps only the precision of doubles. Where more could be had, it must halve the columns."""
    problem = task.problem
    if task.full_model or not task.may_reduce or not reduced.run.needs.are_met(task.choices):
        return False
    halves = problem.d > max(precise.MOST_COLUMNS, 2 * problem.n) and task.tol >= DOUBLES
    worthwhile = halves or not task.choices.system.beyond_doubles
    return worthwhile and len(task.choices.data_span.outside) > problem.d * LEAST_REDUCTION


def recodable(task: Task) -> bool:
    choices = task.choices
    return task.may_reduce and recoded.run.needs.are_met(choices) and len(choices.dependence.dependent) > 0


def loses_digits(task: Task) -> bool:
    may_rotate = task.may_reduce and task.target is None and not task.full_model and task.tol >= DOUBLES
    return may_rotate and all_columns(task) and rotated.cancellation(task.choices) > MOST_CANCELLATION


def all_columns(task: Task) -> bool:
    """Where recoding or a wide problem's reduction falls short, the same methods would on all columns too."""
    return not recodable(task) and (task.choices.system.beyond_doubles or not reducible(task))


def few_rows(task: Task) -> bool:
    return task.start is None and task.may_reduce and all_columns(task) and subspace.is_small(task.problem)


def many_rows(task: Task) -> bool:
    """With few rows, Newton's systems are small, and a step costs little more than its eigendecomposition."""
    return has_point(task) and task.target is None and 2 * task.problem.n >= task.problem.d


def no_point_yet(task: Task) -> bool:
    return not task.reached and all_columns(task)


def has_point(task: Task) -> bool:
    return bool(task.reached)


def cold_guess(task: Task) -> bool:
    """From a caller's start, the dual method is quicker without a conic solver."""
    wanted = task.solver is not None and not task.full_model
    return wanted and task.start is None and task.has_reached(Reached.GUESS)


def warm_guess(task: Task) -> bool:
    """From a caller's start, with every pair in memory. This stage cannot stop early, at a target."""
    warm_start = task.start is not None and task.target is None
    return warm_start and only_a_guess(task) and task.point.relaxation.holds_every_term


def only_a_guess(task: Task) -> bool:
    return task.has_reached(Reached.GUESS) and not has_conic_answer(task)


def has_conic_answer(task: Task) -> bool:
    return task.has_reached(Reached.CONIC_ANSWER)


def no_dual_method(task: Task) -> bool:
    takers = dual.dense, dual.iterative
    return has_point(task) and not any(stage.needs.are_met(task.choices) for stage in takers)


def asked_for(task: Task) -> bool:
    return task.full_model and all_columns(task)


def still_unanswered(task: Task) -> bool:
    return asked_for(task) and not has_conic_answer(task)


def nothing_quicker(task: Task) -> bool:
    """No Newton method takes this penalty, and the full model is asked for or takes only a second."""
    if task.solver is None or interior.run.needs.are_met(task.choices):
        return False
    return task.full_model or model_bytes(len(task.problem.terms), task.problem.d) < SMALL_MODEL


def near_optimum(task: Task) -> bool:
    """The last point is close enough for Newton's method."""
    return has_point(task) and task.point.within(newton.NEWTON_RANGE)


def near_and_large(task: Task) -> bool:
    """On few columns, the interior-point method costs too little for this to be worth a try before it."""
    return task.problem.d > precise.MOST_COLUMNS and near_optimum(task)


def few_open_terms(task: Task) -> bool:
    problem = task.problem
    few = task.choices.policy.settles_terms or len(problem.terms.distinct) <= band_size(problem.d)
    hopeless = recodable(task) or problem.feasible.exact_equality() is not None
    return task.may_raise_precision and few and not hopeless


# fmt: off
PLAN = (
    #     name               stage                     when              budget  enough
    Step("source",           source.run,               source_may_do),
    Step("reduction",        reduced.run,              reducible),
    Step("recoding",         recoded.run,              recodable),
    Step("rotation",         rotated.run,              loses_digits),
    Step("subspace",         subspace.run,             few_rows,         0,      DOUBLES),
    Step("guess",            guess.run,                no_point_yet,     20,     DOUBLES),
    Step("conic",            conic.on_few_terms,       cold_guess,       250,    DOUBLES),
    Step("conic",            conic.rough,              asked_for,        1000,   DOUBLES),
    Step("conic",            conic.rough_by_other,     still_unanswered, 1000,   DOUBLES),
    Step("polish",           dual.dense,               has_conic_answer, 16,     DOUBLES),
    Step("active set",       warm.run,                 warm_guess,       16,     DOUBLES),
    Step("dual method",      dual.dense,               only_a_guess,     16,     DOUBLES),
    Step("dual ascent",      ascent.run,               many_rows,        40,     DOUBLES),
    Step("dual method",      dual.iterative,           has_point,        24,     DOUBLES),
    Step("interior point",   interior.on_few_terms,    no_dual_method,   80,     DOUBLES),
    Step("balancing",        balancing.run,            near_optimum),
    Step("exact Newton",     newton.quick,             near_and_large,   4),
    Step("interior point",   interior.run,             all_columns,      80,     DOUBLES),
    Step("balancing",        balancing.run,            near_optimum),
    Step("exact Newton",     newton.dense,             near_optimum,     4),
    Step("high precision",   precise.run,              few_open_terms,   1200),
    Step("conic",            conic.accurate,           nothing_quicker,  2500),
    Step("conic",            conic.accurate_by_other,  nothing_quicker,  2500),
    Step("squared problems", norm.run,                 all_columns,      60),
)
# fmt: on
