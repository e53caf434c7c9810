"""Rounding exact values in a chosen direction, so that a bound stays a bound."""

from __future__ import annotations

import decimal
import math
from fractions import Fraction

from mhtl_cvx.certificate.dyadic import to_float

ROOT_BITS = 128
"""Square roots are enclosed far more tightly than a double can show."""


def round_down(value: Fraction) -> float:
    """The largest double that is not above `value`."""
    nearest = to_float(value.numerator, value.denominator)
    return math.nextafter(nearest, -math.inf) if nearest > value else nearest


def round_up(value: Fraction) -> float:
    """The smallest double that is not below `value`."""
    return 0.0 - round_down(-value)


def log2(value: Fraction) -> int:
    """The binary logarithm of |value|, to within 1, however large or small it is."""
    return value.numerator.bit_length() - value.denominator.bit_length()


def dyadic_down(value: Fraction, bits: int) -> Fraction:
    """A number of about `bits` bits that is not above `value`."""
    unit = Fraction(2) ** (log2(value) - bits)
    return (value // unit) * unit


def sqrt_down(value: Fraction, bits: int = ROOT_BITS) -> Fraction:
    """A rational that is not above √value: the root itself if that is rational."""
    product = value.numerator * value.denominator
    shift = max(0, bits + 1 - product.bit_length() // 2)
    return Fraction(math.isqrt(product << 2 * shift), value.denominator << shift)


def sqrt_up(value: Fraction, bits: int = ROOT_BITS) -> Fraction:
    """A rational that is not below √value: the root itself if that is rational."""
    return value / sqrt_down(value, bits) if value else Fraction(0)


def to_decimal(value: Fraction, digits: int, *, up: bool) -> str:
    """`value` with at most `digits` significant digits, rounded up or down."""
    context = decimal.Context(prec=digits, rounding=decimal.ROUND_CEILING if up else decimal.ROUND_FLOOR)
    return format(context.divide(value.numerator, value.denominator), "g")
