"""The dual method, which also polishes a conic answer: the proximal point method, by semismooth Newton.

Divide the relaxation by 2λ and each row by ‖d_p‖², so that it reads ½‖M − B‖² + Σ cap_p [r_p]₊. For the
current multipliers a ∈ [0, cap] and Z ⪰ 0, a step minimises the augmented Lagrangian over M. Its gradient is

    M − B + Σ a⁺_p s_p u_p u_pᵀ − Z⁺,   a⁺ = clip(a + σ r(M), 0, cap),   Z⁺ = Π₊(Z − σM),

and a⁺, Z⁺ are the next multipliers. As σ grows this becomes Newton's method on d_pᵀ Π₊(B(α)) d_p = γ_p,
but it converges from any start, and ties do no harm.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.terms.differences import Differences, triangle
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.band import MOST_PAIRS
from mhtl_cvx.solver.multipliers import CALL_WORK, ThinSystem
from mhtl_cvx.solver.relaxation import Point, Relaxation
from mhtl_cvx.solver.stages import interior
from mhtl_cvx.solver.task import Events, Note, Task
from mhtl_cvx.solver.working_set import solve_growing

GROWTH = (8.0, 3.0, 2.0, 1.5, 1.2)
"""What σ is multiplied by after a subproblem that took 1, 2, ... Newton steps."""

LARGEST_SIGMA = 1e11
"""Past this, the rounding of r_p swamps the multipliers."""

WIDE_SIGMA = 50.0
"""A wide problem starts no higher: its cone would make the first subproblems take dozens of steps."""

INEXACT = 2.0
"""A subproblem is solved once ‖gradient‖² is below this times the multipliers’ squared movement over σ."""

ROUNDING_GAP = 1e-13
"""A relative gap that stops falling below this has met the rounding of doubles."""

AIM = 1e-15
"""The last steps converge so quickly that a wider tolerance would save next to nothing."""

EARLY = 2
"""But a wide problem's steps are dear, so it is proven once it is this many times within the tolerance."""

ROUGH = 1e-6
"""A run that ends above this relative gap has failed, and more pairs would not help it."""

SMOOTH_PATIENCE = 3
"""With a smooth loss a step costs nearly an interior-point step, so the budget is this many times larger."""

PROMISING = 0.03
"""A run that is not within this relative gap after a quarter of its budget hardly ever finishes in time."""

MOST_INNER_STEPS = 12
"""A subproblem that takes more is left unfinished: the next multipliers make it easier."""

MOST_TRIALS = 12
"""In a line search. Each costs an eigendecomposition."""

STEP_WORK = 1e7
"""The interpreter's share of a step, counted in multiplications."""

LIKELY_CG_STEPS, MOST_CG_STEPS = 100, 300
"""A system that needs more than the most is better left to the interior-point method."""


def run(task: Task) -> Events:
    """The budget is the work of so many interior-point steps."""
    total, smooth = task.budget * interior.step_work(task.problem), task.problem.loss_function.smooth
    work = _Allowance(total)

    def method(start: Point) -> Events:
        return _descend(task, start, _Allowance(SMOOTH_PATIENCE * total) if smooth else work)

    # Most pairs bend a smooth loss, so all are open, and each sample of them is a fresh start.
    size = 2 * MOST_PAIRS if smooth else working_size(task.problem.d)
    yield from solve_growing(task, method, task.point.lifted(), size)


def working_size(d: int) -> int:
    """A few rows for each that can end on its margin, or as many as cost nothing."""
    return max(1500, 2 * d * (d + 1))


@dataclass
class _Allowance:
    """Counts multiplications. Seconds would not give the same bits twice."""

    total: float
    spent: float = 0.0

    def lasts(self, best: Point) -> bool:
        return self.spent < (self.total if best.within(PROMISING) else self.total / 4)


@dataclass(frozen=True)
class _State:
    """The augmented Lagrangian at M. `values` and `vectors` are the eigenpairs of Z − σM."""

    M: Floats
    r: Floats
    a: Floats
    values: Floats
    vectors: Floats
    Z: Floats


