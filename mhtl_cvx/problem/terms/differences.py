"""The three operators on the differences d_p = x_i − x_j of some pairs, in floating point.

    distances       T ↦ (d_pᵀ T d_p)_p
    scatter         v ↦ Σ v_p d_p d_pᵀ
    Newton matrix   v ↦ Σ v_p (d_p d_pᵀ) ⊗ (d_p d_pᵀ)

Each can work from the rows d_p, or from the points X and an n × n matrix with a value for each pair. That is
cheaper when the pairs are many for their points, but loses digits where ‖d_p‖ is far below ‖x_i‖.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyr2k, dsyrk, dtrmm
from scipy.sparse import csr_array, issparse

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.blocks import gathered_products

FREE_WORK = 2e6
"""Multiplications that take no noticeable time. Up to here the rows are used, since they round least."""

ENTRY_COST = 150
"""Filling or reading an entry of an n × n matrix takes as long as this many multiplications in the BLAS."""

SPARSE_COST = 15
"""One multiplication in a sparse product takes as long as this many in the BLAS."""

GATHER_COST = 100
"""Fetching one entry of a pair's two points from anywhere in X takes as long as this many."""

MOST_HELD = 2**23
"""Rows are not held past this many entries, 64 MiB, since the methods keep several copies."""

MOST_PRODUCTS = 6e7
"""The Newton matrix from the points holds several arrays of n d²/2 numbers: up to 2 GiB."""

CHUNK_ENTRIES = 2**21
"""How many products d_a d_b are held at once: 16 MiB."""

CANCELLATION = 1e3
"""The Newton matrix may lose this factor of its accuracy to working from the points."""


@functools.cache
def triangle(d: int) -> tuple[Indices, Indices]:
    """The places (a, b) with a ≤ b. They number the unknowns of a symmetric matrix."""
    rows, columns = np.triu_indices(d)
    return rows, columns


def products(A: Floats) -> Floats:
    """The upper triangle of u uᵀ for each row u of A."""
    a, b = triangle(A.shape[1])
    result = A.take(a, axis=1)
    result *= A.take(b, axis=1)
    return result


def newton_work(n: int, d: int, pairs: int) -> tuple[float, float]:
    """About the multiplications that the Newton matrix takes: from the rows, and from the points."""
    unknowns = d * (d + 1) // 2
    from_rows = pairs * unknowns * (unknowns / 2 + ENTRY_COST)
    graph = min(2 * SPARSE_COST * pairs, n * n)
    from_points = unknowns * (n * unknowns + graph + 2 * ENTRY_COST * (n + unknowns)) + ENTRY_COST * pairs
    return from_rows, from_points


def squared_rows(A: Floats) -> Floats:
    return np.einsum("pa,pa->p", A, A)


