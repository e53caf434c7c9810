"""The two arithmetics of the interior-point method: NumPy's doubles, and FLINT's numbers of any length.

Both work on NumPy arrays, the second with dtype=object. FLINT's balls are used for their midpoints only:
the proof does not rest on them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.solver import jacobian

Array = NDArray[Any]
Solver = Callable[[Array], Array]

GRAM_ENTRIES = 2**22
"""How many products d_a d_b are held at once."""

LIGHT = 1e6
"""A row that weighs less than this times the least curvature is added in double precision."""


def _gram(D: Floats, weights: Floats) -> Floats:
    """Aᵀ diag(weights) A, where the row of A for d holds d_a d_b for a ≤ b."""
    a, b = jacobian.triangle(D.shape[1])
    total, rows = np.zeros((len(a), len(a))), max(GRAM_ENTRIES // len(a), 1)
    for start in range(0, len(D), rows):
        part = D[start : start + rows] * weights[start : start + rows, None] ** 0.25
        A = part[:, a] * part[:, b]
        total += A.T @ A
    return total


class Doubles:
    """The rows D of a relaxation, and linear algebra, in double precision."""

    def __init__(self, D: Dyadic) -> None:
        self.D = D.floats()

    @staticmethod
    def array(values: Dyadic) -> Array:
        return values.floats()

    @staticmethod
    def tidy(values: Array) -> Array:
        return values

    def quadratic(self, T: Array) -> Array:
        return jacobian.quadratic(self.D, T)

    def adjoint(self, v: Array) -> Array:
        return jacobian.adjoint(self.D, v)

    @staticmethod
    def inverse_factor(S: Array) -> Array:
        """F with F S Fᵀ = I."""
        return solve_triangular(np.linalg.cholesky(S), np.eye(len(S)), lower=True, check_finite=False)

    def solver(self, base: Array, weights: Array, least: Any) -> Solver:
        """Solves (base + Aᵀ diag(weights) A) x = right."""
        base += _gram(self.D, weights)
        factor = cho_factor(base.T, overwrite_a=True, check_finite=False)
        return lambda right: cho_solve(factor, right, check_finite=False)


def _matrix(array: Array) -> arb_mat:
    return arb_mat(len(array), array.shape[1], array.ravel().tolist()).mid()


def _entries(matrix: arb_mat) -> Array:
    return np.fromiter(matrix.mid().entries(), dtype=object, count=matrix.nrows() * matrix.ncols())


class Precise:
    """The same at FLINT's current precision."""

    def __init__(self, D: Dyadic) -> None:
        self.D, self.upper = D.floats(), jacobian.triangle(D.shape[1])
        rows = self.array(D)
        self.products = rows[:, self.upper[0]] * rows[:, self.upper[1]]
        self.A = _matrix(self.products)
        self.A_transposed = self.A.transpose()

    @staticmethod
    def array(values: Dyadic) -> Array:
        return np.frompyfunc(lambda mantissa: arb((mantissa, values.exponent)), 1, 1)(values.ints)

    @staticmethod
    def tidy(values: Array) -> Array:
        """Drop the radii, which would grow until they swallowed the midpoints."""
        return np.frompyfunc(lambda value: arb(value).mid(), 1, 1)(values)

    @staticmethod
    def dyadic(values: Array) -> Dyadic:
        if not all(value.mid().is_finite() for value in values.flat):
            raise FloatingPointError("the iterate is not finite")
        parts = [tuple(map(int, value.mid().man_exp())) for value in values.flat]
        least = min((exponent for mantissa, exponent in parts if mantissa), default=0)
        ints = [mantissa and mantissa << (exponent - least) for mantissa, exponent in parts]
        return Dyadic(np.array(ints, dtype=object).reshape(values.shape), least)

    def quadratic(self, T: Array) -> Array:
        x = T[self.upper] * np.where(self.upper[0] == self.upper[1], 1, 2).astype(object)
        return _entries(self.A * _matrix(x[:, None]))

    def adjoint(self, v: Array) -> Array:
        x, T = _entries(self.A_transposed * _matrix(v[:, None])), np.empty((self.D.shape[1],) * 2, object)
        T[self.upper] = T.T[self.upper] = x
        return T

    @staticmethod
    def inverse(A: Array) -> Array:
        identity = _matrix(np.eye(len(A)))
        return _entries(_matrix(A).solve(identity, algorithm="approx")).reshape(A.shape)

    @staticmethod
    def factor(S: Array, *, rank: int | None = None) -> Array:
        """Rows F with FᵀF = S, by Cholesky with the largest pivot first, stopped after `rank` rows."""
        S, left, rows = Precise.tidy(S), list(range(len(S))), []
        for _ in range(len(S) if rank is None else rank):
            pivot = max(left, key=lambda k: S[k, k])
            if not S[pivot, pivot] > 0:
                raise np.linalg.LinAlgError("the iterate left the cone")
            row = np.full(len(S), arb(0))
            row[left] = Precise.tidy(S[pivot, left] / S[pivot, pivot].sqrt())
            left.remove(pivot)
            S[np.ix_(left, left)] = Precise.tidy(S[np.ix_(left, left)] - np.outer(row[left], row[left]))
            rows.append(row)
        return np.array(rows, dtype=object).reshape(len(rows), len(S))

    @staticmethod
    def inverse_factor(S: Array) -> Array:
        return Precise.inverse(Precise.factor(S).T)

    def solver(self, base: Array, weights: Array, least: Any) -> Solver:
        """`least` is about the least eigenvalue of `base`. Rows that weigh little more need few digits."""
        relative = (weights / least).astype(float)
        heavy = ~(relative * np.sum(self.D**2, axis=1) ** 2 < LIGHT)
        system = _matrix(base) + _matrix(_gram(self.D[~heavy], relative[~heavy])) * least
        if heavy.any():
            rows = self.products[heavy]
            system += _matrix(rows.T) * _matrix(rows * weights[heavy, None])
        system = system.mid()
        return lambda right: _entries(system.solve(_matrix(right[:, None]), algorithm="approx"))
