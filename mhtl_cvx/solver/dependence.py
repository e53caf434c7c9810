"""The directions that no term sees. Without a penalty, nothing else would hold M along them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat
from scipy.linalg import qr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import Terms

MOST_TRACED = 1_000_000
"""More terms than these are taken to connect all the rows."""

ROUNDING = 1e-13
"""A column is dependent if other columns give it to within this share of its length."""

NEARLY = 1e-6
"""Within this share, the square of which is what M sees, doubles have too few digits left for a proof."""


@dataclass(frozen=True)
class Dependence:
    """Among the columns of the differences that the terms are about."""

    problem: Problem

    @cached
    def _ends(self) -> tuple[Indices, Indices]:
        """The rows that are in some term, and for each of them the first row that terms connect it to."""
        groups = _groups(self.problem.terms.distinct)
        _, first, group_of, sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
        rows = np.flatnonzero(sizes[group_of] > 1)
        return rows, first[group_of[rows]]

    @cached
    def spanning_rows(self) -> Floats:
        """They span the differences, and their scatter is about the mean of d_p d_pᵀ."""
        X = self.problem.terms.distinct.X
        rows, roots = self._ends
        differences = X[rows] - X[roots]
        sums = np.zeros_like(X)
        np.add.at(sums, roots, differences)
        centred = differences - sums[roots] / np.bincount(roots)[roots, None]
        return centred * np.sqrt(2 / max(len(rows) - 1, 1))

    @cached
    def lengths(self) -> Floats:
        """Of the columns of those rows. A constant column counts as long as the longest."""
        lengths = np.linalg.norm(self.spanning_rows, axis=0)
        return np.where(lengths > 0, lengths, lengths.max() or 1.0)

    @cached
    def _own_shares(self) -> Floats:
        return self._shares(self.spanning_rows / self.lengths)

    def _shares(self, rows: Floats) -> Floats:
        """For each column, how much of it is not given by the columns that were chosen before it."""
        if self.problem.feasible.diagonal:
            return np.where(rows.any(axis=0), 1.0, 0.0)
        d = self.problem.d
        R, order = qr(np.pad(rows, ((0, max(d - len(rows), 0)), (0, 0))), mode="r", pivoting=True)
        return np.abs(R.diagonal())[np.argsort(order)]

    @property
    def dependent(self) -> Indices:
        """Columns that the others give, but for rounding."""
        return np.flatnonzero(self._own_shares < ROUNDING)

    @cached
    def needless(self) -> Indices:
        """Columns that may be 0 in M, since neither the terms nor the constraints could tell."""
        A = self.problem.feasible.visible_matrices / np.outer(self.lengths, self.lengths)
        if len(A) == 0 or len(self.dependent) == 0:
            return self.dependent
        seen = A.reshape(-1, self.problem.d)
        seen = seen[seen.any(axis=1)]
        seen /= np.abs(seen).max(axis=1, keepdims=True)
        return np.flatnonzero(self._shares(np.vstack([self.spanning_rows / self.lengths, seen])) < ROUNDING)

    def rows_of(self, columns: Indices) -> Floats:
        """A factor of the diagonal matrix that has these columns' squared lengths."""
        return np.diag(self.lengths)[columns]

    @cached
    def nearly_dependent(self) -> Indices:
        """Columns that the others give nearly, but not exactly."""
        suspects = np.flatnonzero(self._own_shares < NEARLY)
        if len(suspects) == 0 or self.problem.feasible.diagonal:
            return suspects[:0]
        X = Dyadic.of(self.problem.terms.distinct.X)
        rows, roots = self._ends
        order = np.argsort(-self._own_shares, kind="stable")
        differences = (X[rows] - X[roots])[:, order]
        echelon, _, rank = fmpz_mat((differences.T @ differences).ints.tolist()).rref()
        pivots = [next(k for k, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]
        return np.intersect1d(suspects, order[pivots])


def _groups(terms: Terms) -> Indices:
    """For each row, a number that it shares with the rows that terms of some weight connect it to."""
    n = len(terms.X)
    if len(terms) > MOST_TRACED:
        return np.zeros(n, dtype=np.intp)
    key = terms.indices()
    counts = (terms.factors(*key) > 0) | bool(terms.linear_part.any())
    ends = np.array(terms.ends(*key))[:, counts]
    i, j = ends[0::2].ravel(), ends[1::2].ravel()
    return connected_components(
        coo_array((np.ones(len(i), dtype=bool), (i, j)), shape=(n, n)), directed=False
    )[1]
