"""Finding c such that a candidate is the optimum at c·λ.

Write N(c) for that optimum and ρ(c) = ‖N(c) − M_S‖_F. ρ falls as c grows, so the only c that can fit is the
one with ρ(c) = ‖M − M_S‖_F. With the squared penalty, adding the strong-convexity inequalities of two such
problems gives

    (a + c) ‖N(a) − N(c)‖² ≤ |a − c| · |ρ(a)² − ρ(c)²|,

so each solve rules out a whole range of c, and a few solves clear a candidate that has no such c. With the
trace or the LogDet penalty, ρ is that penalty itself, and a solve rules out one side.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import LogDet, Norm, Penalty, Squared, Trace
from mhtl_cvx.problem.terms import AllPairs, ListedComparisons, ListedPairs, PairTerms, Targets, Terms
from mhtl_cvx.validation.diagnosis.clearance import may_be_first_step
from mhtl_cvx.validation.diagnosis.neighbours import optimum_with
from mhtl_cvx.validation.diagnosis.suspect import CLOSE, Suspect

CLOSE_WHEN_FITTED = 3e-4
"""Gradient methods drift along the path of optima, so a factor fitted to M must match more closely."""

EXACT = 1e-5
"""A miss this small is the noise of the solves. No other factor can be said to fit better."""

LARGEST_FACTOR = 1e8
"""n² at the largest n: the loss summed instead of averaged."""

FIRST_STRIDE = 1.5
"""The search for a bracket first moves c by this factor, and then squares the factor at each step."""

LOG_FACTOR_ACCURACY = 1e-7
"""The root is found to well within what `EXACT` can tell apart."""

MAX_ROOT_STEPS = 30
"""Each step is a solve."""

Slips = dict[str, float]
"""Mistakes in words, and the factor by which each multiplies λ."""

HALVED_PENALTY = {"λ/2, as when the penalty is (λ/2)‖M − M_S‖² or its gradient lacks the 2": 0.5}
HALVED_DECAY = {"λ/2, as when the penalty is (λ/2)‖L‖², which is a weight decay of λ": 0.5}
HALVED_DIVERGENCE = {"λ/2, as when the penalty is halved": 0.5}
HALVED_BY_PENALTY: dict[type[Penalty], Slips] = {Trace: HALVED_DECAY, LogDet: HALVED_DIVERGENCE}
HALVED_LOSS = {"2λ, as when the loss is halved": 2.0}


def usual_factors(problem: Problem) -> Slips:
    """The common slips with this problem's terms and weights."""
    slips_of = SLIPS_BY_TERMS.get(type(problem.terms))
    halved = HALVED_BY_PENALTY.get(type(problem.penalty_function), HALVED_PENALTY)
    slips = halved | (slips_of(problem) if slips_of else HALVED_LOSS)
    return {slip: float(factor) for slip, factor in slips.items() if factor not in (0, 1)}


def describe_factors(factors: tuple[float, ...], problem: Problem) -> str:
    """What a matrix is that is optimal at each of these multiples of λ."""
    if len(factors) > 1:
        return f"the optimum for λ times any of {', '.join(f'{factor:.4g}' for factor in factors)}"
    for slip, factor in usual_factors(problem).items():
        if factor == factors[0]:
            return f"the optimum for {slip} (a factor of {factor:.4g})"
    return f"the optimum for λ × {factors[0]:.4g}"


def _slips_with_weights(problem: Problem) -> Slips:
    terms = "pairs" if isinstance(problem.terms, PairTerms) else "terms"
    return HALVED_LOSS | {
        "λ Σw, as when the weights are scaled to add up to 1": problem.terms.total_weight,
        f"λm, as when the weighted sum is divided by the number of {terms}": len(problem.terms),
    }


