"""Arrays of rationals whose denominators are powers of two. Every operation is exact."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import limbs
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import lower_mask

SIGNIFICAND = 53

FLINT_COST = 5
"""Handing one entry to FLINT, or back, costs about this many multiplications in Python."""

LIMB_COST = 3
"""Cutting one entry into limbs for the BLAS, or joining it, costs about this many."""

FEW_ENTRIES = 32
"""So few doubles are converted more quickly one by one."""

MANY_PRODUCTS = 20_000
"""With fewer multiplications than this, setting up the BLAS's exact product does not pay."""

SHORT_BITS = 600
"""With more, the BLAS beats FLINT on integers up to this long."""

FLINT_ENTRIES = 2**18
"""FLINT holds all three matrices modulo many primes. Past so many entries the BLAS takes any integers."""


def to_float(numerator: int, denominator: int) -> float:
    """The nearest double, or an infinity past the largest."""
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _fraction(integer: int, exponent: int) -> Fraction:
    return Fraction(integer << max(int(exponent), 0), 1 << max(-int(exponent), 0))


@dataclass(frozen=True, eq=False)
class Dyadic:
    """The array `ints` · 2^`exponent`, where `ints` holds Python integers."""

    ints: NDArray[np.object_]
    exponent: int = 0

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached."""
        return {"ints": self.ints, "exponent": self.exponent}

    @staticmethod
    def of(values: ArrayLike) -> Dyadic:
        """From finite doubles. A scalar becomes an array of one."""
        array = np.array(values, dtype=np.float64, ndmin=1, copy=None)
        if array.size <= FEW_ENTRIES and all(map(math.isfinite, few := array.ravel().tolist())):
            return Dyadic._of_ratios([value.as_integer_ratio() for value in few], array.shape)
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
        if (shifts - spare).max() + SIGNIFICAND < 64:
            return Dyadic((mantissas >> spare << shifts).astype(object), least)
        return Dyadic((mantissas >> spare).astype(object) << shifts.astype(object), least)

    @staticmethod
    def of_numbers(values: Any, shape: tuple[int, ...]) -> Dyadic:
        """From a flat run of floats and of Fractions whose denominators are powers of two."""
        values = list(values)
        if set(map(type, values)) == {float}:
            return Dyadic.of(np.reshape(values, shape))
        ratios = [value.as_integer_ratio() for value in values]
        if any(q.bit_count() != 1 for _, q in ratios):
            raise ValueError("a denominator is not a power of two")
        return Dyadic._of_ratios(ratios, shape)

    @staticmethod
    def _of_ratios(ratios: list[tuple[int, int]], shape: tuple[int, ...]) -> Dyadic:
        unit = max((q for _, q in ratios), default=1)
        ints = np.array([p * (unit // q) for p, q in ratios], dtype=object)
        return Dyadic(ints.reshape(shape), 1 - unit.bit_length())

    @staticmethod
    def stack(parts: list[Dyadic]) -> Dyadic:
        """Join along the first axis."""
        least = min(part.exponent for part in parts)
        return Dyadic(np.concatenate([part.at(least) for part in parts]), least)

    def sealed(self) -> Dyadic:
        """The same numbers as Python integers, in a read-only array that shares no memory with any other.

        NumPy's own integers would overflow, and a view could be changed through its base.
        """
        if vars(self).get("_is_sealed"):
            return self
        ints = np.empty(self.shape, dtype=object)
        ints.reshape(-1)[:] = [*map(operator.index, self.ints.ravel().tolist())]
        ints.flags.writeable = False
        copy = Dyadic(ints, operator.index(self.exponent))
        vars(copy)["_is_sealed"] = True
        return copy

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

    def _suits_the_blas(self, other: Dyadic) -> bool:
        rows, inner = self.shape
        columns = other.shape[1]
        entries = rows * inner + inner * columns + rows * columns
        return rows * inner * columns > max(LIMB_COST * entries, MANY_PRODUCTS) and (
            (entries > FLINT_ENTRIES and columns > 100)
            or limbs.bit_length(self.ints) + limbs.bit_length(other.ints) <= SHORT_BITS
        )

    def __matmul__(self, other: Dyadic) -> Dyadic:
        rows, inner = self.shape
        columns = other.shape[1]
        if inner == 0:
            return Dyadic(np.zeros((rows, columns), dtype=object))
        if self._suits_the_blas(other):
            return Dyadic(limbs.matrix_product(self.ints, other.ints), self.exponent + other.exponent)
        work = rows * inner * columns
        entries = rows * inner + inner * columns + rows * columns
        if work <= FLINT_COST * entries:
            return Dyadic(self.ints.dot(other.ints), self.exponent + other.exponent)
        left = fmpz_mat(rows, inner, self.ints.ravel().tolist())
        found = (left * fmpz_mat(inner, columns, other.ints.ravel().tolist())).entries()
        ints = np.fromiter(map(int, found), dtype=object, count=rows * columns)
        return Dyadic(ints.reshape(rows, columns), self.exponent + other.exponent)

    def upper_product(self, other: Dyadic) -> Dyadic:
        """The upper triangle of selfᵀ other, row by row."""
        if self.T._suits_the_blas(other):
            return Dyadic(limbs.upper_product(self.ints, other.ints), self.exponent + other.exponent)
        inner, d = self.shape
        A = self.ints
        B = other.ints
        if 0 < inner * d * d <= MANY_PRODUCTS:  # Python need form only half of them.
            rows = [A[:, k].dot(B[:, k:]) for k in range(d)]
            return Dyadic(np.concatenate(rows), self.exponent + other.exponent)
        return (self.T @ other)[lower_mask(d).T]

    @cached
    def gram(self) -> Dyadic:
        """The upper triangle of selfᵀ self. Since it is kept, neither array can be changed afterwards."""
        product = self.upper_product(self)
        self.ints.flags.writeable = product.ints.flags.writeable = False
        return product

    def dot(self, other: Dyadic) -> Fraction:
        """The sum of the entries' products, which are never held."""
        total = int(self.ints.ravel().dot(other.ints.ravel())) if self.ints.size else 0
        return _fraction(total, self.exponent + other.exponent)

    def row_sums(self) -> Dyadic:
        return Dyadic(self.ints.sum(axis=1, initial=0), self.exponent)

    def total(self) -> Fraction:
        return _fraction(int(self.ints.sum(initial=0)), self.exponent)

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


def squared_distance(A: ArrayLike, B: ArrayLike) -> Fraction:
    """‖A − B‖²_F, for arrays of doubles that have one shape."""
    both = Dyadic.of(np.stack([np.atleast_1d(A), np.atleast_1d(B)]))
    difference = both[0] - both[1]
    return difference.dot(difference)
