"""A rough optimum: L-BFGS on a factor of M, with the hinge smoothed."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.clock import Clock
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.relaxation import Relaxation, psd_factor, squared_rows

LIFT = 1e-2
"""A zero row of the factor has a zero gradient and would stay, so each start gets this much of I."""


def first_factor(relaxation: Relaxation, coordinates: Coordinates) -> Floats:
    """The best of a few multiples of the source's PSD part and of N = I."""
    shapes = coordinates.W.T, psd_factor(relaxation.problem.source)
    factors = [shape * size for shape in shapes for size in (1.0, 0.5, 0.1)]
    return min(factors, key=relaxation.value)


def improve(
    relaxation: Relaxation, coordinates: Coordinates, L: Floats, width: float, steps: int, clock: Clock
) -> Floats:
    """Descend from LᵀL. Each hinge is rounded off where |r_p| is below `width` times its margin."""
    problem, W, weights = relaxation.problem, coordinates.W, coordinates.weights
    D, G = relaxation.D @ W, W.T @ relaxation.G @ W
    source = coordinates.V.T @ problem.source @ coordinates.V
    sign, weight, margin = relaxation.sign, relaxation.weight, relaxation.margin
    zone = 2 * width * np.maximum(margin, 1e-3 * max(problem.margins))
    signed, unit = sign * weight, max(problem.margins)

    def objective(flat: Floats) -> tuple[float, Floats]:
        clock.check()
        K = flat.reshape(problem.d, problem.d)
        Y, N = D @ K.T, K.T @ K
        position = sign * (squared_rows(Y) - margin) / zone + 0.5
        alpha = position.clip(0, 1)
        M = weights * N
        # The constant λ‖M_S‖² is left out: it can swamp all that varies.
        value = weight @ (zone * alpha * (position - alpha / 2)) + np.vdot(G, N)
        value += problem.lam * np.vdot(M, M - 2 * source)
        Y *= (signed * alpha)[:, None]
        gradient = Y.T @ D + K @ (G + 2 * problem.lam * weights * (M - source))
        return value / unit, 2 / unit * gradient.ravel()

    K = L @ coordinates.W_inverse.T
    values, vectors = np.linalg.eigh(K.T @ K)
    start = (vectors * np.sqrt(np.maximum(values, LIFT * width))).T
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 0.0, "gtol": 1e-9}
    result = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(start.shape) @ W.T if np.isfinite(result.fun) else L


def best_between(problem: Problem, L: Floats, other: Floats) -> Floats:
    """A factor of the best metric on the segment from LᵀL to that of `other`.

    A relaxation that lacks pairs overshoots, but F is convex, so the way to its optimum leads downhill.
    """

    def factor(exponent: float) -> Floats:
        share = 2.0**exponent
        return np.linalg.qr(np.vstack([np.sqrt(1 - share) * L, np.sqrt(share) * other])).R

    def value(K: Floats) -> float:
        return problem.objective(K.T @ K)

    options = {"xatol": 0.3}
    result = minimize_scalar(lambda x: value(factor(x)), bounds=(-20, 0), method="bounded", options=options)
    return min(factor(result.x), other, key=value)
