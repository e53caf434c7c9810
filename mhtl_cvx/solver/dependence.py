"""The directions that no term and no constraint sees. Without a penalty, nothing holds M along them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import Terms
from mhtl_cvx.solver.echelon import Echelon

MOST_TRACED = 1_000_000
"""More terms than these are taken to connect all the rows."""

NEARLY = 1e-6
"""A column is dependent if others give it to within this share of its length. M sees the square of that."""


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

    def _shares(self, rows: Floats) -> Floats:
        """For each column, how much of it is not given by the columns that were chosen before it."""
        if self.problem.feasible.diagonal:
            return np.where(rows.any(axis=0), 1.0, 0.0)
        d = self.problem.d
        R, order = qr(np.pad(rows, ((0, max(d - len(rows), 0)), (0, 0))), mode="r", pivoting=True)
        return np.abs(R.diagonal())[np.argsort(order)]

    def rows_for_unseen_columns(self) -> Floats:
        """With these, the spanning rows are far from singular."""
        return np.diag(self.lengths)[self._shares(self.spanning_rows / self.lengths) < NEARLY]

    @cached
    def _constraint_rows(self) -> Floats:
        """Those of every A, each scaled by a power of 2 to about the size of the spanning rows."""
        rows = self.problem.feasible.visible_matrices.reshape(-1, self.problem.d)
        rows = rows[rows.any(axis=1)]
        return rows * power_of_two(1 / np.abs(rows / self.lengths).max(axis=1, keepdims=True))

    @cached
    def _own_shares(self) -> Floats:
        return self._shares(np.vstack([self.spanning_rows, self._constraint_rows]) / self.lengths)

    @property
    def dependent(self) -> Indices:
        """Columns that the others give, nearly or exactly, for the terms and the constraints alike."""
        return np.flatnonzero(self._own_shares < NEARLY)

    @cached
    def exact_rows(self) -> Dyadic:
        """They span the directions that the terms or the constraints see."""
        X = Dyadic.of(self.problem.terms.distinct.X)
        rows, roots = self._ends
        return Dyadic.stack([X[rows] - X[roots], Dyadic.of(self._constraint_rows)])

    @cached
    def independent(self) -> Indices:
        """Columns that give the others exactly, chosen from the most independent down."""
        gram = self.problem.feasible.visible(self.exact_rows.T @ self.exact_rows)
        return np.sort(Echelon.of(gram, np.argsort(-self._own_shares, kind="stable")).pivots)

    @property
    def nearly_dependent(self) -> Indices:
        return np.intersect1d(self.dependent, self.independent) if len(self.dependent) else self.dependent


def power_of_two(values: Floats) -> Floats:
    """One near each value. Multiplying by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(values)[1])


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
