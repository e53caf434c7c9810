"""The exact twins of the losses that see the residual alone: the three hinges and the logistic loss."""

from __future__ import annotations

from abc import abstractmethod
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.balls import balls, enclosure
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.losses.base import (
    ARB_PRECISIONS,
    LEAST_ENCLOSED_GAP,
    ONE,
    AnyTerms,
    ExactLoss,
    listing_only,
    positive_part,
)
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.term_sums import LossSums
from mhtl_cvx.certificate.witness import Witness


class Losses(NamedTuple):
    """Of some residuals r_t with factors c_t."""

    total: Interval
    """Σ c_t ℓ(r_t)."""
    slopes: Dyadic
    """ℓ′(r_t) times the loss's `denominator`."""
    error: Fraction = Fraction(0)
    """At least Σ c_t times the error of its slope."""


class ExactResidualLoss(ExactLoss):
    """Its slopes can stand in for the α that a witness does not list."""

    @abstractmethod
    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses: ...

    def values(self, r: Dyadic, factors: Dyadic, bits: int) -> Interval:
        return self.losses(r, factors, bits).total

    @property
    def denominator(self) -> Dyadic:
        """What makes the slopes dyadic."""
        return ONE

    def sums(self, terms: AnyTerms, witness: Witness, counts: Indices, bits: int) -> LossSums:
        """First every term gets its default α, and then the listed ones depart from it.

        The offset is ⟨G, M⟩, less the loss, plus the shortfalls. Only a listed term has a shortfall.
        """
        signs = terms.at_factor(witness.L)
        scatter = Dyadic.of(0.0)
        loss = Interval.of(0)
        slope_error = Fraction(0)
        for batch in terms.batches(signs, only_active=self.zero_when_met):
            part = self.losses(signs.residuals(batch), terms.factors(batch), bits)
            scatter += terms.linear(batch, part.slopes).scatter
            loss += part.total
            slope_error += part.error

        r = signs.residuals(witness.keys)
        factors = terms.factors(witness.keys) * counts
        listed = self.losses(r, factors, bits)
        departure = witness.alpha * self.denominator - listed.slopes
        scatter += terms.linear(witness.keys, departure * counts).scatter
        shortfall = listed.total + self.conjugates(witness.alpha, factors, bits)
        shortfall -= (factors * witness.alpha).dot(r)

        w = terms.terms.weight
        weight = w / self.denominator.total()
        error = w * (slope_error + listed.error) * terms.largest_norm
        M = witness.L.gram
        G_dot_M = weight * symmetric.inner(scatter, M)
        if error:
            G_dot_M += error * sqrt_up(symmetric.squared_norm(M))
        offset = G_dot_M + w * (shortfall.high - loss.low)
        trimmed = listing_only(witness, counts, (departure.ints != 0) | (listed.error > 0))
        return LossSums(trimmed, w * loss.high, scatter, weight, offset, error)


class ExactHinge(ExactResidualLoss):
    """Its sums need only the sign of each residual, which is far quicker to prove than the value."""

    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
        return Losses(Interval.of(factors.dot(positive_part(r))), Dyadic.of(r.ints > 0))

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        return Interval.of(0)

    def at_matrix(self, terms: AnyTerms, M: Dyadic) -> Interval:
        no_keys = np.zeros((0, terms.terms.key_width), dtype=np.intp)
        active, _ = terms.active(terms.at_matrix(M), no_keys)
        return Interval.of(symmetric.unfolded(active.scatter).dot(M) - active.offset)

    def sums(self, terms: AnyTerms, witness: Witness, counts: Indices, bits: int) -> LossSums:
        active, is_active = terms.active(terms.at_factor(witness.L), witness.keys)
        loss = symmetric.inner(active.scatter, witness.L.gram) - active.offset
        departure = witness.alpha - Dyadic.of(is_active)
        minorant = active + terms.linear(witness.keys, departure * counts)
        trimmed = listing_only(witness, counts, departure.ints != 0)
        w = terms.terms.weight
        return LossSums(trimmed, w * loss, minorant.scatter, w, w * minorant.offset)


class _ExactParabolic(ExactResidualLoss):
    """ℓ*(α) = hα²/2, so ℓ(r) = αr − hα²/2 at α = ℓ′(r)."""

    @property
    def denominator(self) -> Dyadic:
        return Dyadic.of(self.h)

    @abstractmethod
    def _slopes(self, r: Dyadic) -> Dyadic:
        """h ℓ′(r)."""

    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
        slopes = self._slopes(r)
        total = (factors * slopes).dot(r - slopes.scaled(-1)) / Fraction(self.h)
        return Losses(Interval.of(total), slopes)

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        return Interval.of((factors * alpha).dot(alpha) * Fraction(self.h) / 2)


class ExactSquaredHinge(_ExactParabolic):
    def allows(self, alpha: Dyadic) -> bool:
        return True

    def _slopes(self, r: Dyadic) -> Dyadic:
        return positive_part(r)


class ExactSmoothHinge(_ExactParabolic):
    def _slopes(self, r: Dyadic) -> Dyadic:
        h = Dyadic.of(self.h)
        exponent = min(r.exponent, h.exponent)
        return Dyadic(np.minimum(positive_part(r).at(exponent), h.at(exponent)), exponent)


class ExactLogistic(ExactResidualLoss):
    precisions = ARB_PRECISIONS
    least_gap = LEAST_ENCLOSED_GAP
    zero_when_met = False

    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
        """With e = exp(−|r|/h), ℓ = [r]₊ + h log(1 + e).

        The slope is e/(1 + e) for r ≤ 0, and otherwise 1 less that.
        """
        one = 1 << bits  # The slopes are integers in units of 2 to minus `bits`.
        slopes = []
        with arb_precision(bits):
            rate = -arb((1, r.exponent)) / self.h
            scale = arb(one)
            logs = arb(0)
            shares = arb(0)  # Only its radius is used: that of a sum is at least that of each term.
            for value, factor in zip(r.ints.tolist(), factors.ints.tolist(), strict=True):
                decay = (rate * abs(value)).exp()
                logs += decay.log1p() * factor
                share = scale * decay / (decay + 1)
                shares += share
                mantissa, exponent = map(int, share.mid().man_exp())
                floor = mantissa << exponent if exponent >= 0 else mantissa >> min(-exponent, 2 * bits)
                slopes.append(one - floor if value > 0 else floor)
            total = enclosure(logs * arb((1, factors.exponent)) * self.h)
            error = (enclosure(shares.rad()).high + 1) / one * factors.total()
        hinges = factors.dot(positive_part(r))
        return Losses(total.nonnegative() + hinges, Dyadic(np.array(slopes, dtype=object), -bits), error)

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """ℓ*(α) = h (α log α + (1 − α) log(1 − α)), where 0 log 0 = 0."""
        with arb_precision(bits):
            total = arb(0)
            for part in alpha, ONE - alpha:
                used = part.ints != 0
                total += np.sum(balls(factors[used] * part[used]) * np.log(balls(part[used])))
            return enclosure(total * self.h)
