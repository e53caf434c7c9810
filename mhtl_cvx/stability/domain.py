"""The pool as the domain of the theorems: k, the loss of one pair, and suprema over all pairs.

Floating point only narrows down which pairs matter, under a proven bound on its rounding. Integers give the
values.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem, require_default
from mhtl_cvx.problem.blocks import Block, distance_factors

Estimate = Callable[[Block], Floats]
"""A function of two points in doubles, for a block, its padding included: that has each point with itself."""

EXACT_PAIRS = 32
"""With more near-ties than this at the top, the rounding bound stands in for their exact values."""

PRODUCT_COST = 10
"""An entry of an exact matrix product costs about as much as squaring this many differences."""

SAFE_SCALE = 1e100
"""Between this and its inverse, products of three of k, ‖M‖ and the margins stay inside the doubles."""


class Domain:
    """The distinct labelled points of `pool`, with its margins. Rows are those of `pool.X`."""

    def __init__(self, pool: Problem) -> None:
        require_default(pool, "Measuring stability")
        self.pool = pool
        self.rows: NDArray[np.intp] = pool.all_pairs.firsts
        """The first row of each distinct labelled point."""
        self.counts: NDArray[np.intp] = np.bincount(pool.all_pairs.kinds)[self.rows]
        """How often each of `rows` occurs in the pool."""
        self._pairs = pool.all_pairs.distinct
        with np.errstate(over="ignore"):
            reach = float(np.abs(self._pairs.centred).max())
        if reach != 0 and not 1 / SAFE_SCALE < reach * reach < SAFE_SCALE:
            raise InputError(
                f"the rows of X differ by about {reach:.0e}, and the bounds hold the fourth power of that. "
                "Rescale the data, for example with --standardize."
            )
        self._norm = float(np.square(self._pairs.centred).sum(axis=1).max())

    @cached
    def k(self) -> Fraction:
        """max ‖x − x′‖² over the pool, exactly."""
        identity = np.eye(self.pool.d)
        distances = self._distances(identity)
        top = max(float(distances(block).max()) for block in self._pairs.layout())
        threshold = top - 2 * self._rounding(identity, margin=0.0)
        points = Dyadic.of(self.pool.X[self.rows])
        integers = points.ints
        if int(np.abs(integers).max()) ** 2 * 4 * self.pool.d < 2**63:
            integers = integers.astype(np.int64)
        largest = 0
        for block in self._pairs.layout():
            rivals, later = distances(block) >= threshold, integers[block.start :]
            if integers.dtype == object and int(rivals.sum()) * self.pool.d > PRODUCT_COST * rivals.size:
                # Sparse rows of unit length tie in most pairs. One product gives all their distances.
                squares, rows = (later * later).sum(axis=1), len(rivals)
                products = (Dyadic(later[:rows]) @ Dyadic(later).T).ints
                largest = max(largest, (squares[:rows, None] + squares - 2 * products).max())
                continue
            for place, near_top in enumerate(rivals):
                if near_top.any():
                    differences = later[near_top] - later[place]
                    largest = max(largest, int((differences * differences).sum(axis=1).max()))
        return largest * Fraction(4) ** points.exponent

    def losses(self, M: Floats, pairs: list[tuple[int, int]]) -> list[Fraction]:
        """l(M, z_a, z_b) for each pair of rows (a, b), exactly."""
        points = Dyadic.of(self.pool.X[np.array(pairs)])
        differences = points[:, 0] - points[:, 1]
        distances = (differences @ Dyadic.of(M) * differences).row_sums().fractions()
        a, b = np.array(pairs).T
        signs, margins = (
            self.pool.all_pairs.signs(a, b),
            self.pool.all_pairs.margins_of(self.pool.all_pairs.similar(a, b)),
        )
        terms = zip(signs.tolist(), distances, margins.tolist(), strict=True)
        return [max(sign * (distance - Fraction(margin)), Fraction(0)) for sign, distance, margin in terms]

    def largest_change(self, M: Floats, other: Floats) -> Interval:
        """sup |l(M, z, z′) − l(other, z, z′)| over the pool, for these very matrices."""
        if np.array_equal(M, other):
            return Interval.of(0)
        first, second = self._losses(M), self._losses(other)
        change = self._supremum(
            lambda block: np.abs(first(block) - second(block)),
            lambda pairs: [
                abs(a - b) for a, b in zip(self.losses(M, pairs), self.losses(other, pairs), strict=True)
            ],
            self._rounding(M) + self._rounding(other),
        )
        if change.low == change.high:
            return change
        # For nearly equal matrices that rounding swamps the change. No hinge moves by more than its argument,
        # whose rounding is relative to M − other.
        moved = self._distances(M - other)
        most = max(float(np.abs(moved(block)).max()) for block in self._pairs.layout())
        ceiling = Fraction(most) + Fraction(self._rounding(M - other, margin=0.0))
        return Interval(change.low, min(change.high, ceiling))

    def loss_range(self, M: Floats, *, same: bool) -> tuple[Interval, Interval]:
        """The least and the largest loss of `M` over pairs whose labels agree, or differ. One must exist."""
        losses = self._losses(M)

        def extreme(sign: int) -> Interval:
            signed = self._supremum(
                lambda block: np.where(self._pairs.similar_in(block) == same, sign * losses(block), -np.inf),
                lambda pairs: [sign * loss for loss in self.losses(M, pairs)],
                self._rounding(M),
            )
            return (signed * sign).nonnegative()

        return extreme(-1), extreme(1)

    def largest_loss(self, M: Floats) -> float:
        """Roughly the largest loss of `M` on any pair. It only serves to call a bound vacuous."""
        losses = self._losses(M)
        return max(float(losses(block).max()) for block in self._pairs.layout())

    def _supremum(
        self,
        estimate: Estimate,
        exact: Callable[[list[tuple[int, int]]], list[Fraction]],
        error: float,
    ) -> Interval:
        """The maximum of a symmetric function of two rows, which `estimate` gives to within `error`."""
        found: list[tuple[float, int, int]] = []
        top = -math.inf
        for block in self._pairs.layout():
            values = estimate(block)
            highest = float(values.max())
            top = max(top, highest)
            if highest < top - 2 * error or highest == -math.inf:
                continue
            a, b = np.nonzero(values >= top - 2 * error)
            best = np.argsort(-values[a, b], kind="stable")[: EXACT_PAIRS + 1]
            a, b = a[best], b[best]
            rows = self.rows[block.start :]
            found += zip(values[a, b].tolist(), rows[a].tolist(), rows[b].tolist(), strict=True)
        found.sort(reverse=True)
        rivals = [(min(a, b), max(a, b)) for value, a, b in found if value >= top - 2 * error]
        if len(rivals) > EXACT_PAIRS:
            return Interval(exact(rivals[:1])[0], Fraction(top) + Fraction(error))
        return Interval.of(max(exact(sorted(set(rivals)))))

    def _distances(self, M: Floats) -> Estimate:
        A, B = distance_factors(self._pairs.centred, self._pairs.centred @ ((M + M.T) / 2))
        return lambda block: block.products(A, B)

    def _losses(self, M: Floats) -> Estimate:
        distances = self._distances(M)
        return lambda block: self._pairs.residuals_of(distances(block), self._pairs.similar_in(block)).clip(0)

    def _rounding(self, M: Floats, *, margin: float | None = None) -> float:
        """A bound on the error of `_losses`, in whatever order the sums are taken.

        Let u = 2⁻⁵³, and ρ be the largest squared norm of a centred point. The terms of a distance add up to
        at most 4ρ‖M‖ in size, and each passes through at most 4d + 5 roundings. Two subtractions follow, the
        caller's included, each with an error of at most u(4ρ‖M‖ + margin). The result is over twice the
        total, which covers higher orders and its own rounding. Its last term covers underflow.
        """
        d = self.pool.d
        size = math.hypot(*M.ravel().tolist())
        margin = max(self.pool.margins) if margin is None else margin
        if not (size < SAFE_SCALE**2 and margin < SAFE_SCALE**3):
            raise InputError(
                f"a metric of size {size:.0e} with margins up to {margin:.0e} is too large to measure. "
                "Rescale the data, the source or the margins."
            )
        return 2.0**-53 * (32 * (d + 4) * self._norm * size + 16 * margin) + SAFE_SCALE**-2.5
