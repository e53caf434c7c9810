"""The dual method's Newton system by conjugate gradients, without any matrix of order d².

    (A ∘ kernel ∘ Aᵀ + ridge · I) v = right,     A(T)_p = u_pᵀ T u_p

The kernel comes from the derivative of Π₊, so it is constant where two eigenvalues have the same sign. On
the larger of those two blocks a product needs only the points' inner products. The rest is *thin*.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.differences import Differences
from mhtl_cvx.solver.linalg import Solver, cholesky_solver

CALL_WORK = 1e6
"""The interpreter's share of a product, counted in multiplications."""

BIN = 4.0
"""The preconditioners take rows of the kernel as equal when they are within this factor."""

MOST_FACTORED = 8000
"""A matrix of this order takes 0.5 GiB."""

PASS_WORK, STRIP = 100, 128
"""Each term passes over the matrix, at so many multiplications' worth an entry, in strips of so many rows."""


class ThinSystem:
    """`U` is in the basis of the eigenvectors, and `values` has their eigenvalues, in order."""

    def __init__(self, U: Differences, values: Floats, kernel: Floats, ridge: float) -> None:
        self.U, self.kernel, self.ridge = U.among_own_points(), kernel, ridge
        split = int(np.searchsorted(values, 0))
        self.thin, self.thick = sorted(
            (slice(0, split), slice(split, len(values))), key=lambda s: s.stop - s.start
        )
        P = self.U.points
        self.block = np.ascontiguousarray(P[:, self.thick])
        self.by_gram = len(P) < 2 * self.block.shape[1]
        self.Y = np.hstack([P[:, self.thin], self.block @ self.block.T if self.by_gram else self.block])
        self.level = kernel[self.thick, self.thick][-1, -1]
        self.rim = 2 * kernel[self.thin]
        self.rim[:, self.thin] /= 2
        self.work = 0.0

    def times(self, v: Floats) -> Floats:
        P, r = self.U.points, len(self.rim)
        pulls = self.U.pulls(v, self.Y)
        thick = pulls[:, r:].T if self.by_gram else self.block @ (self.block.T @ pulls[:, r:])
        F = np.hstack([P @ (self.rim * (pulls[:, :r].T @ P)).T, self.level * thick])
        return self.U.inner(self.Y, F) + self.ridge * v

    def solve(self, right: Floats, atol: float, most_steps: int, check_time: Callable[[], None]) -> Floats:
        """With the diagonal as the preconditioner, until that has cost as much as a factorisation would."""
        p, (n, d), terms = len(self.U), self.U.points.shape, self._terms()
        each = 2 * self.U.graph_work(self.Y.shape[1]) + 2 * n * d * len(self.rim) + CALL_WORK
        each += 0 if self.by_gram else 2 * n * self.block.shape[1] ** 2
        factoring = p * p * (p / 6 + sum(A.shape[1] + B.shape[1] + PASS_WORK for A, B in terms) / 2)

        def count(_: Floats) -> None:
            self.work += each
            check_time()

        def run(v: Floats, steps: int, solver: Solver) -> tuple[Floats, int]:
            system, inverse = (LinearOperator((p, p), f, dtype=float) for f in (self.times, solver))
            return cg(system, right, v, rtol=1e-14, atol=atol, maxiter=steps, M=inverse, callback=count)

        steps = min(int(factoring / each), most_steps) if p <= MOST_FACTORED else most_steps
        v, unfinished = np.zeros(p), 1
        if steps > 20:
            diagonal = (
                np.sum([self.U.inner(A, A) * self.U.inner(B, B) for A, B in terms], axis=0).clip(0)
                + self.ridge
            )
            v, unfinished = run(v, steps, lambda r: r / diagonal)
        if unfinished and p <= MOST_FACTORED and factoring < 10 * most_steps * each:
            self.work += factoring
            v, _ = run(v, 50, self._factored(terms))
        return v

    def _terms(self) -> list[tuple[Floats, Floats]]:
        """Points A and B with A ∘ kernel ∘ Aᵀ ≈ Σ (a_p·a_q)(b_p·b_q), within a small factor."""
        P, across = self.U.points, self.kernel[self.thick, self.thin]
        thin = P[:, self.thin]
        terms = [(self.block * self.level**0.25,) * 2]
        if thin.size:
            terms.append((thin * self.kernel[self.thin, self.thin][-1, -1] ** 0.25,) * 2)
            logs, first = np.log(across), 0
            for row in range(1, len(across) + 1):
                if row == len(across) or np.abs(logs[row] - logs[first]).max() > np.log(BIN):
                    middle = np.sqrt(across[first] * across[row - 1])
                    terms.append((self.block[:, first:row], thin * np.sqrt(2 * middle)))
                    first = row
        return terms

    def _factored(self, terms: list[tuple[Floats, Floats]]) -> Solver:
        p = len(self.U)
        system = np.zeros((p, p))
        for A, B in terms:
            left = self.U.between(A)
            right = left if B is A else self.U.between(B)
            for start in range(0, p, STRIP):
                strip = slice(start, start + STRIP)
                part = left[strip] @ left[start:].T
                part *= part if B is A else right[strip] @ right[start:].T
                system[strip, start:] += part
        return cholesky_solver(system, self.ridge + 1e-14 * system.diagonal())
