"""How the interior-point method poses each kind of loss: by two slacks a term, and their multipliers.

In every kind  η = sign · ξ + lean − r ≥ 0,  ξ ≥ 0,  a = w α,  and on the central path  a η = w μ  and
b ξ = w μ + floor. The arrays are of doubles, or of FLINT's numbers.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.losses import DistanceLoss, Loss
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.systems.linearised import Variables

HUGE = 1e30
"""No step changes a b that is so many times its a, and its ξ is below rounding."""

LOGITS, HALVINGS = 100.0, 40
"""log(a/b) is looked for between ± the first, by halving that range so many times."""

SHORTEST = 1e-30
"""A first distance counts as at least this share of its margin, since rounding may have left it 0."""


class FirstSlacks(NamedTuple):
    xi: Array
    eta: Array
    a: Array
    b: Array


class LinearisedSlacks(NamedTuple):
    """Each is one number, or one for each term."""

    lean: Any
    bend: Any
    """The derivative of `lean` in a."""
    surplus: Any
    """What sign · da + db has to be."""
    sign: Any = 1
    firmness: Any = 1
    """The derivative of b ξ − floor in ξ, over b."""


@dataclass(frozen=True)
class Slacks(ABC):
    weight: Array
    loss: Loss

    @abstractmethod
    def first(self, r: Array, spare: float) -> FirstSlacks:
        """Values that meet the linear conditions at these residuals, with slacks of at least `spare`."""

    def central(self, r: Floats, mu: float) -> FirstSlacks:
        """Those that are also on the central path at μ. Only for a loss that sees nothing but r."""
        raise NotImplementedError

    @abstractmethod
    def linearised(self, x: Variables, mu: Any) -> LinearisedSlacks: ...

    def alpha(self, x: Variables) -> Array:
        return x.a / self.weight

    def floor(self, xi: Array) -> Any:
        return 0

    def gap(self, x: Variables) -> Any:
        """What the slacks add to the duality gap."""
        return x.a @ x.eta + x.b @ x.xi


class Capped(Slacks):
    """For α ≤ 1: b = w − a, and the lean is ℓ*′(α), which is 0 for the hinge."""

    def first(self, r: Array, spare: float) -> FirstSlacks:
        half = self.weight / 2
        r = r - self.loss.conjugate_derivatives(half, half, self.weight)[0]
        return FirstSlacks(r.clip(0) + spare, (-r).clip(0) + spare, half, half)

    def central(self, r: Floats, mu: float) -> FirstSlacks:
        w = self.weight
        logit = np.zeros(len(r))
        for halving in range(1, HALVINGS):
            odds = np.exp(logit)
            slacks = FirstSlacks(mu * (1 + odds), mu * (1 + 1 / odds), w / (1 + 1 / odds), w / (1 + odds))
            lean = self.loss.conjugate_derivatives(slacks.a, slacks.b, w)[0]
            logit += np.sign(r - (slacks.xi - slacks.eta + lean)) * (LOGITS / 2**halving)
        return slacks

    def linearised(self, x: Variables, mu: Any) -> LinearisedSlacks:
        lean, bend = self.loss.conjugate_derivatives(x.a, x.b, self.weight)
        return LinearisedSlacks(lean, bend, self.weight - x.a - x.b)

    def alpha(self, x: Variables) -> Array:
        return x.a / (x.a + x.b)


class Uncapped(Slacks):
    """The same where α has no upper limit. Then b is just huge."""

    def first(self, r: Array, spare: float) -> FirstSlacks:
        a = self.weight * self.loss.slope(r.clip(0) + spare)
        eta = (-r).clip(0) + spare
        return FirstSlacks(eta / HUGE, eta, a, a * HUGE)

    def central(self, r: Floats, mu: float) -> FirstSlacks:
        """η = hα − r and αη = μ."""
        larger = (np.abs(r) + np.sqrt(r * r + 4 * self.loss.h * mu)) / 2
        eta = np.where(r < 0, larger, self.loss.h * mu / larger)
        a = self.weight * mu / eta
        return FirstSlacks(eta / HUGE, eta, a, a * HUGE)

    def linearised(self, x: Variables, mu: Any) -> LinearisedSlacks:
        return LinearisedSlacks(*self.loss.conjugate_derivatives(x.a, x.b, self.weight), surplus=0)


@dataclass(frozen=True)
class OfDistances(Slacks):
    """ξ stands for the pair's distance, or for its margin where that is met, and b = w (ceiling − sα).

    The slope of the loss then reads b ξ = floor, which is nearly linear in each, however near 0 they come.
    """

    loss: DistanceLoss

    def first(self, r: Array, spare: float) -> FirstSlacks:
        loss = self.loss
        t = np.maximum(loss.margin + loss.sign * r, SHORTEST * loss.margin)
        xi = np.where(loss.sign > 0, np.maximum(t, loss.margin) + spare, np.minimum(t, loss.margin) / 2)
        eta = np.abs(xi - t)
        cap = self.weight * loss.ceiling
        a = cap * np.where(loss.sign > 0, 0.5, spare / eta)
        return FirstSlacks(xi, eta, a, cap - loss.sign * a)

    def linearised(self, x: Variables, mu: Any) -> LinearisedSlacks:
        loss = self.loss
        floor = self.floor(x.xi)
        return LinearisedSlacks(
            lean=-loss.sign * loss.margin,
            bend=0,
            surplus=self.weight * loss.ceiling - loss.sign * x.a - x.b,
            sign=loss.sign,
            firmness=1 - floor / (self.weight * mu + floor) * (1 - loss.power),
        )

    def floor(self, xi: Array) -> Any:
        loss = self.loss
        return self.weight * loss.ceiling * loss.margin**loss.power * xi ** (1 - loss.power)

    def gap(self, x: Variables) -> Any:
        floor = self.floor(x.xi)
        return x.a @ x.eta + np.sum(gap_over_floor(np.abs(x.b * x.xi - floor), floor))


def gap_over_floor(distance: Any, floor: Any) -> Any:
    """About what the gap gains from a product that is this far from its floor. Near it, that is quadratic."""
    return distance * distance / (distance + floor * 2)


def slacks_for(weight: Array, loss: Loss) -> Slacks:
    if isinstance(loss, DistanceLoss):
        return OfDistances(weight, loss)
    return Capped(weight, loss) if loss.max_slope == 1 else Uncapped(weight, loss)
