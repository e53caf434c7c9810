"""The projected subgradient method for Problem (1) with the hinge on all pairs, in NumPy alone.

    minimise over M ⪰ 0    w Σ [s_p (d_pᵀ M d_p − γ_p)]₊ + λ‖M − M_S‖²,    w = 2/n²

The objective is 2λ-strongly convex, so the step 1/(λ(t + 1)) and an average weighted by t bring the error
down as 1/t. The method is correct, and slow.

    mhtl-cvx conform --python examples/solvers/subgradient.py:solve
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def solve(
    problem: Any, *, steps: int = 2_000, callback: Callable[[np.ndarray], None] | None = None
) -> np.ndarray:
    """The matrix M for anything with the attributes X, y, source, lam and margins."""
    n = len(problem.X)
    i, j = np.triu_indices(n, 1)
    D = problem.X[i] - problem.X[j]
    same = problem.y[i] == problem.y[j]
    s = np.where(same, 1.0, -1.0)
    gamma = np.where(same, *problem.margins)
    w = 2 / n**2

    M = average = psd_part(problem.source)
    for t in range(1, steps + 1):
        if callback:
            callback(average)
        active = s * (np.sum(D @ M * D, axis=1) - gamma) > 0
        subgradient = w * (D.T * (s * active)) @ D + 2 * problem.lam * (M - problem.source)
        M = psd_part(M - subgradient / (problem.lam * (t + 1)))
        average = average + 2 / (t + 1) * (M - average)
    if callback:
        callback(average)
    return average


def psd_part(B: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(B)
    return (vectors * np.maximum(values, 0)) @ vectors.T
