"""The α and the length of each pair, in doubles with proven errors.

`above` or `below` follows each operation whose rounding must go one way.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF, above, below
from mhtl_cvx.certificate.enclosures.losses import rounded_twin_of_loss
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.problem import Problem


class Slopes:
    """ℓ′(r_p) at M = LᵀL, for pairs of rows of `problem`. Each result has the shape (`rows`, `others`)."""

    def __init__(self, problem: Problem, L: Dyadic) -> None:
        terms = exact_terms(problem)
        magnitude = terms.X.magnitude()
        self.points = terms.X.scaled(-magnitude).floats()
        """The rows, centred and scaled below 1 exactly, and then rounded once."""
        self.unit = Fraction(4) ** magnitude
        """What a squared length among `points` is worth."""
        self._lengths = RoundedDistances.of_rows(self.points, self.points)
        self._signs = terms.at_factor(L)
        self._loss = rounded_twin_of_loss(problem.loss_function)

    def sizes(self, rows: Indices, others: Indices) -> Floats:
        """2‖x‖² + 2‖x′‖² among `points`. But for its rounding, it is at least ‖|x| + |x′|‖²."""
        return self._lengths.sizes[rows, None] + self._lengths.sizes[others]

    def lengths(self, rows: Indices, others: Indices) -> Floats:
        """At least ‖x − x′‖²/`unit`."""
        return above(self._lengths.between(rows, others) + self._lengths.error_between(rows, others))

    def enclosed(self, rows: Indices, others: Indices, similar: Mask) -> tuple[Floats, Floats]:
        """α and its doubt, with |α − ℓ′(r_p)| ≤ doubt. A hinge whose sign is in doubt has a doubt of 1."""
        low, high = self._residuals(rows, others, similar)
        least = self._loss.slope_bound(low, self._signs.exponent, up=False)
        most = self._loss.slope_bound(high, self._signs.exponent, up=True)
        return most, above(most - least) + UNDERFLOW

    def steepest(self, rows: Indices, others: Indices, similar: Mask, radius: Fraction) -> Floats:
        """At least ℓ′(r_p) within `radius` of M, where r_p is larger by at most radius · ‖d_p‖²."""
        rate = round_up(radius * self.unit / Fraction(2) ** self._signs.exponent)
        rise = above(self.lengths(rows, others) * rate) + UNDERFLOW
        _, high = self._residuals(rows, others, similar)
        return self._loss.slope_bound(above(high + rise), self._signs.exponent, up=True)

    def _residuals(self, rows: Indices, others: Indices, similar: Mask) -> tuple[Floats, Floats]:
        """A bound on r_p from below and one from above, in the unit of `Signs`."""
        signs = self._signs
        excess = signs.rounded.between(rows, others) - np.where(similar, signs.near, signs.far)
        error = signs.rounded.error_between(rows, others) + 2 * UNIT_ROUNDOFF * np.abs(excess)
        r = np.where(similar, excess, -excess)
        return below(r - error), above(r + error)


class Multipliers:
    """The α of the witness that proves a solution's lower bound, example by example."""

    def __init__(self, solution: Solution) -> None:
        self.slopes = Slopes(solution.problem, solution.witness.L)
        self._terms = solution.problem.pair_set
        self._listed = ListedAlpha(solution.problem, solution.witness)
        # A lower bound that was raised to 0 is that of another witness: α = 0 and Z = 0.
        self._all_zero = solution.bounds.dual < 0

    def of(self, row: int) -> tuple[Indices, Floats, Floats]:
        """For the pairs of `row`: their other ends, s_p α_p times the pair's factor, and the doubt of that.

        Each product is rounded once. With all pairs, the other ends are all the rows, in order.
        """
        terms = self._terms
        key = terms.of_row(row)
        others = np.add(*terms.ends(*key)) - row
        (alpha,), (doubt,) = self.slopes.enclosed(np.array([row]), others, terms.similar(*key)[None])

        listed, given = self._listed.find(*key)
        alpha = np.where(listed, given, alpha)
        doubt = np.where(listed, 2 * UNIT_ROUNDOFF * given + UNDERFLOW, doubt)

        factors = terms.factors(*key) * (others != row) * (not self._all_zero)
        return others, terms.signs(*key) * alpha * factors, doubt * factors
