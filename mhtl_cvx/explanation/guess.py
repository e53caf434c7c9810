"""A simple fraction that F* may be."""

from __future__ import annotations

import math
from fractions import Fraction

from mhtl_cvx.certificate.solution import Solution

LARGEST_DENOMINATOR = 10_000

CHANCE = Fraction(1, 1000)
"""A guess is made only if an interval of the same width holds so simple a fraction less often than this."""

WIDEST = 1e-6
"""A solution must meet this tolerance too. Otherwise 0 would be the guess for any F* in a small unit."""


def guess(solution: Solution) -> Fraction | None:
    """A fraction with a small denominator between the bounds, if they are too close for that to be luck."""
    return simple_fraction(solution.exact_lower, solution.exact_upper) if solution.meets(WIDEST) else None


def simple_fraction(lower: Fraction, upper: Fraction) -> Fraction | None:
    """Each unit of length has at most q² fractions with denominators up to q, and they are 1/q² apart.

    So with q² · width ≤ `CHANCE`, the interval holds one of them at most, and seldom any by accident.
    """
    width = upper - lower
    largest = LARGEST_DENOMINATOR if width == 0 else min(LARGEST_DENOMINATOR, math.isqrt(CHANCE // width))
    if largest == 0:
        return None
    nearest = ((lower + upper) / 2).limit_denominator(largest)
    return nearest if lower <= nearest <= upper else None
