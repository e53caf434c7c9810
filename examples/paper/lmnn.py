"""LMNN (Weinberger & Saul), minimised by L-BFGS because metric-learn's gradient descent is slow to converge.

With D_ij = ‖L(x_i − x_j)‖² and j among the 3 nearest rows of i's class, the loss is metric-learn's:

    ½ Σ_ij D_ij + ½ Σ_ij Σ_{l of another class} [1 + D_ij − D_il]₊
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

NEIGHBOURS = 3
"""metric-learn's default, and that of LMNN's authors."""

SMOOTHINGS = (1.0, 0.1, 0.01)
"""Widths of the hinge's rounded corner, in turn. L-BFGS stalls on the sharp corner, short of the optimum."""

REOPENING = 1e-3
"""This share of M's mean eigenvalue is added before each width. A factor that has lost a rank is at a saddle,
and could not regain the rank where the next width needs it."""

STOPPING = {"ftol": 1e-12, "maxiter": 3_000}
"""For each width. The lower bound needs an accurate gradient, and so more than SciPy's default."""


@dataclass(frozen=True)
class Triplets:
    """The rows X (n, d), each row's target neighbours (n, 3), and which rows differ in class (n, n)."""

    X: np.ndarray
    targets: np.ndarray
    other_class: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> Triplets:
        other_class = y[:, None] != y[None, :]
        distances = np.where(other_class, np.inf, cdist(X, X, "sqeuclidean"))
        np.fill_diagonal(distances, np.inf)
        return cls(X, np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS], other_class)

    def loss(self, L: np.ndarray, *, smoothing: float = 0.0) -> tuple[float, np.ndarray]:
        """The loss at the factor L (d, d), and its gradient with respect to M = LᵀL."""
        pulled, row, impostor, excess = self._hinges(L)
        slopes = np.minimum(excess / smoothing, 1) if smoothing else np.sign(excess)
        value = pulled.sum() + (slopes * (excess - smoothing * slopes / 2)).sum()
        return float(value) / 2, self._gradient(row, impostor, slopes)

    def lower_bound(self, L: np.ndarray, smoothing: float) -> float:
        """A bound on the least loss, by weak duality, in floats.

        Slopes a in [0, 1] whose gradient is PSD give the bound ½ Σ a. Those at L are scaled until it is.
        """
        _, row, impostor, excess = self._hinges(L)
        slopes = np.minimum(excess / smoothing, 1)
        pull = self._gradient(row, impostor, np.zeros_like(slopes))
        least = eigvalsh(self._gradient(row, impostor, slopes), pull)[0]
        return float(slopes.sum() / 2 / (1 - min(least, 0)))

    def _hinges(self, L: np.ndarray) -> tuple[np.ndarray, ...]:
        """D_ij (n, 3); then for each pair (i, l) with an open hinge: i, l and the three hinges."""
        mapped = self.X @ L.T
        squares = np.einsum("ij,ij->i", mapped, mapped)
        D = squares[:, None] + squares[None, :] - 2 * mapped @ mapped.T
        pulled = np.take_along_axis(D, self.targets, axis=1)
        row, impostor = np.nonzero(self.other_class & (1 + pulled.max(axis=1, keepdims=True) > D))
        return pulled, row, impostor, np.maximum(1 + pulled[row] - D[row, impostor, None], 0)

    def _gradient(self, row: np.ndarray, impostor: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        n = len(self.X)
        weights = np.zeros((n, n))
        weights[row, impostor] = -slopes.sum(axis=1)
        pulls = 1 + np.column_stack([np.bincount(row, column, n) for column in slopes.T])
        np.put_along_axis(weights, self.targets, pulls, axis=1)
        laplacian = np.diag(weights.sum(axis=0) + weights.sum(axis=1)) - weights - weights.T
        return self.X.T @ laplacian @ self.X / 2


def fit_by_lbfgs(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """LMNN's factor L (d, d), from the identity, and its relative duality gap."""
    triplets = Triplets.of(X, y)
    d = X.shape[1]

    def objective(flat: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        L = flat.reshape(d, d)
        value, gradient = triplets.loss(L, smoothing=smoothing)
        return value, 2 * (L @ gradient).ravel()

    L, lower = np.eye(d), 0.0
    for width in SMOOTHINGS:
        L = np.linalg.cholesky(L.T @ L + REOPENING * np.sum(L**2) / d * np.eye(d)).T
        result = minimize(objective, L.ravel(), args=(width,), jac=True, method="L-BFGS-B", options=STOPPING)
        L = result.x.reshape(d, d)
        lower = max(lower, triplets.lower_bound(L, width))
    return L, 1 - lower / triplets.loss(L)[0]
