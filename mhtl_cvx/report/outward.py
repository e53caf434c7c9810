"""Printing a bound with few digits, rounded outward so that what is printed is still a bound.

The functions round alike, and differ in notation:

    value        rounded      scientific    two_digits_up
    1/3          0.33334      0.34          0.34
    1/4096       0.00024415   2.5e-4        0.00025
    1234         1234         1.3e+3        1.3e+3
"""

from __future__ import annotations

import math
import sys
from decimal import Decimal
from fractions import Fraction

from mhtl_cvx.certificate.rounding import to_decimal

DIGITS = 5
"""Enough to compare a measurement with its bound by eye."""

SMALLEST_PLAIN = 0.01
"""Below this, `scientific` writes an exponent, which is quicker to read than a row of zeros."""


def rounded(value: float, *, up: bool = True, digits: int = DIGITS, plain_digits: int = DIGITS) -> str:
    """A measurement or its bound, as Python's "g" format writes it.

    A number with up to `plain_digits` digits before the point has no exponent, even if `digits` is fewer.
    """
    if not math.isfinite(value):
        return str(value)
    decimal = to_decimal(Fraction(value), digits, up=up)
    if 0 < abs(value) < sys.float_info.min:  # So small a double has too few bits to hold these digits.
        return decimal
    return f"{float(decimal):.{max(digits, plain_digits)}g}"


def interval(span: tuple[float, float], *, digits: int = DIGITS) -> str:
    """`span`, rounded outward."""
    low, high = span
    return f"[{rounded(low, up=False, digits=digits)}, {rounded(high, digits=digits)}]"


def scientific(value: float, *, up: bool = True, digits: int = 2) -> str:
    """A bound on an error, whose order of magnitude matters most."""
    if value == 0:  # Also −0.0.
        return "0"
    if math.isinf(value):
        return str(value)
    decimal = Decimal(to_decimal(Fraction(value), digits, up=up))
    return f"{decimal:g}" if SMALLEST_PLAIN <= abs(value) < 10**digits else f"{decimal:e}"


def scientific_interval(span: tuple[float, float], *, digits: int = 4) -> str:
    """`span`, rounded outward, with its ends as `scientific` writes them."""
    low, high = span
    return f"[{scientific(low, up=False, digits=digits)}, {scientific(high, digits=digits)}]"


def two_digits_up(value: Fraction) -> str:
    """An exact upper bound, such as a certificate's gap, which may be far below the smallest double."""
    return to_decimal(value, 2, up=True)
