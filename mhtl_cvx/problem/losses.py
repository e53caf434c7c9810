"""The loss ℓ(r) of one term, in floating point. Each class has an exact twin in `certificate/losses/`.

Every loss is convex and never falls. So it is the largest αr − ℓ*(α) over α ≥ 0, where ℓ* is its conjugate.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from mhtl_cvx.arguments import Floats, Mask

LOGISTIC_REACH = 40
"""Beyond this many h from 0, the logistic loss is a line, to the last bit of a double."""

LEAST_SHARE = 1e-8
"""Below this share of its margin, a distance is too short for the slope of its loss to be of use."""

NEARLY_ONE = 1 - 2.0**-50
"""Keeps an α below a limit that it may not reach, after the roundings of the limit and of the product."""


class HasMargins(Protocol):
    """Some terms, with r_t = s_t (v_t − γ_t)."""

    @property
    def sign(self) -> Any: ...

    @property
    def margin(self) -> Any: ...


@dataclass(frozen=True)
class Loss(ABC):
    """`h` is the width over which the loss bends."""

    h: float

    name: ClassVar[str]
    takes_smoothing: ClassVar[bool] = False
    """Whether `h` is the problem's `smoothing`."""
    smooth: ClassVar[bool] = True
    """Whether ℓ′ is continuous."""
    max_slope: ClassVar[float] = 1.0
    """α lies between 0 and this."""
    degree: ClassVar[int] = 1
    """Multiplying r by c, and h and the margins with it, multiplies ℓ by c to this power."""
    rational: ClassVar[bool] = True
    """Whether ℓ′ of a rational number is rational."""

    def of(self, terms: HasMargins) -> Loss:
        """The loss of these very terms. Only a `DistanceLoss` differs from term to term."""
        return self

    def in_range(self, alpha: Floats) -> Floats:
        """The nearest α at which ℓ* is finite."""
        return alpha.clip(0, self.max_slope)

    def is_steep_at_no_distance(self) -> Mask | bool:
        """Which terms have an infinite slope where their distances are 0."""
        return False

    @abstractmethod
    def value(self, r: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, r: Floats) -> Floats:
        """ℓ′(r). In most problems it is the α of a term that a witness does not list."""

    @abstractmethod
    def curvature(self, r: Floats) -> Floats:
        """ℓ″(r)."""

    @property
    def curved(self) -> tuple[float, float]:
        """The range of r outside which ℓ is linear."""
        return 0.0, self.h * self.max_slope

    def beyond(self, r: Floats) -> Floats:
        """How far r is from that range."""
        low, high = self.curved
        return np.maximum(low - r, r - high).clip(0)

    def conjugate(self, alpha: Floats) -> Floats:
        """ℓ*(α)."""
        return self.h / 2 * alpha**2

    def shortfall(self, r: Floats, alpha: Floats) -> Floats:
        """ℓ(r) + ℓ*(α) − αr, which is 0 for α = ℓ′(r) and otherwise more."""
        return self.value(r) + self.conjugate(alpha) - alpha * r

    def conjugate_derivatives(self, a: Any, b: Any, w: Any) -> tuple[Any, Any]:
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
        return replace(self, h=self.h / unit)

    @abstractmethod
    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        """ℓ(r) for a CVXPY vector r: the expression, its slack variable, and the constraint that binds it."""


def _slack_above(r: Any) -> tuple[Any, Any]:
    """A CVXPY variable ξ ≥ 0, and the constraint ξ ≥ r."""
    import cvxpy as cp

    slack = cp.Variable(r.shape, nonneg=True, name="slack")
    return slack, slack >= r


@dataclass(frozen=True)
class Hinge(Loss):
    """[r]₊. Its slope at the kink counts as 0."""

    h: float = 0.0

    name = "hinge"
    smooth = False

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0)

    def slope(self, r: Floats) -> Floats:
        return (r > 0).astype(np.float64)

    def curvature(self, r: Floats) -> Floats:
        return np.zeros_like(r)

    def beyond(self, r: Floats) -> Floats:
        return np.abs(r)

    def conjugate_derivatives(self, a: Any, b: Any, w: Any) -> tuple[Any, Any]:
        return 0, 0

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        slack, constraint = _slack_above(r)
        return slack, slack, constraint


