"""Polishing the multipliers: the proximal point method on the dual, each step by semismooth Newton.

Divide the relaxation by 2λ and each row by ‖d_p‖², so that it reads ½‖M − B‖² + Σ cap_p [r_p]₊. For the
current multipliers a ∈ [0, cap] and Z ⪰ 0, a step minimises the augmented Lagrangian over M. Its gradient is

    M − B + Σ a⁺_p s_p u_p u_pᵀ − Z⁺,   a⁺ = clip(a + σ r(M), 0, cap),   Z⁺ = Π₊(Z − σM),

and a⁺, Z⁺ are the next multipliers. As σ grows this becomes Newton's method on d_pᵀ Π₊(B(α)) d_p = γ_p,
but it converges from any start, and ties do no harm.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver.clock import Clock
from mhtl_cvx.solver.jacobian import adjoint, newton_direction, projection_slopes, quadratic
from mhtl_cvx.solver.relaxation import Point, Relaxation, squared_rows

GROWTH = (8.0, 3.0, 2.0, 1.5, 1.2)
"""What σ is multiplied by after a subproblem that took 1, 2, ... Newton steps."""

LARGEST_SIGMA = 1e11
"""Past this, the rounding of r_p swamps the multipliers."""

INEXACT = 2.0
"""A subproblem is solved once ‖gradient‖² is below this times the multipliers’ squared movement over σ."""

ROUNDING_GAP = 1e-13
"""A relative gap that stops falling below this has met the rounding of doubles."""

MOST_STEPS = 150
MOST_INNER_STEPS = 12
MOST_TRIALS = 12


@dataclass(frozen=True)
class _State:
    """The augmented Lagrangian at M. `values` and `vectors` are the eigenpairs of Z − σM."""

    M: Floats
    r: Floats
    a: Floats
    values: Floats
    vectors: Floats
    Z: Floats


class _Lagrangian:
    def __init__(self, relaxation: Relaxation, start: Point) -> None:
        self.lam = lam = relaxation.problem.lam
        lengths = squared_rows(relaxation.D)
        lengths[lengths == 0] = 1.0
        self.U, self.sign = relaxation.D / np.sqrt(lengths)[:, None], relaxation.sign
        self.margin, self.cap = relaxation.margin / lengths, relaxation.weight * lengths / (2 * lam)
        self.B = relaxation.problem.source - relaxation.G / (2 * lam)
        self.a, self.Z, self.sigma = self.cap * start.alpha, start.R.T @ start.R / (2 * lam), 1.0

    def at(self, M: Floats, r: Floats | None = None) -> _State:
        r = self.sign * (quadratic(self.U, M) - self.margin) if r is None else r
        values, vectors = np.linalg.eigh(self.Z - self.sigma * M)
        a = np.minimum(np.maximum(self.a + self.sigma * r, 0), self.cap)
        return _State(M, r, a, values, vectors, (vectors * np.maximum(values, 0)) @ vectors.T)

    def gradient(self, state: _State) -> Floats:
        return state.M - self.B + adjoint(self.U, self.sign * state.a) - state.Z

    def movement(self, state: _State) -> float:
        return float(np.sum((state.a - self.a) ** 2) + np.sum((state.Z - self.Z) ** 2))

    def newton_step(self, state: _State, gradient: Floats) -> _State:
        V, free = state.vectors, (state.a > 0) & (state.a < self.cap)
        kernel = 1 / (1 + self.sigma * projection_slopes(state.values))
        rotated = newton_direction(self.U[free] @ V, kernel, self.sigma, V.T @ gradient @ V)
        step = V @ rotated @ V.T
        slope, curvature = float(np.vdot(gradient, step)), float(np.vdot(rotated, rotated / kernel))
        return self._line_search(state, (step + step.T) / 2, slope, curvature) if slope < 0 else state

    def _line_search(self, state: _State, step: Floats, slope: float, curvature: float) -> _State:
        """Find where the derivative along the step vanishes; it keeps its accuracy where the value does not.

        The hinges' part is piecewise linear, and is tabulated exactly. The rest is taken as linear between
        the two trials that bracket the root.
        """
        along, length = self.sign * quadratic(self.U, step), np.vdot(step, step)
        times, hinges = self._hinge_derivative(state, along)
        low, high, best = (0.0, slope), (1.0, slope + curvature), state
        for _ in range(MOST_TRIALS):
            rest = low[1] + (times - low[0]) * ((high[1] - low[1]) / (high[0] - low[0]))
            t = float(np.interp(0.0, hinges + rest, times))
            trial = self.at(state.M + t * step, state.r + t * along)
            smooth = slope + t * length - np.vdot(trial.Z - state.Z, step)
            here = smooth + (trial.a - state.a) @ along
            if 0.7 * slope <= here <= -0.1 * slope or (t == 1 and here < 0) or not low[0] < t <= high[0]:
                return trial
            if here > 0:
                high = t, smooth
            elif t == high[0]:
                return trial
            else:  # The cone bends further on: halving the far end's excess keeps the bracket shrinking.
                excess = max(high[1] + np.interp(high[0], times, hinges), 0.0)
                low, high, best = (t, smooth), (high[0], high[1] - excess / 2), trial
        return best

    def _hinge_derivative(self, state: _State, along: Floats) -> tuple[Floats, Floats]:
        """The breakpoints in [0, 1] of t ↦ along · (a⁺(t) − a⁺(0)), and its values there."""
        origin, speed = self.a + self.sigma * state.r, self.sigma * along
        one, other = -origin / speed, (self.cap - origin) / speed
        enters, leaves = np.maximum(np.minimum(one, other), 0), np.minimum(np.maximum(one, other), 1)
        met = enters < leaves
        bends = (speed * along)[met]
        times = np.concatenate([[0.0, 1.0], enters[met], leaves[met]])
        order = times.argsort()
        times, slopes = times[order], np.concatenate([[0.0, 0.0], bends, -bends])[order].cumsum()
        return times, np.concatenate([[0.0], (slopes[:-1] * (times[1:] - times[:-1])).cumsum()])

    def point(self, state: _State) -> Point:
        """Both factors from one eigendecomposition, so that ⟨M, Z⟩ = 0."""
        values, rows = state.values, state.vectors.T
        L = rows[values < 0] * np.sqrt(-values[values < 0] / self.sigma)[:, None]
        R = rows[values > 0] * np.sqrt(2 * self.lam * values[values > 0])[:, None]
        return Point(L, R, np.where(self.cap > 0, state.a / self.cap, state.r > 0))


def polish(relaxation: Relaxation, start: Point, accuracy: float, clock: Clock) -> Point:
    """The point of least gap that was met on the way to a relative gap of `accuracy`."""
    best, least, scale = start, relaxation.gap(start), relaxation.value(start.L)
    lagrangian, M = _Lagrangian(relaxation, start), start.L.T @ start.L
    steps = stalls = 0
    with contextlib.suppress(np.linalg.LinAlgError):
        lagrangian.sigma = _first_sigma(lagrangian, M)
        while steps < MOST_STEPS and stalls < 2 and least > accuracy * scale:
            state, taken = _minimise(lagrangian, M, clock)
            point = lagrangian.point(state)
            gap = relaxation.gap(point)
            at_the_floor = lagrangian.sigma == LARGEST_SIGMA or least < ROUNDING_GAP * scale
            stalls = stalls + 1 if at_the_floor and gap > least / 2 else 0
            if gap < least:
                best, least, scale = point, gap, relaxation.value(point.L)
            M, lagrangian.a, lagrangian.Z, steps = state.M, state.a, state.Z, steps + taken
            lagrangian.sigma = min(lagrangian.sigma * GROWTH[min(taken, len(GROWTH)) - 1], LARGEST_SIGMA)
    return best


def _minimise(lagrangian: _Lagrangian, M: Floats, clock: Clock) -> tuple[_State, int]:
    """Roughly minimise over M, with the multipliers held. Gives the number of Newton steps too."""
    state, taken = lagrangian.at(M), 0
    gradient = lagrangian.gradient(state)
    while taken < MOST_INNER_STEPS:
        clock.check()
        before, state, taken = state, lagrangian.newton_step(state, gradient), taken + 1
        gradient = lagrangian.gradient(state)
        solved = np.vdot(gradient, gradient) <= INEXACT * lagrangian.movement(state) / lagrangian.sigma
        if solved or _is_rounding(state.M - before.M, state.M):
            break
    return state, taken


def _is_rounding(change: Floats, M: Floats) -> bool:
    return bool(np.vdot(change, change) <= 1e-30 * np.vdot(M, M))


def _first_sigma(lagrangian: _Lagrangian, M: Floats) -> float:
    """As large as it can be while the pairs that may end on their margins are still inside the box."""
    state = lagrangian.at(M)
    if len(state.r) == 0:
        return 1.0
    d = len(M)
    room = np.sort(np.nan_to_num(np.abs(state.r) / lagrangian.cap, nan=np.inf))
    reach = room[min(d * (d + 1) // 2 + 5, len(room) // 2)]
    return float(np.clip(0.5 / reach, 1.0, 1e6))
