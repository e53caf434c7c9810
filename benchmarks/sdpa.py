"""An independent optimum from SDPA in multiple precision (the extra `bench`).

The problems hold small dyadic numbers only, so the model that CVXPY hands over in doubles is exact.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import math
import warnings
from collections.abc import Iterator
from fractions import Fraction

import cvxpy as cp
import numpy as np

import mhtl_cvx as mc

OPTIONS = {
    "epsilonStar": 1e-30,
    "epsilonDash": 1e-30,
    "mpfPrecision": 300,
    "maxIteration": 300,
    "numThreads": 1,
}


def problems() -> dict[str, mc.Problem]:
    rng, y = np.random.default_rng(0), np.arange(8) % 2
    X = rng.integers(-6, 7, (8, 3)) / 4
    return {
        "identity source": mc.Problem(X, y, lam=1 / 4),
        "zero source, small λ": mc.Problem(X, y, source=np.zeros((3, 3)), lam=2.0**-10),
        "indefinite source": mc.Problem(X, y, source=np.diag([1, -1, 2]), lam=1 / 16),
    }


def optimum(problem: mc.Problem) -> float:
    """A linear SDP: t_ab ≥ (M − M_S)_ab² is a 2 × 2 block, since SDPA has no other cone."""
    M, t = cp.Variable((problem.d,) * 2, symmetric=True), cp.Variable((problem.d,) * 2)
    pairs = list(itertools.combinations(range(problem.n), 2))
    slack, shift = cp.Variable(len(pairs)), M - problem.source
    constraints = [M >> 0, slack >= 0]
    for p, (i, j) in enumerate(pairs):
        q = cp.sum(cp.multiply(np.outer(*[problem.X[i] - problem.X[j]] * 2), M))
        near, far = problem.margins
        constraints.append(slack[p] >= (q - near if problem.y[i] == problem.y[j] else far - q))
    for a, b in np.ndindex(M.shape):
        constraints.append(cp.bmat([[t[a, b], shift[a, b]], [shift[a, b], 1]]) >> 0)
    model = cp.Problem(cp.Minimize(2 / problem.n**2 * cp.sum(slack) + problem.lam * cp.sum(t)), constraints)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        model.solve(solver="SDPA", **OPTIONS)
    return float(model.solution.opt_val)


def rows() -> Iterator[tuple[str, str, str, bool | None]]:
    if "SDPA" not in cp.installed_solvers():
        yield "SDPA", "not run: pip install '.[bench]'", "agrees", False
        return
    for name, problem in problems().items():
        solution, value = mc.solve(problem, tol=1e-40), optimum(problem)
        off = max(solution.exact_lower - Fraction(value), Fraction(value) - solution.exact_upper, 0)
        units = float(off) / math.ulp(value)
        measured = f"{value!r} against {solution.decimal_bounds()[0][:24]}…: {units:.1f} ulp"
        yield f"SDPA, {name}", measured, "agrees", units < 1  # SDPA returns a double.
