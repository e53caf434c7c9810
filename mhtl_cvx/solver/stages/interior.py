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
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm, cone_weight
from mhtl_cvx.solver.screening import policy
from mhtl_cvx.solver.screening.band import widest_band
from mhtl_cvx.solver.screening.growing import solve_growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation
from mhtl_cvx.solver.screening.working_set import narrowed
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.systems import SystemInDoubles
from mhtl_cvx.solver.systems.linearised import Variables
from mhtl_cvx.solver.task import Events, Note, Task

PAIR_WORK = 4000
"""What a step spends on each pair, counted in multiplications."""

STEP_WORK = 5e7
"""The interpreter's share of a step, counted in the same way."""

AIMS = 1e-12, 1e-8
"""It aims well below the tolerance, to leave room for rounding M to its rank, but within this range."""

CROSSOVER = 1e-7
"""The relative gap from which few pairs are unsettled."""

CROSSOVER_STEPS = 12
"""The most steps of one try. Where the settled pairs were right, half as many are enough."""

CROSSOVER_TRIES = 3
"""The last try keeps every pair."""

INEXACT = 0.1
"""A direction whose error is more than this share of Z is worked out again, with more care."""

SHORT_STEP = 0.02
"""A step is short if it goes less than this share of its way."""

MOST_SHORT_STEPS = 5
"""After so many short steps in a row, the method has jammed."""


def step_work(choices: Choices) -> float:
    """About the multiplications that a step takes."""
    terms = choices.problem.terms.distinct
    held = min(len(terms), policy.MOST_HELD)
    return choices.system.step_work(len(terms.X), choices.problem.d, held) + PAIR_WORK * held + STEP_WORK


@stage(Needs(terms=PairTerms, penalty=NewtonPenalty))
def run(task: Task) -> Events:
    """The budget counts steps."""
    L = task.best_factor()
    band = widest_band(task.choices, L, task.check_time)
    yield from solve_growing(task, lambda start: _solve(task, start), band.at(L), 2 * len(band))


def _penalty(problem: Problem) -> NewtonPenalty:
    assert isinstance(problem.penalty_function, NewtonPenalty)
    return problem.penalty_function


def starts(task: Task, near: Point) -> Iterator[tuple[Floats, Floats]]:
    """W and its inverse, for runs that begin at M = W Wᵀ. A run can jam if that is not above M*.

    So they grow, and take more steps. The last two are sure to be above.
    """
    problem = task.problem
    coordinates = task.choices.coordinates
    yield coordinates.W, coordinates.W_inverse
    yield coordinates.around(near.L)
    rows = np.vstack([near.L, psd_factor(problem.source)])
    yield coordinates.around(10 * rows)
    above_optimum = np.sqrt(_penalty(problem).largest_optimum(near.value)) * np.eye(problem.d)
    for factor in 100, 1000:
        yield coordinates.around(np.vstack([factor * rows, above_optimum]))


def _solve(task: Task, start: Point) -> Iterator[Point | Note]:
    """From the first of the `starts`, and if that jams, from the third."""
    aim = float(np.clip(task.tol / 40, *AIMS))
    for W, W_inverse in itertools.islice(starts(task, start), 0, 3, 2):
        path = _Path.of(start.relaxation, W, W_inverse, task.check_time)
        path = yield from _follow(path, max(aim, CROSSOVER), aim, task.budget)
        if path.point.within(100 * CROSSOVER):
            yield from _cross_over(path, aim)
            return


def _cross_over(path: _Path, aim: float) -> Iterator[Point | Note]:
    """Finish on the unsettled pairs. If that turns others, try again with those, and at last with all."""
    keep = ~path.point.settled()
    slopes = path.relaxation.slopes(path.point.L)
    for tries_left in reversed(range(CROSSOVER_TRIES)):
        end = yield from _follow(path.narrowed(keep), aim, aim, CROSSOVER_STEPS)
        turned = ~keep & path.relaxation.turned(end.point.L, slopes)
        if not turned.any():
            yield from end.answers()
        if keep.all():
            return
        if turned.any() and tries_left > 1:
            keep = keep | turned | path.relaxation.nearest(end.point.L, path.W, 2 * keep.sum())
        else:
            keep = np.ones_like(keep)


