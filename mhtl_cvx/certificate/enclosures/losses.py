"""Each loss on single residuals: its value and its slope in doubles, with proven errors."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import series
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, above, below
from mhtl_cvx.certificate.losses import ONE, exact_twin_of_loss
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.problem.losses import Hinge, Logistic, Loss, SmoothHinge, SquaredHinge

LOGISTIC_BITS = 128
"""The logistic loss is irrational. `values` gives it to within h times 2 to minus this."""

ARB_BITS = LOGISTIC_BITS + 64
"""The precision that Arb is given for that."""


class RoundedLoss(ABC):
    """What the enclosures need of a loss. They rely on ℓ ≥ 0, and on a slope ℓ′ ≥ 0 that never falls."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    @abstractmethod
    def estimate(self, r: Floats) -> Floats:
        """ℓ(r) in doubles."""

    @abstractmethod
    def estimate_error(self, residual_error: float, slope: float) -> float:
        """At least the error of `estimate`, with room to round the difference of two estimates.

        `residual_error` is at least the error of r plus 12u|r|. `slope` is at least ℓ′ within that of r.
        """

    @abstractmethod
    def slope_bound(self, r: Floats, exponent: int, *, up: bool) -> Floats:
        """At least ℓ′(r · 2^exponent) if `up`, and otherwise at most that."""

    def largest_slope(self, largest_residual: Callable[[], Fraction]) -> Fraction:
        """At least ℓ′ up to that residual. It takes a pass over the pairs, so it is called only if needed."""
        return Fraction(self.loss.max_slope)

    @property
    def value_error(self) -> Fraction:
        """How far `values` can be from the truth."""
        return Fraction(0)

    def values(self, r: Dyadic) -> list[Fraction]:
        """ℓ of each exact residual, to within `value_error`."""
        exact = exact_twin_of_loss(self.loss)
        enclosures = [exact.values(r[at : at + 1], ONE, ARB_BITS) for at in range(len(r))]
        if any(ends.high - ends.low > self.value_error for ends in enclosures):
            raise FloatingPointError(f"the {self.loss.name} loss could not be enclosed")
        return [ends.low for ends in enclosures]


class RoundedHinge(RoundedLoss):
    """Neither its value nor its slope is rounded."""

    def estimate(self, r: Floats) -> Floats:
        return np.maximum(r, 0)

    def estimate_error(self, residual_error: float, slope: float) -> float:
        return residual_error

    def slope_bound(self, r: Floats, exponent: int, *, up: bool) -> Floats:
        return (r > 0).astype(np.float64)

    def values(self, r: Dyadic) -> list[Fraction]:
        return [max(one, Fraction(0)) for one in r.fractions().tolist()]  # Quicker than the exact twin.


class _RoundedParabolic(RoundedLoss):
    """ℓ′(r) is r/h, held between 0 and `max_slope`."""

    def estimate(self, r: Floats) -> Floats:
        h = self.loss.h
        bent = r.clip(0, h * self.loss.max_slope)
        return bent / h * (r.clip(0) - bent / 2)

    def estimate_error(self, residual_error: float, slope: float) -> float:
        """The error of r moves ℓ by at most `slope` times itself.

        `estimate` rounds three times, and ℓ(r) ≤ ℓ′(r)|r|. So as much again covers its own error.
        """
        return 2 * slope * residual_error + UNDERFLOW

    def slope_bound(self, r: Floats, exponent: int, *, up: bool) -> Floats:
        return _quotient_bound(r, exponent, self.loss.h, up=up).clip(0, self.loss.max_slope)


class RoundedSmoothHinge(_RoundedParabolic):
    """Its slope stops at 1."""


class RoundedSquaredHinge(_RoundedParabolic):
    """Its slope, 2[r]₊, has no limit."""

    def largest_slope(self, largest_residual: Callable[[], Fraction]) -> Fraction:
        return 2 * max(largest_residual(), Fraction(0))


class RoundedLogistic(RoundedLoss):
    """ℓ(r) = [r]₊ + h log(1 + e^(−|r|/h)), and ℓ′(r) is the sigmoid of r/h."""

    def estimate(self, r: Floats) -> Floats:
        h = self.loss.h
        t = np.minimum(np.abs(r), series.REACH * h) / h
        return np.maximum(r, 0) + h * series.softplus_tail(t)

    def estimate_error(self, residual_error: float, slope: float) -> float:
        """The error of r moves ℓ by at most `slope` times itself.

        As much again covers the rounding of the last sum, as far as it is relative to [r]₊. The rest of the
        error does not shrink with r.
        """
        return 2 * slope * residual_error + series.SOFTPLUS_ERROR * self.loss.h + UNDERFLOW

    def slope_bound(self, r: Floats, exponent: int, *, up: bool) -> Floats:
        slope = series.sigmoid(_quotient_bound(r, exponent, self.loss.h, up=up))
        bound = above(slope + series.SIGMOID_ERROR) if up else below(slope - series.SIGMOID_ERROR)
        return bound.clip(0, 1)

    @property
    def value_error(self) -> Fraction:
        return Fraction(self.loss.h) / 2**LOGISTIC_BITS


def _quotient_bound(r: Floats, exponent: int, h: float, *, up: bool) -> Floats:
    """At least r · 2^exponent/h if `up`, and otherwise at most that."""
    outward = above if up else below
    h_fraction, h_exponent = math.frexp(h)
    return outward(np.ldexp(outward(r / h_fraction), exponent - h_exponent))


TWINS: dict[type, type[RoundedLoss]] = {
    Hinge: RoundedHinge,
    SquaredHinge: RoundedSquaredHinge,
    SmoothHinge: RoundedSmoothHinge,
    Logistic: RoundedLogistic,
}


def rounded_twin_of_loss(loss: Loss) -> RoundedLoss:
    return twin_of(loss, TWINS)(loss)
