"""Is a symmetric matrix positive semidefinite? It is given exactly, as an upper triangle: see `symmetric`.

An enclosure of the least eigenvalue is quick, and settles all but the matrices at the edge of the cone. The
characteristic polynomial settles those too, singular ones included.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import sqrt_up

EXACT_COLUMNS = 100
"""Up to so many columns, `decide` always decides. The characteristic polynomial costs about d⁵."""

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
    if _columns(S) > EXACT_COLUMNS:
        return Verdict(psd=False, decided=False, least_eigenvalue=least)
    shifted = S * allowance.denominator + _identity(S) * allowance.numerator
    return Verdict(psd=is_psd(shifted), decided=True, least_eigenvalue=least)


def proven_psd(S: Floats) -> bool:
    """True only if this (d, d) matrix of doubles is symmetric and PSD. A diagonal one is always decided."""
    if np.array_equal(S, np.diag(S.diagonal())):
        return bool(S.diagonal().min() >= 0)
    return np.array_equal(S, S.T) and decide(Dyadic.of(symmetric.upper(S))).psd


def is_psd(S: Dyadic) -> bool:
    """Whether S ⪰ 0, exactly.

    The roots of det(tI + S) are real: they are the eigenvalues, negated. So none is positive exactly when no
    coefficient is negative.
    """
    negated = -fmpz_mat(symmetric.full(S.ints).tolist())
    return all(coefficient >= 0 for coefficient in negated.charpoly().coeffs())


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

    shifted = S - _identity(S) * Dyadic.of(mu)
    low = Fraction(mu) - sqrt_up(symmetric.squared_distance(shifted, L.gram))
    high = symmetric.inner(S, v.gram) / v.dot(v)
    return Interval(low, high) * Fraction(2) ** power


def _columns(S: Dyadic) -> int:
    return math.isqrt(2 * len(S))


def _identity(S: Dyadic) -> Dyadic:
    """The identity of the size of S."""
    return Dyadic.of(symmetric.upper(np.eye(_columns(S))))