class _Parabolic(Loss):
    """0 for r ≤ 0, then r²/(2h) until the slope is `max_slope`, and then a line."""

    def value(self, r: Floats) -> Floats:
        bent = r.clip(*self.curved)
        return bent / self.h * (r.clip(0) - bent / 2)

    def slope(self, r: Floats) -> Floats:
        return r.clip(*self.curved) / self.h

    def curvature(self, r: Floats) -> Floats:
        return ((r > 0) & (r < self.curved[1])) / self.h


class SmoothHinge(_Parabolic):
    """Huber's form of the hinge."""

    name = "smooth_hinge"
    takes_smoothing = True

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        slack, constraint = _slack_above(r)
        return cp.huber(slack, self.h) / (2 * self.h), slack, constraint


@dataclass(frozen=True)
class SquaredHinge(_Parabolic):
    """[r]₊²."""

    h: float = 0.5

    name = "squared_hinge"
    max_slope = math.inf
    degree = 2

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        return self.value(r), self.slope(r)

    def in_units(self, unit: float) -> Loss:
        return self

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        slack, constraint = _slack_above(r)
        return cp.square(slack), slack, constraint


class Logistic(Loss):
    """h log(1 + e^(r/h))."""

    name = "logistic"
    rational = False
    takes_smoothing = True

    @property
    def curved(self) -> tuple[float, float]:
        return -LOGISTIC_REACH * self.h, LOGISTIC_REACH * self.h

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0) + self.h * np.log1p(self._decay(r))

    def slope(self, r: Floats) -> Floats:
        decay = self._decay(r)
        return np.where(r > 0, 1, decay) / (1 + decay)

    def curvature(self, r: Floats) -> Floats:
        decay = self._decay(r)
        return decay / (1 + decay) ** 2 / self.h

    def conjugate(self, alpha: Floats) -> Floats:
        least = np.finfo(float).tiny
        return self.h * (alpha * np.log(alpha.clip(least)) + (1 - alpha) * np.log((1 - alpha).clip(least)))

    def conjugate_derivatives(self, a: Any, b: Any, w: Any) -> tuple[Any, Any]:
        return np.log(a / b) * self.h, (1 / a + 1 / b) * self.h

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        wider = Logistic(max(self.h, float(width.max(initial=0)) / 8))
        return wider.value(r), wider.slope(r)

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        return self.h * cp.logistic(r / self.h), None, None

    def _decay(self, r: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(-np.abs(r) / self.h)


@dataclass(frozen=True, eq=False)
class DistanceLoss(Loss):
    """For pairs only: it sees the squared distance t = γ + s r and the margin γ, and is 0 where r ≤ 0.

    Ask `of` for the loss of some pairs, and give its methods one value for each of those. The slope is
    infinite where a dissimilar pair has t = 0. So that a solver may step there, or beyond, `slope` goes on as
    a line below `LEAST_SHARE` of the margin.
    """

    h: float = 0.0
    sign: Any = None
    margin: Any = None

    max_slope = math.inf
    rational = False
    power: ClassVar[float]
    """The slope in t is `ceiling` times 1 − (γ/t) to this power."""

    def of(self, terms: HasMargins) -> Loss:
        return replace(self, sign=terms.sign, margin=terms.margin)

    @property
    @abstractmethod
    def ceiling(self) -> Floats:
        """sα is below this."""

    @property
    def curved(self) -> tuple[float, float]:
        return 0.0, math.inf

    def in_range(self, alpha: Floats) -> Floats:
        return alpha.clip(0, np.where(self.sign > 0, self.ceiling * NEARLY_ONE, np.inf))

    def is_steep_at_no_distance(self) -> Mask | bool:
        return self.sign < 0

    def _distance(self, r: Floats) -> Floats:
        """t, or γ where the margin is met."""
        return self.margin + self.sign * r.clip(0)

    def _share(self, r: Floats) -> Floats:
        """The same over γ. With γ = 0 it is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.margin > 0, self._distance(r) / self.margin, np.inf)

    def slope(self, r: Floats) -> Floats:
        share = self._share(r)
        usable = share.clip(LEAST_SHARE)
        beyond = self.power * LEAST_SHARE ** (-self.power - 1) * (LEAST_SHARE - share).clip(0)
        return (r > 0) * self.ceiling * (self.sign * (1 - usable**-self.power) + beyond)

    def curvature(self, r: Floats) -> Floats:
        usable = self._share(r).clip(LEAST_SHARE)
        per_margin = self.ceiling / np.where(self.margin > 0, self.margin, 1)
        return (r > 0) * per_margin * self.power * usable ** (-self.power - 1)

    def softened(self, r: Floats, width: Floats) -> tuple[Floats, Floats]:
        return self.value(r), self.slope(r)

    def in_units(self, unit: float) -> Loss:
        return self if self.margin is None else replace(self, margin=self.margin / unit)

    def _distance_in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        slack, constraint = _slack_above(r)
        return self.margin + cp.multiply(self.sign, slack), slack, constraint


class Contrastive(DistanceLoss):
    """(√t − √γ)², of Hadsell, Chopra and LeCun (2006)."""

    name = "contrastive"
    power = 0.5

    @property
    def ceiling(self) -> Floats:
        return np.ones_like(self.margin)

    def in_range(self, alpha: Floats) -> Floats:
        return np.where(self.margin > 0, super().in_range(alpha), alpha.clip(0, 1))

    def value(self, r: Floats) -> Floats:
        """The difference of the roots is formed without cancellation. A negative t counts as 0."""
        t = self._distance(r).clip(0)
        roots = np.sqrt(t) + np.sqrt(self.margin)
        return (np.where(t > 0, r.clip(0), self.margin) / np.where(roots > 0, roots, 1)) ** 2

    def conjugate(self, alpha: Floats) -> Floats:
        return self.margin * alpha**2 / (1 - self.sign * alpha).clip(np.finfo(float).eps)

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        t, slack, constraint = self._distance_in_cvxpy(r)
        return t - cp.multiply(2 * np.sqrt(self.margin), cp.sqrt(t)) + self.margin, slack, constraint


class Itml(DistanceLoss):
    """t/γ − 1 − log(t/γ): the cost of ITML's slack, of Davis et al. (2007). It needs γ > 0."""

    name = "itml"
    degree = 0
    power = 1.0

    @property
    def ceiling(self) -> Floats:
        return 1 / self.margin

    def value(self, r: Floats) -> Floats:
        excess = (self.sign * r.clip(0) / self.margin).clip(-1)
        with np.errstate(divide="ignore"):
            return excess - np.log1p(excess)

    def conjugate(self, alpha: Floats) -> Floats:
        share = (self.sign * alpha * self.margin).clip(max=NEARLY_ONE)
        return -share - np.log1p(-share)

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        import cvxpy as cp

        t, slack, constraint = self._distance_in_cvxpy(r)
        share = cp.multiply(1 / self.margin, t)
        return share - 1 - cp.log(share), slack, constraint


BY_NAME: dict[str, Any] = {
    kind.name: kind for kind in (Hinge, SquaredHinge, SmoothHinge, Logistic, Contrastive, Itml)
}

LOSSES = tuple(BY_NAME)

RESIDUAL_LOSSES = tuple(name for name, kind in BY_NAME.items() if not issubclass(kind, DistanceLoss))
"""Those that see r alone. They take any terms, and Problem (1) may have them."""

SMOOTHED = tuple(name for name, kind in BY_NAME.items() if kind.takes_smoothing)
"""For where there is only a name. With a problem at hand, ask its loss."""


def named_loss(name: str, smoothing: float) -> Loss:
    if name not in BY_NAME:
        raise ValueError(f"the loss {name!r} is unknown")
    kind = BY_NAME[name]
    return kind(smoothing) if kind.takes_smoothing else kind()
