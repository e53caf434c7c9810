"""The augmented Lagrangian that the dual method minimises, and its Newton step.

Divide the relaxation by 2λ and each row by ‖d_p‖², so that it reads ½‖M − B‖² + Σ cap_p [r_p]₊. For the
current multipliers a ∈ [0, cap] and Z ⪰ 0, the gradient of the augmented Lagrangian in M is

    M − B + Σ a⁺_p s_p u_p u_pᵀ − Z⁺,   a⁺ = clip(a + σ r(M), 0, cap),   Z⁺ = Π₊(Z − τM).

σ is the stiffness of the pairs, and τ that of the cone. They are equal, unless σ is kept low on purpose.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.terms.held import Operator
from mhtl_cvx.solver.linalg import projection_slopes
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation

MOST_TRIALS = 12
"""In a line search. Each costs an eigendecomposition."""

STEP_WORK = 1e7
"""The interpreter's share of a step, counted in multiplications."""


BEND_SHARE = 64
"""A subproblem leaves about this many times less gap than the pairs inside their boxes could at most."""

STIFF_CONE = 100
"""Where σ is kept low, τ is this many times σ. A softer cone leaves M too far outside it."""


class Scaled:
    """A relaxation with the squared penalty, in the form above. The rows `U` have unit length."""

    def __init__(self, relaxation: Relaxation) -> None:
        rows = relaxation.rows
        self.relaxation = relaxation
        self.lam = relaxation.problem.lam
        self.lengths = rows.differences.sizes()
        self.lengths[self.lengths == 0] = 1.0
        self.U = rows.differences.scaled(1 / self.lengths)
        self.sign = rows.sign
        self.margin = rows.margin / self.lengths
        self.cap = rows.weight * self.lengths / (2 * self.lam)
        self.B = relaxation.problem.source - relaxation.G / (2 * self.lam)

    def point(self, a: Floats, r: Floats, values: Floats, vectors: Floats, tau: float) -> Point:
        """Both factors come from the eigenpairs of Z − τM, so that ⟨M, Z⟩ = 0."""
        L = vectors.T[values < 0] * np.sqrt(-values[values < 0] / tau)[:, None]
        R = vectors.T[values > 0] * np.sqrt(2 * self.lam * values[values > 0])[:, None]
        return Point(self.relaxation, L, R, np.where(self.cap > 0, a / self.cap, r > 0))


@dataclass(frozen=True)
class State:
    """The augmented Lagrangian at M. `a` and `Z` are the next multipliers, a⁺ and Z⁺."""

    M: Floats
    r: Floats
    a: Floats
    Z: Floats
    values: Floats
    """With `vectors`, the eigenpairs of Z − τM for the current Z."""
    vectors: Floats


class _Trial(NamedTuple):
    """A length along a step, and there the derivative of all but the pairs' part."""

    t: float
    derivative: float


