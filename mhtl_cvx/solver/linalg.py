"""The linear algebra that the Newton steps share.

A(T)_p = u_pᵀ T u_p for the rows u_p of some `Differences`. The unknowns x_ab, a ≤ b, stand for the
symmetric T with u_pᵀ T u_p = Σ x_ab u_a u_b.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs, dtpqrt

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.differences import triangle
from mhtl_cvx.problem.terms.held import Operator

Array = NDArray[Any]
"""Of doubles, or of FLINT's numbers."""

Solver = Callable[[Array], Array]

KroneckerPairs = Sequence[tuple[Array, Array]]
"""Each (A, B) stands for the map T ↦ (A T B + B T A)/2."""


def projection_slopes(values: Floats) -> Floats:
    """The derivative of Π₊ at diag(values): the divided differences of max(·, 0)."""
    positive = np.maximum(values, 0)
    size = np.abs(values)
    return (positive[:, None] + positive) / np.maximum(size[:, None] + size, 5e-324)


def mirrored(upper: Array) -> Array:
    """The symmetric matrix with this upper triangle."""
    return np.where(np.tri(len(upper), dtype=bool), upper.T, upper)


def unpack(x: Array, d: int) -> Array:
    """T from the unknowns."""
    T = np.zeros((d, d), dtype=x.dtype)
    T[triangle(d)] = x
    return symmetric_part(T)


def add_kronecker(system: Array, pairs: KroneckerPairs) -> Array:
    """Add, in place and above the diagonal, the map from x to the upper triangle of Σ (A T B + B T A)/2."""
    left = np.stack([part / 4 for pair in pairs for part in pair], axis=-1)
    right = np.stack([part for pair in pairs for part in pair[::-1]], axis=1)
    first = 0
    for k in range(len(left)):  # The rows (k, b), at the columns (c, e) with c ≥ k.
        cube = left[k, k:] @ right[k:, :, k:]
        c, e = triangle(len(left) - k)
        system[first : first + len(cube), first:] += cube[:, c, e] + cube[:, e, c]
        first += len(cube)
    return system


def cholesky_solver(system: Floats, ridge: Floats | float, more: Floats | None = None) -> Solver:
    """Factor the matrix whose upper triangle is given, plus a diagonal and moreᵀ more, in place."""
    system.flat[:: len(system) + 1] += ridge
    factor, failed = dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("the Newton system is not positive definite")
    if more is None or len(more) == 0:
        return lambda right: dpotrs(factor, right, lower=True)[0]
    factor = dtpqrt(0, min(len(factor), 64), factor.T, more, overwrite_a=True, overwrite_b=True)[0]
    return lambda right: dpotrs(factor, right)[0]


def multiplier_solver(U: Operator, kernel: Floats, ridge: float) -> Solver:
    """Factor A ∘ kernel ∘ Aᵀ + ridge · I, where `kernel` multiplies entry by entry."""
    a, b = triangle(len(kernel))
    F = U.triangles()
    F *= np.sqrt(kernel[a, b] * np.where(a == b, 1, 2))
    if len(F) <= F.shape[1]:
        return cholesky_solver(F @ F.T, ridge)
    solve = cholesky_solver(F.T @ F, ridge)
    return lambda right: F @ solve(solve(F.T @ right))  # The least change that fits best.
