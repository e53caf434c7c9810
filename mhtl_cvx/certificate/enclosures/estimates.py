"""A function of two points in doubles, with one bound on its error for all pairs, and its maximum."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.certificate.enclosures.doubles import UNIT_ROUNDOFF
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.terms import AllPairs
from mhtl_cvx.problem.terms.blocks import Block

Pair = tuple[int, int]

EXACT_PAIRS = 32
"""With more near-ties than this at the top, the rounding bound stands in for their exact values."""

SAFE_SCALE = 1e100
"""Nothing overflows while squared lengths are below this, ‖M‖ below its square and margins its cube."""

SPARE_ROUNDINGS = 16
"""An error allows for so many roundings of a number as large as the largest distance plus the margin.

Subtracting the margin takes one. The rest is for the loss, for a difference of two estimates, and for the
comparisons that look for the maximum.
"""


@dataclass(frozen=True)
class Estimate:
    """A symmetric function of two rows of `terms`."""

    terms: AllPairs
    in_block: Callable[[Block], Floats]
    """Its values on a block. The padding counts: it has each point with itself."""
    error: float
    """At least the error of each value, with room to round a comparison of it."""

    @cached
    def highest(self) -> float:
        """The largest estimate."""
        return max(float(self.in_block(block).max()) for block in self.terms.layout())

    @property
    def rough_maximum(self) -> Interval:
        """Encloses the largest true value, from the doubles alone."""
        return Interval.of(self.highest).widened(self.error)

    def maximum(self, exact: Callable[[list[Pair]], list[Fraction]]) -> Interval:
        """Encloses the largest true value. `exact` gives those of the few pairs that could have it.

        A pair whose estimate is −∞ is left out.
        """
        found: list[tuple[float, int, int]] = []
        top = -math.inf
        for block in self.terms.layout():
            values = self.in_block(block)
            highest = float(values.max())
            top = max(top, highest)
            threshold = top - 2 * self.error
            if highest < threshold or highest == -math.inf:
                continue
            a, b = np.divmod(np.flatnonzero(values >= threshold), values.shape[1])
            best = np.argsort(-values[a, b], kind="stable")[: EXACT_PAIRS + 1]
            a, b = a[best], b[best]
            rows = (a + block.start).tolist()
            columns = (b + block.start).tolist()
            found += zip(values[a, b].tolist(), rows, columns, strict=True)

        found.sort(reverse=True)
        rivals = [(min(a, b), max(a, b)) for value, a, b in found if value >= top - 2 * self.error]
        if len(rivals) > EXACT_PAIRS:
            return Interval(exact(rivals[:1])[0], Fraction(top) + Fraction(self.error))
        return Interval.of(max(exact(sorted(set(rivals)))))


def check_scale(terms: AllPairs) -> None:
    """Refuse points whose differences are too large or too small for `distances` and `residuals`."""
    with np.errstate(over="ignore"):
        reach = float(np.abs(terms.centred).max())
    if reach != 0 and not 1 / SAFE_SCALE < reach * reach < SAFE_SCALE:
        raise InputError(
            f"the rows of X differ by about {reach:.0e}, and the bounds hold the fourth power of that. "
            "Rescale the data, for example with --standardize."
        )


def distances(terms: AllPairs, M: Floats, margin: float = 0.0) -> Estimate:
    """d_pᵀ M d_p, with room in the error to subtract up to `margin`. M may have been rounded once."""
    size = frobenius(M)
    if not (size < SAFE_SCALE**2 and margin < SAFE_SCALE**3):
        raise InputError(
            f"a metric of size {size:.0e} with margins up to {margin:.0e} is too large to measure. "
            "Rescale the data, the source or the margins."
        )
    rounded = RoundedDistances.under_matrix(terms.centred, M)
    largest_distance = 2 * float(rounded.sizes.max())
    largest_error = 2 * float(rounded.error.max())
    spare = SPARE_ROUNDINGS * UNIT_ROUNDOFF * (largest_distance + margin)
    return Estimate(terms, rounded.in_block, largest_error + spare)


def residuals(terms: AllPairs, M: Floats) -> Estimate:
    """r_p(M)."""
    estimate = distances(terms, M, max(terms.margins))

    def in_block(block: Block) -> Floats:
        return terms.residuals_of(estimate.in_block(block), terms.similar_in(block))

    return Estimate(terms, in_block, estimate.error)
