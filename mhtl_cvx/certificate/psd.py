"""Is a symmetric matrix positive semidefinite? It is given exactly, as an upper triangle: see `symmetric`.

An enclosure of the least eigenvalue is quick, and settles all but the matrices at the edge of the cone.
Elimination without fractions settles those too, singular ones included.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpz, fmpz_mat

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.limbs import Integers
from mhtl_cvx.certificate.rounding import sqrt_up

EXACT_COLUMNS = 100
"""Up to so many columns, `decide` always decides. Elimination on long integers costs about d⁵."""

FACTOR_BITS = 58
"""A proposed factor is rounded to this many bits after the point, which keeps its exact square cheap."""


class Verdict(NamedTuple):
    psd: bool
    """True only with a proof."""
    decided: bool
    """If not, `psd` is False only for want of a proof."""
    least_eigenvalue: Interval


def decide(S: Dyadic, allowance: Fraction = Fraction(0)) -> Verdict:
    """Whether S + allowance · I ⪰ 0. The eigenvalue is that of S."""
    least = least_eigenvalue(S)
    if least.low >= -allowance:
        return Verdict(psd=True, decided=True, least_eigenvalue=least)
    if least.high < -allowance:
        return Verdict(psd=False, decided=True, least_eigenvalue=least)
    if symmetric.columns(S) > EXACT_COLUMNS:
        return Verdict(psd=False, decided=False, least_eigenvalue=least)
    shifted = S * allowance.denominator + symmetric.identity(symmetric.columns(S)) * allowance.numerator
    return Verdict(psd=is_psd(shifted), decided=True, least_eigenvalue=least)


def proven_psd(S: Floats) -> bool:
    """True only if this (d, d) matrix of doubles is symmetric and PSD. A diagonal one is always decided."""
    if np.array_equal(S, np.diag(S.diagonal())):
        return bool(S.diagonal().min() >= 0)
    return np.array_equal(S, S.T) and decide(Dyadic.of(symmetric.upper(S))).psd


def is_psd(S: Dyadic) -> bool:
    """Whether S ⪰ 0, exactly."""
    return psd_rank(S) is not None


def is_positive_definite(S: Dyadic) -> bool:
    """Whether S ≻ 0, exactly."""
    return psd_rank(S) == symmetric.columns(S)


def psd_rank(S: Dyadic) -> int | None:
    """The rank of S if S ⪰ 0, and otherwise None.

    If the columns J are a basis of all the columns, then S = Cᵀ S_JJ C for a C of full rank, and S_JJ is not
    singular. So S ⪰ 0 exactly when S_JJ ≻ 0. That takes a constant column or a one-hot group off the edge.
    """
    A = balanced(S).matrix
    definite = _definite_by_enclosure(A)
    if definite is None:
        basis = _column_basis(A)
        A = A[np.ix_(basis, basis)]
        definite = _definite_by_enclosure(A) if len(A) else True
    if definite is None:
        definite = _definite_by_elimination(A)
    return len(A) if definite else None


def determinant(S: Dyadic) -> Fraction:
    """Exactly."""
    A, powers, exponent = balanced(S)
    return int(fmpz_mat(A.tolist()).det()) * Fraction(2) ** (2 * int(powers.sum()) + len(A) * exponent)


class Balanced(NamedTuple):
    """S_ab is `matrix[a, b]` times 2 to the power `powers[a] + powers[b] + exponent`."""

    matrix: Integers
    powers: Indices
    exponent: int


def balanced(S: Dyadic) -> Balanced:
    """S with the columns' units divided out, so that its integers are short and its diagonal is even."""
    A = symmetric.full(S.ints)
    halves = np.array([int(value).bit_length() // 2 for value in A.diagonal()])
    shifts = halves.max() - halves
    A = A << np.add.outer(shifts, shifts).astype(object)
    all_bits = int(np.bitwise_or.reduce(A.ravel()))
    spare = max((all_bits & -all_bits).bit_length() - 1, 0)
    return Balanced(A >> spare, -shifts, S.exponent + spare)


def _definite_by_enclosure(A: Integers) -> bool | None:
    """True if A ≻ 0, False if it has a negative eigenvalue, and None if doubles cannot tell."""
    least = least_eigenvalue(Dyadic(symmetric.upper(A)))
    return None if least.low <= 0 <= least.high else least.low > 0


def _column_basis(A: Integers) -> list[int]:
    echelon, _, rank = fmpz_mat(A.tolist()).rref()
    return [next(b for b in range(a, len(A)) if echelon[a, b] != 0) for a in range(rank)]


def _definite_by_elimination(A: Integers) -> bool:
    """Bareiss's elimination, in which each division is exact.

    Its pivots are the leading principal minors, so A ≻ 0 exactly when all are positive. `rows` holds the
    upper triangle of what is left to eliminate.
    """
    rows = [[fmpz(value) for value in row[a:]] for a, row in enumerate(A.tolist())]
    previous = fmpz(1)
    while rows:
        (pivot, *top), *rest = rows
        if pivot <= 0:
            return False
        rows = [
            [(pivot * value - top[a] * above) // previous for value, above in zip(row, top[a:], strict=True)]
            for a, row in enumerate(rest)
        ]
        previous = pivot
    return True


def least_eigenvalue(S: Dyadic) -> Interval:
    """Encloses λmin(S). For any μ, L and v ≠ 0, which floating point proposes,

    μ − ‖S − μI − LᵀL‖_F ≤ λmin(S) ≤ vᵀSv / vᵀv.
    """
    power = S.magnitude() - 1
    S = S.scaled(-power)  # Its largest entry is now between 1 and 2, so no eigenvalue overflows.
    values, vectors = np.linalg.eigh(symmetric.full(S.floats()))
    mu = values[0]
    v = Dyadic.of(vectors.T[:1])
    factor = np.sqrt(values - mu)[:, None] * vectors.T
    L = Dyadic.of(np.rint(np.ldexp(factor, FACTOR_BITS))).scaled(-FACTOR_BITS)

    shifted = S - symmetric.identity(symmetric.columns(S)) * Dyadic.of(mu)
    low = Fraction(mu) - sqrt_up(symmetric.squared_distance(shifted, L.gram))
    high = symmetric.inner(S, v.gram) / v.dot(v)
    return Interval(low, high) * Fraction(2) ** power
