"""Exact symmetric matrices, each held as its upper triangle, row by row, in a flat `Dyadic`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Indices, frozen
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.matrices import lower_mask

PART_ENTRIES = 2**15
"""Sums and differences of long integers are formed so many at a time."""


def upper(matrix: NDArray[Any]) -> NDArray[Any]:
    return matrix[lower_mask(len(matrix)).T]


def full(triangle: NDArray[Any]) -> NDArray[Any]:
    d = math.isqrt(2 * len(triangle))
    mask = lower_mask(d).T
    matrix = np.empty((d, d), triangle.dtype)
    matrix[mask] = matrix.T[mask] = triangle
    return matrix


def unfolded(triangle: Dyadic) -> Dyadic:
    """The whole (d, d) matrix."""
    return Dyadic(full(triangle.ints), triangle.exponent)


def columns(triangle: Dyadic) -> int:
    return math.isqrt(2 * len(triangle))


def zeros(d: int) -> Dyadic:
    return Dyadic(np.zeros(d * (d + 1) // 2, dtype=object))


def identity(d: int) -> Dyadic:
    triangle = zeros(d)
    triangle.ints[_diagonal(len(triangle))] = 1
    return triangle


def trace(A: Dyadic) -> Fraction:
    return A[_diagonal(len(A))].total()


def parts(size: int) -> Iterator[tuple[Any, int]]:
    """Places in a triangle, with factors that make a sum over them one over the whole matrix."""
    yield from ((slice(start, start + PART_ENTRIES), 2) for start in range(0, size, PART_ENTRIES))
    yield _diagonal(size), -1


@functools.lru_cache(maxsize=8)
def _diagonal(size: int) -> Indices:
    return frozen(size - np.arange(1, math.isqrt(2 * size) + 1).cumsum())


def inner(A: Dyadic, B: Dyadic) -> Fraction:
    diagonal = _diagonal(len(A))
    return 2 * A.dot(B) - A[diagonal].dot(B[diagonal])


def squared_norm(A: Dyadic) -> Fraction:
    return inner(A, A)


def squared_distance(A: Dyadic, B: Dyadic) -> Fraction:
    differences = ((A[part] - B[part], times) for part, times in parts(len(A)))
    return sum((times * D.dot(D) for D, times in differences), Fraction(0))
