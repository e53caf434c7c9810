"""Arrays of rationals whose denominators are powers of two. Every operation is exact."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import limbs

SIGNIFICAND = 53

FLINT_COST, LIMB_COST = 12, 3
"""Handing one entry to FLINT or the BLAS, or back, costs about this many multiplications in Python."""


SHORT_BITS, MANY_PRODUCTS = 600, 20_000
"""The BLAS beats FLINT on integers up to this long, once there are so many multiplications."""


def to_float(numerator: int, denominator: int) -> float:
    """The nearest double, or an infinity past the largest."""
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


@dataclass(frozen=True, eq=False)
class Dyadic:
    """The array `ints` · 2^`exponent`, where `ints` holds Python integers."""

    ints: NDArray[np.object_]
    exponent: int = 0

    @staticmethod
    def of(values: ArrayLike) -> Dyadic:
        """From finite doubles. A scalar becomes an array of one."""
        array = np.atleast_1d(np.asarray(values, dtype=np.float64))
        if not np.isfinite(array).all():
            raise FloatingPointError("only finite values are exact")
        fractions, exponents = np.frexp(array)
        mantissas = np.ldexp(fractions, SIGNIFICAND).astype(np.int64)
        nonzero = mantissas != 0
        if not nonzero.any():
            return Dyadic(mantissas.astype(object))
        spare = np.where(nonzero, np.frexp(mantissas & -mantissas)[1] - 1, 0)
        exponents = exponents.astype(np.int64) + spare - SIGNIFICAND
        least = int(exponents[nonzero].min())
        shifts = np.where(nonzero, exponents - least, 0)
        return Dyadic((mantissas >> spare).astype(object) << shifts.astype(object), least)

    @staticmethod
    def of_numbers(values: Any, shape: tuple[int, ...]) -> Dyadic:
        """From a flat run of floats and of Fractions whose denominators are powers of two."""
        ratios = [value.as_integer_ratio() for value in values]
        if any(q.bit_count() != 1 for _, q in ratios):
            raise ValueError("a denominator is not a power of two")
        unit = max((q for _, q in ratios), default=1)
        ints = np.array([p * (unit // q) for p, q in ratios], dtype=object)
        return Dyadic(ints.reshape(shape), 1 - unit.bit_length())

    @staticmethod
    def stack(parts: list[Dyadic]) -> Dyadic:
        """Join along the first axis."""
        least = min(part.exponent for part in parts)
        return Dyadic(np.concatenate([part.at(least) for part in parts]), least)

    def at(self, exponent: int) -> NDArray[np.object_]:
        """The integers for an exponent that is not above this array's."""
        return self.ints << (self.exponent - exponent) if exponent != self.exponent else self.ints

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ints.shape

    @property
    def T(self) -> Dyadic:
        return Dyadic(self.ints.T, self.exponent)

    def __len__(self) -> int:
        return len(self.ints)

    def __getitem__(self, index: Any) -> Dyadic:
        return Dyadic(self.ints[index], self.exponent)

    def __add__(self, other: Dyadic) -> Dyadic:
        least = min(self.exponent, other.exponent)
        return Dyadic(self.at(least) + other.at(least), least)

    def __sub__(self, other: Dyadic) -> Dyadic:
        least = min(self.exponent, other.exponent)
        return Dyadic(self.at(least) - other.at(least), least)

    def __mul__(self, other: Dyadic | int | NDArray[np.integer[Any]]) -> Dyadic:
        if isinstance(other, Dyadic):
            return Dyadic(self.ints * other.ints, self.exponent + other.exponent)
        return Dyadic(self.ints * (other if isinstance(other, int) else other.astype(object)), self.exponent)

    def __matmul__(self, other: Dyadic) -> Dyadic:
        (rows, inner), columns = self.shape, other.shape[1]
        if inner == 0:
            return Dyadic(np.zeros((rows, columns), dtype=object))
        work, entries = rows * inner * columns, rows * inner + inner * columns + rows * columns
        many = work > max(LIMB_COST * entries, MANY_PRODUCTS)
        if many and limbs.bit_length(self.ints) + limbs.bit_length(other.ints) <= SHORT_BITS:
            return Dyadic(limbs.matrix_product(self.ints, other.ints), self.exponent + other.exponent)
        if work <= FLINT_COST * entries:
            return Dyadic(self.ints.dot(other.ints), self.exponent + other.exponent)
        left = fmpz_mat(rows, inner, self.ints.ravel().tolist())
        found = (left * fmpz_mat(inner, columns, other.ints.ravel().tolist())).entries()
        ints = np.fromiter(map(int, found), dtype=object, count=rows * columns)
        return Dyadic(ints.reshape(rows, columns), self.exponent + other.exponent)

    def row_sums(self) -> Dyadic:
        return Dyadic(self.ints.sum(axis=1, initial=0), self.exponent)

    def total(self) -> Fraction:
        return int(self.ints.sum(initial=0)) * Fraction(2) ** self.exponent

    def magnitude(self) -> int:
        """An e for which every entry is below 2^e in size."""
        return limbs.bit_length(self.ints) + self.exponent

    def scaled(self, power: int) -> Dyadic:
        """This array times 2^power."""
        return Dyadic(self.ints, self.exponent + power)

    def floats(self) -> Floats:
        """The nearest doubles."""
        if self.exponent > -1000 and self.magnitude() < min(1000, 1000 + self.exponent):
            return np.ldexp(self.ints.astype(np.float64), self.exponent)  # No overflow, and no subnormal.
        least = min(self.exponent, 0)
        values = [to_float(p, 1 << -least) for p in self.at(least).ravel().tolist()]
        return np.array(values, dtype=np.float64).reshape(self.shape)

    def fractions(self) -> NDArray[np.object_]:
        return self.ints * Fraction(2) ** self.exponent