class Scaled:
    """A relaxation in the form ½‖M − B‖² + Σ cap_p [r_p]₊, with rows `U` of unit length."""

    def __init__(self, relaxation: Relaxation) -> None:
        self.relaxation, self.lam, rows = relaxation, relaxation.problem.lam, relaxation.rows
        self.lengths = lengths = rows.differences.lengths()
        lengths[lengths == 0] = 1.0
        self.U, self.sign = rows.differences.scaled(1 / lengths), rows.sign
        self.margin, self.cap = rows.margin / lengths, rows.weight * lengths / (2 * self.lam)
        self.B = relaxation.problem.source - relaxation.G / (2 * self.lam)

    def point(self, a: Floats, r: Floats, values: Floats, vectors: Floats, sigma: float) -> Point:
        """Both factors from the eigenpairs of Z − σM, so that ⟨M, Z⟩ = 0."""
        L = vectors.T[values < 0] * np.sqrt(-values[values < 0] / sigma)[:, None]
        R = vectors.T[values > 0] * np.sqrt(2 * self.lam * values[values > 0])[:, None]
        return Point(self.relaxation, L, R, np.where(self.cap > 0, a / self.cap, r > 0))


class _Lagrangian(Scaled):
    """For the hinge."""

    enough = 0.0
    """A subproblem is also solved once its gradient would add this share to the gap."""

    def __init__(self, start: Point, work: _Allowance) -> None:
        super().__init__(start.relaxation)
        self.work, self.loss = work, start.relaxation.problem.loss_function
        self.a, self.Z, self.sigma = self.cap * start.alpha, start.R.T @ start.R / (2 * self.lam), 1.0

    def at(self, M: Floats, r: Floats | None = None) -> _State:
        r = self.sign * (self.U.distances(M) - self.margin) if r is None else r
        values, vectors = np.linalg.eigh(self.Z - self.sigma * M)
        first = int(np.searchsorted(values, 0))
        root = vectors[:, first:] * np.sqrt(values[first:])
        return _State(M, r, self.multipliers(r), values, vectors, root @ root.T)

    def multipliers(self, r: Floats) -> Floats:
        return np.minimum(np.maximum(self.a + self.sigma * r, 0), self.cap)

    def bending(self, state: _State) -> Differences:
        """Rows for which the pairs' part of the Hessian is σ AᵀA."""
        return self.U.take((state.a > 0) & (state.a < self.cap))

    def first_sigma(self, M: Floats) -> float:
        """As large as it can be while the pairs that may end on their margins are still inside the box."""
        room, d = np.sort(np.nan_to_num(np.abs(self.at(M).r) / self.cap, nan=np.inf)), len(M)
        reach = room[min(d * (d + 1) // 2 + 5, len(room) // 2)] if len(room) else np.inf
        return float(np.clip(0.5 / reach, 1.0, 1e6 if d <= linalg.NARROW else WIDE_SIGMA))

    def gradient(self, state: _State) -> Floats:
        return state.M - self.B + self.U.scatter(self.sign * state.a) - state.Z

    def movement(self, state: _State) -> float:
        return float(np.sum((state.a - self.a) ** 2) + np.sum((state.Z - self.Z) ** 2))

    def newton_step(self, state: _State, gradient: Floats, check_time: Callable[[], None]) -> _State:
        V = state.vectors
        kernel = 1 / (1 + self.sigma * linalg.projection_slopes(state.values))
        rotated, work = _direction(
            self.bending(state).mapped(V), state.values, kernel, self.sigma, V.T @ gradient @ V, check_time
        )
        self.work.spent += work + STEP_WORK + 3 * self.U.work + V.size * min(100 * len(V), 12 * len(V) + 8800)
        step = V @ rotated @ V.T
        slope, curvature = float(np.vdot(gradient, step)), float(np.vdot(rotated, rotated / kernel))
        return self._line_search(state, (step + step.T) / 2, slope, curvature) if slope < 0 else state

    def _line_search(self, state: _State, step: Floats, slope: float, curvature: float) -> _State:
        """Find where the derivative along the step vanishes; it keeps its accuracy where the value does not.

        The hinges' part is piecewise linear, and is tabulated exactly. The rest is taken as linear between
        the two trials that bracket the root.
        """
        along, length = self.sign * self.U.distances(step), np.vdot(step, step)
        times, hinges = self._pairs_derivative(state, along)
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

    def _pairs_derivative(self, state: _State, along: Floats) -> tuple[Floats, Floats]:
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


class _SmoothLagrangian(_Lagrangian):
    """A smooth loss has a = cap · ℓ′, so only the cone keeps a multiplier, and the steps are Newton's own."""

    enough = 0.01

    def multipliers(self, r: Floats) -> Floats:
        return self.cap * self.loss.slope(r * self.lengths)

    def bending(self, state: _State) -> Differences:
        stiffness = self.cap * self.lengths * self.loss.curvature(state.r * self.lengths) / self.sigma
        return self.U.take(stiffness > 0).scaled(np.sqrt(stiffness[stiffness > 0]))

    def first_sigma(self, M: Floats) -> float:
        """So that the cone is about as stiff as the loss."""
        return float(np.clip(np.sum(self.bending(self.at(M)).lengths() ** 2) / len(M) ** 2, 10, 1e6))

    def movement(self, state: _State) -> float:
        return float(np.sum((state.Z - self.Z) ** 2))

    def _pairs_derivative(self, state: _State, along: Floats) -> tuple[Floats, Floats]:
        """The same at a few lengths."""
        times = np.array([0, 1 / 64, 1 / 8, 0.5, 1])
        return times, np.array(
            [t and along @ (self.multipliers(state.r + t * along) - state.a) for t in times]
        )


def _direction(
    U: Differences,
    values: Floats,
    kernel: Floats,
    sigma: float,
    gradient: Floats,
    check_time: Callable[[], None],
) -> tuple[Floats, float]:
    """T with T/kernel + σ AᵀA(T) = −gradient, and the multiplications that it took.

    The system is factored in the smaller of its two spaces, unless conjugate gradients should cost less.
    """
    p, d = len(U), len(kernel)
    if p == 0:
        return -kernel * gradient, 0
    m, right = d * (d + 1) // 2, U.distances(kernel * gradient)
    work = min(p * p * (m / 2 + p / 6) + 100 * p * m, U.newton_work + m**3 / 6)
    if d > linalg.NARROW or work > LIKELY_CG_STEPS * (2 * U.work + CALL_WORK):
        system = ThinSystem(U, kernel, int(np.sum(values <= 0)), np.full(p, 1 / sigma), check_time)
        # The residual comes back into the step multiplied by σ.
        atol = 0.1 * np.sqrt(np.vdot(gradient, kernel * gradient)) / sigma
        v, work = system.solve(right, atol, MOST_CG_STEPS), system.work
    elif p <= m:
        v = linalg.multiplier_solver(U, kernel, 1 / sigma)(right)
    else:
        a, b = triangle(d)
        ridge = np.where(a == b, 1, 0.5) / kernel[a, b] / sigma
        solve = linalg.cholesky_solver(U.newton_matrix(np.ones(p)), ridge)
        return linalg.unpack(solve(-gradient[a, b] / sigma), len(kernel)), work
    return kernel * (U.scatter(v) - gradient), work


def _descend(task: Task, best: Point, work: _Allowance) -> Iterator[Point | Note]:
    """Each point that is the best so far, and the last of them again as final, unless it is rough."""
    kind = _SmoothLagrangian if task.problem.loss_function.smooth else _Lagrangian
    lagrangian, M, stalls = kind(best, work), best.L.T @ best.L, 0
    early = task.tol / EARLY if task.problem.d > linalg.NARROW else 0.0
    try:
        lagrangian.sigma = lagrangian.first_sigma(M)
        while work.lasts(best) and stalls < 2 and not best.within(AIM):
            state, taken = _minimise(task, lagrangian, M, best)
            point = lagrangian.point(state.a, state.r, state.values, state.vectors, lagrangian.sigma)
            at_the_floor = lagrangian.sigma == LARGEST_SIGMA or best.within(ROUNDING_GAP)
            stalls = stalls + 1 if at_the_floor and point.gap > best.gap / 2 else 0
            if point.gap < best.gap:
                yield (best := point)
                if best.within(early) and not best.within(AIM):
                    yield replace(best, final=True)
                    early = 0.0
            M, lagrangian.a, lagrangian.Z = state.M, state.a, state.Z
            lagrangian.sigma = min(lagrangian.sigma * GROWTH[min(taken, len(GROWTH)) - 1], LARGEST_SIGMA)
    except np.linalg.LinAlgError as error:
        yield Note(error=error)
    if best.within(ROUGH):
        yield replace(best, final=True)


def _minimise(task: Task, lagrangian: _Lagrangian, M: Floats, best: Point) -> tuple[_State, int]:
    """Roughly minimise over M, with the multipliers held. Gives the number of Newton steps too."""
    state, taken = lagrangian.at(M), 0
    gradient = lagrangian.gradient(state)
    while taken < MOST_INNER_STEPS:
        task.check_time()
        before, state, taken = state, lagrangian.newton_step(state, gradient, task.check_time), taken + 1
        gradient = lagrangian.gradient(state)
        most = INEXACT * lagrangian.movement(state) / lagrangian.sigma
        solved = np.vdot(gradient, gradient) <= max(most, lagrangian.enough * best.gap / lagrangian.lam)
        if solved or _is_rounding(state.M - before.M, state.M) or not lagrangian.work.lasts(best):
            break
    return state, taken


def _is_rounding(change: Floats, M: Floats) -> bool:
    return bool(np.vdot(change, change) <= 1e-30 * np.vdot(M, M))
