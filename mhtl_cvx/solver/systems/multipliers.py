"""Newton systems in the space of the multipliers, by conjugate gradients. No matrix has order d².

    (A ∘ kernel ∘ Aᵀ + diag(ridge)) v = right,     A(T)_p = u_pᵀ T u_p

The u_p are in a basis of eigenvectors. Those before `split` belong to M, and the others to Z, or the other
way round. On each side the kernel has about rank one, and across them it varies smoothly.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.problem.terms.held import Operator
from mhtl_cvx.solver.linalg import Solver, cholesky_solver

CALL_WORK = 1e6
"""The interpreter's share of a product, counted in multiplications."""

BIN = 4.0
"""The preconditioner takes rows of the kernel as equal when they are within this factor."""

FEWEST_FACTORED, MOST_FACTORED = 32, 6000
"""How many pairs the preconditioner factors."""

GROWTH = 3
"""Each new preconditioner factors this many times as many pairs as the last."""

FIRST_STEPS = 15
"""The first factorisation costs about as much as so many products."""

LIGHT = 1e-3
"""A pair whose own entry is below this share of its ridge is not worth factoring."""

PASS_WORK = 100
"""Each product of two sets of points passes over the matrix, at so many multiplications' worth an entry."""

STRIP = 128
"""The preconditioner's matrix is formed so many rows at a time."""


class _Rows(NamedTuple):
    """The rows that one part of some terms has in two sets of points."""

    sign: int
    left: Floats
    right: Floats

    @staticmethod
    def of(sign: int, part: Differences, A: Floats, B: Floats) -> _Rows:
        left = part.between(A)
        return _Rows(sign, left, left if B is A else part.between(B))

    def add_products(self, other: _Rows, system: Floats) -> None:
        """Add ±(a_p·a_q)(b_p·b_q) above the diagonal, for p here and q in `other`."""
        add = np.add if self.sign == other.sign else np.subtract
        for start in range(0, len(system), STRIP):
            strip = slice(start, start + STRIP)
            part = self.left[strip] @ other.left[start:].T
            part *= part if self.right is self.left else self.right[strip] @ other.right[start:].T
            add(system[strip, start:], part, out=system[strip, start:])


