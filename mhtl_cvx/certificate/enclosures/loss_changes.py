"""How far the loss of any pair of a pool can change, when the optimum moves within a ball.

If M′ − M* is within R of a matrix C, the residual of a pair moves by s d_pᵀ C d_p, give or take R‖d_p‖². A
loss is convex and never falls. So a rise of the residual by u raises it by at most u times the slope at the
top, and a fall lowers it by at most u times the slope at M*. For a loss that is 0 up to r = 0, only the part
of the move above 0 counts.

Only long pairs with a slope can change much. Those are listed, and the others share one bound.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF, above, frobenius_above
from mhtl_cvx.certificate.enclosures.losses import rounded_twin_of_loss
from mhtl_cvx.certificate.enclosures.slopes import Slopes
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem

BLOCK_ROWS = 512
"""So many rows of the pool are taken at a time."""

MOST_ENTRIES = 2**21
"""The differences of the listed pairs have at most so many entries."""

FIRST_PAIRS = 256
"""`room` looks at so many pairs first, to learn how many more can matter."""


class LossChanges:
    """For the matrices M′ that are within `distance` of the optimum M* that `solution` encloses.

    Changes up to `floor` are of no interest, so a pair that cannot change by more is not listed. The pool
    must have passed `estimates.check_scale`.
    """

    def __init__(self, solution: Solution, pool: Problem, distance: float, floor: float = math.inf) -> None:
        self._loss = rounded_twin_of_loss(pool.loss_function)
        self._zero_when_met = exact_twin_of_loss(pool.loss_function).zero_when_met
        with np.errstate(all="ignore"):  # What overflows gives an infinite bound.
            least_rate = floor / distance if distance else math.inf
            self._rates, i, j = _steepest_pairs(solution, pool, distance, least_rate)
            self._D = pool.X[i] - pool.X[j]
            self._lengths = above(np.square(self._D).sum(axis=1) * (1 + self._rounding)) + UNDERFLOW
            self._signs = pool.all_pairs.signs(i, j)
            margins = pool.all_pairs.margins_of(self._signs > 0)
            values, reach = self._moves(solution.M, solution.radius, len(i))
            self._highest_residuals = above(above(values - self._signs * margins) + reach)

    @property
    def rate(self) -> float:
        """No loss changes by more than this times ‖M′ − M*‖_F."""
        return float(self._rates[0])

    def within(self, distances: Floats) -> Floats:
        """At least the change of any pair's loss, for each of these bounds on ‖M′ − M*‖_F."""
        with np.errstate(all="ignore"):
            return np.where(distances > 0, above(distances * self.rate), 0.0)

    def around(self, centre: Floats, radius: float, floor: float) -> float:
        """At least the change of any pair's loss, if ‖M′ − M* − centre‖_F ≤ radius.

        The centre may have been rounded once. Below `floor`, the bound is made no sharper than it must be.
        """
        with np.errstate(all="ignore"):
            distance = float(above(frobenius_above(centre) * (1 + self._rounding) + radius))
            count = self._count_above(floor / distance)
            changes = self._changes(centre, radius, count)
            bound = float(np.append(changes, above(self._rates[count] * distance)).max())
        return bound if math.isfinite(bound) else math.inf

    def room(self, centre: Floats, floor: float) -> float:
        """About the largest radius at which `around` is at most `floor`. It proves nothing."""
        size = float(np.linalg.norm(centre))

        def among(count: int) -> float:
            return float(
                np.min((floor - self._changes(centre, 0.0, count)) / self._rates[:count], initial=np.inf)
            )

        with np.errstate(all="ignore"):
            room = among(min(FIRST_PAIRS, len(self._D)))
            if room <= 0:
                return room
            count = self._count_above(floor / (size + room))
            return min(room, among(count), float(floor / self._rates[count]) - size)

    @property
    def _rounding(self) -> float:
        """Twice the error of d_pᵀ C d_p over ‖C‖‖d_p‖²: each product meets two sums and a few roundings."""
        return 2 * (2 * self._D.shape[1] + 8) * UNIT_ROUNDOFF

    def _count_above(self, rate: float) -> int:
        """How many of the listed pairs have a higher rate."""
        return len(self._D) - int(np.searchsorted(self._rates[:-1][::-1], rate, side="right"))

    def _moves(self, centre: Floats, radius: float, count: int) -> tuple[Floats, Floats]:
        """For the first pairs: s d_pᵀ C d_p, and how far from it the value of a matrix in the ball can be."""
        D = self._D[:count]
        widened = above(radius + self._rounding * frobenius_above(centre)) + UNDERFLOW
        values = self._signs[:count] * np.einsum("pa,pa->p", D @ centre, D)
        return values, above(above(self._lengths[:count] * above(widened)) + UNDERFLOW)

    def _changes(self, centre: Floats, radius: float, count: int) -> Floats:
        values, reach = self._moves(centre, radius, count)
        start = self._highest_residuals[:count]
        rise = above(reach + values).clip(0)
        fall = above(reach - values).clip(0)
        top = above(start + rise)
        if self._zero_when_met:
            rise = np.minimum(rise, top.clip(0))
            fall = np.minimum(fall, start.clip(0))
        gain = rise * self._loss.slope_bound(top, 0, up=True)
        drop = fall * self._loss.slope_bound(start, 0, up=True)
        return above(np.maximum(gain, drop))


def _steepest_pairs(
    solution: Solution, pool: Problem, distance: float, least_rate: float
) -> tuple[Floats, Indices, Indices]:
    """The rates of the listed pairs, falling, and then one rate for all other pairs; and the pairs' ends.

    A pair's *rate* is at least ‖d_p‖² times the steepest slope of its loss within `distance` of M*.
    """
    pairs = pool.all_pairs
    rows = pairs.firsts
    slopes = Slopes(pool, solution.witness.L)
    radius = Fraction(solution.radius) + Fraction(distance)
    unit = round_up(slopes.unit)
    rates = np.zeros(0)
    ends = np.zeros((2, 0), dtype=np.intp)
    rest = 0.0
    for block in np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS)):
        later = rows[rows >= block[0]]
        steepest = slopes.steepest(block, later, pairs.similar(block[:, None], later), radius)
        found = above(above(steepest * slopes.lengths(block, later)) * unit)
        found = np.where(block[:, None] < later, np.nan_to_num(found, nan=np.inf, posinf=np.inf), 0.0)
        listed = found > max(least_rate, rest)
        rest = max(rest, float(found[~listed].max(initial=0)))

        a, b = np.nonzero(listed)
        rates = np.append(rates, found[listed])
        ends = np.hstack([ends, [block[a], later[b]]])
        kept, dropped = np.split(np.argsort(-rates, kind="stable"), [MOST_ENTRIES // pool.d])
        rest = max(rest, float(rates[dropped].max(initial=0)))
        rates = rates[kept]
        ends = ends[:, kept]
    return np.append(np.maximum(rates, rest), rest), ends[0], ends[1]
