"""Problem (1) as a semidefinite program in CVXPY.

    minimise    Σ_p w_p ξ_p + ⟨G, M⟩ + λ ‖M − M_S‖²_F
    subject to  ξ_p ≥ s_p (d_pᵀ M d_p − γ_p),   ξ_p ≥ 0,   M ⪰ 0

With method="full" every pair has a slack, w_p = 2/n² and G = 0. With "auto", G sums the hinges that are
known to be active. The variable is N, where M = W N Wᵀ, and everything is divided by the larger margin.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from mhtl_cvx.solver import backends
from mhtl_cvx.solver.clock import Clock
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.relaxation import Point, Relaxation, psd_factor


def solve_model(
    relaxation: Relaxation, coordinates: Coordinates, solver: str, effort: backends.Effort, clock: Clock
) -> tuple[Point | None, str]:
    """The conic solver's proposal, if it makes one, and its status. Neither is evidence."""
    problem, W, V = relaxation.problem, coordinates.W, coordinates.V
    unit, typical = max(problem.margins), relaxation.weight.mean()
    D, G = relaxation.D @ W / np.sqrt(unit), W.T @ relaxation.G @ W / unit
    w, s, gamma = relaxation.weight, relaxation.sign, relaxation.margin / unit
    outer_products = (D[:, :, None] * D[:, None, :]).reshape(len(D), -1)

    N = cp.Variable((problem.d, problem.d), symmetric=True)
    xi = cp.Variable(len(D), nonneg=True)
    r = cp.multiply(s, outer_products @ cp.vec(N, order="C") - gamma)
    hinges, cone = xi >= r, N >> 0

    root = np.sqrt(problem.lam / unit / typical)
    if problem.penalty == "squared":
        penalty = cp.sum_squares(cp.multiply(root * coordinates.weights, N) - root * V.T @ problem.source @ V)
    else:
        penalty = root**2 * cp.norm(cp.multiply(coordinates.weights, N) - V.T @ problem.source @ V, "fro")
    loss = (w / typical) @ xi + (G / typical).ravel() @ cp.vec(N, order="C")

    status = backends.run(cp.Minimize(loss + penalty), [hinges, cone], solver, effort, clock)
    values = N.value, cone.dual_value, hinges.dual_value
    if not all(value is not None and np.isfinite(value).all() for value in values):
        return None, status
    L = psd_factor(np.asarray(N.value)) @ W.T
    R = psd_factor(cone.dual_value * typical * unit) @ coordinates.W_inverse
    return Point(L, R, (np.ravel(hinges.dual_value) * typical / w).clip(0, 1)), status
