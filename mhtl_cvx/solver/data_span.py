"""The subspace outside which M* is its source.

G lies in the span of the differences. If M_S = βI + B with β ≥ 0, and Q spans those and the range of B, then
M* = Q N Qᵀ + β(I − QQᵀ), where N solves the same problem for the rows X Q and the source Qᵀ M_S Q.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem import Problem

ROUNDING = 1e-13
"""An eigenvalue or a singular value that is below this share of the largest is taken for rounding."""


@dataclass(frozen=True)
class DataSpan:
    """The rows of `inside` and `outside` together are an orthonormal basis."""

    inside: Floats
    outside: Floats
    beta: float

    @staticmethod
    def of(problem: Problem) -> DataSpan:
        values, vectors = np.linalg.eigh(problem.source)
        size = np.abs(values).max() or 1.0
        beta = _commonest(values, ROUNDING * size)
        departs = np.abs(values - beta) > ROUNDING * size
        differences = problem.X - problem.X[0]
        B = (vectors * ((values - beta) / size)).T[departs]
        rows = np.vstack([differences / (np.linalg.norm(differences) or 1.0), B])
        if len(B) >= problem.d - 1:  # With one difference, these span everything.
            return DataSpan(vectors.T, vectors[:0], beta)
        return DataSpan(*row_basis(rows), beta)

    def reduced(self, problem: Problem) -> Problem:
        """Equal rows stay equal."""
        Q = self.inside.T
        X = (problem.terms.centred @ Q)[problem.terms.places]
        return problem.with_changes(X=X, source=symmetric_part(Q.T @ problem.source @ Q))

    def lifted(self, L: Floats) -> Floats:
        """A factor of M from one of N."""
        if self.beta == 0:
            return L @ self.inside
        return np.vstack([L @ self.inside, np.sqrt(self.beta) * self.outside])


def row_basis(rows: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the given ones, at least one, and those that complete the basis."""
    _, lengths, basis = np.linalg.svd(rows, full_matrices=len(rows) < rows.shape[1])
    rank = max(int(np.sum(lengths > lengths[0] * ROUNDING / 10)), 1)
    return basis[:rank], basis[rank:]


def _commonest(values: Floats, width: float) -> float:
    """The number, at least 0, that most of these sorted values are near."""
    counts = np.searchsorted(values, values + width, side="right") - np.arange(len(values))
    first = int(np.argmax(counts * (values > -width)))
    middle = float(values[first + counts[first] // 2])
    return middle if middle > width else 0.0
