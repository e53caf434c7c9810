"""The distances of given pairs, and weighted sums over them, exactly."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate import limbs
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.pairs import first_equal

PAIRS_PER_ROW = 2
"""With more pairs than this for each row of X, it pays to cut X into limbs."""

DENSE = 0.05
"""With this share of the pairs of some rows, it is quicker to give the BLAS all of them."""

WIDE = 48
"""For distances, that takes this many columns too."""

CHUNK_ENTRIES = 2**17
"""How many entries of differences are held at once."""

PULL_ENTRIES, PULL_COLUMNS = 2**19, 128
"""The most of Λ X that is held at once."""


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
        rows = (self.U.ints if self.U is self.V else np.hstack([self.U.ints, self.V.ints])).tolist()
        return first_equal(map(tuple, rows))

    @cached
    def _limbs(self) -> tuple[list[int], Floats]:
        """The places, and the limbs of U beside those of any other V: (n, limbs, columns)."""
        U, V = self.U.ints, self.V.ints
        pieces = limbs.split(U if self.U is self.V else np.hstack([U, V]), self.width)
        return [*pieces], np.stack([*pieces.values()], axis=1)

    def _products(self, A: Floats) -> Floats:
        """For rows like those of `_limbs`: each limb of U times each of V, (limbs, limbs, rows)."""
        k = self.U.shape[1]
        products = A[:, :, :k] @ A[:, :, A.shape[2] - k :].transpose(0, 2, 1)
        return np.ascontiguousarray(products.transpose(1, 2, 0))

    @cached
    def _own(self) -> Floats:
        return self._products(self._limbs[1])

    def between(self, i: Indices, j: Indices) -> Dyadic:
        if len(i) <= PAIRS_PER_ROW * len(self.U):
            sums = []
            for part in _chunks(len(i), self.U.shape[1]):
                left = self.U[i[part]] - self.U[j[part]]
                right = left if self.U is self.V else self.V[i[part]] - self.V[j[part]]
                sums.append((left * right).row_sums())
            return Dyadic.stack(sums)
        i, j = np.minimum(i, j), np.maximum(i, j)
        (n, k), found, order = self.U.shape, np.empty(len(i), dtype=object), np.argsort(i, kind="stable")
        size = max(CHUNK_ENTRIES // n, limbs.FEWEST_ROWS) if k >= WIDE else n
        for block in np.split(order, np.searchsorted(i[order], np.arange(size, n, size))):
            if k >= WIDE and len(block) > DENSE * size * (n - i[block].min(initial=n)):
                found[block] = limbs.join(self._from_points(i[block], j[block]), self.width)
            elif len(block):
                for part in _chunks(len(block), self._limbs[1][0].size // 4):
                    found[block[part]] = limbs.join(
                        self._from_rows(i[block[part]], j[block[part]]), self.width
                    )
        return Dyadic(found, self.U.exponent + self.V.exponent)

    def _from_rows(self, i: Indices, j: Indices) -> limbs.Terms:
        places, A = self._limbs
        for a, products in zip(places, self._products(A[i] - A[j]), strict=True):
            yield from ((a + b, product) for b, product in zip(places, products, strict=True))

    def _from_points(self, i: Indices, j: Indices) -> limbs.Terms:
        """U_i·V_i + U_j·V_j − U_i·V_j − V_i·U_j for i ≤ j, from products of all the rows in their range."""
        (places, A), k, first = self._limbs, self.U.shape[1], i.min()
        near, far, cells = A[first : i.max() + 1], A[first:], (i - first) * (len(A) - first) + j - first
        near = 2 * near if self.U is self.V else np.roll(near, k, axis=2)
        for a, b in np.ndindex(len(places), len(places)):
            own = self._own[a, b]
            yield places[a] + places[b], own[i] + own[j] - (near[:, a] @ far[:, b].T).take(cells)


def weighted_sums(problem: Problem, X: Dyadic, keys: Indices, values: Dyadic) -> tuple[Dyadic, Dyadic]:
    """Σ c_p s_p d_p d_pᵀ, as a triangle, and Σ c_p s_p γ_p. c_p is the pair's value times its factor."""
    used, pair_set = np.flatnonzero(values.ints != 0), problem.pair_set
    key = tuple(keys[used].T)
    (i, j), similar = pair_set.ends(*key), pair_set.similar(*key)
    signed = values[used] * Dyadic.of(pair_set.signs(*key) * pair_set.factors(*key))
    totals = Dyadic.stack([signed[mask][None].row_sums() for mask in (similar, ~similar)])
    margin = (totals * Dyadic.of(pair_set.margins))[None].row_sums()
    if len(used) > PAIRS_PER_ROW * problem.n:
        return _by_laplacian(X, i, j, signed), margin
    parts = ((X[i[part]] - X[j[part]], signed[part, None]) for part in _chunks(len(used), problem.d // 4))
    return functools.reduce(Dyadic.__add__, (D.upper_product(D * c) for D, c in parts)), margin


def _by_laplacian(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """The triangle of Xᵀ Λ X for a graph. An entry of Λ X sums two products for each edge at its point."""
    (n, d), degrees = X.shape, np.bincount(i, minlength=len(X)) + np.bincount(j, minlength=len(X))
    width = limbs.half_width(max(2 * int(degrees.max()), n))
    order = np.argsort(np.minimum(i, j), kind="stable")
    i, j = np.minimum(i, j)[order], np.maximum(i, j)[order]
    first, size, starts = i[0], i[-1] + 1 - i[0], np.r_[0, np.bincount(i - i[0]).cumsum()]
    pieces, edges = limbs.split(X.ints, width), limbs.split(weights.ints[order], width)

    def pulls(columns: slice) -> limbs.Terms:
        V = np.hstack([piece[:, columns] for piece in pieces.values()])
        for a, limb in edges.items():
            graph: Any = csr_array((limb, j - first, starts), shape=(size, n - first))
            product = V * (np.bincount(i, limb, n) + np.bincount(j, limb, n))[:, None]
            done = 0
            if len(i) > DENSE * size * (
                n - first
            ):  # Then the edges among the first rows go both ways at once.
                graph, done = graph.toarray(), size
                graph[:, :size] += graph[:, :size].T
            product[first : first + size] -= graph @ V[first:]
            product[first + done :] -= (graph[:, done:] if done else graph).T @ V[first : first + size]
            yield from zip((a + b for b in pieces), np.hsplit(product, len(pieces)), strict=True)

    parts, step = [], min(PULL_ENTRIES // n + 1, PULL_COLUMNS)
    for start in range(0, d, step):
        pull = limbs.summed(pulls(slice(start, start + step)), width)
        parts.append(limbs.upper_rows(pull, pieces, start, width))
    return Dyadic(np.concatenate(parts), 2 * X.exponent + weights.exponent)
