"""The points that the stages pass on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.certificate.bounds import OBJECTIVE_FLOOR
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached

if TYPE_CHECKING:
    from mhtl_cvx.solver.screening.relaxation import Relaxation

SETTLED = 1e4
"""On the central path α r_p = μ. So this settles the pairs with |r_p| > 100 √μ, and M moves by about √μ."""


@dataclass(frozen=True, eq=False)
class Point:
    """M = LᵀL, Z = RᵀR, one α for each row of a relaxation and one ν for each constraint, in doubles."""

    relaxation: Relaxation
    L: Floats
    R: Floats
    alpha: Floats
    nu: Floats = field(default_factory=lambda: np.zeros(0))
    final: bool = False
    """Whether the method holds it worth a proof."""
    stated_gap: float | None = None
    """The gap as the method knows it, where the rounding of `R` or of doubles would hide it."""
    exact: Witness | None = None
    """The same point with more digits."""

    @cached
    def M(self) -> Floats:
        return self.L.T @ self.L

    @cached
    def residuals(self) -> Floats:
        return self.relaxation.rows.residuals_at(self.L)

    @cached
    def objective(self) -> float:
        """That of the relaxation."""
        relaxation = self.relaxation
        value = relaxation.rows.weight @ relaxation.loss.value(self.residuals) - relaxation.offset
        value += np.vdot(relaxation.G, self.M) + relaxation.problem.penalty_function.rough_value(self.M)
        return _finite_or_infinite(value)

    @property
    def value(self) -> float:
        """The same, floored as in the tolerance."""
        return max(self.objective, OBJECTIVE_FLOOR * self.relaxation.problem.scale)

    @cached
    def gap(self) -> float:
        """The relaxation's duality gap, as a sum of parts that are each at least 0."""
        if self.stated_gap is not None:
            return self.stated_gap
        relaxation = self.relaxation
        problem = relaxation.problem
        H = relaxation.G + relaxation.rows.linear(self.alpha)[0] - self.R.T @ self.R
        of_terms = relaxation.rows.weight @ relaxation.loss.shortfall(self.residuals, self.alpha)
        of_cone = np.sum((self.L @ self.R.T) ** 2)
        if not (feasible := problem.feasible).is_whole_cone:
            excess = feasible.excess(self.M)
            if excess.max(initial=0) > 0:
                return np.inf
            H = feasible.visible(H + feasible.combination(self.nu))
            of_cone -= np.vdot(self.nu, excess)
        of_penalty = problem.penalty_function.stationarity_gap(H, self.M)
        return _finite_or_infinite(of_terms + (of_cone + of_penalty))

    def within(self, tol: float) -> bool:
        return self.gap <= tol * self.value < np.inf

    def is_finite(self) -> bool:
        return all(np.isfinite(part).all() for part in (self.L, self.R, self.alpha, self.nu))

    def with_alpha(self, alpha: Floats) -> Point:
        return Point(self.relaxation, self.L, self.R, alpha, self.nu)

    def settled(self) -> Mask:
        """The rows whose α is far nearer to its default than r_p is to where the loss bends."""
        relaxation = self.relaxation
        loss = relaxation.loss
        departure = np.abs(self.alpha - loss.slope(self.residuals)) / relaxation.alpha_unit
        yardstick = relaxation.choices.policy.yardstick(relaxation.rows.margin)
        return SETTLED * departure * yardstick < loss.beyond(self.residuals)

    def lifted(self) -> Point:
        """The same point on all the terms that are held, if it is on a working set of them."""
        return self.relaxation.lift(self)

    def witness(self, tol: float = 0.0) -> Witness:
        """It lists the terms whose α might not be the default. The proof settles which really are not."""
        if self.exact is not None:
            return self.exact
        point = self.lifted()
        listed = point.relaxation.choices.policy.to_list(point, tol)
        return point.relaxation.witness(point, listed)


def _finite_or_infinite(value: Floats | float) -> float:
    return float(value) if np.isfinite(value) else np.inf
