"""The two arithmetics of the interior-point method: NumPy's doubles, and FLINT's numbers of any length.

Both work on NumPy arrays, the second with dtype=object. FLINT's balls are used for their midpoints only:
the proof does not rest on them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat
from scipy.linalg import solve_triangular

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.terms.differences import Differences, products, squared_rows, triangle
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.linalg import Array, Solver

Terms = list[tuple[Array, Array]]

LIGHT = 1e6
"""A row that weighs less than this times the least curvature is added in double precision."""

RIDGE = 1e-14
"""This share of the diagonal is added against rounding."""

HEAVY = 1e8
"""A row that weighs more than this times the cone's curvature would drown it in the rounding of their sum."""


@dataclass(frozen=True)
class Doubles:
    """Some rows u_p, and linear algebra, in double precision."""

    rows: Differences
    refinements = correctors = 2

    @staticmethod
    def tidy(values: Array) -> Array:
        return values

    def distances(self, T: Array) -> Array:
        return self.rows.distances(T)

    def scatter(self, v: Array) -> Array:
        return linalg.symmetric(self.rows.scatter(v))

    @staticmethod
    def inverse_factor(S: Array) -> Array:
        """F with F S Fᵀ = I."""
        return solve_triangular(np.linalg.cholesky(S), np.eye(len(S)), lower=True, check_finite=False)

    def solver(self, terms: Terms, weights: Array, N: Array, mu: Any) -> Solver:
        """For the Newton matrix of `weights` plus the Kronecker `terms`, one of them near μ N⁻¹ ⊗ N⁻¹."""
        system = linalg.add_kronecker(self.rows.newton_matrix(weights), terms)
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal())
        return lambda right: linalg.unpack(solve(right[triangle(len(N))]), len(N))


@dataclass(frozen=True)
class Iterative(Doubles):
    """For a wide problem, whose Newton matrix cannot be held. `mehrotra` solves for the multipliers."""

    check_time: Callable[[], None]


class CarefulDoubles(Doubles):
    """For last steps whose Newton matrix has a condition number of 1/μ², at up to ten times the cost.

    In the coordinates where N = I only the heavy rows are large, and QR adds those without squaring them.
    """

    refinements = 4

    def solver(self, terms: Terms, weights: Array, N: Array, mu: Any) -> Solver:
        K, upper = np.linalg.cholesky(N), triangle(len(N))
        rows, terms = self.rows.mapped(K), [(K.T @ A @ K, K.T @ B @ K) for A, B in terms]
        sizes = weights * rows.lengths() ** 2
        heavy = np.argsort(sizes)[::-1][: min(np.sum(sizes > HEAVY * mu), 2 * len(upper[0]))]
        light = weights.copy()
        light[heavy] = 0
        system = linalg.add_kronecker(rows.newton_matrix(light), terms)
        more = products(rows.rows(heavy) * weights[heavy, None] ** 0.25)
        solve = linalg.cholesky_solver(system, RIDGE * system.diagonal(), more)
        return lambda right: linalg.symmetric(
            K @ linalg.unpack(solve((K.T @ right @ K)[upper]), len(N)) @ K.T
        )


def _matrix(array: Array) -> arb_mat:
    return arb_mat(len(array), array.shape[1], array.ravel().tolist()).mid()


def _entries(matrix: arb_mat) -> Array:
    return np.fromiter(matrix.mid().entries(), dtype=object, count=matrix.nrows() * matrix.ncols())


class Precise:
    """The same at FLINT's current precision."""

    refinements = correctors = 0
    """Each solve costs a factorisation here."""

    def __init__(self, D: Dyadic) -> None:
        self.D, self.upper, self.products = D.floats(), triangle(D.shape[1]), products(self.array(D))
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

    def distances(self, T: Array) -> Array:
        x = T[self.upper] * np.where(self.upper[0] == self.upper[1], 1, 2).astype(object)
        return _entries(self.A * _matrix(x[:, None]))

    def scatter(self, v: Array) -> Array:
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

    def solver(self, terms: Terms, weights: Array, N: Array, mu: Any) -> Solver:
        """Rows that weigh little more than the cone's least curvature need few digits."""
        least = mu / np.trace(N) ** 2
        relative = (weights / least).astype(float)
        heavy = ~(relative * squared_rows(self.D) ** 2 < LIGHT)
        light = Differences.of_rows(self.D[~heavy]).newton_matrix(relative[~heavy])
        system = _matrix(linalg.mirrored(linalg.add_kronecker(light.astype(object) * least, terms)))
        if heavy.any():
            rows = self.products[heavy]
            system += _matrix(rows.T) * _matrix(rows * weights[heavy, None])
        system = system.mid()
        return lambda right: linalg.unpack(
            _entries(system.solve(_matrix(right[self.upper][:, None]), algorithm="approx")), len(N)
        )
