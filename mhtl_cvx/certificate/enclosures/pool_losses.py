"""The loss of single pairs of a pool, and suprema over all its pairs.

Floating point only narrows down which pairs matter, under a proven bound on its rounding. Integers give the
values.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, frozen
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import estimates
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF
from mhtl_cvx.certificate.enclosures.estimates import SAFE_SCALE, Estimate, Pair
from mhtl_cvx.certificate.enclosures.losses import rounded_twin_of_loss
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import AllPairs
from mhtl_cvx.problem.terms.blocks import Block

NEGLIGIBLE = Fraction(1, 1000)
"""A rounding error may widen an interval by this share, to spare the exact values."""

FEW_ROWS = 500
"""Up to so many rows and columns, the estimates for the last few matrices are kept."""

KEPT_ESTIMATES = 6
"""The residuals and losses of three matrices. A sweep measures each optimum twice, and many against one."""


class PoolLosses:
    """l(M, z, z′) for the labelled points of `pool`, with its margins and its loss. M is any matrix."""

    def __init__(self, pool: Problem) -> None:
        self.pool = pool
        self.rows = pool.all_pairs.firsts
        """The first row of each distinct labelled point."""
        self._distinct = pool.all_pairs.distinct
        self._loss = rounded_twin_of_loss(pool.loss_function)
        self.loss_error = self._loss.value_error
        """How far `losses` can be from the truth. It is 0 for a loss that is rational."""
        estimates.check_scale(self._distinct)

    @cached
    def own_loss(self) -> Interval:
        """l(M, z, z) = ℓ(−near), whatever M and z are."""
        near, _ = self._distinct.margins
        (loss,) = self._loss.values(Dyadic.of([-near]))
        return Interval.of(loss).widened(self.loss_error).nonnegative()

    def slope(self, M: Floats, reach: Fraction = Fraction(0)) -> Fraction:
        """At least ℓ′(r), for any r that is at most `reach` above the residual of `M` on a pair."""
        return self._loss.largest_slope(lambda: self.estimated_residuals(M).rough_maximum.high + reach)

    def losses(self, M: Floats, pairs: list[Pair]) -> list[Fraction]:
        """l(M, z_a, z_b) for each pair of rows (a, b) of the pool, to within `loss_error`."""
        (losses,) = self._losses(self.pool.all_pairs, pairs, M)
        return losses

    def largest_change(self, M: Floats, other: Floats, slack: Fraction = Fraction(0)) -> Interval:
        """sup |l(M, z, z′) − l(other, z, z′)| over the pool, for these very matrices.

        `slack` is an error that the caller will add. Doubles are enough where their rounding is far less.
        """
        if np.array_equal(M, other):
            return Interval.of(0)
        first = self.estimated_losses(M)
        second = self.estimated_losses(other)

        def in_block(block: Block) -> Floats:
            change = first.in_block(block) - second.in_block(block)
            return np.abs(change, out=change)

        def exact(pairs: list[Pair]) -> list[Fraction]:
            return [abs(a - b) for a, b in zip(*self._losses(self._distinct, pairs, M, other), strict=True)]

        changes = Estimate(self._distinct, in_block, first.error + second.error)
        if changes.error < NEGLIGIBLE * slack:
            return changes.rough_maximum.nonnegative()
        change = changes.maximum(exact)
        if change.low != change.high:
            change = Interval(change.low, min(change.high, self._change_ceiling(M, other)))
        return change.widened(2 * self.loss_error).nonnegative()

    def mean_losses(self, M: Floats, counts: Indices) -> list[Interval]:
        """The mean of l(M, z, z′) over all ordered pairs of a sample, each example with itself too.

        Each row of `counts` is one sample, and says how often it has each of `rows`.
        """
        losses = self.estimated_losses(M)
        weights = counts.astype(np.float64)
        sums = np.zeros(len(counts))
        for block in self._distinct.layout():
            values = block.unpad(losses.in_block(block).copy())
            sums += (weights[:, block.rows] @ values * weights[:, block.columns]).sum(axis=1)
        # No term is negative, and each meets three sums over at most all the rows, and two products.
        share = Fraction(2 * (3 * len(self.rows) + 2) * UNIT_ROUNDOFF)
        means = []
        for total, own in zip(sums.tolist(), counts, strict=True):
            between = Interval.of(total).widened(share * Fraction(total) + Fraction(UNDERFLOW))
            mean = (between * 2 + self.own_loss * int(own @ own)) / int(own.sum()) ** 2
            means.append(mean.widened(losses.error).nonnegative())
        return means

    def loss_range(self, M: Floats, *, same: bool) -> tuple[Interval, Interval]:
        """The least and the largest loss of `M` over pairs whose labels agree, or differ. One must exist."""
        losses = self.estimated_losses(M)

        def extreme(sign: int) -> Interval:
            def in_block(block: Block) -> Floats:
                wanted = self._distinct.similar_in(block) == same
                return np.where(wanted, sign * losses.in_block(block), -np.inf)

            def exact(pairs: list[Pair]) -> list[Fraction]:
                return [sign * loss for loss in self._losses(self._distinct, pairs, M)[0]]

            signed = replace(losses, in_block=in_block).maximum(exact)
            return (signed * sign).widened(self.loss_error).nonnegative()

        return extreme(-1), extreme(1)

    def estimated_residuals(self, M: Floats) -> Estimate:
        """r_p(M) in doubles, on the pairs of `rows`."""
        return self._estimate(self._fresh_residuals, M)

    def estimated_losses(self, M: Floats) -> Estimate:
        """ℓ(r_p(M)) in doubles, on the pairs of `rows`."""
        return self._estimate(self._fresh_losses, M)

    def _estimate(self, make: Callable[[Floats], Estimate], M: Floats) -> Estimate:
        if max(len(self.rows), len(M)) > FEW_ROWS:
            return make(M)
        return _kept(make, np.asarray(M, np.float64).tobytes(), len(M))

    def _fresh_residuals(self, M: Floats) -> Estimate:
        return estimates.residuals(self._distinct, M)

    def _fresh_losses(self, M: Floats) -> Estimate:
        residuals = self.estimated_residuals(M)
        slope = float(self.slope(M))
        size = max(slope, self.pool.loss_function.h)
        if not size < SAFE_SCALE:
            raise InputError(
                f"a residual or a smoothing of {size:.0e} is too large to measure. "
                "Rescale the data, the source, the margins or the smoothing."
            )
        error = self._loss.estimate_error(residuals.error, slope)
        return Estimate(self._distinct, lambda block: self._loss.estimate(residuals.in_block(block)), error)

    def _change_ceiling(self, M: Floats, other: Floats) -> Fraction:
        """At least `largest_change`: no loss moves by more than its slope times the move of its residual.

        The rounding of that move is relative to M − other. So this helps for nearly equal matrices, where the
        rounding of the losses swamps their change.
        """
        moves = estimates.distances(self._distinct, M - other)
        sizes = replace(moves, in_block=lambda block: np.abs(moves.in_block(block)))
        return sizes.rough_maximum.high * max(self.slope(M), self.slope(other))

    def _losses(self, terms: AllPairs, pairs: list[Pair], *matrices: Floats) -> list[list[Fraction]]:
        """For each matrix, the losses of these pairs of rows of `terms`, to within `loss_error`."""
        keys = np.array(pairs)
        points = Dyadic.of(terms.X[keys])
        D = points[:, 0] - points[:, 1]
        margins = Dyadic.of(terms.margins_of(terms.similar(*keys.T)))
        signs = terms.signs(*keys.T)
        exact = Dyadic.of(matrices)
        distances = [(D @ exact[place] * D).row_sums() for place in range(len(exact))]
        return [self._loss.values((one - margins) * signs) for one in distances]


@functools.lru_cache(maxsize=KEPT_ESTIMATES)
def _kept(make: Callable[[Floats], Estimate], matrix: bytes, d: int) -> Estimate:
    """What `make` gives for this (d, d) matrix, with each block worked out once."""
    fresh = make(np.frombuffer(matrix).reshape(d, d))
    return replace(fresh, in_block=functools.cache(lambda block: frozen(fresh.in_block(block))))
