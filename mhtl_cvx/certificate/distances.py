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
from mhtl_cvx.problem.terms.base import first_equal
from mhtl_cvx.problem.terms.blocks import Block, Grid, LaplacianProduct

PAIRS_PER_ROW = 2
"""With more pairs than this for each row of X, it pays to cut X into limbs."""

DENSE = 0.05
"""With this share of the pairs of some rows, it is quicker to give the BLAS all of them."""

MANY_COLUMNS = 48
"""For distances, giving the BLAS all pairs pays only from this many columns."""

CHUNK_ENTRIES = 2**17
"""How many entries of differences are held at once."""

PULL_ENTRIES = 2**19
"""How many entries of Λ X are held at once."""

PULL_COLUMNS = 128
"""How many of its columns are."""


def centred(X: Floats) -> Dyadic:
    """X less a central value of each column, exactly. Differences stay, and the error bounds shrink."""
    middle = np.partition(X, len(X) // 2, axis=0)[len(X) // 2]
    exact = Dyadic.of(np.vstack([X, middle]))
    return exact[:-1] - exact[-1:]


def _chunks(count: int, entries: int) -> Iterator[slice]:
    size = max(CHUNK_ENTRIES // max(entries, 1), 16)
    return (slice(start, start + size) for start in range(0, max(count, 1), size))


def _serials(i: Indices, j: Indices, n: int) -> Indices:
    """A number for each pair, whichever row comes first."""
    return np.minimum(i, j) * n + np.maximum(i, j)


class Distances:
    """(U_i − U_j)·(V_i − V_j)."""

    def __init__(self, U: Dyadic, V: Dyadic) -> None:
        self.U = U
        self.V = V
        self.width = limbs.half_width(4 * U.shape[1])  # A difference of limbs is up to twice their size.

    @cached
    def first_equal_rows(self) -> Indices:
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
            return self._in_integers(i, j)
        i, j = np.minimum(i, j), np.maximum(i, j)
        n, columns = self.U.shape
        order = np.argsort(i, kind="stable")
        rows_a_block = max(CHUNK_ENTRIES // n, limbs.FEWEST_ROWS) if columns >= MANY_COLUMNS else n
        found = np.empty(len(i), dtype=object)
        for block in np.split(order, np.searchsorted(i[order], np.arange(rows_a_block, n, rows_a_block))):
            cells = rows_a_block * (n - i[block].min(initial=n))
            if columns >= MANY_COLUMNS and len(block) > DENSE * cells:
                found[block] = limbs.join(self._from_points(i[block], j[block]), self.width)
            elif len(block):
                for part in _chunks(len(block), self._limbs[1][0].size // 4):
                    chosen = block[part]
                    found[chosen] = limbs.join(self._from_rows(i[chosen], j[chosen]), self.width)
        return Dyadic(found, self.U.exponent + self.V.exponent)

    def of_kinds(self, i: Indices, j: Indices) -> tuple[Dyadic, Indices]:
        """The distance of each kind of pair, and each pair's kind. Rows that coincide are of one kind."""
        firsts = self.first_equal_rows
        distinct, kind_of = np.unique(_serials(firsts[i], firsts[j], len(firsts)), return_inverse=True)
        return self.between(*np.divmod(distinct, len(firsts))), kind_of

    def _in_integers(self, i: Indices, j: Indices) -> Dyadic:
        sums = []
        for part in _chunks(len(i), self.U.shape[1]):
            left = self.U[i[part]] - self.U[j[part]]
            right = left if self.U is self.V else self.V[i[part]] - self.V[j[part]]
            sums.append((left * right).row_sums())
        return Dyadic.stack(sums)

    def _from_rows(self, i: Indices, j: Indices) -> limbs.Summands:
        places, A = self._limbs
        for a, products in zip(places, self._products(A[i] - A[j]), strict=True):
            yield from ((a + b, product) for b, product in zip(places, products, strict=True))

    def _from_points(self, i: Indices, j: Indices) -> limbs.Summands:
        """U_i·V_i + U_j·V_j − U_i·V_j − V_i·U_j for i ≤ j, from products of all the rows in their range."""
        places, A = self._limbs
        k = self.U.shape[1]
        first = i.min()
        near = A[first : i.max() + 1]
        far = A[first:]
        cells = (i - first) * len(far) + j - first
        near = 2 * near if self.U is self.V else np.roll(near, k, axis=2)
        for a, b in np.ndindex(len(places), len(places)):
            own = self._own[a, b]
            yield places[a] + places[b], own[i] + own[j] - (near[:, a] @ far[:, b].T).take(cells)


def scatter(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """The upper triangle of Σ c_p (x_i − x_j)(x_i − x_j)ᵀ, where the c_p are the `weights`."""
    n, d = X.shape
    if len(i) > PAIRS_PER_ROW * n:
        return _by_laplacian(X, i, j, weights)
    parts = ((X[i[part]] - X[j[part]], weights[part, None]) for part in _chunks(len(i), d // 4))
    return functools.reduce(Dyadic.__add__, (D.upper_product(D * c) for D, c in parts))


def merged_scatter(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """The same, for pairs that repeat often."""
    distinct, place = np.unique(_serials(i, j, len(X)), return_inverse=True)
    sums = np.zeros(len(distinct), dtype=object)
    np.add.at(sums, place, weights.ints)
    return scatter(X, *np.divmod(distinct, len(X)), Dyadic(sums, weights.exponent))


def _by_laplacian(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """The triangle of Xᵀ Λ X for a graph. An entry of Λ X sums two products for each edge at its point."""
    n, d = X.shape
    degrees = np.bincount(i, minlength=n) + np.bincount(j, minlength=n)
    width = limbs.half_width(max(2 * int(degrees.max()), n))
    order = np.argsort(np.minimum(i, j), kind="stable")
    i, j = np.minimum(i, j)[order], np.maximum(i, j)[order]
    # The graph is held for the `size` rows from `first`, in which the edges begin.
    first = i[0]
    size = i[-1] + 1 - first
    starts = np.r_[0, np.bincount(i - first).cumsum()]
    pieces = limbs.split(X.ints, width)
    edges = limbs.split(weights.ints[order], width)

    def pulls(columns: slice) -> limbs.Summands:
        V = np.hstack([piece[:, columns] for piece in pieces.values()])
        for a, limb in edges.items():
            graph: Any = csr_array((limb, j - first, starts), shape=(size, n - first))
            product = V * (np.bincount(i, limb, n) + np.bincount(j, limb, n))[:, None]
            done = 0
            if len(i) > DENSE * size * (n - first):
                # The edges among the first rows go both ways in one product.
                graph = graph.toarray()
                done = size
                graph[:, :size] += graph[:, :size].T
            product[first : first + size] -= graph @ V[first:]
            product[first + done :] -= (graph[:, done:] if done else graph).T @ V[first : first + size]
            yield from zip((a + b for b in pieces), np.hsplit(product, len(pieces)), strict=True)

    step = min(PULL_ENTRIES // n + 1, PULL_COLUMNS)
    parts = []
    for start in range(0, d, step):
        pull = limbs.summed(pulls(slice(start, start + step)), width)
        parts.append(limbs.upper_rows(pull, pieces, start, width))
    return Dyadic(np.concatenate(parts), 2 * X.exponent + weights.exponent)


class WholeEdges:
    """A graph on the rows of X whose edges have the weight 1 or −1, given a block at a time.

    A row of its Laplacian Λ sums in size to at most twice `most_at_a_row`, the most edges that meet in one
    row. That sets the width of the limbs at which the BLAS forms Λ X exactly.
    """

    def __init__(self, X: Dyadic, most_at_a_row: int) -> None:
        self._exponent = X.exponent
        self._width = limbs.EXACT_BITS - (2 * most_at_a_row).bit_length()
        pieces = limbs.split(X.ints, self._width)
        self._places = [*pieces]
        self._product = LaplacianProduct(np.hstack([*pieces.values()]))

    def add(self, block: Block | Grid, weights: Floats) -> None:
        """A weight of 0 is no edge."""
        self._product.add(block, weights)

    def laplacian_product(self, factor: float = 1.0) -> Dyadic:
        """`factor` times Λ X."""
        parts = zip(self._places, np.hsplit(self._product.result(), len(self._places)), strict=True)
        product = Dyadic(limbs.join(parts, self._width), self._exponent)
        return product if factor == 1 else product * Dyadic.of(factor)