@dataclass(frozen=True, eq=False)
class Differences:
    """d_p = √scale_p · Wᵀ(x_i − x_j). `held` has these rows, unless the points are cheaper to work from."""

    X: Floats
    i: Indices
    j: Indices
    W: Floats | None = None
    scale: Floats | None = None
    held: Floats | None = None

    @staticmethod
    def of(X: Floats, i: Indices, j: Indices) -> Differences:
        return Differences(X, i, j)._holding_rows_if_cheaper()

    @staticmethod
    def of_rows(D: Floats) -> Differences:
        """The given rows, as differences from the origin."""
        points = np.vstack([np.zeros(D.shape[1]), D])
        return Differences(points, np.arange(len(D)) + 1, np.zeros(len(D), int), held=D)

    def _holding_rows_if_cheaper(self) -> Differences:
        cheaper = self._from_rows <= max(self._from_points, FREE_WORK) and len(self) * self.d <= MOST_HELD
        return self.with_rows() if cheaper else self

    @property
    def _from_rows(self) -> float:
        return len(self) * self.d * (self.d + 40)

    @property
    def _is_sparse(self) -> bool:
        return len(self) * self.d * GATHER_COST < len(self.X) ** 2 * (self.d + ENTRY_COST)

    def graph_work(self, width: int) -> float:
        """About the multiplications that `pulls` or `inner` takes, on points with so many columns."""
        return len(self) * width * GATHER_COST if self._is_sparse else len(self.X) ** 2 * (width + ENTRY_COST)

    @property
    def _from_points(self) -> float:
        return len(self.X) * self.d**2 + self.graph_work(self.d)

    @property
    def work(self) -> float:
        """About the multiplications that the distances take, or the scatter."""
        return self._from_points if self.held is None else self._from_rows

    @property
    def newton_work(self) -> float:
        return min(newton_work(len(self.X), self.d, len(self)))

    def with_rows(self) -> Differences:
        """The same, with the distances and the scatter as accurate as they can be."""
        return self if self.held is not None else replace(self, held=self.rows())

    def __len__(self) -> int:
        return len(self.i)

    @property
    def d(self) -> int:
        return (self.X if self.W is None else self.W).shape[1]

    def rows(self, which: Any = slice(None)) -> Floats:
        """Some of the d_p, or all."""
        if self.held is not None:
            return self.held[which]
        D = self.X.take(self.i[which], axis=0) - self.X.take(self.j[which], axis=0)
        D = D if self.W is None else D @ self.W
        return D if self.scale is None else D * np.sqrt(self.scale[which])[:, None]

    @cached
    def points(self) -> Floats:
        """The rows of X W, centred so that they are about as short as their differences."""
        centred = self.X - self.X[0]
        centred -= centred.mean(axis=0)
        return centred if self.W is None else centred @ self.W

    def take(self, which: Any) -> Differences:
        scale = None if self.scale is None else self.scale[which]
        held = None if self.held is None else self.held[which]
        taken = Differences(self.X, self.i[which], self.j[which], self.W, scale, held)
        return taken._holding_rows_if_cheaper()

    def mapped(self, W: Floats) -> Differences:
        """The differences Wᵀ d_p."""
        held = None if self.held is None else self.held @ W
        return Differences(self.X, self.i, self.j, W if self.W is None else self.W @ W, self.scale, held)

    def among_own_points(self) -> Differences:
        """The same, without the points that none of these pairs has. The first stays, so there is one."""
        used, ends = np.unique(np.r_[self.i, self.j, 0], return_inverse=True)
        return replace(self, X=self.X[used], i=ends[: len(self)], j=ends[len(self) : -1])

    def scaled(self, scale: Floats) -> Differences:
        """The differences √scale_p d_p."""
        held = None if self.held is None else self.held * np.sqrt(scale)[:, None]
        return replace(self, scale=self._times_scale(scale), held=held)

    def _times_scale(self, values: Floats) -> Floats:
        return values if self.scale is None else values * self.scale

    def lengths(self, L: Floats | None = None) -> Floats:
        """‖L d_p‖², the distances under LᵀL. By default ‖d_p‖²."""
        if self.held is not None:
            return squared_rows(self.held if L is None else self.held @ L.T)
        Y = self.points if L is None else self.points @ L.T
        return self._from_products(Y, Y).clip(0)

    def sizes(self) -> Floats:
        """‖d_p‖², the norm of each pair's outer product."""
        return self.lengths()

    def parts(self) -> list[tuple[int, Differences]]:
        """As `Contrasts.parts`."""
        return [(1, self)]

    def triangles(self, which: Any = slice(None)) -> Floats:
        """The upper triangle of d_p d_pᵀ for some of the pairs, or all."""
        return products(self.rows(which))

    def diagonals(self) -> Floats:
        """The diagonal of each d_p d_pᵀ."""
        return self.rows() ** 2

    def distances(self, T: Floats) -> Floats:
        """d_pᵀ T d_p for a symmetric T."""
        if self.held is not None:
            return np.einsum("pa,pa->p", self.held @ T, self.held)
        return self._from_products(self.points @ T, self.points)

    def between(self, Y: Floats) -> Floats:
        """The rows that the pairs would have, if Y were their points."""
        D = Y[self.i] - Y[self.j]
        return D if self.scale is None else D * np.sqrt(self.scale)[:, None]

    def inner(self, A: Floats, B: Floats) -> Floats:
        """The products of `between(A)` and `between(B)`, row by row."""
        own = np.einsum("ia,ia->i", A, B)
        i, j = self.i, self.j
        if self._is_sparse:
            return self._times_scale(
                own[i] + own[j] - gathered_products(A, B, i, j) - gathered_products(A, B, j, i)
            )
        K = A @ B.T
        return self._times_scale(own[i] + own[j] - K.take(self._places) - K.T.take(self._places))

    def pulls(self, v: Floats, Y: Floats) -> Floats:
        """Λ Y, for the Laplacian Λ with which the scatter is pointsᵀ Λ points."""
        V = self._graph(self._times_scale(v), sparse=self._is_sparse)
        V = V + V.T
        return Y * V.sum(axis=1)[:, None] - V @ Y

    def _from_products(self, A: Floats, B: Floats) -> Floats:
        """`inner`, where A Bᵀ is symmetric."""
        own = np.einsum("ia,ia->i", A, B)
        if self._is_sparse:
            return self._times_scale(own[self.i] + own[self.j] - 2 * gathered_products(A, B, self.i, self.j))
        K = A @ B.T
        K *= -2
        K += own
        K += own[:, None]
        return self._times_scale(K.take(self._places))

    @cached
    def _places(self) -> Indices:
        return self.i * len(self.X) + self.j

    def _graph(self, v: Floats, *, sparse: bool) -> Any:
        """The n × n matrix with v_p at (i, j). Its transpose is not added."""
        n = len(self.X)
        if sparse:
            return csr_array((v, (self.i, self.j)), shape=(n, n))
        return np.asarray(np.bincount(self._places, v, n * n), dtype=np.float64).reshape(n, n)

    def scatter(self, v: Floats) -> Floats:
        """Σ v_p d_p d_pᵀ."""
        if self.held is not None:
            return self.held.T @ (self.held * v[:, None])
        V = self._graph(self._times_scale(v), sparse=self._is_sparse)
        X = self.points
        half = X.T @ (X * ((V.sum(axis=0) + V.sum(axis=1)) / 2)[:, None] - V @ X)
        return half + half.T

    def newton_matrix(self, v: Floats) -> Floats:
        """Σ v_p φ_p φ_pᵀ for v ≥ 0, where φ_p = `products` of d_p. Only the upper triangle is meant."""
        n = len(self.X)
        m = self.d * (self.d + 1) // 2
        from_rows, from_points = newton_work(n, self.d, len(self))
        if from_rows <= max(from_points, 10 * FREE_WORK) or n * m > MOST_PRODUCTS:
            return self._add_rows(np.zeros((m, m)), v, np.arange(len(self)))
        sizes = squared_rows(self.points)
        weights = self._times_scale(self._times_scale(v))
        rounded = weights * (sizes[self.i] + sizes[self.j]) ** 2
        close = np.flatnonzero(rounded > CANCELLATION * np.max(v * self._own_lengths**2))
        weights = weights.copy()
        weights[close] = 0
        V = self._graph(weights, sparse=2 * SPARSE_COST * len(self) < n * n)
        return self._add_rows(_fourth_moments(self.points, V + V.T), v, close)

    @cached
    def _own_lengths(self) -> Floats:
        return self.lengths()

    def _add_rows(self, total: Floats, v: Floats, which: Indices) -> Floats:
        size = max(CHUNK_ENTRIES // len(total), 256)
        for start in range(0, len(which), size):
            part = which[start : start + size]
            A = products(self.rows(part) * v[part, None] ** 0.25)
            total = dsyrk(1.0, A.T, beta=1.0, c=total.T, lower=True, overwrite_c=True).T
        return total


def _fourth_moments(X: Floats, V: Any) -> Floats:
    """The upper triangle of the Newton matrix of the symmetric graph V, from expanding (x_i − x_j)^⊗4.

    With φ_i = x_i x_iᵀ, u = V X and ψ_i = (V1)_i φ_i − 2(x_i u_iᵀ + u_i x_iᵀ) + 3 Σ_j V_ij φ_j, it is
    Σ φ_i ⊗ ψ_i, averaged over the orders of its four indices.
    """
    d = X.shape[1]
    a, b = triangle(d)
    phi = products(X)
    U = V @ X
    place = np.empty((d, d), dtype=np.intp)
    place[a, b] = place[b, a] = np.arange(len(a))
    # The order of the two factors is averaged over too, so one triangle of V, twice, serves as well.
    psi = (3 * V) @ phi if issparse(V) else dtrmm(6.0, V.T, phi.T, side=1, lower=True).T
    degrees = V.sum(axis=1)[:, None]
    for k in range(d):
        own = slice(place[k, k], place[k, -1] + 1)
        psi[:, own] += phi[:, own] * degrees - 2 * (X[:, k, None] * U[:, k:] + X[:, k:] * U[:, k, None])
    B = dsyr2k(1 / 6, phi.T, psi.T, lower=True).T
    # Row (k, b) at column (c, e), where k ≤ c, also needs the entries (k, c), (b, e) and (k, e), (b, c).
    # Those lie in the rows of the same k, and are mirrored only if b = k or e = k.
    for k in range(d):
        first = place[k, k]
        size = d - k
        rows = B[first : first + size, first:]
        rows[:, :size] = np.triu(rows[:, :size]) + np.triu(rows[:, :size], 1).T
        cube = rows[:, place[k:, k:] - first].transpose(1, 0, 2)
        c, e = triangle(size)
        rows += cube[:, c, e] + cube[:, e, c]
    return B
