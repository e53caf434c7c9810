"""The operators of `Differences`, for comparisons. Each A_t is u uᵀ − v vᵀ, for two differences u and v."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyr2k, dsyrk
from scipy.sparse import csr_array

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.differences import (
    CANCELLATION,
    CHUNK_ENTRIES,
    ENTRY_COST,
    MOST_PRODUCTS,
    SPARSE_COST,
    Differences,
    products,
    squared_rows,
    triangle,
)

CALL_COST = 4e5
"""One turn of a loop in Python takes as long as this many multiplications in the BLAS."""


def newton_work(n: int, d: int, terms: int) -> tuple[float, float]:
    """About the multiplications that the Newton matrix takes: from rows, and for triplets from points."""
    unknowns = d * (d + 1) // 2
    from_rows = terms * unknowns * (unknowns / 2 + 2 * ENTRY_COST)
    graph = min(2 * SPARSE_COST * terms, n * n)
    per_point = 3 * terms * d * (d + ENTRY_COST) + 2 * n * CALL_COST
    return from_rows, unknowns * (2 * n * unknowns + graph + 4 * ENTRY_COST * (n + unknowns)) + per_point


@dataclass(frozen=True, eq=False)
class Contrasts:
    """A_t is `scale` times the outer product of the pair `first[t]`, less that of `second[t]`."""

    pairs: Differences
    """Each pair once, however many terms it is in."""
    first: Indices
    second: Indices
    triplets: Indices | None
    """The rows (i, j, l), if every term is a triplet."""
    scale: Floats | None = None

    @staticmethod
    def of(X: Floats, i: Indices, j: Indices, k: Indices, l: Indices) -> Contrasts:  # noqa: E741
        one = np.concatenate([i, k])
        other = np.concatenate([j, l])
        serials = np.minimum(one, other) * len(X) + np.maximum(one, other)
        distinct, places = np.unique(serials, return_inverse=True)
        triplets = np.column_stack([i, j, l]) if np.array_equal(i, k) else None
        pairs = Differences.of(X, *np.divmod(distinct, len(X)))
        return Contrasts(pairs, places[: len(i)], places[len(i) :], triplets)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def d(self) -> int:
        return self.pairs.d

    @property
    def points(self) -> Floats:
        return self.pairs.points

    @property
    def work(self) -> float:
        return self.pairs.work + ENTRY_COST * len(self)

    def graph_work(self, width: int) -> float:
        return self.pairs.graph_work(width) + ENTRY_COST * len(self)

    @property
    def newton_work(self) -> float:
        from_rows, from_points = newton_work(len(self.pairs.X), self.d, len(self))
        return from_rows if self.triplets is None else min(from_rows, from_points)

    def take(self, which: Any) -> Contrasts:
        first = self.first[which]
        second = self.second[which]
        used = np.zeros(len(self.pairs), dtype=bool)
        used[first] = used[second] = True
        place = used.cumsum() - 1
        triplets = None if self.triplets is None else self.triplets[which]
        scale = None if self.scale is None else self.scale[which]
        return Contrasts(self.pairs.take(used), place[first], place[second], triplets, scale)

    def mapped(self, W: Floats) -> Contrasts:
        return replace(self, pairs=self.pairs.mapped(W))

    def with_rows(self) -> Contrasts:
        return replace(self, pairs=self.pairs.with_rows())

    def among_own_points(self) -> Contrasts:
        return replace(self, pairs=self.pairs.among_own_points(), triplets=None)

    def scaled(self, scale: Floats) -> Contrasts:
        return replace(self, scale=self._times_scale(scale))

    def _times_scale(self, values: Floats) -> Floats:
        return values if self.scale is None else values * self.scale

    def _of_terms(self, of_pairs: Floats) -> Floats:
        return self._times_scale(of_pairs[self.first] - of_pairs[self.second])

    def _of_pairs(self, v: Floats) -> Floats:
        """The adjoint of `_of_terms`."""
        v = self._times_scale(v)
        size = len(self.pairs)
        return np.subtract(np.bincount(self.first, v, size), np.bincount(self.second, v, size), dtype=float)

    def parts(self) -> list[tuple[int, Differences]]:
        """Signs, and differences with a row for each term, whose outer products sum to A_t."""
        parts = [(1, self.pairs.take(self.first)), (-1, self.pairs.take(self.second))]
        return parts if self.scale is None else [(sign, part.scaled(self.scale)) for sign, part in parts]

    def sizes(self) -> Floats:
        """About ‖A_t‖: the larger of its two parts."""
        lengths = self.pairs.lengths()
        return self._times_scale(np.maximum(lengths[self.first], lengths[self.second]))

    def lengths(self, L: Floats) -> Floats:
        """⟨A_t, LᵀL⟩."""
        return self._of_terms(self.pairs.lengths(L))

    def distances(self, T: Floats) -> Floats:
        """⟨A_t, T⟩ for a symmetric T."""
        return self._of_terms(self.pairs.distances(T))

    def scatter(self, v: Floats) -> Floats:
        """Σ v_t A_t."""
        return self.pairs.scatter(self._of_pairs(v))

    def inner(self, A: Floats, B: Floats) -> Floats:
        return self._of_terms(self.pairs.inner(A, B))

    def pulls(self, v: Floats, Y: Floats) -> Floats:
        return self.pairs.pulls(self._of_pairs(v), Y)

    def triangles(self, which: Any = slice(None)) -> Floats:
        """The upper triangle of A_t for some of the terms, or all."""
        result = self.pairs.triangles(self.first[which])
        result -= self.pairs.triangles(self.second[which])
        return result if self.scale is None else result * self.scale[which, None]

    def diagonals(self) -> Floats:
        """The diagonal of each A_t."""
        squares = self.pairs.diagonals()
        result = squares[self.first]
        result -= squares[self.second]
        return result if self.scale is None else result * self.scale[:, None]

    def newton_matrix(self, v: Floats) -> Floats:
        """Σ v_t φ_t φ_tᵀ for v ≥ 0, where φ_t is the term's triangle. Only the upper triangle is meant."""
        n = len(self.pairs.X)
        m = self.d * (self.d + 1) // 2
        from_rows, from_points = newton_work(n, self.d, len(self))
        if self.triplets is None or from_rows <= from_points or n * m > MOST_PRODUCTS:
            return self._add_rows(np.zeros((m, m)), v, np.arange(len(self)))
        weights = self._times_scale(self._times_scale(v)).copy()
        rounded = weights * squared_rows(self.points)[self.triplets].sum(axis=1) ** 2
        close = np.flatnonzero(rounded > CANCELLATION * np.max(v * self._own_sizes**2))
        weights[close] = 0
        return self._add_rows(_from_points(self.points, self.triplets, weights), v, close)

    @cached
    def _own_sizes(self) -> Floats:
        return self.sizes()

    def _add_rows(self, total: Floats, v: Floats, which: Indices) -> Floats:
        size = max(CHUNK_ENTRIES // len(total) // 8, 256)
        for start in range(0, len(which), size):
            part = which[start : start + size]
            A = self.triangles(part)
            A *= np.sqrt(v[part, None])
            total = dsyrk(1.0, A.T, beta=1.0, c=total.T, lower=True, overwrite_c=True).T
        return total


def _from_points(X: Floats, triplets: Indices, v: Floats) -> Floats:
    """The upper triangle of the triplets' Newton matrix, in two products with a row for each point.

    With e = x_j − x_l and φ_j = x_j x_jᵀ, a triplet has A = (φ_j − φ_l) − C, where C = x_i eᵀ + e x_iᵀ.
    The terms of A ⊗ A that have a φ are gathered by its point, and those of C ⊗ C by the anchor.
    """
    n, d = X.shape
    a, b = triangle(d)
    i, j, l = triplets.T  # noqa: E741
    phi = products(X)
    graph = csr_array((v, (j, l)), shape=(n, n))
    graph = graph + graph.T
    laplacian = phi * graph.sum(axis=1)[:, None]
    laplacian -= (graph.toarray() if SPARSE_COST * graph.nnz > n * n else graph) @ phi

    psi = laplacian / 2
    for point, terms in _by_point(np.concatenate([j, l]), len(v)):
        pulls = X[point] - X[j[terms] + l[terms] - point]  # That is ±e.
        half = X[i[terms]].T @ (pulls * v[terms, None])
        psi[point] -= half[a, b] + half[b, a]
    total = dsyr2k(1.0, phi.T, psi.T, lower=True).T

    scatters = np.zeros_like(phi)
    for point, terms in _by_point(i, len(v)):
        e = X[j[terms]] - X[l[terms]]
        scatters[point] = (e.T @ (e * v[terms, None]))[a, b]
    T = dsyr2k(1.0, phi.T, scatters.T, lower=True).T
    T += np.triu(T, 1).T
    # C ⊗ C has, in row (k, b) and column (c, e), the entries (k, c), (b, e) and (k, e), (b, c) of T.
    place = np.empty((d, d), dtype=np.intp)
    place[a, b] = place[b, a] = np.arange(len(a))
    for k in range(d):
        first = place[k, k]
        cube = T[first : first + d - k][:, place[k:, k:]].transpose(1, 0, 2)
        c, e = triangle(d - k)
        total[first : first + d - k, first:] += cube[:, c, e] + cube[:, e, c]
    return total


def _by_point(points: Indices, count: int) -> list[tuple[int, Indices]]:
    """Each point, with the terms that have it. `points` goes through the `count` terms once or twice."""
    order = np.argsort(points.astype(np.min_scalar_type(points.max())), kind="stable")  # A radix sort.
    groups = np.split(order, np.flatnonzero(np.diff(points[order])) + 1)
    return [(int(points[group[0]]), group % count) for group in groups]
