"""Each operation encloses its result at points of its operands, in plain rational arithmetic, and no more."""

import math
import operator
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mhtl_cvx.certificate.intervals import Interval

DOUBLES = st.floats(allow_nan=False, allow_infinity=False)
NUMBERS = st.fractions() | DOUBLES.map(Fraction)
TIGHT = Fraction(1, 10**36)
"""Roots have 128 bits, and logarithms 40 digits."""


def points(numbers=NUMBERS):
    """The ends of an interval, and a point between them."""
    return st.lists(numbers, min_size=3, max_size=3).map(sorted)


def hull(values):
    return Interval(min(values), max(values))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
@given(points(), points())
@example([-3, 0, 2], [Fraction(-7), Fraction(-6), Fraction(-5)])
@example([-3, 0, 2], [Fraction(5), Fraction(6), Fraction(7)])
@example([1, 1, 1], [0, 1, 2])
@example([1, 1, 1], [-1, 1, 2])
def test_arithmetic_gives_exactly_the_range(operation, xs, ys):
    if operation is operator.truediv and ys[0] <= 0 <= ys[-1]:
        with pytest.raises(ZeroDivisionError):
            hull(xs) / hull(ys)
        return
    assert operation(hull(xs), hull(ys)) == hull([operation(x, y) for x in xs for y in ys])
    assert operation(hull(xs), ys[1]) == hull([operation(x, ys[1]) for x in xs])


@given(points(), DOUBLES.map(abs))
def test_the_other_exact_operations_give_exactly_the_range(xs, error):
    interval, kink = hull(xs), [0] * (xs[0] <= 0 <= xs[-1])
    assert abs(interval) == hull([abs(x) for x in xs] + kink)
    assert interval.nonnegative() == hull([max(x, 0) for x in xs])
    assert interval.widened(error) == hull([x + sign * Fraction(error) for x in xs for sign in (-1, 1)])


@given(st.lists(points(), min_size=1))
def test_sums_and_maxima_give_exactly_the_range(lists):
    choices = list(zip(*lists, strict=True))
    assert Interval.total(map(hull, lists)) == hull([sum(choice) for choice in choices])
    assert Interval.largest(map(hull, lists)) == hull([max(choice) for choice in choices])


@given(points(NUMBERS | st.builds(operator.mul, NUMBERS, NUMBERS)))
@example([Fraction(-1, 10**400), 0, Fraction(10**400)])
def test_floats_are_the_nearest_doubles_outside(xs):
    low, high = hull(xs).floats()
    assert low <= xs[0] < math.nextafter(low, math.inf)
    assert math.nextafter(high, -math.inf) < xs[-1] <= high


@given(NUMBERS, NUMBERS.map(abs))
def test_a_root_is_enclosed_tightly(end, other):
    low, high = max(min(end, other), 0), max(end, other)
    root = hull([end, other]).sqrt()
    assert low * (1 - TIGHT) <= root.low**2 <= low and high <= root.high**2 <= high * (1 + TIGHT)
    assert root.low >= 0 and root.high >= 0


@given(st.lists(st.tuples(DOUBLES, DOUBLES), min_size=1, max_size=6))
def test_a_distance_is_enclosed_tightly(entries):
    squared = sum((Fraction(a) - Fraction(b)) ** 2 for a, b in entries)
    distance = Interval.distance(*zip(*entries, strict=True))
    assert squared * (1 - TIGHT) <= distance.low**2 <= squared <= distance.high**2 <= squared * (1 + TIGHT)


def series_log(x):
    """Bounds on ln x, to 1e-57, from 2 Σ z^k / k over odd k, where z = (x − 1)/(x + 1) and |z| ≤ 1/3."""
    if not Fraction(1, 2) <= x <= 2:
        power = x.numerator.bit_length() - x.denominator.bit_length()
        rests, twos = series_log(x / Fraction(2) ** power), series_log(Fraction(2))
        ends = [rest + power * two for rest in rests for two in twos]
        return min(ends), max(ends)
    z = (x - 1) / (x + 1)
    partial, tail = 2 * sum(z**k / k for k in range(1, 121, 2)), abs(z) ** 121
    return partial - tail, partial + tail


@given(points(NUMBERS.map(abs).filter(bool)))
@example([Fraction(1)] * 3)
@example([Fraction(1, 2), 1, Fraction(2)])  # To 40 digits, both logarithms round inward.
@example([1 - Fraction(1, 3 * 10**30), 1, 1 + Fraction(1, 3 * 10**30)])
def test_a_logarithm_is_enclosed_tightly(xs):
    found, low, high = hull(xs).log(), series_log(xs[0])[0], series_log(xs[-1])[1]
    assert low - TIGHT * (1 + abs(low)) <= found.low <= low
    assert high <= found.high <= high + TIGHT * (1 + abs(high))
