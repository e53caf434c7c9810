"""The Newton system of a diagonal M. Its order is d, and N and Z stay diagonal."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.differences import squared_rows
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.linalg import Array, Solver
from mhtl_cvx.solver.systems.base import SystemInDoubles
from mhtl_cvx.solver.systems.dense import HEAVY, RIDGE, Dense
from mhtl_cvx.solver.systems.linearised import NewtonParts

CHUNK = 1024
"""So many rows stay in the processor's cache."""


class Diagonal(Dense):
    refinements = 4

    @staticmethod
    def step_work(n: int, d: int, terms: int) -> float:
        return terms * d * d

    @cached
    def _rows(self) -> Floats:
        """The diagonal of each A_t."""
        rows = self.terms.differences.diagonals()
        rows *= self.terms.sign[:, None]
        return rows

    @cached
    def _squared_sizes(self) -> Floats:
        return squared_rows(self._rows)

    def residuals(self, N: Array) -> Array:
        return self.changes(N) - self.terms.sign * self.terms.margin

    def changes(self, T: Array) -> Array:
        return self._rows @ T.diagonal()

    def combination(self, v: Array) -> Array:
        return np.diag(v @ self._rows)

    def factor(self, parts: NewtonParts) -> Solver:
        """As in `Careful`, the heavy rows are added without squaring them. Here that costs little."""
        heavy = parts.stiffness * self._squared_sizes * parts.N.max() ** 2 > HEAVY * parts.mu
        roots = np.sqrt(parts.stiffness)[:, None]
        system = np.sum([A * B for A, B in parts.kronecker], axis=0)
        for start in range(0, len(roots), CHUNK):
            chunk = slice(start, start + CHUNK)
            light = self._rows[chunk] * (roots[chunk] * ~heavy[chunk, None])
            system += light.T @ light
        heavy_rows = np.vstack(
            [self._rows[heavy] * roots[heavy], parts.constraints.diagonal(axis1=1, axis2=2)]
        )
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal(), heavy_rows)
        return lambda right: np.diag(solve(right.diagonal()))

    def more_careful(self) -> SystemInDoubles | None:
        return None
