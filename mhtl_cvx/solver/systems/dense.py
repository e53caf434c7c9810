"""Newton systems that are formed and factored, in doubles. Their order is d(d+1)/2."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.differences import newton_work, triangle
from mhtl_cvx.problem.terms.held import Operator
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.linalg import Array, Solver
from mhtl_cvx.solver.systems.base import SystemInDoubles
from mhtl_cvx.solver.systems.iterative import Iterative
from mhtl_cvx.solver.systems.linearised import Factored, Linearised, NewtonParts
from mhtl_cvx.solver.systems.multipliers import CALL_WORK

if TYPE_CHECKING:
    from mhtl_cvx.solver.mehrotra import Iterate

RIDGE = 1e-14
"""This share of the diagonal is added against rounding."""

HEAVY = 1e8
"""A row that weighs more than this times the cone's curvature would drown it in the rounding of their sum."""

LIKELY_CG_STEPS = 100
"""Conjugate gradients take about so many steps. The dual method uses them where factoring costs more."""


class Dense(SystemInDoubles):
    """The matrix comes from the rows d_p or from the points, whichever `Differences` finds cheaper."""

    beyond_doubles = True
    dear_steps = False
    largest_first_sigma = 1e6

    @staticmethod
    def step_work(n: int, d: int, terms: int) -> float:
        return min(newton_work(n, d, terms)) + (d * (d + 1) // 2) ** 3 / 6

    @staticmethod
    def dual_direction(
        U: Operator,
        values: Floats,
        kernel: Floats,
        sigma: float,
        gradient: Floats,
        check_time: Callable[[], None],
    ) -> tuple[Floats, float]:
        """The system is factored in the smaller of its two spaces: that of the rows, or that of T."""
        rows = len(U)
        d = len(kernel)
        unknowns = d * (d + 1) // 2
        in_rows = rows * rows * (unknowns / 2 + rows / 6) + 100 * rows * unknowns
        work = min(in_rows, U.newton_work + unknowns**3 / 6)
        if work > LIKELY_CG_STEPS * (2 * U.work + CALL_WORK):
            return Iterative.dual_direction(U, values, kernel, sigma, gradient, check_time)
        if rows <= unknowns:
            v = linalg.multiplier_solver(U, kernel, 1 / sigma)(U.distances(kernel * gradient))
            return kernel * (U.scatter(v) - gradient), work
        a, b = triangle(d)
        ridge = np.where(a == b, 1, 0.5) / kernel[a, b] / sigma
        solve = linalg.cholesky_solver(U.newton_matrix(np.ones(rows)), ridge)
        return linalg.unpack(solve(-gradient[a, b] / sigma), d), work

    def linearised(self, iterate: Iterate) -> Linearised:
        return Factored(iterate, self.factor)

    def factor(self, parts: NewtonParts) -> Solver:
        d = len(parts.N)
        a, b = triangle(d)
        system = linalg.add_kronecker(self.terms.newton_matrix(parts.stiffness), parts.kronecker)
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal(), parts.constraints[:, a, b])
        return lambda right: linalg.unpack(solve(right[a, b]), d)

    def more_careful(self) -> SystemInDoubles | None:
        return Careful(self.terms, self.check_time)


class Careful(Dense):
    """For last steps whose Newton matrix has a condition number of 1/μ², at up to ten times the cost.

    In the coordinates where N = I only the heavy rows are large, and QR adds those without squaring them.
    """

    refinements = 4

    def factor(self, parts: NewtonParts) -> Solver:
        N = parts.N
        K = np.linalg.cholesky(N)
        upper = triangle(len(N))
        rows = self.terms.differences.mapped(K)
        sizes = parts.stiffness * rows.sizes() ** 2
        heavy_count = min(np.sum(sizes > HEAVY * parts.mu), 2 * len(upper[0]))
        heavy = np.argsort(sizes)[::-1][:heavy_count]
        light = parts.stiffness.copy()
        light[heavy] = 0
        mapped = [(K.T @ A @ K, K.T @ B @ K) for A, B in parts.kronecker]
        system = linalg.add_kronecker(rows.newton_matrix(light), mapped)
        heavy_terms = rows.triangles(heavy) * np.sqrt(parts.stiffness[heavy, None])
        heavy_rows = np.vstack([heavy_terms, (K.T @ parts.constraints @ K)[:, *upper]])
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal(), heavy_rows)

        def solve_mapped(right: Array) -> Array:
            T = linalg.unpack(solve((K.T @ right @ K)[upper]), len(N))
            return symmetric_part(K @ T @ K.T)

        return solve_mapped

    def more_careful(self) -> SystemInDoubles | None:
        return None
