"""Coordinates M = W N Wᵀ in which the hinges and the penalty have about the same curvature everywhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dgejsv

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem import Problem

JACOBI_COLUMNS = 100
"""One-sided Jacobi is accurate when the columns differ much in scale, but too slow for more than these."""


@dataclass(frozen=True)
class Coordinates:
    """W = V diag(scale), with V orthogonal. The change keeps the cone and leaves the penalty diagonal."""

    V: Floats
    scale: Floats

    @staticmethod
    def of(problem: Problem) -> Coordinates:
        """With V diag(e) Vᵀ the mean of d_p d_pᵀ: scale ∝ (2λ + e²/γ)^(−1/4), and N = I gives distances γ."""
        centred = problem.X - problem.X[0]
        centred = (centred - centred.mean(axis=0)) * np.sqrt(2 / (problem.n - 1))
        values, V = _axes(centred) if centred.any() else (np.zeros(problem.d), np.eye(problem.d))
        margin = problem.terms.margin_unit
        e = values**2
        floor = np.sqrt(2 * problem.lam) * (margin / np.sqrt(problem.scale))
        scale = 1 / np.sqrt(np.hypot(floor, e))
        # Where the penalty rules, N should be of order 1 at the source; elsewhere, at the margins.
        share = e * scale**2
        source = np.abs(np.diag(V.T @ problem.source @ V)) / scale**2
        reachable = min(margin / share.sum(), max(margin, source.max())) if share.any() else margin
        return Coordinates(V, scale * np.sqrt(reachable))

    @property
    def W(self) -> Floats:
        return self.V * self.scale

    @property
    def W_inverse(self) -> Floats:
        return (self.V / self.scale).T

    def around(self, L: Floats) -> tuple[Floats, Floats]:
        """A W and its inverse, stretched so that LᵀL has N ⪯ I."""
        T = np.linalg.qr(np.vstack([L @ self.W_inverse.T, np.eye(len(self.V))])).R
        return self.W @ T.T, solve_triangular(T, self.W_inverse, trans="T", check_finite=False)

    @property
    def stretch(self) -> Floats:
        """‖M − M_S‖ = ‖stretch ∘ N − Vᵀ M_S V‖."""
        return np.outer(self.scale, self.scale)


def _axes(A: Floats) -> tuple[Floats, Floats]:
    """All d singular values, and the right singular vectors."""
    n, d = A.shape
    if d <= JACOBI_COLUMNS:
        tall = np.pad(A, ((0, max(d - n, 0)), (0, 0)))
        values, _, V, work, _, failed = dgejsv(tall, joba=0, jobu=3, jobv=0)
        if not failed:
            return values * (work[0] / work[1]), V
    _, values, basis = np.linalg.svd(A, full_matrices=n < d)
    return np.pad(values, (0, d - len(values))), basis.T
