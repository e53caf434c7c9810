"""An accelerated dual method for Problem (1), in NumPy alone.

    minimise over M ⪰ 0    w Σ [r_p(M)]₊ + λ‖M − M_S‖²,    r_p(M) = s_p (d_pᵀ M d_p − γ_p),    w = 2/n²

Write each hinge as the maximum of α_p r_p over 0 ≤ α_p ≤ 1. For given α the best M is the PSD part of
M_S − (w/2λ) Σ α_p s_p d_p d_pᵀ, and the dual function is smooth with gradient w·r(M). This is FISTA on that
function, with restarts. It stops on its own duality gap.

    mhtl-cvx conform --python examples/solvers/dual.py:solve
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def solve(
    problem: Any,
    *,
    tol: float = 1e-8,
    max_steps: int = 50_000,
    callback: Callable[[np.ndarray], None] | None = None,
) -> np.ndarray:
    """The matrix M for anything with the attributes X, y, source, lam and margins."""
    n = len(problem.X)
    i, j = np.triu_indices(n, 1)
    D = problem.X[i] - problem.X[j]
    same = problem.y[i] == problem.y[j]
    s = np.where(same, 1.0, -1.0)
    gamma = np.where(same, *problem.margins)
    w = 2 / n**2
    pull = w / (2 * problem.lam)

    def best_metric(alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        M = psd_part(problem.source - pull * (D.T * (alpha * s)) @ D)
        return M, s * (np.sum(D @ M * D, axis=1) - gamma)

    step = step_sizes(D) / pull
    alpha = ahead = np.zeros(len(D))
    momentum = 1.0
    for _ in range(max_steps):
        M, r = best_metric(alpha)
        if callback:
            callback(M)
        loss = w * np.maximum(r, 0).sum()
        if loss - w * alpha @ r <= tol * (loss + problem.lam * np.sum((M - problem.source) ** 2)):
            break
        new = np.clip(ahead + step * best_metric(ahead)[1], 0, 1)
        if (new - ahead) / step @ (new - alpha) < 0:
            momentum = 1.0  # The momentum points downhill: restart.
        last, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        alpha, ahead = new, new + (last - 1) / momentum * (new - alpha)
    return M


def step_sizes(D: np.ndarray) -> np.ndarray:
    """A safe step for each pair: the inverse row sums of the matrix (d_pᵀ d_q)², which bounds the Hessian."""
    row_sums = np.sum(D @ (D.T @ D) * D, axis=1)
    return 1 / np.where(row_sums > 0, row_sums, 1e-12)


def psd_part(B: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(B)
    return (vectors * np.maximum(values, 0)) @ vectors.T
