"""Proven intervals for how far a matrix is from the optimum."""

from __future__ import annotations

from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.solution import Solution


def errors(reference: Solution, objective: Interval) -> tuple[Interval, Interval]:
    """From F(M): F(M) − F*, and |F(M) − F*| / max(F*, 1e-6 · scale), the number that `tol` limits."""
    optimum = reference.exact_lower, reference.exact_upper
    scale = Interval(*(allowed_gap(reference.problem, end, 1.0) for end in optimum))
    suboptimality = objective - Interval(*optimum)
    return suboptimality, abs(suboptimality) / scale
