"""A rough optimum, with no proof, for the hinge on few rows: L-BFGS-B on the dual.

If there are no more rows than columns, the d_p d_pᵀ are independent, and a hundred steps do, however small
λ is.

The gap is no measure of M at a small λ, where F is nearly 0 and any residual swamps it. So the ascent ends
when M is the exact optimum for margins that are nearly the problem's.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from mhtl_cvx.arguments import Floats
from mhtl_cvx.clock import Clock
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import AllPairs
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.dual_function import DualFunction
from mhtl_cvx.solver.stage import Needs
from mhtl_cvx.solver.stages import subspace

NEEDS = Needs(terms=AllPairs, loss=Hinge, penalty=Squared)

MARGIN_ERROR = 1e-3
"""Each pair's margin may be off by this share. M − M_S is then right to within about a hundredth."""

LEAST_MARGIN = 0.01
"""A margin of 0 would allow no error, so each counts as at least this share of the larger one."""

MOST_STEPS = 1000
"""Rows that need more are too ill-conditioned for a method of first order."""

MOST_RUNS = 3
"""L-BFGS-B can stall where many multipliers meet their bounds at once. A fresh run then goes on."""

WORTHWHILE = 0.7
"""A subspace with a larger share of the dimensions saves too little for its error."""


class RoughAscent:
    """For the rows and the source of one problem, at any λ and margins."""

    def __init__(self, choices: Choices) -> None:
        self.span = choices.data_span
        self.bases = [self.span.inside]
        """Where the source is dense, a subspace comes first. Its multipliers need few more steps, or none."""
        most = WORTHWHILE * len(self.span.inside)
        if choices.problem.n < most and len(rows := subspace.basis(choices.problem)) < most:
            self.bases.insert(0, rows)

    @staticmethod
    def takes(choices: Choices) -> bool:
        return choices.problem.n <= choices.problem.d and NEEDS.are_met(choices)

    def optimum(self, problem: Problem, start: Floats | None, clock: Clock) -> tuple[Floats, Floats] | None:
        """L and a, from the multipliers `start`. None if the steps or the time run out."""
        a = np.zeros(len(problem.terms)) if start is None else start
        for basis in self.bases:
            dual = _Dual(problem, basis)
            if not dual.ascend(a, clock):
                return None
            a = dual.multipliers()
        return self.span.lifted(dual.factor()), a


class _Dual:
    """Minus the dual, in the span of the rows of `basis`. Each d_p and the median margin are scaled to 1."""

    def __init__(self, problem: Problem, basis: Floats) -> None:
        pairs = problem.terms.take(*problem.terms.indices()).mapped(basis.T)
        lengths = pairs.differences.sizes()
        lengths[lengths == 0] = lengths.max() or 1.0
        self.unit = float(np.median(pairs.margin / lengths)) or 1.0
        self.a_unit = self.unit / lengths
        yardstick = np.maximum(pairs.margin, LEAST_MARGIN * problem.terms.margin_unit)
        self.allowed = MARGIN_ERROR * yardstick / lengths / self.unit
        self.cap = pairs.weight / (2 * problem.lam * self.a_unit)
        self.function = DualFunction(
            B=basis @ problem.source @ basis.T / self.unit,
            U=pairs.differences.scaled(1 / lengths),
            sign=pairs.sign,
            margin=pairs.margin / lengths / self.unit,
        )

    def ascend(self, start: Floats, clock: Clock) -> bool:
        """Whether it arrives. `factor` and `multipliers` are then where it is."""

        def stop_if_done(intermediate_result: OptimizeResult) -> None:
            if self._has_arrived() or clock.seconds_left() <= 0:
                raise StopIteration

        self(np.minimum(start / self.a_unit, self.cap))
        bounds = Bounds(0, self.cap)
        steps = 0
        for _ in range(MOST_RUNS):
            if self._has_arrived() or steps >= MOST_STEPS or clock.seconds_left() <= 0:
                break
            options = {"maxiter": MOST_STEPS - steps, "ftol": 0.0, "gtol": 0.0}
            steps += minimize(
                self,
                self.here.a,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                callback=stop_if_done,
                options=options,
            ).nit
        return self._has_arrived()

    def multipliers(self) -> Floats:
        return self.here.a * self.a_unit

    def factor(self) -> Floats:
        return psd_factor(self.here.M * self.unit)

    def __call__(self, a: Floats) -> tuple[float, Floats]:
        """Its value and its gradient."""
        self.here = self.function.at(a)
        return self.here.value, self.here.gradient

    def _has_arrived(self) -> bool:
        """At the optimum, r_p ≤ 0 unless a_p is at its cap, and r_p ≥ 0 unless a_p is 0."""
        r = -self.here.gradient
        is_wrong = np.where(r > 0, self.here.a < self.cap, self.here.a > 0)
        return bool(np.all(np.abs(r[is_wrong]) <= self.allowed[is_wrong]))
