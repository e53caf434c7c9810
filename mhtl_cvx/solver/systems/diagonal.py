"""The Newton system of a diagonal M. Its order is d, and N and Z stay diagonal."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.frozen import cached
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.linalg import Array, Solver
from mhtl_cvx.solver.systems.base import SystemInDoubles
from mhtl_cvx.solver.systems.dense import HEAVY, RIDGE, Dense
from mhtl_cvx.solver.systems.linearised import NewtonParts


class Diagonal(Dense):
    refinements = 4

    @staticmethod
    def step_work(n: int, d: int, terms: int) -> float:
        return terms * d * d

    @cached
    def _rows(self) -> Floats:
        """The diagonal of each A_t."""
        squares = sum(sign * part.rows() ** 2 for sign, part in self.terms.differences.parts())
        return self.terms.sign[:, None] * squares

    def residuals(self, N: Array) -> Array:
        return self.changes(N) - self.terms.sign * self.terms.margin

    def changes(self, T: Array) -> Array:
        return self._rows @ T.diagonal()

    def combination(self, v: Array) -> Array:
        return np.diag(v @ self._rows)

    def factor(self, parts: NewtonParts) -> Solver:
        """As in `Careful`, the heavy rows are added without squaring them. Here that costs little."""
        rows = self._rows * np.sqrt(parts.stiffness)[:, None]
        heavy = rows**2 @ parts.N.diagonal() ** 2 > HEAVY * parts.mu
        light = rows[~heavy]
        system = light.T @ light + sum(A * B for A, B in parts.kronecker)
        heavy_rows = np.vstack([rows[heavy], parts.constraints.diagonal(axis1=1, axis2=2)])
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal(), heavy_rows)
        return lambda right: np.diag(solve(right.diagonal()))

    def more_careful(self) -> SystemInDoubles | None:
        return None