def _slips_with_listed_pairs(problem: Problem) -> Slips:
    if problem.weights is not None:
        return _slips_with_weights(problem)
    m = len(problem.terms)
    return HALVED_LOSS | {
        "λ/m, as when the loss is summed over the m pairs and not divided": 1 / m,
        "λn²/(2m), as when each of the m pairs weighs 2/n²": problem.n**2 / (2 * m),
    }


def _slips_with_comparisons(problem: Problem) -> Slips:
    if problem.weights is not None:
        return _slips_with_weights(problem)
    summed = "λ/m, as when the loss is summed over the m terms and not divided"
    return HALVED_LOSS | {summed: 1 / len(problem.terms)}


def _slips_with_all_pairs(problem: Problem) -> Slips:
    if problem.weights is not None:
        return _slips_with_weights(problem)
    n = problem.n
    halved = " or the square is halved" if problem.loss_function.degree == 2 else ""
    return {
        f"2λ, as when the loss is summed over i < j but divided by n²{halved}": 2.0,
        "λ(n−1)/n, as when the loss is divided by n(n−1) instead of n²": (n - 1) / n,
        "2λ(n−1)/n, as when the loss is summed over i < j and divided by n(n−1)": 2 * (n - 1) / n,
        "λ(n−1)/(2n), as when the loss is divided by n(n−1) and the penalty halved": (n - 1) / (2 * n),
        "λ/n, as when the loss is divided by n instead of n²": 1 / n,
        "2λ/n², as when the loss is summed over i < j and not divided": 2 / n**2,
        "λ/n², as when the loss is not divided by n²": 1 / n**2,
    }


SLIPS_BY_TERMS: dict[type[Terms], Callable[[Problem], Slips]] = {
    AllPairs: _slips_with_all_pairs,
    ListedPairs: _slips_with_listed_pairs,
    ListedComparisons: _slips_with_comparisons,
    Targets: _slips_with_comparisons,
}
"""With other terms, any factor but 1/2 and 2 is found by fitting, and is not put into words."""


def _least_ratio_squared(squared_distance: float, room: float) -> float:
    """The least ratio t ≥ 1 of two factors with (t + 1) · squared_distance ≤ (t − 1) · room."""
    return (room + squared_distance) / (room - squared_distance) if room > squared_distance else math.inf


def _only_the_side(squared_distance: float, room: float) -> float:
    """For a penalty of which nothing is known but that ρ falls."""
    return 1.0 if room > 0 else math.inf


LEAST_RATIO: dict[type[Penalty], Callable[[float, float], float]] = {
    Squared: _least_ratio_squared,
    Norm: _only_the_side,
    Trace: _only_the_side,
    LogDet: _only_the_side,
}
"""The penalties that the search is derived for, and how far a factor that fits is from one that misses.

The arguments are the squared miss, and the room for ρ² to change on one side. Infinity rules that side out.
"""


class _RuledOutError(Exception):
    """No factor is left."""


