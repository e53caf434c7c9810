"""The interior-point method in doubles, on all pairs if they fit. Its steps hardly depend on conditioning.

Its α are all strictly inside [0, 1], and a certificate would have to list them. So near the end comes a
*crossover*: the pairs that are settled get their default α, and the last steps are taken on the rest.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.differences import GATHER_COST, newton_work
from mhtl_cvx.solver import mehrotra
from mhtl_cvx.solver.arithmetic import CarefulDoubles, Doubles, Iterative
from mhtl_cvx.solver.band import MOST_PAIRS, widest_band
from mhtl_cvx.solver.linalg import NARROW, psd_factor, symmetric
from mhtl_cvx.solver.mehrotra import Iterate, Program, Variables
from mhtl_cvx.solver.relaxation import Point, Relaxation
from mhtl_cvx.solver.task import Events, Note, Task
from mhtl_cvx.solver.working_set import solve_growing

PAIR_WORK = 4000
"""What a step spends on each pair, counted in multiplications."""

WIDE_PRODUCTS = 100
"""A wide problem's step, with its preconditioner, costs about as much as so many products with its system."""

AIMS = 1e-12, 1e-8
"""It aims well below the tolerance, to leave room for rounding M to its rank, but within this range."""

CROSSOVER = 1e-7
"""The relative gap from which few pairs are unsettled."""

CROSSOVER_STEPS, CROSSOVER_TRIES = 12, 3
"""Where the settled pairs were right, one try of half as many steps is enough."""

INEXACT = 0.1
"""A direction whose error is more than this share of Z is worked out again, with more care."""

SHORT_STEP, MOST_SHORT_STEPS = 0.02, 5
"""After so many short steps in a row, the method has jammed."""


