"""The exact twin of each loss: in rationals where it is rational, and otherwise enclosed by Arb."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import arb

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import ExactPairs
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Hinge, Logistic, Loss, SmoothHinge, SquaredHinge

NEGLIGIBLE_BITS = 5000
"""An enclosure is widened to multiples of 2 to minus this, since e^(r/h) can be smaller than memory holds."""

CLAIM_SHARE = Fraction(1, 10**30)
"""A saved claim about the logistic loss is widened by this share, which is room for a checker's own error."""

CLAIM_FLOOR = Fraction(1, 2**1100)
"""It is widened by this amount too, in case the bounds are 0."""

ONE = Dyadic.of(1.0)


class Losses(NamedTuple):
    """Of some residuals r_t with factors c_t."""

    total: Interval
    """Σ c_t ℓ(r_t)."""
    slopes: Dyadic
    """ℓ′(r_t) times the loss's `denominator`."""
    error: Fraction = Fraction(0)
    """At least Σ c_t times the error of its slope."""


class ExactLoss(ABC):
    """`bits` is Arb's precision. A rational loss ignores it."""

    precisions: ClassVar[tuple[int, ...]] = (0,)
    """The values of `bits` to try, until one is enough."""
    least_gap: ClassVar[float] = 0.0
    """A relative gap below this is lost in the enclosures."""
    zero_when_met: ClassVar[bool] = True
    """Whether ℓ(r) = 0 for r ≤ 0, so that such terms can be passed over."""

    def __init__(self, loss: Loss) -> None:
        self.h = loss.h

    @abstractmethod
    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses: ...

    @abstractmethod
    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_t ℓ*(α_t)."""

    def allows(self, alpha: Dyadic) -> bool:
        """Whether ℓ* is finite at each of these α ≥ 0."""
        return not np.any((alpha - ONE).ints > 0)

    @property
    def denominator(self) -> Dyadic:
        """What makes the slopes dyadic."""
        return ONE

    def claim_room(self, upper: Fraction) -> Fraction:
        """How much a saved claim is widened."""
        return Fraction(0)

    def shortfalls(self, r: Dyadic, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_t [ℓ(r_t) + ℓ*(α_t) − α_t r_t]."""
        losses = self.losses(r, factors, bits).total
        return losses + self.conjugates(alpha, factors, bits) - (factors * alpha).dot(r)

    def at_matrix(self, terms: ExactPairs, M: Dyadic) -> Interval:
        """Σ ℓ(r_t(M)) with the terms' factors, for any (d, d) matrix."""
        signs = terms.at_matrix(M)
        total = Interval.of(0)
        for batch in terms.batches(signs, only_active=self.zero_when_met):
            total += self.losses(signs.residuals(batch), terms.factors(batch), self.precisions[0]).total
        return total

    def sums(self, problem: Problem, terms: ExactPairs, witness: Witness, bits: int) -> TermSums:
        """First every term gets its default α, and then the listed ones depart from it.

        The offset is ⟨G, M⟩, less the loss, plus the shortfalls. Only a listed term has a shortfall.
        """
        counts = terms.counts(witness)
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

        w = problem.terms.weight
        weight = w / self.denominator.total()
        error = w * (slope_error + listed.error) * terms.largest_norm
        M = witness.L.gram
        G_dot_M = weight * symmetric.inner(scatter, M)
        if error:
            G_dot_M += error * sqrt_up(symmetric.squared_norm(M))
        offset = G_dot_M + w * (shortfall.high - loss.low)
        trimmed = _listing_only(witness, counts, (departure.ints != 0) | (listed.error > 0))
        return TermSums(problem, trimmed, w * loss.high, scatter, weight, offset, error)


def _listing_only(witness: Witness, counts: Indices, needed: Mask) -> Witness:
    alike = bool(np.any(counts[needed] > 1))
    if needed.all() and alike == witness.alike:
        return witness
    return Witness(witness.L, witness.R, witness.keys[needed], witness.alpha[needed], alike)


