"""Polishing the multipliers: the proximal point method on the dual, each step by semismooth Newton.

Divide the relaxation by 2λ and each row by ‖d_p‖², so that it reads ½‖M − B‖² + Σ cap_p [r_p]₊. For the
current multipliers a ∈ [0, cap] and Z ⪰ 0, a step minimises the augmented Lagrangian over M. Its gradient is

    M − B + Σ a⁺_p s_p u_p u_pᵀ − Z⁺,   a⁺ = clip(a + σ r(M), 0, cap),   Z⁺ = Π₊(Z − σM),

and a⁺, Z⁺ are the next multipliers. As σ grows this becomes Newton's method on d_pᵀ Π₊(B(α)) d_p = γ_p,
but it converges from any start, and ties do no harm.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver.clock import Clock
from mhtl_cvx.solver.jacobian import adjoint, newton_direction, projection_slopes, quadratic
from mhtl_cvx.solver.relaxation import Point, Relaxation, squared_rows

GROWTH = 6.0
LARGEST_SIGMA = 1e11
"""Past this, the rounding of r_p swamps the multipliers."""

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
        step = V @ newton_direction(self.U[free] @ V, kernel, self.sigma, V.T @ gradient @ V) @ V.T
        return self._line_search(state, (step + step.T) / 2, float(np.vdot(gradient, step)))

    def _line_search(self, state: _State, step: Floats, slope: float) -> _State:
        """Regula falsi on the derivative, which keeps its accuracy where the value has lost it."""
        along, curvature = self.sign * quadratic(self.U, step), np.vdot(step, step)
        low, high, t, best = (0.0, slope), (1.0, np.inf), 1.0, state
        for _ in range(MOST_TRIALS if slope < 0 else 0):
            trial = self.at(state.M + t * step, state.r + t * along)
            here = slope + t * curvature + (trial.a - state.a) @ along - np.vdot(trial.Z - state.Z, step)
            if abs(here) <= -0.2 * slope or (t == 1 and here < 0):
                return trial
            if here < 0:
                low, high, best = (t, here), (high[0], high[1] / 2), trial
            else:
                high = t, here
            t = low[0] + (high[0] - low[0]) * max(low[1] / (low[1] - high[1]), 0.05)
        return best

    def point(self, state: _State) -> Point:
        """Both factors from one eigendecomposition, so that ⟨M, Z⟩ = 0."""
        values, rows = state.values, state.vectors.T
        L = rows[values < 0] * np.sqrt(-values[values < 0] / self.sigma)[:, None]
        R = rows[values > 0] * np.sqrt(2 * self.lam * values[values > 0])[:, None]
        return Point(L, R, np.where(self.cap > 0, state.a / self.cap, state.r > 0))


def polish(relaxation: Relaxation, start: Point, accuracy: float, clock: Clock) -> Point:
    """The point of least gap that was met on the way to a relative gap of `accuracy`."""
    best, least = start, relaxation.gap(start)
    lagrangian, M = _Lagrangian(relaxation, start), start.L.T @ start.L
    steps = stalls = 0
    try:
        lagrangian.sigma = _first_sigma(lagrangian, M)
        while steps < MOST_STEPS and stalls < 2 and least > accuracy * relaxation.value(best.L):
            state, solved = lagrangian.at(M), False
            gradient = lagrangian.gradient(state)
            for _ in range(MOST_INNER_STEPS):
                clock.check()
                steps += 1
                before, state = state, lagrangian.newton_step(state, gradient)
                gradient = lagrangian.gradient(state)
                solved = np.vdot(gradient, gradient) <= 0.2 * lagrangian.movement(state) / lagrangian.sigma
                if solved or state is before or _is_rounding(state.M - before.M, state.M):
                    break
            point = lagrangian.point(state)
            gap = relaxation.gap(point)
            at_the_floor = lagrangian.sigma == LARGEST_SIGMA or least < 1e-13 * relaxation.value(best.L)
            stalls = stalls + 1 if at_the_floor and gap > least / 2 else 0
            if gap < least:
                best, least = point, gap
            M, lagrangian.a, lagrangian.Z = state.M, state.a, state.Z
            lagrangian.sigma = min(lagrangian.sigma * (GROWTH if solved else 1.5), LARGEST_SIGMA)
    except np.linalg.LinAlgError:
        pass
    return best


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