class Lagrangian(Scaled, ABC):
    enough: ClassVar[float]
    """A subproblem is also solved once its gradient would add this share to the gap."""

    def __init__(self, start: Point) -> None:
        super().__init__(start.relaxation)
        self.system = start.relaxation.choices.system
        self.loss = start.relaxation.loss
        self.a = self.cap * start.alpha
        self.Z = start.R.T @ start.R / (2 * self.lam)
        self.sigma = 1.0
        self._least_tau = 0.0

    @property
    def tau(self) -> float:
        return max(self.sigma, self._least_tau)

    def begin(self, M: Floats, allowed_gap: float) -> None:
        """Choose the first stiffness. Where a wide gap is allowed, a low one takes fewer Newton steps."""
        r = self.residuals(M)
        self.sigma = self.first_sigma(r)
        if allowed_gap > 0 and (enough := self.sigma_for_gap(r, allowed_gap)) < self.sigma:
            self.sigma = enough
            self.a = self.cap / 2  # Then each hinge is rounded off on both sides of its kink.
            self._least_tau = STIFF_CONE * enough

    @abstractmethod
    def multipliers(self, r: Floats) -> Floats:
        """a⁺."""

    @abstractmethod
    def bending(self, r: Floats, a: Floats) -> Operator:
        """Rows for which the pairs' part of the Hessian is σ AᵀA."""

    @abstractmethod
    def first_sigma(self, r: Floats) -> float:
        """For a run from these residuals to the optimum."""

    def sigma_for_gap(self, r: Floats, gap: float) -> float:
        """One at which a single subproblem leaves about this gap."""
        return np.inf

    @abstractmethod
    def movement(self, state: State) -> float:
        """The squared distance from the current multipliers to the next, with Z's share times σ/τ."""

    @abstractmethod
    def _pairs_derivative(self, state: State, along: Floats) -> tuple[Floats, Floats]:
        """Lengths t from 0 to 1, and along · (a⁺(t) − a⁺(0)) at each. It is about linear between them."""

    def residuals(self, M: Floats) -> Floats:
        return self.sign * (self.U.distances(M) - self.margin)

    def at(self, M: Floats, r: Floats) -> State:
        """`r` has the residuals of M."""
        values, vectors = np.linalg.eigh(self.Z - self.tau * M)
        first = int(np.searchsorted(values, 0))
        root = vectors[:, first:] * np.sqrt(values[first:])
        return State(M, r, self.multipliers(r), root @ root.T, values, vectors)

    def gradient(self, state: State) -> Floats:
        return state.M - self.B + self.U.scatter(self.sign * state.a) - state.Z

    def newton_step(
        self, state: State, gradient: Floats, check_time: Callable[[], None]
    ) -> tuple[State, float]:
        """The state after it, and about the multiplications that it took."""
        V = state.vectors
        kernel = 1 / (1 + self.tau * projection_slopes(state.values))
        rotated_gradient = V.T @ gradient @ V
        U = self.bending(state.r, state.a).mapped(V)
        if len(U):
            rotated, work = self.system.dual_direction(
                U, state.values, kernel, self.sigma, rotated_gradient, check_time
            )
        else:
            rotated = -kernel * rotated_gradient
            work = 0
        eigendecompositions = V.size * min(100 * len(V), 12 * len(V) + 8800)
        work = work + STEP_WORK + 3 * self.U.work + eigendecompositions
        step = V @ rotated @ V.T
        slope = float(np.vdot(gradient, step))
        if not slope < 0:
            return state, work
        curvature = float(np.vdot(rotated, rotated / kernel))
        return self._line_search(state, (step + step.T) / 2, slope, curvature), work

    def _line_search(self, state: State, step: Floats, slope: float, curvature: float) -> State:
        """Find where the derivative along the step vanishes; it keeps its accuracy where the value does not.

        The pairs' part is tabulated. The rest is taken as linear between the trials that bracket the root.
        """
        along = self.sign * self.U.distances(step)
        squared_length = np.vdot(step, step)
        times, of_pairs = self._pairs_derivative(state, along)
        low = _Trial(0.0, slope)
        high = _Trial(1.0, slope + curvature)
        best = state
        for _ in range(MOST_TRIALS):
            rise = (high.derivative - low.derivative) / (high.t - low.t)
            t = float(np.interp(0.0, of_pairs + (low.derivative + (times - low.t) * rise), times))
            trial = self.at(state.M + t * step, state.r + t * along)
            of_rest = slope + t * squared_length - np.vdot(trial.Z - state.Z, step)
            derivative = of_rest + (trial.a - state.a) @ along
            is_flat = 0.7 * slope <= derivative <= -0.1 * slope
            if is_flat or (t == 1 and derivative < 0) or not low.t < t <= high.t:
                return trial
            if derivative > 0:
                high = _Trial(t, of_rest)
            elif t == high.t:
                return trial
            else:  # The cone bends further on: halving the far end's excess keeps the bracket shrinking.
                excess = max(high.derivative + np.interp(high.t, times, of_pairs), 0.0)
                low = _Trial(t, of_rest)
                high = _Trial(high.t, high.derivative - excess / 2)
                best = trial
        return best


