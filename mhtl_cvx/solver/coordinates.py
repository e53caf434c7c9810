"""Coordinates M = W N Wᵀ in which the hinges and the penalty have about the same curvature everywhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dgejsv

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import FlatPenalty
from mhtl_cvx.solver.dependence import Dependence

JACOBI_COLUMNS = 100
GRADED = 1e4
"""One-sided Jacobi is accurate when the columns differ much in scale, but slow. With more columns than these,
it is used only if their lengths differ by this factor."""


@dataclass(frozen=True)
class Coordinates:
    """W = V diag(scale), with V orthogonal. The change keeps the cone and leaves the penalty diagonal."""

    V: Floats
    scale: Floats
    diagonal: bool
    """Whether M is. Then every W is diagonal too."""

    @staticmethod
    def of(problem: Problem) -> Coordinates:
        """For a penalty that grows with ‖M − M_S‖.

        With V diag(e) Vᵀ the mean of d_p d_pᵀ: scale ∝ (2λ + e²/γ)^(−1/4), and N = I gives distances γ.
        """
        centred = problem.X - problem.X[0]
        centred = (centred - centred.mean(axis=0)) * np.sqrt(2 / (problem.n - 1))
        diagonal = problem.feasible.diagonal
        values, V = _axes(centred, diagonal)
        margin = problem.terms.margin_unit
        e = values**2
        floor = np.sqrt(2 * problem.lam) * (margin / np.sqrt(problem.scale))
        scale = 1 / np.sqrt(np.hypot(floor, e))
        # Where the penalty rules, N should be of order 1 at the source; elsewhere, at the margins.
        share = e * scale**2
        source = np.abs(np.diag(V.T @ problem.penalty_function.source @ V)) / scale**2
        reachable = min(margin / share.sum(), max(margin, source.max())) if share.any() else margin
        return Coordinates(V, scale * np.sqrt(reachable), diagonal)

    @staticmethod
    def of_flat(problem: Problem, penalty: FlatPenalty, dependence: Dependence) -> Coordinates:
        """N = I minimises the penalty plus a linear loss, with a barrier that gives distances of about γ."""
        rows = dependence.spanning_rows
        if len(penalty.linear_factor) == 0:
            rows = np.vstack([rows, dependence.rows_for_unseen_columns()])
        rows = rows * np.sqrt(problem.scale / problem.terms.margin_unit)
        diagonal = problem.feasible.diagonal
        values, V = _axes(np.vstack([rows, penalty.linear_factor]), diagonal)
        return Coordinates(V, np.sqrt(problem.scale / problem.d + penalty.barrier) / values, diagonal)

    @property
    def W(self) -> Floats:
        return self.V * self.scale

    @property
    def W_inverse(self) -> Floats:
        return (self.V / self.scale).T

    @cached
    def exact_rotation(self) -> tuple[Dyadic, Dyadic]:
        """V, which is orthogonal only to rounding, and its inverse to twice the digits of a double."""
        V = Dyadic.of(self.V)
        return V, (Dyadic.of(2 * np.eye(len(V))) - V.T @ V) @ V.T

    def around(self, L: Floats) -> tuple[Floats, Floats]:
        """A W and its inverse, stretched so that LᵀL has N ⪯ I."""
        return self.stretched(self.W, self.W_inverse, L)

    def stretched(self, W: Floats, W_inverse: Floats, L: Floats) -> tuple[Floats, Floats]:
        """From any W and its inverse, those that have W Wᵀ + LᵀL in place of W Wᵀ."""
        T = self._root_with_identity(L @ W_inverse.T)
        return W @ T.T, solve_triangular(T, W_inverse, trans="T", check_finite=False)

    def _root_with_identity(self, rows: Floats) -> Floats:
        stacked = np.vstack([rows, np.eye(len(self.V))])
        return np.diag(np.linalg.norm(stacked, axis=0)) if self.diagonal else np.linalg.qr(stacked).R

    @property
    def stretch(self) -> Floats:
        """‖M − M_S‖ = ‖stretch ∘ N − Vᵀ M_S V‖."""
        return np.outer(self.scale, self.scale)


def _axes(A: Floats, diagonal: bool) -> tuple[Floats, Floats]:
    """All d singular values, and the right singular vectors. With `diagonal`, those of each column alone."""
    n, d = A.shape
    if diagonal or not A.any():
        return np.linalg.norm(A, axis=0), np.eye(d)
    lengths = np.linalg.norm(A, axis=0)
    if d <= JACOBI_COLUMNS or lengths.max() > GRADED * lengths[lengths > 0].min(initial=np.inf):
        tall = np.pad(A, ((0, max(d - n, 0)), (0, 0)))
        values, _, V, work, _, failed = dgejsv(tall, joba=0, jobu=3, jobv=0)
        if not failed:
            return values * (work[0] / work[1]), V
    _, values, basis = np.linalg.svd(A, full_matrices=n < d)
    return np.pad(values, (0, d - len(values))), basis.T
