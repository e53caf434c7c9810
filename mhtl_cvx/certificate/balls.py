"""From exact numbers to Arb's balls, and back to intervals."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.precision import arb_precision

NEGLIGIBLE_BITS = 5000
"""An enclosure is widened to multiples of 2 to minus this, since e^(r/h) can be smaller than memory holds."""


def balls(values: Dyadic) -> Any:
    """A flat array as one of balls. Like all arithmetic on them, this belongs inside `arb_precision`."""
    return np.array([arb((value, values.exponent)) for value in values.ints.tolist()], dtype=object)


def enclosure(ball: arb) -> Interval:
    """This too belongs inside `arb_precision`."""
    if not ball.is_finite():
        raise FloatingPointError("a root or a logarithm could not be enclosed")
    ends = []
    for end, outward in (ball.lower(), -1), (ball.upper(), 1):
        mantissa, exponent = map(int, end.man_exp())
        if mantissa and exponent + mantissa.bit_length() < -NEGLIGIBLE_BITS:
            mantissa, exponent = outward, -NEGLIGIBLE_BITS
        ends.append(mantissa * Fraction(2) ** exponent)
    return Interval(*ends)


def weighted_sum(weights: Dyadic, values: Iterable[arb]) -> Interval:
    """This too."""
    total = sum((value * weight for value, weight in zip(values, weights.ints.tolist(), strict=True)), arb(0))
    return enclosure(total * arb((1, weights.exponent)))


def logarithm(value: Fraction, bits: int) -> Interval:
    """Of a positive number."""
    with arb_precision(bits):
        return enclosure((arb(value.numerator) / arb(value.denominator)).log())