class OfHinge(Lagrangian):
    enough = 0.0

    def multipliers(self, r: Floats) -> Floats:
        return np.minimum(np.maximum(self.a + self.sigma * r, 0), self.cap)

    def bending(self, r: Floats, a: Floats) -> Operator:
        return self.U.take((a > 0) & (a < self.cap))

    def first_sigma(self, r: Floats) -> float:
        """As large as it can be while the pairs that may end on their margins are still inside the box."""
        d = len(self.B)
        room = np.sort(self._room(r))
        reach = room[min(d * (d + 1) // 2 + 5, len(room) // 2)] if len(room) else np.inf
        return float(np.clip(0.5 / reach, 1.0, self.system.largest_first_sigma))

    def sigma_for_gap(self, r: Floats, gap: float) -> float:
        """A pair that is inside its box adds up to 2λ · cap²/σ to the gap."""
        room = self._room(r)
        order = np.argsort(room)
        costs = 2 * self.lam * np.cumsum(self.cap[order] ** 2) / (BEND_SHARE * gap)
        inside = int(np.searchsorted(costs * room[order], 1.0))
        return float(costs[inside]) if inside < len(costs) and costs[inside] > 0 else np.inf

    def _room(self, r: Floats) -> Floats:
        """A pair is inside its box while 1/σ is above this."""
        return np.nan_to_num(np.abs(r) / self.cap, nan=np.inf)

    def movement(self, state: State) -> float:
        of_cone = np.sum((state.Z - self.Z) ** 2) * (self.sigma / self.tau)
        return float(np.sum((state.a - self.a) ** 2) + of_cone)

    def _pairs_derivative(self, state: State, along: Floats) -> tuple[Floats, Floats]:
        """Exactly: it is piecewise linear, and bends where a multiplier enters or leaves its box."""
        origin = self.a + self.sigma * state.r
        speed = self.sigma * along
        at_zero = -origin / speed
        at_cap = (self.cap - origin) / speed
        enters = np.maximum(np.minimum(at_zero, at_cap), 0)
        leaves = np.minimum(np.maximum(at_zero, at_cap), 1)
        met = enters < leaves
        bends = (speed * along)[met]
        times = np.concatenate([[0.0, 1.0], enters[met], leaves[met]])
        order = times.argsort()
        times = times[order]
        slopes = np.concatenate([[0.0, 0.0], bends, -bends])[order].cumsum()
        return times, np.concatenate([[0.0], (slopes[:-1] * (times[1:] - times[:-1])).cumsum()])


class OfSmoothLoss(Lagrangian):
    """A smooth loss has a = cap · ℓ′, so only the cone keeps a multiplier, and the steps are Newton's own."""

    enough = 0.01

    def multipliers(self, r: Floats) -> Floats:
        return self.cap * self.loss.slope(r * self.lengths)

    def bending(self, r: Floats, a: Floats) -> Operator:
        stiffness = self.cap * self.lengths * self.loss.curvature(r * self.lengths) / self.sigma
        return self.U.take(stiffness > 0).scaled(np.sqrt(stiffness[stiffness > 0]))

    def first_sigma(self, r: Floats) -> float:
        """So that the cone is about as stiff as the loss."""
        rows = self.bending(r, self.multipliers(r))
        return float(np.clip(np.sum(rows.sizes() ** 2) / self.B.size, 10, 1e6))

    def movement(self, state: State) -> float:
        return float(np.sum((state.Z - self.Z) ** 2))

    def _pairs_derivative(self, state: State, along: Floats) -> tuple[Floats, Floats]:
        times = np.array([0, 1 / 64, 1 / 8, 0.5, 1])
        later = [along @ (self.multipliers(state.r + t * along) - state.a) for t in times[1:]]
        return times, np.array([0.0, *later])
