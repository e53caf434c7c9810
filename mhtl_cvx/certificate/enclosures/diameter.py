"""The largest squared distance between two points, exactly. Doubles only narrow down the pairs to try."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import estimates
from mhtl_cvx.problem.terms import AllPairs

PRODUCT_COST = 10
"""An entry of an exact matrix product costs about as much as squaring this many differences."""


def squared_diameter(terms: AllPairs) -> Fraction:
    """max ‖x − x′‖² over the rows of `terms.X`."""
    estimates.check_scale(terms)
    d = terms.X.shape[1]
    distances = estimates.distances(terms, np.eye(d))
    threshold = distances.highest - 2 * distances.error

    points = Dyadic.of(terms.X)
    integers = points.ints
    if int(np.abs(integers).max()) ** 2 * 4 * d < 2**63:
        integers = integers.astype(np.int64)

    largest = 0
    for block in terms.layout():
        rivals = distances.in_block(block) >= threshold
        later = integers[block.start :]
        if integers.dtype == object and int(rivals.sum()) * d > PRODUCT_COST * rivals.size:
            largest = max(largest, _largest_of_all(later, len(rivals)))
        else:
            largest = max(largest, _largest_of_rivals(later, rivals))
    return largest * Fraction(4) ** points.exponent


def _largest_of_all(points: NDArray[Any], rows: int) -> int:
    """From the first `rows` points to all, by one product. Sparse rows of unit length tie in most pairs."""
    squares = (points * points).sum(axis=1)
    products = (Dyadic(points[:rows]) @ Dyadic(points).T).ints
    return int((squares[:rows, None] + squares - 2 * products).max())


def _largest_of_rivals(points: NDArray[Any], rivals: Mask) -> int:
    """Between the points i and j for which `rivals[i, j]` is set. With none, it is 0."""
    largest = 0
    for place, others in enumerate(rivals):
        if others.any():
            differences = points[others] - points[place]
            largest = max(largest, int((differences * differences).sum(axis=1).max()))
    return largest
