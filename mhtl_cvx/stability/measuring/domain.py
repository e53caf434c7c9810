"""The pool as the domain of the theorems: k, the loss of one pair, and suprema over all pairs.

Floating point only narrows down which pairs matter, under a proven bound on its rounding. Integers give the
values.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, frozen
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.blocks import Block, distance_factors
from mhtl_cvx.stability.measuring import pair_loss
from mhtl_cvx.stability.measuring.requirements import require_all_pairs

Estimate = Callable[[Block], Floats]
"""A function of two points in doubles, for a block, its padding included: that has each point with itself."""

EXACT_PAIRS = 32
"""With more near-ties than this at the top, the rounding bound stands in for their exact values."""

NEGLIGIBLE = Fraction(1, 1000)
"""A rounding error may widen an interval by this share, to spare the exact values."""

FEW_ROWS = 500
"""Up to so many rows and columns, the residuals of the last few matrices are kept."""

PRODUCT_COST = 10
"""An entry of an exact matrix product costs about as much as squaring this many differences."""

SAFE_SCALE = 1e100
"""Between this and its inverse, products of three of k, ‖M‖ and the margins stay inside the doubles."""

UNDERFLOW = SAFE_SCALE**-2.5
"""At those scales, more than underflow can lose in the products."""


class Domain:
    """The distinct labelled points of `pool`, with its margins and its loss. Rows are those of `pool.X`."""

    def __init__(self, pool: Problem) -> None:
        require_all_pairs(pool)
        self.pool = pool
        self._loss = pool.loss_function
        self.lipschitz = self._loss.max_slope == 1
        """Whether the loss is k-Lipschitz in M, as the theorems assume. The squared hinge is not."""
        self.loss_error = pair_loss.value_error(self._loss)
        """How far `losses` can be from the truth: 0, but for the logistic loss."""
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
        threshold = self._highest(distances) - 2 * self._rounding(identity, margin=0.0)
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

    @cached
    def own_loss(self) -> Interval:
        """l(M, z, z) = ℓ(−near), whatever M and z are. It is 0, but for the logistic loss."""
        (loss,) = pair_loss.value(self._loss, Dyadic.of([-self.pool.margins[0]]))
        return Interval.of(loss).widened(self.loss_error).nonnegative()

    def slope(self, M: Floats, reach: Fraction = Fraction(0)) -> Fraction:
        """At least ℓ′(r), for any r that is at most `reach` above the residual of `M` on a pair."""
        if self.lipschitz:
            return Fraction(1)
        return 2 * max(
            Fraction(self._highest(self._residuals(M))) + Fraction(self._rounding(M)) + reach, Fraction(0)
        )

    def losses(self, M: Floats, pairs: list[tuple[int, int]]) -> list[Fraction]:
        """l(M, z_a, z_b) for each pair of rows (a, b), to within `loss_error`."""
        return self._exact_losses(pairs, M)[0]

    def _exact_losses(self, pairs: list[tuple[int, int]], *matrices: Floats) -> list[list[Fraction]]:
        points, (a, b) = Dyadic.of(self.pool.X[np.array(pairs)]), np.array(pairs).T
        D, every = points[:, 0] - points[:, 1], self.pool.all_pairs
        margins, signs = Dyadic.of(every.margins_of(every.similar(a, b))), every.signs(a, b)
        exact = Dyadic.of(matrices)
        distances = ((D @ exact[k] * D).row_sums() for k in range(len(exact)))
        return [pair_loss.value(self._loss, (one - margins) * signs) for one in distances]

    def largest_change(self, M: Floats, other: Floats, slack: Fraction = Fraction(0)) -> Interval:
        """sup |l(M, z, z′) − l(other, z, z′)| over the pool, for these very matrices.

        `slack` is an error that the caller will add. Doubles are enough where their rounding is far less.
        """
        if np.array_equal(M, other):
            return Interval.of(0)
        first, second = self._losses(M), self._losses(other)
        rounding = self._loss_rounding(M) + self._loss_rounding(other)

        def estimate(block: Block) -> Floats:
            return np.abs(first(block) - second(block))

        if rounding < NEGLIGIBLE * slack:
            return Interval.of(self._highest(estimate)).widened(rounding).nonnegative()
        change = self._supremum(
            estimate,
            lambda pairs: [abs(a - b) for a, b in zip(*self._exact_losses(pairs, M, other), strict=True)],
            rounding,
        )
        if change.low != change.high:
            # For nearly equal matrices that rounding swamps the change. No loss moves by more than its slope
            # times its argument, whose rounding is relative to M − other.
            moved = self._distances(M - other)
            most = self._highest(lambda block: np.abs(moved(block)))
            ceiling = Fraction(most) + Fraction(self._rounding(M - other, margin=0.0))
            change = Interval(change.low, min(change.high, ceiling * max(self.slope(M), self.slope(other))))
        return change.widened(2 * self.loss_error).nonnegative()

    def loss_range(self, M: Floats, *, same: bool) -> tuple[Interval, Interval]:
        """The least and the largest loss of `M` over pairs whose labels agree, or differ. One must exist."""
        losses = self._losses(M)

        def extreme(sign: int) -> Interval:
            signed = self._supremum(
                lambda block: np.where(self._pairs.similar_in(block) == same, sign * losses(block), -np.inf),
                lambda pairs: [sign * loss for loss in self.losses(M, pairs)],
                self._loss_rounding(M),
            )
            return (signed * sign).widened(self.loss_error).nonnegative()

        return extreme(-1), extreme(1)

    def largest_loss(self, M: Floats) -> float:
        """Roughly the largest loss of `M` on any pair, (z, z) too. It only serves to call a bound vacuous."""
        return float(self._loss.value(np.array(self._highest(self._residuals(M)))))

    def least_loss(self, norm: float) -> float:
        """Roughly, a floor under the losses of all M ⪰ 0 with ‖M‖ ≤ `norm`: 0, but for the logistic loss."""
        near, far = self.pool.margins
        between = far - float(self.k) * norm if len(self.pool.classes) > 1 else math.inf
        return float(self._loss.value(np.array(min(-near, between))))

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
            a, b = np.divmod(np.flatnonzero(values >= top - 2 * error), values.shape[1])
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

    def _residuals(self, M: Floats) -> Estimate:
        return (
            _recent(self, np.asarray(M, np.float64).tobytes())
            if max(len(self.rows), len(M)) <= FEW_ROWS
            else self._fresh_residuals(M)
        )

    def _fresh_residuals(self, M: Floats) -> Estimate:
        distances = self._distances(M)
        return lambda block: self._pairs.residuals_of(distances(block), self._pairs.similar_in(block))

    def _highest(self, estimate: Estimate) -> float:
        return max(float(estimate(block).max()) for block in self._pairs.layout())

    def _losses(self, M: Floats) -> Estimate:
        residuals = self._residuals(M)
        return lambda block: pair_loss.estimate(self._loss, residuals(block))

    def _loss_rounding(self, M: Floats) -> float:
        """A bound on the error of `_losses`. `_rounding` is above 16u|r|, so a second one covers ℓ's own."""
        if not self._loss.smooth:
            return self._rounding(M)
        slope = float(self.slope(M))
        if not (size := max(slope, self._loss.h)) < SAFE_SCALE:
            raise InputError(
                f"a residual or a smoothing of {size:.0e} is too large to measure. "
                "Rescale the data, the source, the margins or the smoothing."
            )
        return 2 * slope * self._rounding(M) + pair_loss.estimate_error(self._loss) + UNDERFLOW

    def _rounding(self, M: Floats, *, margin: float | None = None) -> float:
        """A bound on the error of `_residuals`, in whatever order the sums are taken.

        Let u = 2⁻⁵³, and ρ be the largest squared norm of a centred point. The terms of a distance add up to
        at most 4ρ‖M‖ in size, and each passes through at most 4d + 5 roundings. Two subtractions follow, the
        caller's included, each with an error of at most u(4ρ‖M‖ + margin). The result is over twice the
        total, which covers higher orders and its own rounding. Underflow in (M + Mᵀ)/2 counts as the rounding
        of an entry of 2⁻¹⁰²², and the last term covers any other.
        """
        d = self.pool.d
        size = frobenius(M) + 2.0**-1022
        margin = max(self.pool.margins) if margin is None else margin
        if not (size < SAFE_SCALE**2 and margin < SAFE_SCALE**3):
            raise InputError(
                f"a metric of size {size:.0e} with margins up to {margin:.0e} is too large to measure. "
                "Rescale the data, the source or the margins."
            )
        return 2.0**-53 * (32 * (d + 4) * self._norm * size + 16 * margin) + UNDERFLOW


@functools.lru_cache(maxsize=3)
def _recent(domain: Domain, matrix: bytes) -> Estimate:
    """A sweep measures each optimum twice, and sets many against the same one."""
    residuals = domain._fresh_residuals(np.frombuffer(matrix).reshape(domain.pool.d, -1))
    return functools.cache(lambda block: frozen(residuals(block)))