def _follow(path: _Path, until: float, aim: float, steps: int) -> Generator[Point | Note, None, _Path]:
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
        iterate = Iterate.first(_standard_form(relaxation, W, None, check_time), 1.0)
        return _Path(relaxation, W, W_inverse, iterate, 0.0, np.ones(len(W)), check_time)._measured()

    def _measured(self) -> _Path:
        problem = self.relaxation.problem
        residual = self.W_inverse.T @ self.iterate.stationarity @ self.W_inverse * problem.scale
        return replace(self, infeasibility=_penalty(problem).residual_gap(residual))

    def stepped(self, aim: float) -> _Path:
        form = self.iterate.form
        assert isinstance(form.system, SystemInDoubles)
        least_gap = aim * self.point.value / self.relaxation.problem.scale
        iterate = self.iterate.step(least_gap)
        if iterate.error > INEXACT and (careful := form.system.more_careful()):
            iterate = replace(self.iterate, form=replace(form, system=careful)).step(least_gap)
        return replace(self, iterate=iterate, infeasibility=self.infeasibility * (1 - iterate.length) ** 2)

    def narrowed(self, keep: Mask) -> _Path:
        """With the other rows at their default α, and in coordinates where N = I, which round the least."""
        x = self.iterate.x
        relaxation = narrowed(self.relaxation, keep, self.relaxation.slopes(self.point.L))
        vectors, roots, _ = np.linalg.svd(np.linalg.cholesky(x.N))
        T = vectors * roots
        W = self.W @ T
        W_inverse = (vectors / roots).T @ self.W_inverse
        form = _standard_form(relaxation, W, self.iterate.form.cone, self.check_time)
        R = np.linalg.cholesky(x.Z).T @ T
        variables = Variables(np.eye(len(T)), R.T @ R, x.xi[keep], x.eta[keep], x.a[keep], x.b[keep])
        return _Path(
            relaxation, W, W_inverse, Iterate(form, variables), 0.0, roots, self.check_time
        )._measured()

    @cached
    def point(self) -> Point:
        x = self.iterate.x
        unit = self.relaxation.problem.scale
        return Point(
            self.relaxation,
            L=np.linalg.cholesky(x.N).T @ self.W.T,
            R=np.linalg.cholesky(x.Z * unit).T @ self.W_inverse,
            alpha=self.iterate.alpha * self.relaxation.alpha_unit,
            stated_gap=self.iterate.gap_with_shortfalls() * unit + self.infeasibility,
        )

    def answers(self) -> Iterator[Point]:
        """Without the part of M that is vanishing, so that it has its rank, and then as it stands."""
        x = self.iterate.x
        point = replace(self.point, final=True)
        grid = np.outer(self.roots, self.roots)
        values, vectors = np.linalg.eigh(x.N * grid)
        stays = values > np.einsum("ak,ak->k", vectors, x.Z / grid @ vectors) / self.iterate.form.cone
        if not stays.all():
            rows = (vectors * np.sqrt(values.clip(0))).T[stays][::-1]
            yield replace(point, L=rows / self.roots @ self.W.T)
        yield point


def _standard_form(
    relaxation: Relaxation, W: Floats, cone: float | None, check_time: Callable[[], None]
) -> StandardForm:
    problem = relaxation.problem
    penalty = _penalty(problem)
    rows, loss = relaxation.normalised(W)
    return StandardForm(
        system=relaxation.choices.system(rows, check_time),
        weight=rows.weight,
        loss=loss,
        C=symmetric_part(W.T @ (relaxation.G + penalty.linear_part) @ W / problem.scale),
        P=W.T @ W * np.sqrt(penalty.curvature / problem.scale),
        curvature=1.0,
        cone=cone or cone_weight(rows.weight, len(W)),
    )
