"""What the tests share: how they run on each release, and how they compare with it."""

from fractions import Fraction

import pytest

from tests.release.releases import RELEASES

ROUNDING = 1e-12
"""Between two BLAS libraries, in a few products of numbers near 1."""

each_release = pytest.mark.parametrize("release", RELEASES, ids=str)


def each(argument, values_of):
    """Runs a test for each `release`, with `argument` set to each of `values_of(release)`."""
    cases = [(release, value) for release in RELEASES for value in values_of(release)]
    return pytest.mark.parametrize(("release", argument), cases, ids=str)


def each_pickle(kind):
    """Runs a test for each `release`, with the `name` of each of its pickles of one kind."""
    return each("name", lambda release: [name for name in release.contents if _is_pickle_of(kind, name)])


def _is_pickle_of(kind, name):
    return name.startswith(kind) and name.endswith(".pickle")


def overlap(first, second):
    """Two true intervals round one number meet."""
    return max(Fraction(first[0]), Fraction(second[0])) <= min(Fraction(first[1]), Fraction(second[1]))


def bounds(solution):
    return solution.exact_lower, solution.exact_upper
