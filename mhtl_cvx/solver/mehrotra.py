"""A primal-dual interior-point method (Mehrotra's), for any terms and in any arithmetic.

    minimise    Σ w_t ξ_t + ⟨C, N⟩ + (curvature/2) ⟨N, P N P⟩
    subject to  η_t = ξ_t − r_t(N) ≥ 0,   ξ_t ≥ 0,   N ⪰ 0

The multipliers are a = w α, b = w − a and Z. On the central path a η = b ξ = w μ, and N Z = cone · μ I.
A smooth loss has r_t − ℓ*′(α_t) in place of r_t. Where α has no upper limit, b is just huge.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius, symmetric_part
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.systems.base import NewtonSystem
from mhtl_cvx.solver.systems.linearised import Aims, Linearised, Variables

TO_BOUNDARY = 0.97
"""A step goes this share of the way to the boundary. From nearer, the next step is short."""

HUGE = 1e30
"""No step changes a b that is so many times its a, and its ξ is below rounding."""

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

    @cached
    def degree(self) -> float:
        """The gap on the central path is this times μ."""
        return 2 * float(self.weight.sum()) + self.cone * len(self.C)

    def slope(self, N: Array, a: Array) -> Array:
        """The part of the Lagrangian's gradient that is linear in N and a."""
        return symmetric_part(self.P @ N @ self.P) * self.curvature + self.system.combination(a)


def cone_weight(weight: Array, d: int) -> float:
    """Enough that the many hinges do not swamp the cone, which would jam the steps against it."""
    return max(float(weight.sum()) / (10 * d), float(weight.mean())) if len(weight) else 1.0


@dataclass(frozen=True)
class Iterate:
    form: StandardForm
    x: Variables
    length: float = 1.0
    """Of the step that led here."""
    error: float = 0.0
    """Of that step's direction, as a share of Z."""

    @staticmethod
    def first(form: StandardForm, unit: float, *, central: bool = False) -> Iterate:
        """N = I and α = 1/2, with slacks of half a `unit` to spare, and Z as large as the penalty's pull.

        `central` widens the slacks to match that Z. It takes more steps, but withstands any scale.
        """
        N = np.eye(len(form.C))
        w = form.weight
        loss = form.loss
        r = form.system.residuals(N)
        pull = frobenius(form.C + form.slope(N, 0 * w)) / np.sqrt(len(N))
        if central:
            unit = max(unit, (4 * pull / form.cone) ** (1 / loss.degree), np.abs(r).max(initial=0))
        Z = N * max(form.cone * unit**loss.degree / 4, pull) * (form.cone > 0)
        if loss.max_slope > 1:
            a = w * loss.slope(r.clip(0) + unit / 2)
            eta = (-r).clip(0) + unit / 2
            return Iterate(form, Variables(N, Z, eta / HUGE, eta, a, a * HUGE))
        r -= loss.conjugate_derivatives(w / 2, w / 2, w)[0]
        return Iterate(form, Variables(N, Z, r.clip(0) + unit / 2, (-r).clip(0) + unit / 2, w / 2, w / 2))

    @property
    def alpha(self) -> Array:
        x = self.x
        return x.a / (x.a + x.b if self.form.loss.max_slope == 1 else self.form.weight)

    @cached
    def gap(self) -> Any:
        """The duality gap, once the conditions on the slacks and on the gradient hold."""
        return self.x.complementarity()

    def gap_with_shortfalls(self) -> Any:
        """The same, or more while a smooth loss's conditions, which are not linear, do not hold yet."""
        form = self.form
        if not form.loss.smooth:
            return self.gap
        return max(self.gap, form.weight @ form.loss.shortfall(form.system.residuals(self.x.N), self.alpha))

    @cached
    def stationarity(self) -> Array:
        return self.form.C + self.form.slope(self.x.N, self.x.a) - self.x.Z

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
        moved = Iterate(
            self.form, Variables(*map(system.tidy, self.x.moved(step, length))), length, conditions.error
        )
        if not (length > 0 and math.isfinite(float(moved.gap))):
            raise np.linalg.LinAlgError("the step is not finite")
        _ = moved.inverse_factors  # So that leaving the cone is a breakdown of this step, not of the next.
        return moved

    def _predicted_aims(self, conditions: Linearised, least_gap: float) -> tuple[Aims, Any]:
        """Mehrotra's predictor: the next μ is chosen by how far a step towards μ = 0 would get."""
        x = self.x
        form = self.form
        affine = conditions.direction(Aims(-x.Z, -x.eta, -x.xi))
        reach = min(conditions.reach(affine), 1.0)
        shrinkage = float(x.moved(affine, reach).complementarity() / self.gap)
        aim = self.gap * max(shrinkage**2, LEAST_SHRINKAGE)
        damping = 1.0 if reach > SHORT_PREDICTOR else reach
        if not aim > least_gap:  # μ is not to fall, so the predictor says nothing about this step.
            damping = 0.0
        mu = max(aim, least_gap) / form.degree
        aims = Aims(
            conditions.N_inverse * (mu * form.cone) - x.Z - conditions.second_order(affine) * damping,
            (form.weight * mu - affine.a * affine.eta * damping) / x.a - x.eta,
            (form.weight * mu - affine.b * affine.xi * damping) / x.b - x.xi,
        )
        return aims, mu
