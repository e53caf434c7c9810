"""The exact twin of each loss: in rationals where it is rational, and otherwise enclosed by Arb."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import arb

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.balls import balls, enclosure, weighted_sum
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.signs import Residuals
from mhtl_cvx.certificate.term_sums import LossSums
from mhtl_cvx.certificate.terms import ExactTerms
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.errors import InfeasibleMetric
from mhtl_cvx.problem.losses import Contrastive, Hinge, Itml, Logistic, Loss, SmoothHinge, SquaredHinge

AnyTerms = ExactTerms[Any, Any]

ARB_PRECISIONS = (192, 512, 2048)

LEAST_ENCLOSED_GAP = 1e-65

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

    @property
    def is_enclosed(self) -> bool:
        """Whether its values come from Arb, and are not exact."""
        return self.least_gap > 0

    def of(self, terms: AnyTerms, keys: Indices) -> ExactLoss:
        """The loss of these very terms. Only an `ExactDistanceLoss` differs from term to term."""
        return self

    @abstractmethod
    def values(self, r: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_t ℓ(r_t)."""

    @abstractmethod
    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_t ℓ*(α_t)."""

    def allows(self, alpha: Dyadic) -> bool:
        """Whether ℓ* is finite at each of these α ≥ 0."""
        return not np.any((alpha - ONE).ints > 0)

    def shortfalls(self, r: Dyadic, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """Σ c_t [ℓ(r_t) + ℓ*(α_t) − α_t r_t]."""
        return (
            self.values(r, factors, bits) + self.conjugates(alpha, factors, bits) - (factors * alpha).dot(r)
        )

    def total(self, terms: AnyTerms, signs: Residuals, bits: int) -> Interval:
        """Σ ℓ(r_t) over all the terms, with their factors."""
        total = Interval.of(0)
        for batch in terms.batches(signs, only_active=self.zero_when_met):
            total += self.of(terms, batch).values(signs.residuals(batch), terms.factors(batch), bits)
        return total

    def at_matrix(self, terms: AnyTerms, M: Dyadic) -> Interval:
        """The same at any (d, d) matrix."""
        return self.total(terms, terms.at_matrix(M), self.precisions[0])

    def sums_of_listed(self, terms: AnyTerms, witness: Witness, counts: Indices, bits: int) -> LossSums:
        """Where a term that is not listed has α = 0, and so ℓ*(α) = 0. G is then exact."""
        loss = self.total(terms, terms.at_factor(witness.L), bits)
        minorant = terms.linear(witness.keys, witness.alpha * counts)
        factors = terms.factors(witness.keys) * counts
        conjugates = self.of(terms, witness.keys).conjugates(witness.alpha, factors, bits)
        w = terms.terms.weight
        return LossSums(
            _listing_only(witness, counts, witness.alpha.ints != 0),
            loss=w * loss.high,
            scatter=minorant.scatter,
            weight=w,
            offset=w * (minorant.offset + conjugates.high),
            slack=w * (loss.high - loss.low + conjugates.high - conjugates.low),
        )

    def sums(self, terms: AnyTerms, witness: Witness, counts: Indices, bits: int) -> LossSums:
        """Where a term that is not listed has α = ℓ′(r). `counts` is from `terms.counts`."""
        raise NotImplementedError(f"{type(self).__name__} has no slopes, so a witness lists every α")


class ExactResidualLoss(ExactLoss):
    """A loss that sees r alone, and whose slopes can stand in for the α that a witness does not list."""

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
        trimmed = _listing_only(witness, counts, (departure.ints != 0) | (listed.error > 0))
        return LossSums(trimmed, w * loss.high, scatter, weight, offset, error)


def _listing_only(witness: Witness, counts: Indices, needed: Mask) -> Witness:
    alike = bool(np.any(counts[needed] > 1))
    if needed.all() and alike == witness.alike:
        return witness
    return replace(witness, keys=witness.keys[needed], alpha=witness.alpha[needed], alike=alike)


def _positive_part(r: Dyadic) -> Dyadic:
    return Dyadic(np.maximum(r.ints, 0), r.exponent)


class ExactHinge(ExactResidualLoss):
    """Its sums need only the sign of each residual, which is far quicker to prove than the value."""

    def losses(self, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
        return Losses(Interval.of(factors.dot(_positive_part(r))), Dyadic.of(r.ints > 0))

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
        trimmed = _listing_only(witness, counts, departure.ints != 0)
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
        return _positive_part(r)


class ExactSmoothHinge(_ExactParabolic):
    def _slopes(self, r: Dyadic) -> Dyadic:
        h = Dyadic.of(self.h)
        exponent = min(r.exponent, h.exponent)
        return Dyadic(np.minimum(_positive_part(r).at(exponent), h.at(exponent)), exponent)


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
        hinges = factors.dot(_positive_part(r))
        return Losses(total.nonnegative() + hinges, Dyadic(np.array(slopes, dtype=object), -bits), error)

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """ℓ*(α) = h (α log α + (1 − α) log(1 − α)), where 0 log 0 = 0."""
        with arb_precision(bits):
            total = arb(0)
            for part in alpha, ONE - alpha:
                used = part.ints != 0
                total += np.sum(balls(factors[used] * part[used]) * np.log(balls(part[used])))
            return enclosure(total * self.h)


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
        with arb_precision(bits):
            sides = self._sides(r.ints > 0)
            parts = [self._values(margin + r[side] * s, margin, factors[side]) for s, margin, side in sides]
        return Interval.total(parts).nonnegative()

    def conjugates(self, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
        """ℓ*(α) = −sαγ − b, where the tangent of slope sα has the height b at t = 0.

        Only b is enclosed. So a huge α loses no digits, though −sαγ nearly cancels in the bound.
        """
        total = Interval.of(0)
        with arb_precision(bits):
            for s, margin, side in self._sides(alpha.ints != 0):
                slopes = alpha[side] * s
                total -= (
                    self._heights(slopes, margin, factors[side]) + factors[side].dot(slopes) * margin.total()
                )
        return total

    @abstractmethod
    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """Σ c_p ℓ, for pairs that miss this one margin."""

    @abstractmethod
    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """Σ c_p b_p, for the tangents with these slopes in t."""


class ExactContrastive(ExactDistanceLoss):
    def allows(self, alpha: Dyadic) -> bool:
        excess = (alpha[self.similar] - ONE).ints
        return not np.any(excess >= 0 if self.margins[0] > 0 else excess > 0)

    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """(√t − √γ)² = t + γ − 2√(γt). A negative t, from a matrix that is not PSD, counts as 0."""
        t = _positive_part(t)
        roots = weighted_sum(factors, map(arb.sqrt, balls(t * margin)))
        return Interval.of(factors.dot(t + margin)) - roots * 2

    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """b = −γ sα/(1 − sα). With γ = 0 the loss is t, and b = 0."""
        if margin.total() == 0:
            return Interval.of(0)
        return weighted_sum(factors * slopes, (1 / rest for rest in balls(ONE - slopes))) * -margin.total()


class ExactItml(ExactDistanceLoss):
    def allows(self, alpha: Dyadic) -> bool:
        return not np.any((alpha[self.similar] * Dyadic.of(self.margins[0]) - ONE).ints >= 0)

    def _values(self, t: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """t/γ − 1 − log(t/γ)."""
        if np.any(t.ints <= 0):
            raise InfeasibleMetric(
                "M puts a dissimilar pair at the distance 0, where the loss 'itml' is infinite. Give an M "
                "that is positive definite."
            )
        (gamma,) = balls(margin)
        logs = weighted_sum(factors, ((value / gamma).log() for value in balls(t)))
        return Interval.of(factors.dot(t - margin) / margin.total()) - logs

    def _heights(self, slopes: Dyadic, margin: Dyadic, factors: Dyadic) -> Interval:
        """b = log(1 − sαγ)."""
        return weighted_sum(factors, map(arb.log, balls(ONE - slopes * margin)))


TWINS: dict[type, type[ExactLoss]] = {
    Hinge: ExactHinge,
    SquaredHinge: ExactSquaredHinge,
    SmoothHinge: ExactSmoothHinge,
    Logistic: ExactLogistic,
    Contrastive: ExactContrastive,
    Itml: ExactItml,
}


def exact_twin_of_loss(loss: Loss) -> ExactLoss:
    return twin_of(loss, TWINS)(loss)
