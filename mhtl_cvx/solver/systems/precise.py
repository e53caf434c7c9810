"""Newton systems in FLINT's numbers of any length, held in NumPy arrays of objects.

Only the midpoints of the balls are used: the proof does not rest on them. Every call belongs inside
`certificate.precision.arb_precision`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from flint import arb, arb_mat

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.differences import squared_rows, triangle
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.linalg import Array, KroneckerPairs, Solver
from mhtl_cvx.solver.systems.base import NewtonSystem
from mhtl_cvx.solver.systems.linearised import Factored, Linearised, NewtonParts

if TYPE_CHECKING:
    from mhtl_cvx.solver.mehrotra import Iterate

LIGHT = 1e6
"""A row that weighs less than this times the least curvature is added in double precision."""


def _matrix(array: Array) -> arb_mat:
    return arb_mat(len(array), array.shape[1], array.ravel().tolist()).mid()


def _entries(matrix: arb_mat) -> Array:
    return np.fromiter(matrix.mid().entries(), dtype=object, count=matrix.nrows() * matrix.ncols())


def from_dyadic(values: Dyadic) -> Array:
    return np.frompyfunc(lambda mantissa: arb((mantissa, values.exponent)), 1, 1)(values.ints)


def to_dyadic(values: Array) -> Dyadic:
    if not all(value.mid().is_finite() for value in values.flat):
        raise FloatingPointError("the iterate is not finite")
    parts = [tuple(map(int, value.mid().man_exp())) for value in values.flat]
    least = min((exponent for mantissa, exponent in parts if mantissa), default=0)
    ints = [mantissa << (exponent - least) if mantissa else 0 for mantissa, exponent in parts]
    return Dyadic(np.array(ints, dtype=object).reshape(values.shape), least)


def midpoints(values: Array) -> Array:
    """Without the radii, which would grow until they swallowed the midpoints. Doubles become balls."""
    return np.frompyfunc(lambda value: arb(value).mid(), 1, 1)(values)


def inverse(A: Array) -> Array:
    identity = _matrix(np.eye(len(A)))
    return _entries(_matrix(A).solve(identity, algorithm="approx")).reshape(A.shape)


def cholesky_rows(S: Array, rank: int) -> Array:
    """Rows F with FᵀF = S, by Cholesky with the largest pivot first, stopped after `rank` rows."""
    S = midpoints(S)
    left = list(range(len(S)))
    rows = []
    for _ in range(rank):
        pivot = max(left, key=lambda k: S[k, k])
        if not S[pivot, pivot] > 0:
            raise np.linalg.LinAlgError("the iterate left the cone")
        row = np.full(len(S), arb(0))
        row[left] = midpoints(S[pivot, left] / S[pivot, pivot].sqrt())
        left.remove(pivot)
        S[np.ix_(left, left)] = midpoints(S[np.ix_(left, left)] - np.outer(row[left], row[left]))
        rows.append(row)
    return np.array(rows, dtype=object).reshape(len(rows), len(S))


class Precise(NewtonSystem):
    """For the terms whose v_t is the squared distance of a row of D, less that of a row of `farther`."""

    refinements = 0  # Each solve costs a factorisation here.
    correctors = 0

    def __init__(
        self, D: Dyadic, farther: Dyadic | None, sign: Dyadic, margin: Dyadic, diagonal: bool
    ) -> None:
        self.d = D.shape[1]
        self.sign = from_dyadic(sign)
        self.margin = from_dyadic(margin)
        self.diagonal = diagonal
        self.unknowns = a, b = np.diag_indices(self.d) if diagonal else triangle(self.d)
        rows = D[:, a] * D[:, b]
        if farther is not None:
            rows = rows - farther[:, a] * farther[:, b]
        self.rounded_rows = rows.floats()
        self.rows = from_dyadic(rows)
        self.A = _matrix(self.rows)
        self.A_transposed = self.A.transpose()

    def tidy(self, values: Array) -> Array:
        return midpoints(values)

    def residuals(self, N: Array) -> Array:
        return self.sign * (self._distances(N) - self.margin)

    def changes(self, T: Array) -> Array:
        return self.sign * self._distances(T)

    def _distances(self, T: Array) -> Array:
        a, b = self.unknowns
        x = T[a, b] * np.where(a == b, 1, 2).astype(object)
        return _entries(self.A * _matrix(x[:, None]))

    def combination(self, v: Array) -> Array:
        T = np.full((self.d, self.d), arb(0))
        T[self.unknowns] = T.T[self.unknowns] = _entries(
            self.A_transposed * _matrix((self.sign * v)[:, None])
        )
        return T

    def inverse_factor(self, S: Array) -> Array:
        return inverse(cholesky_rows(S, len(S)).T)

    def linearised(self, iterate: Iterate) -> Linearised:
        return Factored(iterate, self.factor)

    def factor(self, parts: NewtonParts) -> Solver:
        """Rows that weigh little more than the cone's least curvature need few digits."""
        least = parts.mu / np.trace(parts.N) ** 2
        relative = (parts.stiffness / least).astype(float)
        heavy = ~(relative * squared_rows(self.rounded_rows) < LIGHT)
        light = self.rounded_rows[~heavy] * np.sqrt(relative[~heavy, None])
        system = _matrix(self._with_kronecker((light.T @ light).astype(object) * least, parts.kronecker))
        a, b = self.unknowns
        constraints = parts.constraints[:, a, b]
        rows = np.vstack([self.rows[heavy], constraints])
        if len(rows):
            weighed = np.vstack([self.rows[heavy] * parts.stiffness[heavy, None], constraints])
            system += _matrix(rows.T) * _matrix(weighed)
        system = system.mid()

        def solve(right: Array) -> Array:
            T = np.full((self.d, self.d), arb(0))
            T[self.unknowns] = _entries(
                system.solve(_matrix(right[self.unknowns][:, None]), algorithm="approx")
            )
            return symmetric_part(T)

        return solve

    def _with_kronecker(self, system: Array, kronecker: KroneckerPairs) -> Array:
        if self.diagonal:
            return system + sum(A * B for A, B in kronecker)
        return linalg.mirrored(linalg.add_kronecker(system, kronecker))
