"""A printed bound is still a bound."""

import math
from fractions import Fraction

import pytest

from mhtl_cvx.report.outward import rounded, scientific, scientific_interval, two_digits_up
from mhtl_cvx.stability import Check
from proofs_check.common import command
from proofs_check.common.findings import Finding

VALUES = [0.1, -0.1, 1.04e-6, 9.99e-7, 123456.0, 5e-324, 1.7976931348623157e308]


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("digits", [2, 4, 5, 12])
@pytest.mark.parametrize("show", [rounded, scientific])
def test_a_printed_bound_is_still_a_bound(show, value, digits):
    low = show(value, digits=digits, up=False)
    high = show(value, digits=digits)
    assert Fraction(low) <= value <= (math.inf if high == "inf" else Fraction(high))


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (1 / 3, ("0.33334", "0.34", "0.34")),
        (1 / 4096, ("0.00024415", "2.5e-4", "0.00025")),  # Exactly 0.000244140625.
        (1234.0, ("1234", "1.3e+3", "1.3e+3")),
        (-0.0, ("0", "0", "0")),
    ],
)
def test_the_three_notations(value, texts):
    assert (rounded(value), scientific(value), two_digits_up(Fraction(value))) == texts


def test_an_interval_may_be_unbounded():
    assert scientific_interval((2 / 3, math.inf)) == "[0.6666, inf]"


def test_the_proof_checks_print_their_bounds_rounded_up():
    check = Check("theorem1", "a third", (0.25, 0.25), 1 / 3, "holds", expectation_bound=4 / 3)
    printed = " ".join(command._section("theorem1", [Finding(check)]).split())
    assert "against 0.33334" in printed and "at most 1.3334" in printed