def step_work(problem: Problem) -> float:
    """About the multiplications that a step takes, the interpreter's share included."""
    pair_set, d = problem.terms.distinct, problem.d
    n, pairs = len(pair_set.X), min(len(pair_set), MOST_PAIRS)
    if d <= NARROW:
        system = min(newton_work(n, d, pairs)) + (d * (d + 1) // 2) ** 3 / 6
    else:
        system = 100 * d**3 + WIDE_PRODUCTS * 2 * (n * d * d + min(n * n, GATHER_COST * pairs) * d)
    return system + PAIR_WORK * pairs + 5e7


def run(task: Task) -> Events:
    """The budget counts steps."""
    L = task.best_factor()
    band = widest_band(task.problem, L, task.check_time)
    yield from solve_growing(task, lambda start: _solve(task, start), band.at(L), 2 * len(band))


def starts(task: Task, near: Point) -> Iterator[tuple[Floats, Floats]]:
    """W and its inverse, for runs that begin at M = W Wᵀ. A run can jam if that is not above M*.

    So they grow, and take more steps. The last two are sure to be above, since λ‖M* − M_S‖² ≤ F(M).
    """
    problem, coordinates = task.problem, task.coordinates()
    yield coordinates.W, coordinates.W_inverse
    yield coordinates.around(near.L)
    rows = np.vstack([near.L, psd_factor(problem.source)])
    yield coordinates.around(10 * rows)
    reach = np.sqrt(np.linalg.norm(problem.source) + np.sqrt(near.value / problem.lam))
    for factor in 100, 1000:
        yield coordinates.around(np.vstack([factor * rows, reach * np.eye(problem.d)]))


def _solve(task: Task, start: Point) -> Iterator[Point | Note]:
    aim = float(np.clip(task.tol / 40, *AIMS))
    for W, W_inverse in itertools.islice(starts(task, start), 0, 3, 2):
        path = _Path.of(start.relaxation, W, W_inverse, task.check_time)
        path = yield from _follow(task, path, max(aim, CROSSOVER), aim, task.budget)
        if path.point.within(100 * CROSSOVER):
            yield from _cross_over(task, path, aim)
            return


def _cross_over(task: Task, path: _Path, aim: float) -> Iterator[Point | Note]:
    """Finish on the unsettled pairs. If that turns others, try again with those, and at last with all."""
    keep, slopes = ~path.point.settled(), path.relaxation.slopes(path.point.L)
    for tries_left in reversed(range(CROSSOVER_TRIES)):
        end = yield from _follow(task, path.narrowed(keep), aim, aim, CROSSOVER_STEPS)
        turned = ~keep & path.relaxation.turned(end.point.L, slopes)
        if not turned.any():
            yield from end.answers()
        if keep.all():
            return
        nearest = path.relaxation.nearest(end.point.L, path.W, 2 * keep.sum())
        keep = keep | turned | nearest if turned.any() and tries_left > 1 else np.ones_like(keep)


def _follow(
    task: Task, path: _Path, until: float, aim: float, steps: int
) -> Generator[Point | Note, None, _Path]:
    """Step until the relative gap is `until`. Gives the end, wherever that is."""
    short = 0
    for _ in range(steps):
        if path.point.within(until) or short == MOST_SHORT_STEPS:
            break
        yield Note(f"gap {path.point.gap / path.point.value:.0e}")
        try:
            following = path.stepped(aim / 2)
            yield following.point
        except np.linalg.LinAlgError as error:
            yield Note(error=error)
            break
        path = following
        short = short + 1 if path.iterate.length < SHORT_STEP else 0
    return path


@dataclass(frozen=True)
class _Path:
    """An iterate for the relaxation in the coordinates M = W N Wᵀ, and normalised."""

    relaxation: Relaxation
    W: Floats
    W_inverse: Floats
    iterate: Iterate
    infeasibility: float
    """What the gradient's residual adds to the gap. It is carried along, since rounding would swamp it."""
    roots: Floats
    """How much the axes have been stretched since the start."""
    check_time: Callable[[], None]

    @staticmethod
    def of(relaxation: Relaxation, W: Floats, W_inverse: Floats, check_time: Callable[[], None]) -> _Path:
        program = _program(relaxation, W, None, check_time)
        iterate = Iterate.first(program, 1.0)
        return _Path(relaxation, W, W_inverse, iterate, 0.0, np.ones(len(W)), check_time)._measured()

    def _measured(self) -> _Path:
        problem = self.relaxation.problem
        residual = self.W_inverse.T @ self.iterate.stationarity @ self.W_inverse * problem.scale
        return replace(self, infeasibility=float(np.sum((residual / (2 * np.sqrt(problem.lam))) ** 2)))

    def stepped(self, aim: float) -> _Path:
        program, least_gap = self.iterate.program, aim * self.point.value / self.relaxation.problem.scale
        iterate = self.iterate.step(least_gap)
        if iterate.error > INEXACT and type(program.arithmetic) is Doubles:
            program = replace(program, arithmetic=CarefulDoubles(program.arithmetic.rows))
            iterate = replace(self.iterate, program=program).step(least_gap)
        return replace(self, iterate=iterate, infeasibility=self.infeasibility * (1 - iterate.length) ** 2)

    def narrowed(self, keep: Mask) -> _Path:
        """With the other rows at their default α, and in coordinates where N = I, which round the least."""
        relaxation, x = self.relaxation.narrowed(keep, self.relaxation.slopes(self.point.L)), self.iterate.x
        vectors, roots, _ = np.linalg.svd(np.linalg.cholesky(x.N))
        T, T_inverse = vectors * roots, (vectors / roots).T
        program = _program(relaxation, self.W @ T, self.iterate.program.cone, self.check_time)
        Z = np.linalg.cholesky(x.Z).T @ T
        iterate = Iterate(program, Variables(np.eye(len(T)), Z.T @ Z, *(part[keep] for part in x[2:])))
        W, W_inverse = self.W @ T, T_inverse @ self.W_inverse
        return _Path(relaxation, W, W_inverse, iterate, 0.0, roots, self.check_time)._measured()

    @cached
    def point(self) -> Point:
        x, unit = self.iterate.x, self.relaxation.problem.scale
        L, R = np.linalg.cholesky(x.N).T @ self.W.T, np.linalg.cholesky(x.Z * unit).T @ self.W_inverse
        program, gap = self.iterate.program, self.iterate.gap
        alpha = program.alpha(x)
        if program.loss.smooth:  # Its conditions are not linear, so they may not hold yet.
            gap = max(gap, program.weight @ program.loss.shortfall(program.residuals(x.N), alpha))
        alpha *= self.relaxation.alpha_unit
        return Point(self.relaxation, L, R, alpha, stated_gap=gap * unit + self.infeasibility)

    def answers(self) -> Iterator[Point]:
        """Without the part of M that is vanishing, so that it has its rank, and then as it stands."""
        x, point = self.iterate.x, replace(self.point, final=True)
        grid = np.outer(self.roots, self.roots)
        values, vectors = np.linalg.eigh(x.N * grid)
        stays = values > np.einsum("ak,ak->k", vectors, x.Z / grid @ vectors) / self.iterate.program.cone
        if not stays.all():
            yield replace(point, L=(vectors * np.sqrt(values.clip(0))).T[stays][::-1] / self.roots @ self.W.T)
        yield point


def _program(
    relaxation: Relaxation, W: Floats, cone: float | None, check_time: Callable[[], None]
) -> Program:
    problem, (rows, loss) = relaxation.problem, relaxation.normalised(W)
    P = W.T @ W * np.sqrt(2 * problem.lam / problem.scale)
    C = symmetric(W.T @ (relaxation.G - 2 * problem.lam * problem.source) @ W / problem.scale)
    cone = cone or mehrotra.cone_weight(rows.weight, len(W))
    arithmetic = Doubles(rows.differences) if len(W) <= NARROW else Iterative(rows.differences, check_time)
    return Program(arithmetic, rows.sign, rows.margin, rows.weight, C, P, 1.0, cone, loss)
