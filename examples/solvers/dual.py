"""An accelerated dual method for Problem (1), in NumPy alone.

    minimise over M ⪰ 0    Σ w_p ℓ(r_p(M)) + λ‖M − M_S‖²,    r_p(M) = s_p (d_pᵀ M d_p − γ_p)

Write each ℓ(r_p) as the maximum of α_p r_p − ℓ*(α_p); for the hinge, ℓ* is 0 on [0, 1]. For given α the best
M is the PSD part of M_S − Σ w_p α_p s_p d_p d_pᵀ/2λ, and the dual function is −Σ w_p ℓ*(α_p) plus a smooth
part with gradient w·r(M). This is FISTA on that function, with restarts. It stops on its own duality gap.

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
    """The matrix M for anything with the attributes X, y, source, lam and margins, and perhaps the rest."""
    i, j, same, w = pairs_of(problem)
    D = problem.X[i] - problem.X[j]
    s = np.where(same, 1.0, -1.0)
    gamma = np.where(same, *problem.margins)
    pull = w / (2 * problem.lam)
    value, conjugate, prox = loss_of(problem)

    def best_metric(alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        M = psd_part(problem.source - (D.T * (pull * alpha * s)) @ D)
        return M, s * (np.sum(D @ M * D, axis=1) - gamma)

    step = step_sizes(D, pull)
    alpha = ahead = np.zeros(len(D))
    momentum = 1.0
    for _ in range(max_steps):
        M, r = best_metric(alpha)
        if callback:
            callback(M)
        loss = w @ value(r)
        gap = loss - w @ (alpha * r - conjugate(alpha))
        if gap <= tol * (loss + problem.lam * np.sum((M - problem.source) ** 2)):
            break
        new = prox(ahead + step * best_metric(ahead)[1], step)
        if w * (new - ahead) / step @ (new - alpha) < 0:
            momentum = 1.0  # The momentum points downhill: restart.
        last, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        alpha, ahead = new, new + (last - 1) / momentum * (new - alpha)
    return M


def pairs_of(problem: Any) -> tuple[np.ndarray, ...]:
    """For each pair: i, j, whether it is similar, and its weight."""
    pairs, weights = getattr(problem, "pairs", None), getattr(problem, "weights", None)
    if pairs is not None:
        return *pairs.T, problem.similar, np.full(len(pairs), 1 / len(pairs)) if weights is None else weights
    n = len(problem.X)
    i, j = np.triu_indices(n, 1)
    same = problem.y[i] == problem.y[j]
    w = 2 / n**2
    return i, j, same, np.where(same, *((w, w) if weights is None else weights))


def loss_of(problem: Any) -> tuple[Callable[..., np.ndarray], ...]:
    """ℓ, ℓ*, and the proximal map: from v and t to the α that minimises t ℓ*(α) + (α − v)²/2."""
    name, h = getattr(problem, "loss_name", "hinge"), getattr(problem, "smoothing", 1.0)
    if name == "logistic":
        return (
            lambda r: h * np.logaddexp(0, r / h),
            lambda alpha: h * sum(a * np.log(a.clip(1e-300)) for a in (alpha, 1 - alpha)),
            lambda v, t: entropy_prox(v, t * h),
        )
    mu, top = {"hinge": (0, 1), "smooth_hinge": (h, 1), "squared_hinge": (0.5, np.inf)}[name]

    def value(r: np.ndarray) -> np.ndarray:
        slope = np.clip(r / mu, 0, top) if mu else r > 0
        return slope * (r - mu / 2 * slope)

    return value, lambda alpha: mu / 2 * alpha**2, lambda v, t: np.clip(v / (1 + t * mu), 0, top)


def entropy_prox(v: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Newton's method on α + cz = v, where z is the logit of α. From z = 0 it never overshoots."""
    z = np.zeros_like(v)
    for _ in range(100):
        alpha = (1 + np.tanh(z / 2)) / 2
        miss = alpha + c * z - v
        if np.all(np.abs(miss) <= 1e-15 * (1 + np.abs(v))):
            break
        z -= miss / (alpha * (1 - alpha) + c)
    return alpha


def step_sizes(D: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """A safe step for each pair: the inverse row sums of pull_q (d_pᵀ d_q)², which bounds the Hessian."""
    row_sums = np.sum(D @ ((D.T * pull) @ D) * D, axis=1)
    return 1 / np.where(row_sums > 0, row_sums, 1e-12 * pull.max())


def psd_part(B: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(B)
    return (vectors * np.maximum(values, 0)) @ vectors.T
