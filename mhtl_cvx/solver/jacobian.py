"""The linear algebra of a semismooth Newton step, in an eigenbasis where the cone's part is diagonal.

Throughout, U holds one row u_p for each pair on its margin, A(T)_p = u_pᵀ T u_p, and `kernel` is a
symmetric matrix that multiplies entry by entry.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse.linalg import LinearOperator, cg

from mhtl_cvx.arguments import Floats, Indices

DIRECT_WORK = 4e8
"""Multiplications up to which factoring beats conjugate gradients."""

MOST_CG_STEPS = 300
KRONECKER_ROWS = 256


@functools.cache
def triangle(d: int) -> tuple[Indices, Indices]:
    """The rows and columns of the upper triangle."""
    rows, columns = np.triu_indices(d)
    return rows, columns


def quadratic(U: Floats, T: Floats) -> Floats:
    """A(T)."""
    return np.einsum("pa,pa->p", U @ T, U)


def adjoint(U: Floats, v: Floats) -> Floats:
    """Aᵀ(v) = Σ v_p u_p u_pᵀ."""
    return U.T @ (U * v[:, None])


def unpack(x: NDArray[Any], d: int) -> NDArray[Any]:
    """The symmetric T with u_pᵀ T u_p = Σ_{a ≤ b} x_ab u_a u_b."""
    T = np.zeros((d, d), dtype=x.dtype)
    T[triangle(d)] = x
    return (T + T.T) / 2


def symmetric_kronecker(A: NDArray[Any], B: NDArray[Any]) -> NDArray[Any]:
    """The matrix that takes x to the upper triangle of (A T B + B T A)/2, where T = unpack(x)."""
    a, b = triangle(len(A))
    place = np.empty(A.shape, dtype=np.intp)
    place[a, b] = place[b, a] = np.arange(len(a))
    products = np.outer(A[a, b] / 4, B[a, b])
    products = products + products.T
    result = np.empty_like(products)
    for start in range(0, len(a), KRONECKER_ROWS):
        rows = slice(start, start + KRONECKER_ROWS)
        first, second = place[a[rows]], place[b[rows]]
        result[rows] = products[first[:, a], second[:, b]] + products[first[:, b], second[:, a]]
    return result


def projection_slopes(values: Floats) -> Floats:
    """The derivative of Π₊ at diag(values): the divided differences of max(·, 0)."""
    positive, size = values.clip(0), np.abs(values)
    total = size[:, None] + size
    return (positive[:, None] + positive) / np.where(total > 0, total, 1)


def _features(U: Floats, kernel: Floats) -> tuple[Floats, Floats]:
    """F with F Fᵀ = A ∘ kernel ∘ Aᵀ, a column for each entry of the upper triangle, and their scales."""
    a, b = triangle(len(kernel))
    scales = np.sqrt(kernel[a, b] * np.where(a == b, 1, 2))
    F = U[:, a]
    F *= U[:, b]
    F *= scales
    return F, scales


def _factor(gram: Floats, ridge: float) -> Callable[[Floats], Floats]:
    gram.flat[:: len(gram) + 1] += ridge
    factor, failed = dpotrf(gram.T, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("the Newton system is not positive definite")
    return lambda right: dpotrs(factor, right)[0]


def multiplier_solver(U: Floats, kernel: Floats, ridge: float) -> Callable[[Floats], Floats]:
    """Factor A ∘ kernel ∘ Aᵀ + ridge · I once, for many right-hand sides."""
    F, _ = _features(U, kernel)
    if len(F) <= F.shape[1]:
        return _factor(F @ F.T, ridge)
    solve = _factor(F.T @ F, ridge)
    return lambda right: F @ solve(solve(F.T @ right))  # The least change that fits best.


def newton_direction(U: Floats, kernel: Floats, sigma: float, gradient: Floats) -> Floats:
    """Solve T/kernel + σ AᵀA(T) = −gradient, in the smaller of the two spaces or by conjugate gradients."""
    p, m = len(U), len(kernel) * (len(kernel) + 1) // 2
    if p == 0:
        return -kernel * gradient
    direct = p * m * min(p, m) <= DIRECT_WORK
    if direct and p > m:
        F, scales = _features(U, kernel)
        upper, T = triangle(len(kernel)), np.zeros_like(kernel)
        T[upper] = _factor(F.T @ F, 1 / sigma)(-gradient[upper] * scales / sigma) * kernel[upper] / scales
        return T + np.triu(T, 1).T

    right = quadratic(U, kernel * gradient)
    if direct:
        v = multiplier_solver(U, kernel, 1 / sigma)(right)
    else:
        diagonal = quadratic(U * U, kernel) + 1 / sigma
        system = LinearOperator(
            (p, p), lambda v: quadratic(U, kernel * adjoint(U, v)) + v / sigma, dtype=float
        )
        # The residual comes back into the step multiplied by σ.
        accuracy = 0.1 * np.sqrt(np.vdot(gradient, kernel * gradient)) / sigma
        jacobi = LinearOperator((p, p), lambda v: v / diagonal, dtype=float)
        v, _ = cg(system, right, rtol=1e-14, atol=accuracy, maxiter=MOST_CG_STEPS, M=jacobi)
    return kernel * (adjoint(U, v) - gradient)
