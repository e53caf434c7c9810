"""The printed penalty λ‖M − M_S‖, through the squared one.

A witness for the squared penalty with weight λ′ has ‖H‖ = 2λ′‖M − M_S‖, which grows with λ′. Where that
equals λ, the same witness is optimal for the norm. The terms of a proof do not depend on the penalty.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.certificate.penalties import SquaredBounds
from mhtl_cvx.certificate.rounding import round_up, sqrt_up
from mhtl_cvx.errors import InputError
from mhtl_cvx.solver.task import Events, Note, Request, Task

QUICK_SOLVES = 12
"""If so many at 1e-9 have not found λ′, their error in ‖H‖, the root of their gap, is in the way."""

FIRST_STRIDE = 1.5
"""In log λ′. The stride grows by the same factor until the root is bracketed."""


def run(task: Task) -> Events:
    """Regula falsi on log(‖H‖/λ) against log λ′, in its Illinois form. The budget counts solves."""
    problem, start = task.problem, None
    M = problem.source if task.best is None else task.best.M
    shift = np.linalg.norm(M - problem.source) or np.linalg.norm(problem.source) or 1.0
    x, stride, ends, last = math.log(problem.lam) - np.log(2 * shift), FIRST_STRIDE, {}, None
    for number in range(task.budget):
        try:
            squared = problem.with_changes(lam=math.exp(x), penalty="squared")
        except InputError as error:
            raise FloatingPointError("λ′ left the range of doubles") from error
        yield Note(f"λ′ = {squared.lam:.6g}")
        tol = 1e-9 if number < QUICK_SOLVES else min(1e-13, max(task.tol**2, 1e-40))
        inner = task.subsolve(Request(squared, tol, task.method.replace("full", "auto"), task.solver, start))
        assert isinstance(inner.bounds, SquaredBounds)
        yield inner.witness

        ratio = round_up(sqrt_up(inner.bounds.H_squared) / Fraction(problem.lam))
        start, excess = inner.L, math.log(min(max(ratio, 1e-300), 1e300))
        above = excess > 0
        if above == last and len(ends) == 2:
            ends[not above][1] /= 2
        ends[above], last = [x, excess], above
        if len(ends) < 2:
            x, stride = x + (-stride if above else stride), stride * FIRST_STRIDE
            continue
        (low, under), (high, over) = ends[False], ends[True]
        x = low + (high - low) * float(np.clip(under / (under - over), 1e-6, 1 - 1e-6))