class System:
    """The preconditioner factors the stiffest pairs, and has the diagonal for the others.

    It takes in more of them whenever the products so far have cost as much as that would.
    """

    def __init__(
        self, U: Operator, kernel: Floats, split: int, ridge: Floats, check_time: Callable[[], None]
    ) -> None:
        self.U = U.among_own_points()
        self.kernel = kernel
        self.ridge = ridge
        self.check_time = check_time
        sides = slice(0, split), slice(split, len(kernel))
        self.thin, self.thick = sides if 2 * split < len(kernel) else sides[::-1]
        self.point_sets = self._point_sets()
        own = np.zeros(len(U))
        self.parts = self.U.parts()
        for (_, part), (A, B) in itertools.product(self.parts, self.point_sets):
            own += part.inner(A, A).clip(0) * part.inner(B, B).clip(0)
        self.diagonal = own + ridge
        self.stiffest = np.argsort(-own / ridge)[: min(np.count_nonzero(own > LIGHT * ridge), MOST_FACTORED)]
        self.factor: Solver = np.asarray
        self.factored = 0
        self.work = 0.0

    @property
    def product_work(self) -> float:
        return 2 * self.U.work + CALL_WORK

    def times(self, v: Floats) -> Floats:
        return self.U.distances(self.kernel * self.U.scatter(v)) + self.ridge * v

    def solve(self, right: Floats, atol: float, most_steps: int, start: Floats | None = None) -> Floats:
        """A v whose residual is below `atol`, if so many steps find one. `work` grows by what it took."""

        def count(_: Floats) -> None:
            self.work += self.product_work
            self.check_time()

        v = np.zeros_like(right) if start is None else start
        shape = len(right), len(right)
        system = LinearOperator(shape, self.times, dtype=float)
        inverse = LinearOperator(shape, self._precondition, dtype=float)
        if self.work == 0:
            sizes = range(1, len(self.stiffest) + 1)
            self._factor(bisect.bisect(sizes, FIRST_STEPS * self.product_work, key=self._factor_work))
        while True:
            more = max(GROWTH * self.factored, FEWEST_FACTORED)
            if 1.5 * more > len(self.stiffest):
                more = len(self.stiffest)
            steps = most_steps
            if more != self.factored:  # Stop when the products have cost as much as factoring `more` would.
                steps = min(int(self._factor_work(more) / self.product_work) + 1, most_steps)
            v, unfinished = cg(
                system, right, v, rtol=1e-14, atol=atol, maxiter=steps, M=inverse, callback=count
            )
            most_steps -= steps
            if not unfinished or most_steps == 0:
                return v
            self._factor(more)

    def _precondition(self, residual: Floats) -> Floats:
        v = residual / self.diagonal
        chosen = self.stiffest[: self.factored]
        v[chosen] = self.factor(residual[chosen])
        return v

    def _point_sets(self) -> list[tuple[Floats, Floats]]:
        """Points A and B with A ∘ kernel ∘ Aᵀ ≈ Σ (a_p·a_q)(b_p·b_q), within a small factor."""
        P = self.U.points
        root = np.sqrt(self.kernel.diagonal())
        thin, thick = ((P[:, side] * np.sqrt(root[side])) for side in (self.thin, self.thick))
        if thin.size == 0:
            return [(thick, thick)]
        across = self.kernel[self.thick, self.thin] / np.outer(root[self.thick], root[self.thin])
        point_sets = [(thick, thick), (thin, thin)]
        logs = np.log(across)
        first = 0
        for row in range(1, len(across) + 1):
            if row == len(across) or np.ptp(logs[row] - logs[first]) > np.log(BIN):
                shape = (logs[first] + logs[row - 1]) / 2
                excess = logs[first:row] - shape
                size = (excess.max(axis=1) + excess.min(axis=1)) / 2
                point_sets.append((thick[:, first:row] * np.exp(size / 2), thin * np.sqrt(2 * np.exp(shape))))
                first = row
        return point_sets

    def _factor_work(self, size: int) -> float:
        an_entry = sum(A.shape[1] + B.shape[1] + PASS_WORK for A, B in self.point_sets)
        return size * size * (size / 6 + len(self.parts) ** 2 * an_entry / 2)

    def _factor(self, size: int) -> None:
        if size == 0:
            return
        self.factor = np.asarray  # The old factor's memory is freed first.
        chosen = self.stiffest[:size]
        parts = [(sign, part.take(chosen)) for sign, part in self.parts]
        system = np.zeros((size, size))
        for A, B in self.point_sets:
            self.check_time()
            rows = [_Rows.of(sign, part, A, B) for sign, part in parts]
            for one, other in itertools.product(rows, rows):
                one.add_products(other, system)
        self.factor = cholesky_solver(system, self.ridge[chosen] + 1e-14 * system.diagonal())
        self.factored = size
        self.work += self._factor_work(size)


class ThinSystem(System):
    """For a kernel that is constant on each side, as the derivative of Π₊ makes it.

    On the larger side a product then needs only the points' inner products. The rest of the kernel is thin.
    """

    def __init__(
        self, U: Operator, kernel: Floats, split: int, ridge: Floats, check_time: Callable[[], None]
    ) -> None:
        super().__init__(U, kernel, split, ridge, check_time)
        P = self.U.points
        self.block = np.ascontiguousarray(P[:, self.thick])
        self.by_gram = len(P) < 2 * self.block.shape[1]
        self.Y = np.hstack([P[:, self.thin], self.block @ self.block.T if self.by_gram else self.block])
        self.level = kernel[self.thick, self.thick][-1, -1]
        self.rim = 2 * kernel[self.thin]
        self.rim[:, self.thin] /= 2

    @property
    def product_work(self) -> float:
        inside = self.rim.size + (0 if self.by_gram else self.block.shape[1] ** 2)
        return 2 * self.U.graph_work(self.Y.shape[1]) + 2 * len(self.Y) * inside + CALL_WORK

    def times(self, v: Floats) -> Floats:
        P = self.U.points
        r = len(self.rim)
        pulls = self.U.pulls(v, self.Y)
        thick = pulls[:, r:].T if self.by_gram else self.block @ (self.block.T @ pulls[:, r:])
        F = np.hstack([P @ (self.rim * (pulls[:, :r].T @ P)).T, self.level * thick])
        return self.U.inner(self.Y, F) + self.ridge * v
