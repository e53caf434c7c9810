"""What the exact twin of every loss can be asked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.signs import Residuals
from mhtl_cvx.certificate.term_sums import LossSums
from mhtl_cvx.certificate.terms import ExactTerms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.losses import Loss

AnyTerms = ExactTerms[Any, Any]

ARB_PRECISIONS = (192, 512, 2048)
"""The bits with which a loss that is not rational is enclosed, in the order in which they are tried."""

LEAST_ENCLOSED_GAP = 1e-65

ONE = Dyadic.of(1.0)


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
            listing_only(witness, counts, witness.alpha.ints != 0),
            loss=w * loss.high,
            scatter=minorant.scatter,
            weight=w,
            offset=w * (minorant.offset + conjugates.high),
            slack=w * (loss.high - loss.low + conjugates.high - conjugates.low),
        )

    def sums(self, terms: AnyTerms, witness: Witness, counts: Indices, bits: int) -> LossSums:
        """Where a term that is not listed has α = ℓ′(r). `counts` is from `terms.counts`."""
        raise NotImplementedError(f"{type(self).__name__} has no slopes, so a witness lists every α")


def listing_only(witness: Witness, counts: Indices, needed: Mask) -> Witness:
    """The witness without the listed terms that are not `needed`."""
    alike = bool(np.any(counts[needed] > 1))
    if needed.all() and alike == witness.alike:
        return witness
    return replace(witness, keys=witness.keys[needed], alpha=witness.alpha[needed], alike=alike)


def positive_part(r: Dyadic) -> Dyadic:
    return Dyadic(np.maximum(r.ints, 0), r.exponent)
