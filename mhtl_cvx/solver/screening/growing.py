"""The one loop that chooses the open terms, and takes in more until every other slope is as assumed.

The inner ring grows the working set within the band. The outer ring finds a new band.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.screening.band import band_around, scan
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.working_set import narrowed_point
from mhtl_cvx.solver.task import Events, Note, Task

MOST_ROUNDS = 12
"""The working set grows by half or more in a round, so by then it is the band."""

ROUNDING = 1e-11
"""Far above the error of a sum over all terms, and far below the weight of one of them."""

SHORTEST_MOVE = -20
"""The binary logarithm of the least share of a move that is taken."""

MOVE_ACCURACY = 0.3
"""That logarithm is located to within this."""

Method = Callable[[Point], Events]
"""Solves the relaxation of the point that it starts from."""


def solve_growing(task: Task, method: Method, start: Point, size: int) -> Events:
    """Run `method` on about `size` open rows of the start's band. Only right slopes make a point final."""
    policy = task.choices.policy
    for _ in range(policy.most_bands):
        outside = yield from _solve_band(task, method, start, size)
        if outside is None:
            return
        L = best_between(task.problem, start.L, outside)
        held = policy.next_band_size(len(start.relaxation.keys), size)
        start = band_around(task.choices, L, held, task.check_time).at(L)
        size *= 2


def _solve_band(task: Task, method: Method, first: Point, size: int) -> Generator[Any, None, Point | None]:
    """Returns the optimum of the band if it turns a slope outside, and None when the method has no more."""
    band = first.relaxation
    W = task.choices.coordinates.W
    # A band of settled terms usually has M* as its optimum, so that is proven first. A sample seldom does,
    # and its proof is dear, so there the terms outside are looked at first.
    proof_first = task.choices.policy.settles_terms
    assumed = band.slopes(first.L)
    keep = band.nearest(first.L, W, size)
    start = first
    for _ in range(MOST_ROUNDS):
        yield Note(f"{keep.sum():,} open terms", rounds=1)
        for event in method(narrowed_point(start, keep, assumed)):
            if not (isinstance(event, Point) and event.final):
                yield event
                continue
            point = event.lifted()
            wrong = ~keep & event.relaxation.misjudged(point.L)
            if not proof_first and _turns_slopes_outside(task, point):
                yield replace(point, final=False)
                return point
            yield replace(point, final=not wrong.any())
            if wrong.any():
                break
            if proof_first and _turns_slopes_outside(task, point):
                return point
        else:
            return None
        if wrong.sum() > keep.sum() // 2:  # The relaxation ran away, so its optimum says little.
            start = band.at(first.L)
            keep = keep | band.nearest(first.L, W, 3 * keep.sum() + 1)
        else:
            start = point
            keep = keep | wrong | band.nearest(point.L, W, keep.sum() // 2)
    return None


def _turns_slopes_outside(task: Task, point: Point) -> bool:
    """Whether the tangents of all terms differ from what the band assumes, by enough to matter."""
    band = point.relaxation
    if band.holds_every_term:
        return False
    problem = task.problem
    own_G, own_offset = band.tangents(band.slopes(point.L))
    found, _ = scan(task.choices, point.L, 0.0, 1, np.random.default_rng(0), task.check_time)
    change = found.G - (band.G + own_G)
    spread = band.terms.centred.std(axis=0)
    rounding = ROUNDING * np.outer(spread, spread) * problem.scale / band.terms.margin_unit
    moved = bool(np.any(np.abs(change) > rounding))
    if task.choices.policy.settles_terms:  # One turned sign is enough.
        return moved or bool(abs(found.offset - (band.offset + own_offset)) > ROUNDING * problem.scale)
    if growth := problem.penalty_function.growth:
        return moved and bool(np.sum(change**2) / growth > task.tol * point.value / 4)
    return moved


def best_between(problem: Problem, L: Floats, end: Point) -> Floats:
    """A factor of the best metric on the segment from LᵀL to `end`, whose ν price the constraints.

    A relaxation that lacks terms overshoots, but F is convex, so the way to its optimum leads downhill.
    """
    other = end.L

    def factor(exponent: float) -> Floats:
        share = 2.0**exponent
        return np.linalg.qr(np.vstack([np.sqrt(1 - share) * L, np.sqrt(share) * other])).R

    def value(K: Floats) -> float:
        M = K.T @ K
        if not np.isfinite(M).all():
            return np.inf
        return problem.objective(M) + 2 * float(end.nu @ problem.feasible.excess(M).clip(0))

    if value(other) <= value(factor(-MOVE_ACCURACY)):
        return other
    result = minimize_scalar(
        lambda exponent: value(factor(exponent)),
        bounds=(SHORTEST_MOVE, 0),
        method="bounded",
        options={"xatol": MOVE_ACCURACY},
    )
    return min(factor(result.x), other, key=value)
