"""The loss ℓ(r) of one pair, where r = s_p (d_pᵀ M d_p − γ_p). Each is the largest αr − ℓ*(α) over α."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mhtl_cvx.arguments import Floats

LOGISTIC_REACH = 40
"""Beyond this many h from 0, the logistic loss is a line, to the last bit of a double."""


@dataclass(frozen=True)
class Loss:
    """0 for r ≤ 0, then r²/(2h) while its slope is below `top`, then a line. Three of the four are such."""

    h: float
    top: ClassVar[float] = 1.0
    """α lies in [0, top]."""
    degree: ClassVar[int] = 1
    """Multiplying r by c, and h with it, multiplies ℓ by c to this power."""

    @property
    def smooth(self) -> bool:
        return self.h > 0

    @property
    def curved(self) -> tuple[float, float]:
        """The range of r outside which ℓ is linear."""
        return 0.0, self.h * self.top

    def beyond(self, r: Floats) -> Floats:
        """How far r is from that range."""
        return np.maximum(self.curved[0] - r, r - self.curved[1]).clip(0)

    def value(self, r: Floats) -> Floats:
        bent = r.clip(*self.curved)
        return bent / self.h * (r.clip(0) - bent / 2)

    def slope(self, r: Floats) -> Floats:
        """ℓ′(r). It is the α of a pair that a witness does not list."""
        return r.clip(*self.curved) / self.h

    def shortfall(self, r: Floats, alpha: Floats) -> Floats:
        """ℓ(r) + ℓ*(α) − αr, which is 0 for α = ℓ′(r) and otherwise more."""
        return self.value(r) + self.conjugate(alpha) - alpha * r

    def curvature(self, r: Floats) -> Floats:
        return ((r > 0) & (r < self.curved[1])) / self.h

    def conjugate(self, alpha: Floats) -> Floats:
        return self.h / 2 * alpha**2

    def bend(self, a: Any, b: Any, w: Any) -> tuple[Any, Any]:
        """The first two derivatives of w ℓ*(a/w) in a, where b = w − a. For doubles or FLINT's numbers."""
        return a / w * self.h, self.h / w

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        """The value and the slope of a like loss, which bends over at least `width`."""
        h = np.maximum(self.h, width)
        position = (r - self.h / 2) / h + 0.5
        alpha = position.clip(0, 1)
        return h * alpha * (position - alpha / 2), alpha

    def in_units(self, unit: float) -> Loss:
        """The loss of r/unit that is ℓ(r) over unit to the `degree`."""
        return replace(self, h=self.h / unit) if self.degree == 1 else self

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        """ℓ(r) for a CVXPY vector r: the expression, its slack variable, and the constraint that binds it."""
        import cvxpy as cp

        slack = cp.Variable(r.shape, nonneg=True, name="slack")
        return self._of_slack(cp, slack), slack, slack >= r

    def _of_slack(self, cp: Any, slack: Any) -> Any:
        return cp.huber(slack, self.h) / (2 * self.h)


@dataclass(frozen=True)
class Hinge(Loss):
    """[r]₊. Its slope at the kink counts as 0."""

    h: float = 0.0

    def beyond(self, r: Floats) -> Floats:
        return np.abs(r)

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0)

    def slope(self, r: Floats) -> Floats:
        return (r > 0).astype(np.float64)

    def _of_slack(self, cp: Any, slack: Any) -> Any:
        return slack


@dataclass(frozen=True)
class SquaredHinge(Loss):
    """[r]₊²."""

    h: float = 0.5
    top: ClassVar[float] = math.inf
    degree: ClassVar[int] = 2

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        return self.value(r), self.slope(r)

    def _of_slack(self, cp: Any, slack: Any) -> Any:
        return cp.square(slack)


@dataclass(frozen=True)
class Logistic(Loss):
    """h log(1 + e^(r/h))."""

    @property
    def curved(self) -> tuple[float, float]:
        return -LOGISTIC_REACH * self.h, LOGISTIC_REACH * self.h

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0) + self.h * np.log1p(_decay(r, self.h))

    def slope(self, r: Floats) -> Floats:
        decay = _decay(r, self.h)
        return np.where(r > 0, 1, decay) / (1 + decay)

    def curvature(self, r: Floats) -> Floats:
        decay = _decay(r, self.h)
        return decay / (1 + decay) ** 2 / self.h

    def conjugate(self, alpha: Floats) -> Floats:
        least = np.finfo(float).tiny
        return self.h * (alpha * np.log(alpha.clip(least)) + (1 - alpha) * np.log((1 - alpha).clip(least)))

    def bend(self, a: Any, b: Any, w: Any) -> tuple[Any, Any]:
        return np.log(a / b) * self.h, (1 / a + 1 / b) * self.h

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        wider = Logistic(max(self.h, float(width.max(initial=0)) / 8))
        return wider.value(r), wider.slope(r)

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        return self.h * cp.logistic(r / self.h), None, None


def _decay(r: Floats, h: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-np.abs(r) / h)


LOSSES = ("hinge", "squared_hinge", "smooth_hinge", "logistic")


def named_loss(name: str, smoothing: float) -> Loss:
    return dict(zip(LOSSES, (Hinge(), SquaredHinge(), Loss(smoothing), Logistic(smoothing)), strict=True))[
        name
    ]
