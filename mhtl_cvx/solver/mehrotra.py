"""A primal-dual interior-point method (Mehrotra's), for any terms and in any arithmetic.

    minimise    Σ w_t ξ_t + ⟨C, N⟩ + (curvature/2) ⟨N, P N P⟩ − barrier · log det N
    subject to  η_t = ξ_t − r_t(N) ≥ 0,   ξ_t ≥ 0,   room_k = b_k − ⟨A_k, N⟩ ≥ 0,   N ⪰ 0

The multipliers are a = w α, b = w − a, ν and Z. On the central path a η = b ξ = w μ, each ν · room is a
multiple of μ, and N Z = (cone · μ + barrier) I. That is for the hinge: `slacks.py` has the other losses.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius, symmetric_part
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.slacks import Slacks, gap_over_floor, slacks_for
from mhtl_cvx.solver.systems.base import NewtonSystem
from mhtl_cvx.solver.systems.linearised import Aims, Linearised, Variables

TO_BOUNDARY = 0.97
"""A step goes this share of the way to the boundary. From nearer, the next step is short."""

LEAST_SHRINKAGE = 1e-6
"""A step aims at no less than this share of the present gap."""

SHORT_PREDICTOR = 0.3
"""After a predictor that is shorter than this, its second-order term would mislead, and is damped."""

LONG_STEP = 0.9
"""A step that is longer than this needs no corrector."""

WORTHWHILE_GAIN = 1.02
"""A corrector is kept if it lengthens the step by this factor."""


@dataclass(frozen=True)
class StandardForm:
    """The problem above. Its terms are those of `system`."""

    system: NewtonSystem
    weight: Array
    loss: Loss
    C: Array
    P: Array
    curvature: Any
    cone: float
    """The weight of the cone's barrier. With 0, N need not be PSD."""
    feasible: Feasible
    barrier: Any = 0

    @cached
    def slacks(self) -> Slacks:
        return slacks_for(self.weight, self.loss)

    @cached
    def constraint_weight(self) -> float:
        """Together, the constraints weigh no more than the cone."""
        return self.cone * min(1.0, len(self.C) / max(len(self.feasible.b), 1))

    @cached
    def degree(self) -> float:
        """The gap on the central path is at most this times μ."""
        of_constraints = self.constraint_weight * len(self.feasible.b)
        return 2 * float(self.weight.sum()) + self.cone * len(self.C) + of_constraints

    def slope(self, N: Array, a: Array, nu: Array) -> Array:
        """The part of the Lagrangian's gradient that is linear in N, a and ν."""
        slope = symmetric_part(self.P @ N @ self.P) * self.curvature + self.system.combination(a)
        return slope + self.feasible.combination(nu) if len(nu) else slope

    def gap(self, x: Variables) -> Any:
        """The duality gap, once the conditions on the slacks and on the gradient hold."""
        return self._gap_of_cone(x) + self.slacks.gap(x) + np.sum(x.nu * x.room)

    def _gap_of_cone(self, x: Variables) -> Any:
        if not self.barrier:
            return np.sum(x.N * x.Z)
        d = len(x.N)
        off = x.N @ x.Z - np.eye(d) * self.barrier
        return gap_over_floor(np.sqrt(abs(np.sum(off * off.T)) / d), self.barrier) * d


def cone_weight(weight: Array, d: int) -> float:
    """Enough that the many hinges do not swamp the cone, which would jam the steps against it."""
    return max(float(weight.sum()) / (10 * d), float(weight.mean())) if len(weight) else 1.0


def _first_room(feasible: Feasible) -> Array:
    """What the constraints have at N = I, if they are all met there. Otherwise plenty."""
    room = -feasible.excess(np.eye(feasible.A.shape[1]))
    size = np.linalg.norm(feasible.A, axis=(1, 2))
    if np.any(room[size > 0] <= 0):
        room = np.abs(room) + size
    return np.where(room > 0, room, 1.0)


