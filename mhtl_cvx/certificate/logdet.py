"""The divergence Ω(M) = tr(M M_S⁻¹) − log det(M M_S⁻¹) − d. All of it is exact but one logarithm."""

from __future__ import annotations

import functools
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import psd, symmetric
from mhtl_cvx.certificate.balls import logarithm
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.errors import InputError

LOG_BITS = 2400
"""Enough for the smallest tolerance, even if λ magnifies the error by the largest double."""


class Divergence:
    """From one source, an upper triangle. InputError unless that is positive definite."""

    def __init__(self, source: Dyadic) -> None:
        if not psd.is_positive_definite(source):
            raise InputError(
                "source is not positive definite, and the penalty 'logdet' needs that. Add a small multiple "
                "of the identity to it."
            )
        self._source = source
        self._d = symmetric.columns(source)
        self._determinant = psd.determinant(source)
        self._inverse, self._inverse_denominator = _inverse(source)

    def at(self, M: Dyadic, determinant: Fraction) -> Interval:
        """Ω(M), for an M ≻ 0 with this determinant."""
        trace = symmetric.inner(self._inverse, M) / self._inverse_denominator
        return (
            Interval.of(trace - self._d) - logarithm(determinant / self._determinant, LOG_BITS)
        ).nonnegative()

    def least_with(self, K: Dyadic, divisor: Dyadic) -> Interval | None:
        """The least of ⟨K, M⟩/divisor + Ω(M) over M ≻ 0, for a divisor above 0. None if it is −∞.

        If W = M_S⁻¹ + K/divisor ≻ 0, the least is at M = W⁻¹, and is log det(M_S W). The matrix that is
        tested is the divisor times M_S W M_S, which has no inverse in it.
        """
        S = symmetric.unfolded(self._source)
        tested = self._source * divisor + S.upper_product(symmetric.unfolded(K) @ S)
        if not psd.is_positive_definite(tested):
            return None
        return logarithm(psd.determinant(tested) / (divisor.total() ** self._d * self._determinant), LOG_BITS)


def divergence_from(source: Floats) -> Divergence:
    return _kept_divergence(symmetric.upper(source).astype(np.float64).tobytes())


@functools.lru_cache(maxsize=2)
def _kept_divergence(triangle: bytes) -> Divergence:
    """The exact inverse takes longer than the rest of a proof, and every proof of a solve needs the same."""
    return Divergence(Dyadic.of(np.frombuffer(triangle)))


def _inverse(S: Dyadic) -> tuple[Dyadic, int]:
    """S⁻¹, as an upper triangle over an integer."""
    A, powers, exponent = psd.balanced(S)
    numerators, denominator = fmpz_mat(A.tolist()).inv().numer_denom()  # type: ignore[attr-defined]
    ints = np.array([int(value) for value in numerators.entries()], dtype=object).reshape(A.shape)
    shifts = np.add.outer(-powers, -powers).astype(object)
    return Dyadic(symmetric.upper(ints << shifts), -exponent), int(denominator)
