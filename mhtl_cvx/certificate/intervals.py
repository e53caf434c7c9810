"""Closed intervals with rational ends. Arithmetic is exact; roots, logarithms and `floats` round outward."""

from __future__ import annotations

import decimal
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from numpy.typing import ArrayLike

from mhtl_cvx.certificate.dyadic import squared_distance
from mhtl_cvx.certificate.rounding import round_down, round_up, sqrt_down, sqrt_up, to_decimal

Span = tuple[float, float]
"""An interval as it is stored and shown: (low, high)."""

Exact = Fraction | int

LOG_DIGITS = 40
"""Logarithms are enclosed about as tightly as square roots."""


@dataclass(frozen=True)
class Interval:
    """The numbers from `low` to `high`."""

    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, value: Interval | Span | Exact | float) -> Interval:
        """A number as an interval of no width, or a stored span as an interval."""
        if isinstance(value, Interval):
            return value
        low, high = value if isinstance(value, tuple) else (value, value)
        return cls(Fraction(low), Fraction(high))

    @classmethod
    def distance(cls, A: ArrayLike, B: ArrayLike) -> Interval:
        """Encloses ‖A − B‖_F, for arrays of doubles."""
        return cls.of(squared_distance(A, B)).sqrt()

    @classmethod
    def largest(cls, intervals: Iterable[Interval]) -> Interval:
        """Encloses the maximum of numbers that lie one in each interval."""
        listed = list(intervals)
        return cls(max(one.low for one in listed), max(one.high for one in listed))

    @classmethod
    def total(cls, intervals: Iterable[Interval]) -> Interval:
        """Encloses the sum."""
        return sum(intervals, cls.of(0))

    def __add__(self, other: Interval | Exact) -> Interval:
        other = Interval.of(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Interval | Exact) -> Interval:
        other = Interval.of(other)
        return Interval(self.low - other.high, self.high - other.low)

    def __mul__(self, other: Interval | Exact) -> Interval:
        other = Interval.of(other)
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Interval(min(ends), max(ends))

    def __truediv__(self, other: Interval | Exact) -> Interval:
        other = Interval.of(other)
        if other.low <= 0 <= other.high:
            raise ZeroDivisionError(f"{other} contains 0.")
        return self * Interval(Fraction(1, other.high), Fraction(1, other.low))

    def __abs__(self) -> Interval:
        return Interval(max(self.low, -self.high, Fraction(0)), max(-self.low, self.high))

    def sqrt(self) -> Interval:
        """The square root of a number known not to be negative."""
        return Interval(sqrt_down(max(self.low, Fraction(0))), sqrt_up(self.high))

    def log(self) -> Interval:
        """The natural logarithm. Decimal's is correctly rounded, so its neighbours enclose the true one."""
        context = decimal.Context(prec=LOG_DIGITS)
        low = context.ln(decimal.Decimal(to_decimal(self.low, LOG_DIGITS, up=False)))
        high = context.ln(decimal.Decimal(to_decimal(self.high, LOG_DIGITS, up=True)))
        # ln 1 = 0 is exact, and the neighbours of 0 have a million digits.
        return Interval(Fraction(low and context.next_minus(low)), Fraction(high and context.next_plus(high)))

    def widened(self, error: Exact | float) -> Interval:
        """With `error` more room on each side."""
        return Interval(self.low - Fraction(error), self.high + Fraction(error))

    def nonnegative(self) -> Interval:
        """Encloses the positive part [x]₊."""
        return Interval(max(self.low, Fraction(0)), max(self.high, Fraction(0)))

    def floats(self) -> Span:
        """The ends, rounded outward."""
        return round_down(self.low), round_up(self.high)
