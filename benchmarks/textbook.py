"""The textbook model: Problem (1) in vectorised CVXPY, one slack a pair, on the data as they are."""

from __future__ import annotations

import contextlib
import io
import math
import time
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import mhtl_cvx as mc

TARGET = 1e-6
"""The true relative suboptimality that a textbook run must reach to count."""

ACCURACIES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
"""Each solver gets the loosest of these settings that reaches the target, which flatters the baseline."""


@dataclass(frozen=True)
class Run:
    solver: str
    status: str
    seconds: float
    error: float
    """(F(M) − F*)/F* for the PSD projection of the answer; inf when there is no answer."""


def run(
    optimum: mc.Solution, solver: str, accuracy: float | None = None, seconds: float = 120.0, **more: int
) -> Run:
    """Build and solve the model once. `accuracy=None` leaves the solver's defaults."""
    problem = optimum.problem
    options: dict[str, float] = {"time_limit_secs" if solver == "SCS" else "time_limit": seconds, **more}
    if accuracy is not None:
        names = ("eps_abs", "eps_rel") if solver == "SCS" else ("tol_gap_abs", "tol_gap_rel", "tol_feas")
        options |= dict.fromkeys(names, accuracy)

    began = time.perf_counter()
    pairs, h = problem.terms.take(*problem.terms.indices()), problem.smoothing
    D, M = pairs.differences.rows(), cp.Variable((problem.d, problem.d), PSD=True)
    distances = (D[:, :, None] * D[:, None, :]).reshape(len(D), -1) @ cp.vec(M, order="C")
    r, slack = cp.multiply(pairs.sign, distances - pairs.margin), cp.Variable(len(D), nonneg=True)
    losses = {
        "hinge": slack,
        "squared_hinge": cp.square(slack),
        "smooth_hinge": cp.huber(slack, h) / (2 * h),
        "logistic": h * cp.logistic(r / h),
    }[problem.loss_name]
    model = cp.Problem(
        cp.Minimize(pairs.weight @ losses + problem.lam * cp.sum_squares(M - problem.source)),
        [] if problem.loss_name == "logistic" else [slack >= r],
    )
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            model.solve(solver=solver, **options)
    except KeyboardInterrupt:
        raise
    except BaseException:  # Clarabel's panic is not an Exception.
        return Run(solver, "error", time.perf_counter() - began, math.inf)
    elapsed = time.perf_counter() - began

    if M.value is None or not np.isfinite(M.value).all():
        return Run(solver, model.status, elapsed, math.inf)
    values, vectors = np.linalg.eigh(M.value)
    excess = problem.objective((vectors * values.clip(0)) @ vectors.T) - optimum.lower
    return Run(solver, model.status, elapsed, excess / max(optimum.upper, 1e-6 * problem.scale))


def fastest(optimum: mc.Solution) -> Run:
    """The quickest single run, by either solver at any setting, that reaches `TARGET`."""
    best = Run("none", "no run reached the target", math.inf, math.inf)
    for solver in ("CLARABEL", "SCS"):
        for accuracy in ACCURACIES:
            attempt = run(optimum, solver, accuracy, min(best.seconds, 120.0))
            if attempt.seconds >= best.seconds:
                break
            if attempt.error <= TARGET:
                best = attempt
                break
    return best