@dataclass(frozen=True)
class Iterate:
    form: StandardForm
    x: Variables
    length: float = 1.0
    """Of the step that led here."""
    error: float = 0.0
    """Of that step's direction, as a share of Z."""
    left: float = 1.0
    """The share that is left of what the first iterate missed of the linear conditions."""

    @staticmethod
    def first(form: StandardForm, unit: float, *, central: bool = False, height: float = 1.0) -> Iterate:
        """N = I and α = 1/2, with slacks of half a `unit` to spare, and Z as large as the penalty's pull.

        `central` widens the slacks to match that Z. It takes more steps, but withstands any scale.
        `height` then multiplies the gap.
        """
        N = np.eye(len(form.C))
        loss = form.loss
        r = form.system.residuals(N)
        pull = frobenius(form.C + form.slope(N, 0 * form.weight, 0 * form.feasible.b)) / np.sqrt(len(N))
        if central:
            matching = (4 * pull / form.cone) ** (1 / max(loss.degree, 1))
            unit = max(unit, matching, np.abs(r).max(initial=0)) * height ** (1 / max(loss.degree, 1))
        product = max(form.cone * unit**loss.degree / 4, pull * height)
        Z = N * max(product, form.barrier) * (form.cone > 0)
        room = _first_room(form.feasible)
        nu = product * (form.constraint_weight / form.cone) / room if len(room) else room
        return Iterate(form, Variables(N, Z, *form.slacks.first(r, unit / 2), room, nu))

    @staticmethod
    def warm(form: StandardForm, gap: float) -> Iterate:
        """N = I, and on the central path at this gap, except that the gradient is not 0."""
        N = np.eye(len(form.C))
        mu = gap / form.degree
        slacks = form.slacks.central(form.system.residuals(N), mu)
        room = _first_room(form.feasible)
        Z = N * (mu * form.cone + form.barrier)
        return Iterate(form, Variables(N, Z, *slacks, room, mu * form.constraint_weight / room))

    @property
    def alpha(self) -> Array:
        return self.form.slacks.alpha(self.x)

    @cached
    def gap(self) -> Any:
        return self.form.gap(self.x)

    @property
    def mu(self) -> Any:
        return self.gap / self.form.degree

    def gap_with_shortfalls(self) -> Any:
        """The gap, or more while a smooth loss's conditions, which are not linear, do not hold yet."""
        form = self.form
        if not form.loss.smooth:
            return self.gap
        return max(self.gap, form.weight @ form.loss.shortfall(form.system.residuals(self.x.N), self.alpha))

    @cached
    def stationarity(self) -> Array:
        return self.form.C + self.form.slope(self.x.N, self.x.a, self.x.nu) - self.x.Z

    @cached
    def room_miss(self) -> Array:
        """By how much `room` overstates what the constraints have."""
        return self.x.room + self.form.feasible.excess(self.x.N)

    @cached
    def inverse_factors(self) -> list[Array]:
        """F with F S Fᵀ = I, for S = N and for Z. LinAlgError if rounding has taken one out of the cone."""
        return [self.form.system.inverse_factor(S) for S in (self.x.N, self.x.Z) if self.form.cone]

    def step(self, least_gap: float = 0.0) -> Iterate:
        """One step, which aims no lower than `least_gap`. LinAlgError on a breakdown."""
        system = self.form.system
        conditions = system.linearised(self)
        aims, mu = self._predicted_aims(conditions, least_gap)
        step = conditions.direction(aims)
        longest = conditions.reach(step)
        for _ in range(system.correctors):  # Gondzio's, which share the factorisation.
            if longest > LONG_STEP:
                break
            aims = conditions.centred(aims, self.x.moved(step, min(1.0, 1.5 * longest + 0.2)), mu)
            trial = conditions.direction(aims)
            further = conditions.reach(trial)
            if further < WORTHWHILE_GAIN * longest:
                break
            step = trial
            longest = further
        length = min(1.0, TO_BOUNDARY * longest)
        x = Variables(*map(system.tidy, self.x.moved(step, length)))
        moved = Iterate(self.form, x, length, conditions.error, self.left * (1 - length))
        if not (length > 0 and math.isfinite(float(moved.gap))):
            raise np.linalg.LinAlgError("the step is not finite")
        _ = moved.inverse_factors  # So that leaving the cone is a breakdown of this step, not of the next.
        return moved

    def _predicted_aims(self, conditions: Linearised, least_gap: float) -> tuple[Aims, Any]:
        """Mehrotra's predictor: the next μ is chosen by how far a step towards μ = 0 would get."""
        x = self.x
        form = self.form
        affine = conditions.direction(conditions.aims(0))
        reach = min(conditions.reach(affine), 1.0)
        shrinkage = float(form.gap(x.moved(affine, reach)) / self.gap)
        aim = self.gap * max(shrinkage**2, LEAST_SHRINKAGE)
        damping = 1.0 if reach > SHORT_PREDICTOR else reach
        if not aim > least_gap:  # μ is not to fall, so the predictor says nothing about this step.
            damping = 0.0
        mu = max(aim, least_gap) / form.degree
        return conditions.aims(mu, affine, damping), mu
