"""Problem (1) without M ⪰ 0: a support vector machine. In floating point, for a diagnosis, not a proof."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem

MAX_ENTRIES = 5_000_000
"""The method holds a pairs × d(d+1)/2 array. This many entries take a few seconds."""

MAX_STEPS = 80
FINAL_GAP = 1e-13
"""The mean complementarity at which to stop, as a share of the larger margin: near the limit of doubles."""

TO_BOUNDARY = 0.99


def is_small_enough(problem: Problem) -> bool:
    return problem.n * (problem.n - 1) * problem.d * (problem.d + 1) // 4 <= MAX_ENTRIES


def unconstrained_optimum(problem: Problem) -> np.ndarray:
    """The symmetric matrix that minimises F, for the squared penalty."""
    i, j = np.triu_indices(problem.n, 1)
    rows, columns = np.triu_indices(problem.d)
    differences = problem.X[i] - problem.X[j]
    same = problem.codes[i] == problem.codes[j]
    signs = np.where(same, 1.0, -1.0)
    isometry = np.where(rows == columns, 1.0, np.sqrt(2))
    A = signs[:, None] * differences[:, rows] * differences[:, columns] * isometry
    residuals = A @ (problem.source[rows, columns] * isometry) - signs * np.where(same, *problem.margins)
    # The optimum moves from the source only within the row space of A, which is small when d > n.
    U, singular_values, basis = np.linalg.svd(A, full_matrices=False)
    unit = max(problem.margins)
    z = _interior_point(U * singular_values, residuals / unit, problem.lam * problem.n**2 * unit)
    change = np.zeros((problem.d, problem.d))
    change[rows, columns] = change[columns, rows] = unit * (z @ basis) / isometry
    return problem.source + change


def _interior_point(A: np.ndarray, b: np.ndarray, weight: float) -> np.ndarray:
    """Minimise Σ [b + Az]₊ + weight·‖z‖²/2 by Mehrotra's method.

    The rows of `point` are α, 1 − α, the negative part of b + Az, and its positive part.
    """
    z = np.zeros(A.shape[1])
    point = np.array(
        [np.full_like(b, 0.5), np.full_like(b, 0.5), np.maximum(-b, 0) + 1, np.maximum(b, 0) + 1]
    )
    for _ in range(MAX_STEPS):
        products = point[:2] * point[2:]
        if not products.mean() > FINAL_GAP:
            break
        try:
            _, affine = _newton_step(A, b, weight, z, point, -products)
            ahead = point + _step_length(point, affine) * affine
            target = (ahead[:2] * ahead[2:]).mean() ** 3 / products.mean() ** 2
            dz, step = _newton_step(A, b, weight, z, point, target - products - affine[:2] * affine[2:])
        except np.linalg.LinAlgError:
            break
        length = _step_length(point, step)
        z, point = z + length * dz, point + length * step
    return z


def _newton_step(
    A: np.ndarray, b: np.ndarray, weight: float, z: np.ndarray, point: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steps of z and `point` that meet the linear conditions and move the products by `change`."""
    alpha, rest, below, above = point
    stiffness = 1 / (below / alpha + above / rest)
    miss = b + A @ z + below - above + change[0] / alpha - change[1] / rest
    hessian = weight * np.eye(len(z)) + (A.T * stiffness) @ A
    dz = np.linalg.solve(hessian, -weight * z - A.T @ (alpha + stiffness * miss))
    da = stiffness * (miss + A @ dz)
    return dz, np.array([da, -da, (change[0] - below * da) / alpha, (change[1] + above * da) / rest])


def _step_length(point: np.ndarray, step: np.ndarray) -> float:
    return TO_BOUNDARY / max(TO_BOUNDARY, float((-step / point).max()))
