"""The exact twins of the losses that see a pair's distance: "contrastive" and "itml"."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.balls import sum_of_logarithms, sum_of_reciprocals, sum_of_roots
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.losses.base import (
    ARB_PRECISIONS,
    LEAST_ENCLOSED_GAP,
    ONE,
    AnyTerms,
    ExactLoss,
    positive_part,
)
from mhtl_cvx.errors import InfeasibleMetric


class ExactDistanceLoss(ExactLoss):
    """It sees the squared distance t = γ + s r and the margin γ. Ask `of` for the loss of some pairs."""

    precisions = ARB_PRECISIONS
    least_gap = LEAST_ENCLOSED_GAP

    margins: tuple[float, float]
    similar: Mask

    def of(self, terms: AnyTerms, keys: Indices) -> ExactLoss:
        loss = copy.copy(self)
        loss.margins = terms.terms.margins
        loss.similar = terms.terms.similar(*keys.T)
        return loss

    def _sides(self, chosen: Mask) -> Iterator[tuple[int, Dyadic, Mask]]:
        """s, γ, and the chosen pairs that have them."""
        near, far = self.margins
        yield 1, Dyadic.of(near), chosen & self.similar
        yield -1, Dyadic.of(far), chosen & ~self.similar

    def values(self, r: Dyadic, factors: Dyadic, bits: int) -> Interval:
        total = Interval.of(0)
        for s, margin, side in self._sides(r.ints > 0):
            total += self._values(margin + r[side] * s, margin, factors[side], bits)
        return total.nonnegative()

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """ℓ*(α) = −sαγ − b, where the tangent of slope sα in t has the height b at t = 0.

        Only b is enclosed. So a huge α loses no digits, though −sαγ cancels in the bound.
        """
        total = Interval.of(0)
        for s, margin, side in self._sides(alpha.ints != 0):
            slopes = alpha[side] * s
            total -= self._heights(slopes, margin, factors[side], bits)
            total -= factors[side].dot(slopes) * margin.total()
        return total

    @abstractmethod
    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_p ℓ, for pairs that miss this one margin."""

    @abstractmethod
    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_p b_p, for the tangents with these slopes in t."""


class ExactContrastive(ExactDistanceLoss):
    def allows(self, alpha: Dyadic) -> bool:
        excess = (alpha[self.similar] - ONE).ints
        return not np.any(excess >= 0 if self.margins[0] > 0 else excess > 0)

    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """(√t − √γ)² = t + γ − 2√(γt). A negative t, from a matrix that is not PSD, counts as 0."""
        t = positive_part(t)
        return Interval.of(factors.dot(t + margin)) - sum_of_roots(factors, t * margin, bits) * 2

    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """b = γ − γ/(1 − sα). With γ = 0 the loss is t, and b = 0."""
        if margin.total() == 0:
            return Interval.of(0)
        return (
            Interval.of(factors.total()) - sum_of_reciprocals(factors, ONE - slopes, bits)
        ) * margin.total()


class ExactItml(ExactDistanceLoss):
    def allows(self, alpha: Dyadic) -> bool:
        return not np.any((alpha[self.similar] * Dyadic.of(self.margins[0]) - ONE).ints >= 0)

    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """t/γ − 1 − log t + log γ."""
        if np.any(t.ints <= 0):
            raise InfeasibleMetric(
                "M puts a dissimilar pair at the distance 0, where the loss 'itml' is infinite. Give an M "
                "that is positive definite."
            )
        logs = sum_of_logarithms(factors, t, bits) - sum_of_logarithms(ONE, margin, bits) * factors.total()
        return Interval.of(factors.dot(t - margin) / margin.total()) - logs

    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """b = log(1 − sαγ)."""
        return sum_of_logarithms(factors, ONE - slopes * margin, bits)
