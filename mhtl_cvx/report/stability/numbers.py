"""Numbers with few digits that are still bounds."""

from __future__ import annotations

import math
from fractions import Fraction

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import to_decimal

DIGITS = 5


def rounded(value: float, *, up: bool = True, digits: int = DIGITS) -> str:
    if not math.isfinite(value):
        return str(value)
    return f"{float(to_decimal(Fraction(value), digits, up=up)):.{max(digits, DIGITS)}g}"


def interval(span: Span, *, digits: int = DIGITS) -> str:
    """`span`, rounded outward."""
    return f"[{rounded(span[0], up=False, digits=digits)}, {rounded(span[1], digits=digits)}]"


def size(n: int | None) -> str:
    """An estimated sample size, to two digits; None is out of reach."""
    if n is None:
        return "none"
    near = float(rounded(n, digits=2))
    return f"{near:,.0f}" if near < 1e8 else f"{near:.2g}"
