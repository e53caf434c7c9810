"""Telling a failure that rounding alone would cause from a mistake."""

from __future__ import annotations

import math

import numpy as np

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.validation.feasibility import Feasibility, is_single

FEW_DIGITS = 1e-4
"""Printing five digits, as MATLAB's dlmwrite does, moves M by up to half this share of its norm."""

SINGLE_STEPS = 4 * 2.0**-23
"""A few units in the last place of a float32, as a share of the norm."""


def blame_rounding(M: np.ndarray, feasibility: Feasibility, distance: Span) -> str:
    """For a failed `M` at this `distance` from the optimum: sentences that name rounding, or ""."""
    violation = feasibility.relative_violation
    if not feasibility.feasible and 0 < violation <= FEW_DIGITS:
        enough = f"{10.0 ** math.ceil(math.log10(2 * violation)):g}"
        return (
            f"It misses by only {violation:.2g} ‖M‖_F, as it would from rounding: in single precision, or "
            f"when few digits are printed. To allow that, give feasibility={enough} (--feasibility {enough})."
        )
    if feasibility.feasible and is_single(M) and distance[1] <= SINGLE_STEPS * np.linalg.norm(M):
        return "M is the optimum but for rounding to single precision. Use a larger tol, or doubles."
    return ""
