"""Proven intervals for how far a matrix is from the optimum."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate.bounds import allowed_gap, exact_objective
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InfeasibleMetric
from mhtl_cvx.problem import Problem

INFINITE = (math.inf, math.inf)


class Errors(NamedTuple):
    """Each is rounded outward. So `error` is at most a double exactly when its exact upper end is."""

    objective: Span
    """F(M)."""
    suboptimality: Span
    """F(M) − F*."""
    error: Span
    """|F(M) − F*| / max(F*, 1e-6 · scale), the number that `tol` limits."""


def objective_at(problem: Problem, M: np.ndarray) -> Interval | None:
    """Encloses F(M). None where it is infinite, as it can be with "logdet" and "itml"."""
    try:
        return Interval(*exact_objective(problem, M))
    except InfeasibleMetric:
        return None


def errors(reference: Solution, objective: Interval | None) -> Errors:
    """From `objective_at`."""
    if objective is None:
        return Errors(INFINITE, INFINITE, INFINITE)
    optimum = reference.exact_lower, reference.exact_upper
    scale = Interval(*(allowed_gap(reference.problem, end, 1.0) for end in optimum))
    suboptimality = objective - Interval(*optimum)
    return Errors(objective.floats(), suboptimality.floats(), (abs(suboptimality) / scale).floats())