def _positive_part(r: Dyadic) -> Dyadic:
    return Dyadic(np.maximum(r.ints, 0), r.exponent)


class ExactHinge(ExactLoss):
    """Its sums need only the sign of each residual, which is far quicker to prove than the value."""

    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
        return Losses(Interval.of(factors.dot(_positive_part(r))), Dyadic.of(r.ints > 0))

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        return Interval.of(0)

    def at_matrix(self, terms: ExactPairs, M: Dyadic) -> Interval:
        no_keys = np.zeros((0, terms.terms.key_width), dtype=np.intp)
        active, _ = terms.active(terms.at_matrix(M), no_keys)
        return Interval.of(symmetric.unfolded(active.scatter).dot(M) - active.offset)

    def sums(self, problem: Problem, terms: ExactPairs, witness: Witness, bits: int) -> TermSums:
        counts = terms.counts(witness)
        active, is_active = terms.active(terms.at_factor(witness.L), witness.keys)
        loss = symmetric.inner(active.scatter, witness.L.gram) - active.offset
        departure = witness.alpha - Dyadic.of(is_active)
        minorant = active + terms.linear(witness.keys, departure * counts)
        trimmed = _listing_only(witness, counts, departure.ints != 0)
        w = problem.terms.weight
        return TermSums(problem, trimmed, w * loss, minorant.scatter, w, w * minorant.offset)


class _ExactParabolic(ExactLoss):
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
        return _positive_part(r)


class ExactSmoothHinge(_ExactParabolic):
    def _slopes(self, r: Dyadic) -> Dyadic:
        h = Dyadic.of(self.h)
        exponent = min(r.exponent, h.exponent)
        return Dyadic(np.minimum(_positive_part(r).at(exponent), h.at(exponent)), exponent)


class ExactLogistic(ExactLoss):
    precisions = (192, 512, 2048)
    least_gap = 1e-65
    zero_when_met = False

    def claim_room(self, upper: Fraction) -> Fraction:
        return CLAIM_SHARE * upper + CLAIM_FLOOR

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
            total = _enclosure(logs * arb((1, factors.exponent)) * self.h)
            error = (_enclosure(shares.rad()).high + 1) / one * factors.total()
        hinges = factors.dot(_positive_part(r))
        return Losses(total.nonnegative() + hinges, Dyadic(np.array(slopes, dtype=object), -bits), error)

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """ℓ*(α) = h (α log α + (1 − α) log(1 − α)), where 0 log 0 = 0."""
        with arb_precision(bits):
            total = arb(0)
            for part in alpha, ONE - alpha:
                used = part.ints != 0
                total += np.sum(_balls(factors[used] * part[used]) * np.log(_balls(part[used])))
            return _enclosure(total * self.h)


def _balls(values: Dyadic) -> Any:
    return np.array([arb((value, values.exponent)) for value in values.ints.tolist()], dtype=object)


def _enclosure(ball: arb) -> Interval:
    if not ball.is_finite():
        raise FloatingPointError("the logistic loss could not be enclosed")
    ends = []
    for end, outward in (ball.lower(), -1), (ball.upper(), 1):
        mantissa, exponent = map(int, end.man_exp())
        if mantissa and exponent + mantissa.bit_length() < -NEGLIGIBLE_BITS:
            mantissa, exponent = outward, -NEGLIGIBLE_BITS
        ends.append(mantissa * Fraction(2) ** exponent)
    return Interval(*ends)


TWINS: dict[type, type[ExactLoss]] = {
    Hinge: ExactHinge,
    SquaredHinge: ExactSquaredHinge,
    SmoothHinge: ExactSmoothHinge,
    Logistic: ExactLogistic,
}


def exact_twin_of_loss(loss: Loss) -> ExactLoss:
    return twin_of(loss, TWINS)(loss)
