"""The one loop that chooses the open pairs, and takes in more until every other sign is as assumed.

There are two rings. The *band* is the pairs that are held in memory, and the *working set* is those of them
that the method is given.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.band import MOST_PAIRS, band_around, scan
from mhtl_cvx.solver.relaxation import Point
from mhtl_cvx.solver.task import Events, Note, Task

MOST_ROUNDS = 12
"""The working set grows by half or more in a round, so by then it is the band."""

MOST_BANDS, MOST_SAMPLES = 5, 15
"""Each band is twice the last, and memory sets the limit. A sample gains about two digits."""

ROUNDING = 1e-11
"""Far above the error of a sum over all pairs, and far below the weight of one of them."""

Method = Callable[[Point], Events]
"""Solves the relaxation of the point that it starts from."""


def solve_growing(task: Task, method: Method, start: Point, size: int) -> Events:
    """Run `method` on about `size` open rows of the start's band. Only right signs make a point final."""
    smooth = task.problem.loss_function.smooth
    for _ in range(MOST_SAMPLES if smooth else MOST_BANDS):
        outside = yield from _solve_band(task, method, start, size)
        if outside is None:
            return
        L, held = best_between(task.problem, start.L, outside.L), len(start.relaxation.pairs)
        held = min(held * 3 // 2, MOST_PAIRS) if smooth else 2 * held + min(size, held)
        start, size = band_around(task.problem, L, held, task.check_time).at(L), 2 * size


def _solve_band(task: Task, method: Method, start: Point, size: int) -> Generator[Any, None, Point | None]:
    """Returns the optimum of the band if it turns a sign outside, and None when the method has no more."""
    band, W, first = start.relaxation, task.coordinates().W, start
    smooth = task.problem.loss_function.smooth
    assumed, keep = band.slopes(start.L), band.nearest(start.L, W, size)
    for _ in range(MOST_ROUNDS):
        yield Note(f"{keep.sum():,} open pairs", rounds=1)
        for point in method(start.on(band.narrowed(keep, assumed))):
            if not (isinstance(point, Point) and point.final):
                yield point
                continue
            point = point.lifted()
            wrong = ~keep & band.turned(point.L, assumed)
            if smooth and band.partial and _turns_signs_outside(task, point):
                yield replace(point, final=False)  # A sample's optimum is seldom M*, and a proof is dear.
                return point
            yield replace(point, final=not wrong.any())
            if wrong.any():
                break
            if not smooth and band.partial and _turns_signs_outside(task, point):
                return point
        else:
            return None
        assert isinstance(point, Point)
        if wrong.sum() > keep.sum() // 2:  # The relaxation ran away, so its optimum says little.
            start, keep = band.at(first.L), keep | band.nearest(first.L, W, 3 * keep.sum() + 1)
        else:
            start, keep = point, keep | wrong | band.nearest(point.L, W, keep.sum() // 2)
    return None


def _turns_signs_outside(task: Task, point: Point) -> bool:
    """Whether the sums over all active pairs differ from what the band assumes, by more than rounding."""
    band = point.relaxation
    assumed = band.plus(band.slopes(point.L))
    found, _ = scan(task.problem, point.L, 0.0, 1, np.random.default_rng(0), task.check_time)
    problem, change, spread = task.problem, found.G - assumed.G, band.pair_set.centred.std(axis=0)
    moved = np.abs(change) > ROUNDING * np.outer(spread, spread) * problem.scale / max(problem.margins)
    if problem.loss_function.smooth:
        return bool(moved.any() and np.sum(change**2) / problem.lam > task.tol * point.value / 4)
    return bool(moved.any() or abs(found.offset - assumed.offset) > ROUNDING * problem.scale)


def best_between(problem: Problem, L: Floats, other: Floats) -> Floats:
    """A factor of the best metric on the segment from LᵀL to that of `other`.

    A relaxation that lacks pairs overshoots, but F is convex, so the way to its optimum leads downhill.
    """

    def factor(exponent: float) -> Floats:
        share = 2.0**exponent
        return np.linalg.qr(np.vstack([np.sqrt(1 - share) * L, np.sqrt(share) * other])).R

    def value(K: Floats) -> float:
        M = K.T @ K
        return problem.objective(M) if np.isfinite(M).all() else np.inf

    if value(other) <= value(factor(-0.3)):
        return other
    options = {"xatol": 0.3}
    result = minimize_scalar(lambda x: value(factor(x)), bounds=(-20, 0), method="bounded", options=options)
    return min(factor(result.x), other, key=value)
