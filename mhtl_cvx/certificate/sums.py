"""The distances of given pairs, and weighted sums over them, exactly."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate import limbs
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem

PAIRS_PER_ROW = 2
"""With more pairs than this for each row of X, it pays to cut X into limbs."""

DENSE = 0.1
"""A graph with this share of all edges is multiplied quicker by the BLAS."""

CHUNK_ENTRIES = 2**17
"""How many entries of differences are held at once."""


def centred_data(problem: Problem) -> Dyadic:
    """X less a central value of each column, exactly. Differences stay, and the error bounds shrink."""
    middle = np.partition(problem.X, problem.n // 2, axis=0)[problem.n // 2]
    exact = Dyadic.of(np.vstack([problem.X, middle]))
    return exact[:-1] - exact[-1:]


def _chunks(count: int, entries: int) -> Iterator[slice]:
    size = max(CHUNK_ENTRIES // max(entries, 1), 16)
    return (slice(start, start + size) for start in range(0, max(count, 1), size))


class Distances:
    """(U_i − U_j)·(V_i − V_j)."""

    def __init__(self, U: Dyadic, V: Dyadic) -> None:
        self.U, self.V = U, V
        self.width = limbs.half_width(4 * U.shape[1])  # A difference of limbs is up to twice their size.

    @cached
    def twins(self) -> Indices:
        """For each row, the first that is the same in U and V."""
        first: dict[tuple[int, ...], int] = {}
        rows = (self.U.ints if self.U is self.V else np.hstack([self.U.ints, self.V.ints])).tolist()
        return np.array([first.setdefault(tuple(row), k) for k, row in enumerate(rows)])

    @cached
    def _limbs(self) -> list[Floats]:
        """Each is (n, limbs, columns)."""
        factors = [self.U] if self.U is self.V else [self.U, self.V]
        return [np.ascontiguousarray(limbs.split(A.ints, self.width).transpose(1, 0, 2)) for A in factors]

    def between(self, i: Indices, j: Indices) -> Dyadic:
        if len(i) <= PAIRS_PER_ROW * len(self.U):
            sums = []
            for part in _chunks(len(i), self.U.shape[1]):
                left = self.U[i[part]] - self.U[j[part]]
                right = left if self.U is self.V else self.V[i[part]] - self.V[j[part]]
                sums.append((left * right).row_sums())
            return Dyadic.stack(sums)
        found = []
        for part in _chunks(len(i), self._limbs[0][0].size // 4):
            differences = [A[i[part]] - A[j[part]] for A in self._limbs]
            products = differences[0] @ differences[-1].transpose(0, 2, 1)
            found.append(limbs.convolve(np.ascontiguousarray(products.transpose(1, 2, 0)), self.width))
        return Dyadic(np.concatenate(found), self.U.exponent + self.V.exponent)


def weighted_sums(problem: Problem, X: Dyadic, keys: Indices, values: Dyadic) -> tuple[Dyadic, Dyadic]:
    """Σ c_p s_p d_p d_pᵀ and Σ c_p s_p γ_p over the given pairs, where c_p is its value times its factor."""
    used, pair_set = np.flatnonzero(values.ints != 0), problem.pair_set
    key = tuple(keys[used].T)
    (i, j), similar = pair_set.ends(*key), pair_set.similar(*key)
    signed = values[used] * Dyadic.of(pair_set.signs(*key) * pair_set.factors(*key))
    totals = Dyadic.stack([signed[mask][None].row_sums() for mask in (similar, ~similar)])
    margin = (totals * Dyadic.of(pair_set.margins))[None].row_sums()
    if len(used) > PAIRS_PER_ROW * problem.n:
        return _by_laplacian(X, i, j, signed), margin
    scatter = Dyadic.of(0.0)
    for part in _chunks(len(used), problem.d // 4):
        D = X[i[part]] - X[j[part]]
        scatter += D.T @ (D * signed[part, None])
    return scatter, margin


def _by_laplacian(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """Xᵀ Λ X for the graph with these edges. An entry of Λ X sums two products for each edge at its point."""
    (n, d), degrees = X.shape, np.bincount(i, minlength=len(X)) + np.bincount(j, minlength=len(X))
    width = limbs.half_width(max(2 * int(degrees.max()), n))
    pieces, order = limbs.split(X.ints, width), np.argsort(i, kind="stable")
    columns, starts = j[order], np.r_[0, np.bincount(i, minlength=n).cumsum()]
    side_by_side = np.hstack([*pieces])

    def products() -> Iterator[Floats]:
        for limb in limbs.split(weights.ints[order], width):
            graph: Any = csr_array((limb, columns, starts), shape=(n, n))
            graph = graph.toarray() if len(i) > DENSE * n * n else graph
            product = side_by_side * (graph.sum(axis=0) + graph.sum(axis=1))[:, None]
            product -= graph @ side_by_side
            product -= graph.T @ side_by_side
            yield product.reshape(n, -1, d).transpose(1, 0, 2)

    scatter = limbs.times_convolution(pieces.transpose(0, 2, 1), products(), width)
    return Dyadic(scatter, 2 * X.exponent + weights.exponent)
