"""The dual method, which also polishes a conic answer: the proximal point method, by semismooth Newton.

A step roughly minimises the augmented Lagrangian of `lagrangian.py` over M, and takes its a⁺ and Z⁺ as the
next multipliers. As σ grows this becomes Newton's method on d_pᵀ Π₊(B(α)) d_p = γ_p, but it converges from
any start, and ties do no harm.

Each budget is the work of so many interior-point steps.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.lagrangian import Lagrangian, OfHinge, OfSmoothLoss, State
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.stages import interior
from mhtl_cvx.solver.systems import Dense, Iterative
from mhtl_cvx.solver.task import Events, Note, Task

GROWTH = (8.0, 3.0, 2.0, 1.5, 1.2)
"""What σ is multiplied by after a subproblem that took 1, 2, ... Newton steps."""

LARGEST_SIGMA = 1e11
"""Past this, the rounding of r_p swamps the multipliers."""

INEXACT = 2.0
"""A subproblem is solved once ‖gradient‖² is below this times the multipliers’ squared movement over σ."""

TARGET_SHARE = 0.4
"""It is also solved once its gradient takes only this share of the gap that the target allows."""

ROUNDING_GAP = 1e-13
"""A relative gap that stops falling below this has met the rounding of doubles."""

MOST_STALLS = 2
"""There, the run ends after so many steps in a row that do not halve the gap."""

AIM = 1e-15
"""The last steps converge so quickly that a wider tolerance would save next to nothing."""

EARLY = 2
"""Where steps are dear, a point is proven as soon as it is this many times within the tolerance."""

ROUGH = 1e-6
"""A run that ends above this relative gap has failed, and more pairs would not help it."""

SMOOTH_PATIENCE = 3
"""With a smooth loss a step costs nearly an interior-point step, so the budget is this many times larger."""

PROMISING = 0.03
"""A run that is not within this relative gap after a quarter of its budget hardly ever finishes in time."""

MOST_INNER_STEPS = 12
"""A subproblem that takes more is left unfinished: the next multipliers make it easier."""


@stage(Needs(penalty=Squared, system=Dense))
def dense(task: Task) -> Events:
    return _run(task)


@stage(Needs(penalty=Squared, system=Iterative))
def iterative(task: Task) -> Events:
    return _run(task)


def working_size(d: int) -> int:
    """A few rows for each that can end on its margin, or as many as cost nothing."""
    return max(1500, 2 * d * (d + 1))


@dataclass
class _Allowance:
    """Counts multiplications. Seconds would not give the same bits twice."""

    total: float
    spent: float = 0.0

    def lasts(self, best: Point) -> bool:
        return self.spent < (self.total if best.within(PROMISING) else self.total / 4)


def _run(task: Task) -> Events:
    total = task.budget * interior.step_work(task.choices)
    shared = _Allowance(total)

    def on_working_set(start: Point) -> Events:
        return _descend(task, start, OfHinge(start), shared)

    def on_sample(start: Point) -> Events:
        """Each sample is a fresh start, with an allowance of its own."""
        return _descend(task, start, OfSmoothLoss(start), _Allowance(SMOOTH_PATIENCE * total))

    method = on_working_set if task.choices.policy.settles_terms else on_sample
    size = working_size(task.problem.d)
    if task.target is not None:  # Its few steps cost less than a second round, for pairs that were missed.
        size *= 2
    return solve_growing(task, method, task.point.lifted(), task.choices.policy.working_size(size))


def _descend(task: Task, best: Point, lagrangian: Lagrangian, work: _Allowance) -> Iterator[Point | Note]:
    """Each point that is the best so far, and the last of them again as final, unless it is rough."""
    M = best.M
    stalls = 0
    early = task.tol / EARLY if task.choices.system.dear_steps else 0.0
    try:
        lagrangian.begin(M, task.gap_for_target(M))
        while work.lasts(best) and stalls < MOST_STALLS and not best.within(AIM):
            state, taken = _minimise(task, lagrangian, M, best, work)
            point = lagrangian.point(state.a, state.r, state.values, state.vectors, lagrangian.tau)
            at_the_floor = lagrangian.sigma == LARGEST_SIGMA or best.within(ROUNDING_GAP)
            stalls = stalls + 1 if at_the_floor and point.gap > best.gap / 2 else 0
            if point.gap < best.gap:
                best = point
                yield best
                if best.within(early) and not best.within(AIM):
                    yield replace(best, final=True)
                    early = 0.0
            M = state.M
            lagrangian.a = state.a
            lagrangian.Z = state.Z
            lagrangian.sigma = min(lagrangian.sigma * GROWTH[min(taken, len(GROWTH)) - 1], LARGEST_SIGMA)
    except np.linalg.LinAlgError as error:
        yield Note(error=error)
    if best.within(ROUGH):
        yield replace(best, final=True)


def _minimise(
    task: Task, lagrangian: Lagrangian, M: Floats, best: Point, work: _Allowance
) -> tuple[State, int]:
    """Roughly minimise over M, with the multipliers held. Gives the number of Newton steps too."""
    state = lagrangian.at(M, lagrangian.residuals(M))
    gradient = lagrangian.gradient(state)
    taken = 0
    while taken < MOST_INNER_STEPS:
        task.check_time()
        before = state
        state, spent = lagrangian.newton_step(state, gradient, task.check_time)
        work.spent += spent
        taken += 1
        gradient = lagrangian.gradient(state)
        by_movement = INEXACT * lagrangian.movement(state) / lagrangian.sigma
        by_gap = (
            max(lagrangian.enough * best.gap, TARGET_SHARE * task.gap_for_target(state.M)) / lagrangian.lam
        )
        solved = np.vdot(gradient, gradient) <= max(by_movement, by_gap)
        if solved or _is_rounding(state.M - before.M, state.M) or not work.lasts(best):
            break
    return state, taken


def _is_rounding(change: Floats, M: Floats) -> bool:
    return bool(np.vdot(change, change) <= 1e-30 * np.vdot(M, M))
