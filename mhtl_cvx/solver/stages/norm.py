"""The printed penalty λ‖M − M_S‖, through the squared one.

A witness for the squared penalty with weight λ′ has ‖H‖ = 2λ′‖M − M_S‖, which grows with λ′. Where that
equals λ, the same witness is optimal for the norm.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate.penalties import SquaredBounds
from mhtl_cvx.certificate.rounding import round_up, sqrt_up
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.penalties import Norm, Squared
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Note, Request, Task

QUICK_SOLVES = 12
"""If so many at 1e-9 have not found λ′, their error in ‖H‖, the root of their gap, is in the way."""

FIRST_STRIDE = 1.5
"""In log λ′. The stride grows by the same factor until the root is bracketed."""

LEAST_MOVE = 1e-6
"""A new λ′ keeps this share of the bracket from each of its ends."""


@stage(Needs(penalty=Norm, whole_cone=False))
def run(task: Task) -> Events:
    """The budget counts solves."""
    problem = task.problem
    M = problem.source if task.best is None else task.best.M
    shift = np.linalg.norm(M - problem.source) or np.linalg.norm(problem.source) or 1.0
    search = _RootSearch(math.log(problem.lam) - np.log(2 * shift))
    start = None
    for number in range(task.budget):
        try:
            squared = problem.with_changes(lam=math.exp(search.x), penalty=Squared.name)
        except InputError as error:
            raise FloatingPointError("λ′ left the range of doubles") from error
        yield Note(f"λ′ = {squared.lam:.6g}")
        tol = 1e-9 if number < QUICK_SOLVES else min(1e-13, max(task.tol**2, 1e-40))
        request = Request(
            squared, tol, task.solver, start=start, may_raise_precision=task.may_raise_precision
        )
        inner = task.subsolve(request)
        yield inner.witness

        assert isinstance(inner.bounds, SquaredBounds)
        ratio = round_up(sqrt_up(inner.bounds.H_squared) / Fraction(problem.lam))
        search.advance(math.log(min(max(ratio, 1e-300), 1e300)))
        start = inner.L


class _End(NamedTuple):
    x: float
    value: float


class _RootSearch:
    """Regula falsi in its Illinois form, for a rising function: here log(‖H‖/λ) of x = log λ′."""

    def __init__(self, x: float) -> None:
        self.x = x
        self._stride = FIRST_STRIDE
        self._ends: dict[bool, _End] = {}
        """The ends of the bracket, by whether they are above the root."""
        self._last_above: bool | None = None

    def advance(self, value: float) -> None:
        """Move `x` on, given the function's value there."""
        above = value > 0
        if above == self._last_above and len(self._ends) == 2:
            stale = self._ends[not above]
            self._ends[not above] = _End(stale.x, stale.value / 2)
        self._ends[above] = _End(self.x, value)
        self._last_above = above
        if len(self._ends) < 2:
            self.x += -self._stride if above else self._stride
            self._stride *= FIRST_STRIDE
            return
        low = self._ends[False]
        high = self._ends[True]
        share = float(np.clip(low.value / (low.value - high.value), LEAST_MOVE, 1 - LEAST_MOVE))
        self.x = low.x + (high.x - low.x) * share
