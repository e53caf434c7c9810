"""The α and the length of each pair, in doubles with proven errors.

Throughout, u = 2⁻⁵³, and `above` or `below` follows an operation whose rounding must go one way.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.signs import UNDERFLOW, UNIT_ROUNDOFF
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import LOGISTIC_REACH, Logistic
from mhtl_cvx.stability.measuring.pair_loss import growth

SIGMOID_ERROR = 1e-12
"""`sigmoid` derives it."""


def above(rounded: Any) -> Floats:
    """The next doubles up, which are at least the exact results of the operation that gave these."""
    return np.nextafter(rounded, np.inf)


def below(rounded: Any) -> Floats:
    """The next doubles down."""
    return np.nextafter(rounded, -np.inf)


def sigmoid(t: Floats) -> Floats:
    """1/(1 + e^(−t)) to within `SIGMOID_ERROR`.

    Cutting |t| off at 40 moves the result by less than 5e-18. `growth` has a relative error below 3e-13, and
    the quotient's absolute error is below half of it.
    """
    power = growth(np.minimum(np.abs(t), LOGISTIC_REACH))
    return np.where(t > 0, power, 1) / (1 + power)


class Slopes:
    """ℓ′(r_p) at M = LᵀL for pairs of rows of `problem`. Each result is (`rows`, `others`)."""

    def __init__(self, problem: Problem, L: Dyadic) -> None:
        terms = exact_terms(problem)
        X = terms.X
        self._loss, self._signs = problem.loss_function, terms.at_factor(L)
        self.points = X.scaled(-X.magnitude()).floats()
        """The rows, centred and scaled below 1 exactly, and then rounded once."""
        self.unit = Fraction(4) ** X.magnitude()
        """What a squared length among `points` is worth."""
        self._squares = np.square(self.points).sum(axis=1)

    def sizes(self, rows: Indices, others: Indices) -> Floats:
        """2‖x‖² + 2‖x′‖² among `points`. But for its rounding, it is at least ‖|x| + |x′|‖²."""
        return 2 * (self._squares[rows, None] + self._squares[others])

    def lengths(self, rows: Indices, others: Indices) -> Floats:
        """At least ‖x − x′‖²/`unit`.

        Written out, its products sum in size to at most `sizes`, and each meets at most d + 4 roundings,
        those of the inputs included. Doubling that bound covers its own rounding.
        """
        sizes = self.sizes(rows, others)
        error = 2 * (self.points.shape[1] + 4) * UNIT_ROUNDOFF * sizes + UNDERFLOW
        return above(sizes / 2 - 2 * (self.points[rows] @ self.points[others].T) + error)

    def enclosed(self, rows: Indices, others: Indices, similar: Mask) -> tuple[Floats, Floats]:
        """α and its doubt, with |α − ℓ′(r_p)| ≤ doubt. A hinge whose sign is in doubt has a doubt of 1."""
        low, high = self._residuals(rows, others, similar)
        alpha = self._slope(high, up=True)
        return alpha, above(alpha - self._slope(low, up=False)) + UNDERFLOW

    def steepest(self, rows: Indices, others: Indices, similar: Mask, radius: Fraction) -> Floats:
        """At least ℓ′(r_p) at any matrix within `radius` of M, where r_p is larger by at most that ‖d_p‖²."""
        rate = round_up(radius * self.unit / Fraction(2) ** self._signs.exponent)
        rise = above(self.lengths(rows, others) * rate) + UNDERFLOW
        return self._slope(above(self._residuals(rows, others, similar)[1] + rise), up=True)

    def _residuals(self, rows: Indices, others: Indices, similar: Mask) -> tuple[Floats, Floats]:
        """Both sides of r_p, in the unit of `Signs`, whose `error` is twice that of a distance."""
        signs = self._signs
        excess = signs.A[rows] @ signs.B[others].T - np.where(similar, signs.near, signs.far)
        error = signs.error[rows, None] + signs.error[others] + 2 * UNIT_ROUNDOFF * np.abs(excess)
        r = np.where(similar, excess, -excess)
        return below(r - error), above(r + error)

    def _slope(self, r: Floats, *, up: bool) -> Floats:
        """At least ℓ′(r), or at most. Since ℓ′ never falls, both sides of r give both sides of ℓ′(r)."""
        if not self._loss.smooth:
            return self._loss.slope(r)
        outward, (fraction, exponent) = above if up else below, math.frexp(self._loss.h)
        t = outward(np.ldexp(outward(r / fraction), self._signs.exponent - exponent))  # r/h
        if isinstance(self._loss, Logistic):
            t = outward(sigmoid(t) + (SIGMOID_ERROR if up else -SIGMOID_ERROR))
        return t.clip(0, self._loss.max_slope)


class Multipliers:
    """The α of the witness that proves a solution's lower bound, example by example."""

    def __init__(self, solution: Solution) -> None:
        problem, witness = solution.problem, solution.witness
        self.slopes, self._pairs = Slopes(problem, witness.L), problem.terms
        # A lower bound that was raised to 0 is that of another witness: α = 0 and Z = 0.
        self._all_zero = solution.bounds.dual < 0
        self._listed = ListedAlpha(problem, witness)

    def of(self, row: int) -> tuple[Indices, Floats, Floats]:
        """For the pairs of `row`: their other ends, s_p α_p times the weight's factor, and its doubt.

        Each product is rounded once. Without a list the other ends are all the rows, in order.
        """
        key = self._pairs.of_row(row)
        others = np.add(*self._pairs.ends(*key)) - row
        (alpha,), (doubt,) = self.slopes.enclosed(np.array([row]), others, self._pairs.similar(*key)[None])
        listed, given = self._listed.find(*key)
        alpha = np.where(listed, given, alpha)
        doubt = np.where(listed, 2 * UNIT_ROUNDOFF * given + UNDERFLOW, doubt)
        factors = self._pairs.factors(*key) * (others != row) * (not self._all_zero)
        return others, self._pairs.signs(*key) * alpha * factors, doubt * factors