class FactorSearch:
    """The factors tried for one candidate, and the range [low, high] of those that may still fit.

    The penalty must be in `LEAST_RATIO`.
    """

    def __init__(self, suspect: Suspect) -> None:
        self.suspect = suspect
        self.reach = self._reach(suspect.M)
        self.slack = CLOSE * suspect.yardstick * self._slope_of_reach()
        """By how much ρ may differ between M and an optimum that matches it."""
        self.least_ratio = LEAST_RATIO[type(suspect.problem.penalty_function)]
        self.low = 1 / LARGEST_FACTOR
        self.high = LARGEST_FACTOR
        self.optima: dict[float, np.ndarray | None] = {}
        self._record(1.0, suspect.reference.M)

    def miss(self, factor: float) -> float:
        """`Suspect.miss` for the optimum at factor·λ; infinite, without a solve, if that cannot be close."""
        if factor not in self.optima and not self.low <= factor <= self.high:
            return math.inf
        return self.suspect.miss(self._optimum(factor))

    def fitting_factors(self) -> tuple[float, ...]:
        """The usual factors that fit, or else one fitted factor, or none. Several fit where N(c) is flat."""
        problem = self.suspect.problem
        if not math.isfinite(self.reach):
            return ()
        if problem.extension and may_be_first_step(problem, self.suspect.M):
            return ()
        usual = sorted({*usual_factors(problem).values()}, key=lambda factor: abs(math.log(factor)))
        misses = {factor: self.miss(factor) for factor in usual}
        least = min(misses.values())
        if least > EXACT:
            fitted = self._fit()
            if self.miss(fitted) <= min(CLOSE_WHEN_FITTED, least * CLOSE):
                return (fitted,)
        return tuple(factor for factor in usual if misses[factor] <= min(CLOSE, max(2 * least, EXACT)))

    def fits_unsquared(self) -> bool:
        """M ≠ M_S is optimal for λ‖M − M_S‖ exactly when it is for the square with λ/(2‖M − M_S‖)."""
        return self.miss(1 / (2 * self.reach)) <= CLOSE

    def _fit(self) -> float:
        """The factor that fits best, after a search for the c at which ρ is that of M."""
        with contextlib.suppress(_RuledOutError):
            if min(map(self.miss, self.optima)) > EXACT:
                brentq(
                    self._excess,
                    *self._bracket(),
                    xtol=LOG_FACTOR_ACCURACY,
                    maxiter=MAX_ROOT_STEPS,
                    disp=False,
                )
        return min(self.optima, key=self.miss)

    def _bracket(self) -> tuple[float, float]:
        """Two values of log c between which the excess changes sign."""
        direction = math.copysign(1, self._excess(0.0))
        inner = 0.0
        stride = math.log(FIRST_STRIDE)
        while abs(inner) < math.log(LARGEST_FACTOR) and self.low <= self.high:
            edge = math.log(self.low if direction > 0 else self.high)
            outer = direction * min(max(abs(inner), direction * edge) + stride, math.log(LARGEST_FACTOR))
            if direction * self._excess(outer) <= 0:
                return inner, outer
            inner = outer
            stride *= 2
        raise _RuledOutError

    def _excess(self, log_factor: float) -> float:
        optimum = self._optimum(math.exp(log_factor)) if self.low <= self.high else None
        if optimum is None:
            raise _RuledOutError
        return self._reach(optimum) - self.reach

    def _optimum(self, factor: float) -> np.ndarray | None:
        if factor not in self.optima:
            self._record(factor, optimum_with(self.suspect, lam=factor * self.suspect.problem.lam))
        return self.optima[factor]

    def _record(self, factor: float, optimum: np.ndarray | None) -> None:
        """Keep an optimum, and narrow the range by the inequality above, allowing for a close miss."""
        self.optima[factor] = optimum
        apart = (self.suspect.miss(optimum) - CLOSE) * self.suspect.yardstick
        if optimum is None or apart <= 0:
            return
        reach = self._reach(optimum)
        room_above = reach**2 - max(self.reach - self.slack, 0) ** 2
        room_below = (self.reach + self.slack) ** 2 - reach**2
        ratio_above = self.least_ratio(apart**2, room_above)
        ratio_below = self.least_ratio(apart**2, room_below)
        if math.isinf(ratio_below):
            self.low = max(self.low, factor * ratio_above)
        if math.isinf(ratio_above):
            self.high = min(self.high, factor / ratio_below)

    def _reach(self, M: np.ndarray) -> float:
        """ρ."""
        penalty = self.suspect.problem.penalty_function
        if isinstance(penalty, Squared | Norm):
            return float(np.linalg.norm(M - penalty.source))
        return penalty.value(M) / penalty.lam

    def _slope_of_reach(self) -> float:
        penalty = self.suspect.problem.penalty_function
        if isinstance(penalty, Squared | Norm) or not math.isfinite(self.reach):
            return 1.0
        return float(np.linalg.norm(penalty.subgradient(symmetric_part(self.suspect.M)))) / penalty.lam
