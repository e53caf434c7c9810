"""ITML (Davis et al., 2007): metric-learn's own fit, and the same problem minimised by L-BFGS.

metric-learn draws 20·classes² similar pairs and as many dissimilar ones. Their bounds b are the 5th and
the 95th percentile of the distances. With its identity prior, γ = 1 and the slacks eliminated, it minimises

    tr M − log det M − d + Σ_{pairs on the wrong side of b} (t − log t − 1),    t = vᵀMv / b,  v = x − x′

by one projection for each pair and sweep. With ten classes that takes minutes, and L-BFGS a moment.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

PAIRS_PER_SQUARED_CLASS = 20
"""metric-learn's default."""

MAX_SWEEPS = 20_000
"""Far above metric-learn's default of 1,000, so that the tolerance is what stops it."""

SWEEP_TOLERANCE = 1e-4
"""A tenth of metric-learn's default, so that its answer is well within the gap that counts as converged."""

STOPPING = {"ftol": 1e-15, "gtol": 1e-9}
"""The loss is smooth, so L-BFGS can go on until rounding stops it."""

HARMLESS_WARNINGS = "'force_all_finite' was renamed|Only generated"
"""From metric-learn: it passes an old argument to scikit-learn, or drew a few pairs fewer than asked."""


@dataclass(frozen=True)
class Pairs:
    """The differences v (m, d) of the drawn pairs, +1 for similar and −1 for dissimilar, and the bounds."""

    differences: np.ndarray
    signs: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, seed: int) -> Pairs:
        """The pairs and bounds of `ITML_Supervised(random_state=seed)`."""
        from metric_learn.constraints import Constraints, wrap_pairs

        count = PAIRS_PER_SQUARED_CLASS * len(np.unique(y)) ** 2
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", HARMLESS_WARNINGS)
            pairs, signs = wrap_pairs(X, Constraints(y).positive_negative_pairs(count, random_state=seed))
        used = np.unique(np.vstack(pairs), axis=0)
        near, far = np.percentile(cdist(used, used), (5, 95))
        # metric-learn replaces a bound of 0 by 1e-9.
        return cls(pairs[:, 0] - pairs[:, 1], signs, np.where(signs > 0, near or 1e-9, far))

    def loss(self, L: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss at the factor L (d, d), and its gradient with respect to L."""
        mapped = self.differences @ L.T
        t = self._violations(mapped)
        value = (L**2).sum() - 2 * np.linalg.slogdet(L)[1] - len(L) + (t - np.log(t) - 1).sum()
        pull = (mapped * ((1 - 1 / t) / self.bounds)[:, None]).T @ self.differences
        return float(value), 2 * (L - np.linalg.inv(L).T + pull)

    def gap(self, L: np.ndarray) -> float:
        """How far the loss at L can be above its minimum, as a share of it: a duality gap, in floats."""
        t = self._violations(self.differences @ L.T)
        weights = (1 - 1 / t) / self.bounds
        eigenvalues = np.linalg.eigvalsh(np.eye(len(L)) + (self.differences.T * weights) @ self.differences)
        lower = np.log(eigenvalues).sum() - np.log(t).sum() if eigenvalues[0] > 0 else 0.0
        value, _ = self.loss(L)
        return float(1 - max(lower, 0) / value) if value > 0 else 0.0

    def _violations(self, mapped: np.ndarray) -> np.ndarray:
        """t for a pair on the wrong side of its bound, and otherwise 1, which costs nothing."""
        t = (mapped**2).sum(axis=1) / self.bounds
        # No metric separates two equal rows, so such a pair is left out.
        return np.where((self.signs * (t - 1) > 0) & (t > 0), t, 1.0)


def minimise(pairs: Pairs) -> np.ndarray:
    """ITML's factor L (d, d) by L-BFGS, in coordinates that whiten the pairs."""
    d = pairs.differences.shape[1]
    scatter = np.eye(d) + (pairs.differences.T / pairs.bounds) @ pairs.differences
    whitener = solve_triangular(np.linalg.cholesky(scatter), np.eye(d), lower=True)
    whitener *= np.sqrt(len(pairs.signs) / d)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = pairs.loss(flat.reshape(d, d) @ whitener)
        return value, (gradient @ whitener.T).ravel()

    result = minimize(objective, np.eye(d).ravel(), jac=True, method="L-BFGS-B", options=STOPPING)
    return result.x.reshape(d, d) @ whitener


def fit_by_lbfgs(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, float]:
    """ITML's factor L and its relative duality gap."""
    pairs = Pairs.of(X, y, seed)
    L = minimise(pairs)
    return L, pairs.gap(L)


def fit_by_metric_learn(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, float]:
    """metric-learn's factor L, and how far its loss can be above the minimum, as a share of it."""
    from metric_learn import ITML_Supervised

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", HARMLESS_WARNINGS)
        L = ITML_Supervised(max_iter=MAX_SWEEPS, tol=SWEEP_TOLERANCE, random_state=seed).fit(X, y).components_
    pairs = Pairs.of(X, y, seed)
    best = minimise(pairs)
    return L, 1 - pairs.loss(best)[0] * (1 - pairs.gap(best)) / pairs.loss(L)[0]
