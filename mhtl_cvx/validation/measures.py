"""Proven intervals for how far a matrix is from the optimum. Exact throughout, then rounded outward."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.rounding import exact_distance, round_down, round_up
from mhtl_cvx.certificate.solution import Solution

Interval = tuple[float, float]
ExactInterval = tuple[Fraction, Fraction]


def outward(interval: ExactInterval) -> Interval:
    return round_down(interval[0]), round_up(interval[1])


def suboptimality(reference: Solution, objective: ExactInterval) -> ExactInterval:
    """Encloses F(M) − F*, given an interval around F(M)."""
    return objective[0] - reference.exact_upper, objective[1] - reference.exact_lower


def relative_error(reference: Solution, objective: ExactInterval) -> ExactInterval:
    """Encloses |F(M) − F*| / max(F*, 1e-6 · max(margins)), the number that `tol` limits."""
    low, high = suboptimality(reference, objective)
    least_scale = allowed_gap(reference.problem, reference.exact_lower, 1.0)
    greatest_scale = allowed_gap(reference.problem, reference.exact_upper, 1.0)
    return max(low, -high, Fraction(0)) / greatest_scale, max(high, -low) / least_scale


def distance(reference: Solution, M: np.ndarray) -> Interval:
    """Encloses ‖M − M*‖_F. Without a radius, as for the unsquared penalty, nothing is known."""
    if math.isinf(reference.radius):
        return 0.0, math.inf
    low, high = exact_distance(M, reference.M)
    radius = Fraction(reference.radius)
    return outward((max(low - radius, Fraction(0)), high + radius))
