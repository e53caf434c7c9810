"""PSD parts, and the linear systems of the Newton steps.

A(T)_p = u_pᵀ T u_p for the rows u_p of some `Differences`. The unknowns x_ab, a ≤ b, stand for the
symmetric T with u_pᵀ T u_p = Σ x_ab u_a u_b.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr
from scipy.linalg.lapack import dpotrf, dpotrs, dtpqrt

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.terms.differences import Differences, products, triangle

NARROW = 100
"""Up to so many columns, a matrix of order d(d+1)/2 can be factored. With more, a problem is *wide*."""

GRID_BITS = 55
"""Rounding a column to this many bits below its largest entry is less than the error that it has."""

Array = NDArray[Any]
"""Of doubles, or of FLINT's numbers."""

Solver = Callable[[Array], Array]


def psd_factor(A: Floats) -> Floats:
    """F with FᵀF = Π₊(A), one row for each positive eigenvalue, the largest first."""
    values, vectors = np.linalg.eigh(symmetric(A))
    keep = values > 0
    return (vectors[:, keep] * np.sqrt(values[keep])).T[::-1]


def graded_factor(A: Floats) -> Floats:
    """The same, but if A is PSD up to rounding, small entries keep their relative accuracy too."""
    scale = np.sqrt(np.diag(A).clip(0))
    safe = np.where(scale > 0, scale, 1.0)
    with np.errstate(over="ignore"):
        equilibrated = A / safe / safe[:, None]
    if A[scale == 0].any() or np.abs(equilibrated).max() > 2 or np.linalg.eigvalsh(equilibrated)[0] < -1e-13:
        return psd_factor(A)
    return psd_factor(equilibrated) * scale


def exact_factor(F: Floats) -> Dyadic:
    """F for a witness. If wide, it is made triangular and put on a grid, which shortens the proof."""
    if F.shape[1] <= NARROW or len(F) == 0 or not np.isfinite(F).all():
        return Dyadic.of(F)
    F = qr(F, mode="r", check_finite=False)[0]
    shift = GRID_BITS - np.frexp(np.abs(F).max(axis=0))[1]
    F = np.ldexp(np.ldexp(F, shift).round(), -shift)
    return Dyadic.of(F[F.any(axis=1)])


def projection_slopes(values: Floats) -> Floats:
    """The derivative of Π₊ at diag(values): the divided differences of max(·, 0)."""
    positive, size = np.maximum(values, 0), np.abs(values)
    return (positive[:, None] + positive) / np.maximum(size[:, None] + size, 5e-324)


def symmetric(A: Array) -> Array:
    return A / 2 + A.T / 2


def mirrored(upper: Array) -> Array:
    """The symmetric matrix with this upper triangle."""
    return np.where(np.tri(len(upper), dtype=bool), upper.T, upper)


def unpack(x: Array, d: int) -> Array:
    """T from the unknowns."""
    T = np.zeros((d, d), dtype=x.dtype)
    T[triangle(d)] = x
    return symmetric(T)


def add_kronecker(system: Array, terms: Sequence[tuple[Array, Array]]) -> Array:
    """Add, in place and above the diagonal, the map from x to the upper triangle of Σ (A T B + B T A)/2."""
    left = np.stack([part / 4 for term in terms for part in term], axis=-1)
    right = np.stack([part for term in terms for part in term[::-1]], axis=1)
    first = 0
    for k in range(len(left)):  # The rows (k, b), at the columns (c, e) with c ≥ k.
        cube, (c, e) = left[k, k:] @ right[k:, :, k:], triangle(len(left) - k)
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


def multiplier_solver(U: Differences, kernel: Floats, ridge: float) -> Solver:
    """Factor A ∘ kernel ∘ Aᵀ + ridge · I, where `kernel` multiplies entry by entry."""
    a, b = triangle(len(kernel))
    F = products(U.rows())
    F *= np.sqrt(kernel[a, b] * np.where(a == b, 1, 2))
    if len(F) <= F.shape[1]:
        return cholesky_solver(F @ F.T, ridge)
    solve = cholesky_solver(F.T @ F, ridge)
    return lambda right: F @ solve(solve(F.T @ right))  # The least change that fits best.
