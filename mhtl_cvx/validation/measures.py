"""Proven intervals for how far a matrix is from the optimum."""

from __future__ import annotations

import math

import numpy as np

from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.solution import Solution


def errors(reference: Solution, objective: Interval) -> tuple[Interval, Interval]:
    """From F(M): F(M) − F*, and |F(M) − F*| / max(F*, 1e-6 · scale), the number that `tol` limits."""
    optimum = reference.exact_lower, reference.exact_upper
    scale = Interval(*(allowed_gap(reference.problem, end, 1.0) for end in optimum))
    suboptimality = objective - Interval(*optimum)
    return suboptimality, abs(suboptimality) / scale


def distance(reference: Solution, M: np.ndarray) -> Span:
    """Encloses ‖M − M*‖_F. Without a radius, as for the unsquared penalty, nothing is known."""
    if math.isinf(reference.radius):
        return 0.0, math.inf
    return Interval.distance(M, reference.M).widened(reference.radius).nonnegative().floats()
