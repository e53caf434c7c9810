"""Roots and logarithms of exact numbers, enclosed by way of Arb's balls."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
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


def sum_of_roots(weights: Dyadic, values: Dyadic, bits: int) -> Interval:
    """Σ w √v, for values that are at least 0."""
    with arb_precision(bits):
        total = _weighted(weights, values, lambda ints: sum(map(arb.sqrt, map(arb, ints)), arb(0)))
        return enclosure(total * arb((1, values.exponent)).sqrt())


def sum_of_reciprocals(weights: Dyadic, values: Dyadic, bits: int) -> Interval:
    """Σ w/v, for positive values."""
    with arb_precision(bits):
        one = arb(1)
        total = _weighted(weights, values, lambda ints: sum((one / value for value in ints), arb(0)))
        return enclosure(total * arb((1, -values.exponent)))


def sum_of_logarithms(weights: Dyadic, values: Dyadic, bits: int) -> Interval:
    """Σ w log v, for positive values. Those of one weight are multiplied, and share one logarithm."""

    def of_product(ints: list[int]) -> arb:
        return math.prod(ints, start=arb((1, values.exponent * len(ints)))).log()  # type: ignore

    with arb_precision(bits):
        return enclosure(_weighted(weights, values, of_product))


def _weighted(weights: Dyadic, values: Dyadic, total_of: Callable[[list[int]], arb]) -> arb:
    """The sum, over the distinct weights, of each times `total_of` the integers of its values."""
    groups = defaultdict(list)
    for weight, value in zip(weights.ints.tolist(), values.ints.tolist(), strict=True):
        groups[weight].append(value)
    total = sum((total_of(ints) * weight for weight, ints in groups.items()), arb(0))
    return total * arb((1, weights.exponent))


def logarithm(value: Fraction, bits: int) -> Interval:
    """Of a positive number."""
    with arb_precision(bits):
        return enclosure((arb(value.numerator) / arb(value.denominator)).log())
