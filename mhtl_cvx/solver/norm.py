"""The printed penalty λ‖M − M_S‖, through the squared one.

A witness for the squared penalty with weight λ′ has ‖H‖ = 2λ′‖M − M_S‖, which grows with λ′. Where that
equals λ, the same witness is optimal for the norm. The terms of a proof do not depend on the penalty.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.optimize import brentq

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.rounding import round_up, sqrt_up
from mhtl_cvx.solver.search import BREAKDOWNS, Search

MOST_STEPS = 30
INNER_TOLERANCE = 1e-13


class _Reached(Exception):
    """Leaves the root finder."""


def solve_through_squared(search: Search, solve_squared: Callable[[Search, Floats | None], None]) -> None:
    problem, start = search.problem, None
    known: dict[float, float] = {}
    shift = np.linalg.norm(search.solution.M - problem.source) or np.linalg.norm(problem.source) or 1.0

    def excess(x: float) -> float:
        """log(‖H‖/λ) at λ′ = eˣ λ/(2 shift)."""
        nonlocal start
        if x not in known:
            squared = problem.with_changes(lam=math.exp(x) * problem.lam / (2 * shift), penalty="squared")
            search.begin("squared problems", f"λ′ = {squared.lam:.6g}")
            tol = min(INNER_TOLERANCE, max(search.tol**2, 1e-40)) if len(known) > 12 else 1e-9
            inner = replace(search, problem=squared, method="auto", tol=tol, best=None, guess=None)
            solve_squared(inner, start)
            search.rounds, search.slacks, start = inner.rounds, inner.slacks, inner.solution.L
            search.keep(replace(inner.solution, problem=problem))
            if search.reached():
                raise _Reached
            ratio = round_up(sqrt_up(inner.solution.terms.H_squared) / Fraction(problem.lam))
            known[x] = math.log(min(max(ratio, 1e-300), 1e300))
        return known[x]

    with contextlib.suppress(_Reached, *BREAKDOWNS):
        x, step = 0.0, -math.copysign(1.5, excess(0.0))
        for _ in range(MOST_STEPS):
            if excess(x) * excess(x + step) <= 0:
                brentq(excess, x, x + step, xtol=1e-16, maxiter=2 * MOST_STEPS, disp=False)
                return
            x, step = x + step, step * 1.5
