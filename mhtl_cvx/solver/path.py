"""A relaxation on its way along the central path, in doubles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius, symmetric_part
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm, cone_weight
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation
from mhtl_cvx.solver.screening.working_set import WorkingSet, narrowed
from mhtl_cvx.solver.slacks import slacks_for
from mhtl_cvx.solver.systems import SystemInDoubles

INEXACT = 0.1
"""A direction whose error is more than this share of Z is worked out again, with more care."""

WARM_CONE = 4
"""A run that begins near the cone's boundary gives its barrier so many times the usual weight."""

INSIDE = 0.3
"""A point is inside if what it misses of the linear conditions is below this share of Z and of each room."""


@dataclass(frozen=True)
class Path:
    """An iterate for the relaxation in the coordinates M = W N Wᵀ, and normalised."""

    relaxation: Relaxation
    W: Floats
    W_inverse: Floats
    iterate: Iterate
    first: Iterate
    """Later iterates miss a known share of what this one does, which their own rounding would swamp."""
    roots: Floats
    """How much the axes have been stretched since the start."""
    check_time: Callable[[], None]

    @staticmethod
    def of(relaxation: Relaxation, W: Floats, W_inverse: Floats, check_time: Callable[[], None]) -> Path:
        iterate = Iterate.first(
            _standard_form(relaxation, W, None, check_time),
            1.0,
            central=len(relaxation.problem.feasible.b) > 0,
        )
        return Path(relaxation, W, W_inverse, iterate, iterate, np.ones(len(W)), check_time)

    @staticmethod
    def warm(near: Point, W: Floats, W_inverse: Floats, gap: float, check_time: Callable[[], None]) -> Path:
        """From M = W Wᵀ, which is near that point, at this relative gap."""
        relaxation = near.relaxation
        form = _warm_form(relaxation, W, check_time)
        iterate = Iterate.warm(form, gap * near.value / relaxation.problem.scale)
        return Path(relaxation, W, W_inverse, iterate, iterate, np.ones(len(W)), check_time)

    def _infeasibility(self) -> float:
        """What the gap gains because the gradient is not 0 yet, or a constraint is not met."""
        problem = self.relaxation.problem
        left = self.iterate.left
        E = self.first.stationarity * (left * problem.scale)
        of_constraints = float(self.iterate.x.nu @ np.abs(self.first.room_miss)) * left * problem.scale
        if _penalty(problem).curvature:
            return of_constraints + _penalty(problem).residual_gap(self.W_inverse.T @ E @ self.W_inverse)
        return of_constraints + frobenius(E) * frobenius(self.iterate.x.N)

    def is_inside(self) -> bool:
        """Whether M meets the constraints and, if the penalty is flat, the gradient itself is in the cone."""
        iterate = self.iterate
        if np.any(self.first.room_miss * iterate.left > INSIDE * iterate.x.room):
            return False
        if _penalty(self.relaxation.problem).curvature:
            return True
        F = iterate.inverse_factors[1]
        return frobenius(F @ self.first.stationarity @ F.T) * iterate.left < INSIDE

    def stepped(self, aim: float) -> Path:
        form = self.iterate.form
        assert isinstance(form.system, SystemInDoubles)
        least_gap = aim * self.point.value / self.relaxation.problem.scale
        iterate = self.iterate.step(least_gap)
        if iterate.error > INEXACT and (careful := form.system.more_careful()):
            iterate = replace(self.iterate, form=replace(form, system=careful)).step(least_gap)
        return replace(self, iterate=iterate)

    def narrowed(self, keep: Mask) -> Path:
        """With the other rows at their default α, and in coordinates where N = I, which round the least."""
        x = self.iterate.x
        relaxation = narrowed(self.relaxation, keep, self.relaxation.slopes(self.point.L))
        vectors, roots, _ = np.linalg.svd(np.linalg.cholesky(x.N))
        T = vectors * roots
        W = self.W @ T
        W_inverse = (vectors / roots).T @ self.W_inverse
        form = _standard_form(relaxation, W, self.iterate.form.cone, self.check_time)
        R = np.linalg.cholesky(x.Z).T @ T
        slacks = {name: getattr(x, name)[keep] for name in ("xi", "eta", "a", "b")}
        iterate = Iterate(form, x._replace(N=np.eye(len(T)), Z=R.T @ R, **slacks))
        return Path(relaxation, W, W_inverse, iterate, iterate, roots, self.check_time)

    def widened(self, more: Mask) -> Path:
        """With these of the held terms open too. They join at the central path."""
        assert isinstance(self.relaxation, WorkingSet)
        old = self.iterate
        relaxation = self.relaxation.widened(more)
        form = _warm_form(relaxation, self.W, self.check_time)
        new = (more & ~self.relaxation.is_open)[self.relaxation.is_open | more]
        joining = slacks_for(form.weight[new], form.loss).central(form.system.residuals(old.x.N)[new], old.mu)
        slacks = {name: np.empty(len(new)) for name in joining._fields}
        for name, values in slacks.items():
            values[new] = getattr(joining, name)
            values[~new] = getattr(old.x, name)
        iterate = Iterate(form, old.x._replace(**slacks))
        return replace(self, relaxation=relaxation, iterate=iterate, first=iterate)

    @cached
    def held_residuals(self) -> Floats:
        assert isinstance(self.relaxation, WorkingSet)
        return self.relaxation.held.rows.residuals_at(self.point.L)

    @cached
    def point(self) -> Point:
        x = self.iterate.x
        unit = self.relaxation.problem.scale
        return Point(
            self.relaxation,
            L=np.linalg.cholesky(x.N).T @ self.W.T,
            R=np.linalg.cholesky(x.Z * unit).T @ self.W_inverse,
            alpha=self.iterate.alpha * self.relaxation.alpha_unit,
            nu=x.nu * unit,
            stated_gap=self.iterate.gap_with_shortfalls() * unit + self._infeasibility(),
        )

    def answers(self) -> Iterator[Point]:
        """Without the part of M that is vanishing, so that it has its rank, and then as it stands."""
        x = self.iterate.x
        point = replace(self.point, final=True)
        grid = np.outer(self.roots, self.roots)
        values, vectors = np.linalg.eigh(x.N * grid)
        stays = values > np.einsum("ak,ak->k", vectors, x.Z / grid @ vectors) / self.iterate.form.cone
        if not stays.all() and not self.iterate.form.barrier:
            rows = (vectors * np.sqrt(values.clip(0))).T[stays][::-1]
            yield replace(point, L=rows / self.roots @ self.W.T)
        yield point


def _standard_form(
    relaxation: Relaxation, W: Floats, cone: float | None, check_time: Callable[[], None]
) -> StandardForm:
    problem = relaxation.problem
    penalty = _penalty(problem)
    rows, loss = relaxation.normalised(W)
    C = W.T @ relaxation.G @ W + penalty.mapped_linear_part(W)
    return StandardForm(
        system=relaxation.choices.system(rows, check_time),
        weight=rows.weight,
        loss=loss,
        C=problem.feasible.visible(symmetric_part(C / problem.scale)),
        P=W.T @ W * np.sqrt(penalty.curvature / problem.scale),
        curvature=1.0,
        cone=cone or cone_weight(rows.weight, len(W)),
        feasible=problem.feasible.mapped(W),
        barrier=penalty.barrier / problem.scale,
    )


def _warm_form(relaxation: Relaxation, W: Floats, check_time: Callable[[], None]) -> StandardForm:
    form = _standard_form(relaxation, W, None, check_time)
    return replace(form, cone=WARM_CONE * form.cone)


def _penalty(problem: Problem) -> NewtonPenalty:
    assert isinstance(problem.penalty_function, NewtonPenalty)
    return problem.penalty_function
