"""Which rows can be among the nearest neighbours of a query, under any matrix within a radius of M."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, above, below
from mhtl_cvx.errors import InputError


class Nearest(NamedTuple):
    """Each is (queries, rows)."""

    sure: Mask
    """These rows are nearer than all but k − 1 others."""
    open: Mask
    """These may or may not be among the k nearest. No other row is."""


def nearest(X: Floats, queries: Floats, M: Floats, radius: float, k: int) -> Nearest:
    """Among the rows of X, of which there are at least k. Each entry of M may have been rounded once."""
    rows = np.arange(len(X))
    others = len(X) + np.arange(len(queries))
    with np.errstate(all="ignore"):
        points = np.vstack([X, queries]) - np.median(X, axis=0)  # Each coordinate is rounded once.
        lengths = RoundedDistances.under_matrix(points, np.eye(len(M)))
        longest = above(lengths.between(others, rows) + lengths.error_between(others, rows))
        # An entry of M that underflowed has no relative error bound, so it is charged to the radius.
        reach = above(longest * above(radius + UNDERFLOW))

        # The bound on rounding multiplies the size of M by that of a point. With each column in a unit of its
        # own, a power of two, the distances are the same. That product is then smaller where the columns
        # differ in scale, but larger where one hardly varies. Both enclosures are true.
        _, exponents = np.frexp(np.ptp(X, axis=0))
        scaled = np.ldexp(points, -exponents), np.ldexp(M, exponents[:, None] + exponents)
        low, high = _enclosed(points, M, reach)
        scaled_low, scaled_high = _enclosed(*scaled, reach)
    low = np.maximum(low, scaled_low)
    high = np.minimum(high, scaled_high)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise InputError(
            "the distances from the test rows overflow, or a solve has no radius. Rescale the data."
        )
    # A row's own low end is below its high end, so it is one of the k whose low ends may be.
    next_low = np.partition(low, k, axis=1)[:, k, None] if k < len(X) else np.inf
    last_high = np.partition(high, k - 1, axis=1)[:, k - 1, None]
    sure = high < next_low
    return Nearest(sure, (low <= last_high) & ~sure)


def _enclosed(points: Floats, M: Floats, reach: Floats) -> tuple[Floats, Floats]:
    """The ends of each distance, widened by `reach`, (queries, rows). They are infinite after an overflow.

    The points are the rows, and then the queries.
    """
    rows = np.arange(reach.shape[1])
    others = np.arange(len(rows), len(points))
    distances = RoundedDistances.under_matrix(points, M)
    error = above(reach + distances.error_between(others, rows))
    middle = distances.between(others, rows)
    is_finite = np.isfinite(middle) & np.isfinite(error)
    low = np.where(is_finite, below(middle - error), -np.inf)
    high = np.where(is_finite, above(middle + error), np.inf)
    return low, high
