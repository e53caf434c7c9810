"""The pairs of a problem. This is the only place that knows a pair's sign, margin and weight."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.differences import Differences

Mask = NDArray[np.bool_]

BLOCK_ENTRIES = 2**17
"""A block of this many doubles stays in the cache, where the passes over it are quickest."""

FEWEST_ROWS = 32
"""Matrix products slow down on thinner blocks."""


@dataclass(frozen=True, eq=False)
class PairList:
    """Some pairs, each with its d_p, s_p, γ_p and w_p. Their residuals are r_p = s_p (d_pᵀ M d_p − γ_p)."""

    differences: Differences
    sign: Floats
    margin: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.sign)

    def take(self, which: Any) -> PairList:
        return PairList(
            self.differences.take(which), self.sign[which], self.margin[which], self.weight[which]
        )

    def mapped(self, W: Floats) -> PairList:
        """The same pairs in the coordinates M = W N Wᵀ."""
        return replace(self, differences=self.differences.mapped(W))

    def with_rows(self) -> PairList:
        """The same, worked out from the rows d_p, which is the most accurate."""
        return replace(self, differences=self.differences.with_rows())

    def residuals(self, M: Floats) -> Floats:
        """r_p(M) for a symmetric M."""
        return self.sign * (self.differences.distances(M) - self.margin)

    def residuals_at(self, L: Floats) -> Floats:
        """r_p(LᵀL)."""
        return self.sign * (self.differences.lengths(L) - self.margin)

    def linear(self, alpha: Floats) -> tuple[Floats, float]:
        """G and c with Σ w_p α_p r_p(M) = ⟨G, M⟩ − c."""
        pull = self.weight * alpha * self.sign
        return self.differences.scatter(pull), float(pull @ self.margin)


@dataclass(frozen=True)
class Block:
    """The pairs (i, j) with `start` ≤ i < `stop` and `start` ≤ j < n. Those with j ≤ i are padding."""

    start: int
    stop: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def columns(self) -> slice:
        return slice(self.start, None)

    def unpad(self, mask: Mask) -> Mask:
        """Clear the entries with j ≤ i, in place."""
        height = self.stop - self.start
        mask[:, :height] &= ~np.tri(height, dtype=bool)
        return mask

    def pairs(self, mask: Mask) -> tuple[Indices, Indices]:
        """The row numbers i and j of the entries that are set."""
        i, j = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return i + self.start, j + self.start


@dataclass(frozen=True, eq=False)
class AllPairs:
    """The pairs i < j of labelled rows, never held all at once.

    A pair is *similar* if its labels agree. Then s_p = +1 and γ_p = near; otherwise s_p = −1 and γ_p = far.
    It weighs `weight`, times the `counts` of its two rows where each row stands for several.
    """

    X: Floats
    codes: Indices
    margins: tuple[float, float]
    weight: Fraction
    counts: Indices | None = None

    @staticmethod
    def of(X: Floats, codes: Indices, margins: tuple[float, float]) -> AllPairs:
        """The paper's mean over n² ordered pairs, in which each i < j comes twice."""
        return AllPairs(X, codes, margins, Fraction(2, len(X) ** 2))

    def __len__(self) -> int:
        return pair_count(len(self.X))

    def similar(self, i: Any, j: Any) -> Mask:
        return self.codes[i] == self.codes[j]

    def signs(self, i: Any, j: Any) -> Indices:
        return 2 * self.similar(i, j) - 1

    def margins_of(self, similar: Mask) -> Floats:
        return np.where(similar, *self.margins)

    def weights(self, i: Indices, j: Indices) -> Floats:
        return float(self.weight) * (
            np.ones(len(i)) if self.counts is None else self.counts[i] * self.counts[j]
        )

    @property
    def total_weight(self) -> float:
        counts = np.ones(len(self.X)) if self.counts is None else self.counts
        return float(self.weight) * float(counts.sum() ** 2 - counts @ counts) / 2

    def pulls(self, block: Block, similar: Mask, active: Mask) -> Floats:
        """s_p w_p / `weight` for the block's active pairs, and 0 for the others."""
        pulls = ((active & similar).view(np.int8) - (active & ~similar).view(np.int8)).astype(np.float64)
        if self.counts is not None:
            pulls *= np.outer(self.counts[block.rows], self.counts[block.columns])
        return pulls

    def take(self, i: Indices, j: Indices) -> PairList:
        similar, weight = self.similar(i, j), self.weights(i, j)
        return PairList(Differences.of(self.X, i, j), 2.0 * similar - 1, self.margins_of(similar), weight)

    def indices(self) -> tuple[Indices, Indices]:
        """i and j of every pair."""
        i, j = np.triu_indices(len(self.X), 1)
        return i, j

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """i and j of random pairs, drawn with replacement."""
        n = len(self.X)
        one = rng.integers(n, size=size)
        other = (one + rng.integers(1, n, size=size)) % n
        return np.minimum(one, other), np.maximum(one, other)

    def layout(self) -> Iterator[Block]:
        """Blocks that hold each pair once."""
        n, start = len(self.X), 0
        while start < n:
            block = Block(start, min(n, start + max(FEWEST_ROWS, BLOCK_ENTRIES // (n - start))))
            yield block
            start = block.stop

    def similar_in(self, block: Block) -> Mask:
        return self.codes[block.rows, None] == self.codes[block.columns]

    def blocks(self) -> Iterator[tuple[Block, Mask]]:
        return ((block, self.similar_in(block)) for block in self.layout())

    def residuals_of(self, distances: Floats, similar: Mask) -> Floats:
        """r_p from d_pᵀ M d_p, in place."""
        distances -= self.margins_of(similar)
        distances *= 2 * similar.view(np.int8) - 1
        return distances

    def residuals(self, M: Floats) -> Iterator[tuple[Block, Mask, Floats]]:
        """The blocks with r_p(M) too, which is −∞ on the padding."""
        A, B = distance_factors(self.centred, self.centred @ M)
        for block, similar in self.blocks():
            r = self.residuals_of(A[block.rows] @ B[block.columns].T, similar)
            r[:, : len(r)][np.tri(len(r), dtype=bool)] = -np.inf
            yield block, similar, r

    @cached
    def centred(self) -> Floats:
        return self.X - np.median(self.X, axis=0)

    @cached
    def places(self) -> Indices:
        """For each row, the first row that has the same values."""
        return first_equal_rows(self.X)

    @cached
    def kinds(self) -> Indices:
        """For each row, the first row that has the same values and the same label."""
        return first_equal_rows(np.column_stack([self.places, self.codes]))

    @cached
    def firsts(self) -> Indices:
        """The first row of each kind, in order."""
        return np.flatnonzero(self.kinds == np.arange(len(self.X)))

    @cached
    def distinct(self) -> AllPairs:
        """The pairs of `firsts`. Those within a kind are left out: their d_p is 0, and so is their hinge."""
        if len(self.firsts) == len(self.X):
            return replace(self)
        counts = np.bincount(self.kinds)[self.firsts]
        return AllPairs(self.X[self.firsts], self.codes[self.firsts], self.margins, self.weight, counts)

    def alike_counts(self, i: Indices, j: Indices) -> Indices:
        """How many pairs have the same two kinds of row as each (i, j)."""
        a, b, sizes = self.kinds[i], self.kinds[j], np.bincount(self.kinds)
        return np.where(a == b, sizes[a] * (sizes[a] - 1) // 2, sizes[a] * sizes[b])

    def alike(self, i: Indices, j: Indices) -> tuple[Indices, Indices]:
        """Those pairs, (p, 2) in order, and for each the place of the given pair that it is like."""
        members = np.split(np.argsort(self.kinds, kind="stable"), np.cumsum(np.bincount(self.kinds)))
        parts = [np.zeros((0, 3), dtype=np.intp)]
        for place, (a, b) in enumerate(zip(self.kinds[i].tolist(), self.kinds[j].tolist(), strict=True)):
            one, other = (grid.ravel() for grid in np.meshgrid(members[a], members[b]))
            part = np.column_stack([np.minimum(one, other), np.maximum(one, other), np.full(len(one), place)])
            parts.append(part[one < other] if a == b else part)
        found = np.concatenate(parts)
        found = found[np.lexsort((found[:, 1], found[:, 0]))]
        return found[:, :2], found[:, 2]


def first_equal_rows(A: NDArray[Any]) -> Indices:
    A = np.ascontiguousarray(A + 0)  # Adding 0 makes −0 and 0 the same bytes.
    rows = A.view(np.dtype((np.void, A.shape[1] * A.itemsize))).ravel()
    _, first, kind = np.unique(rows, return_index=True, return_inverse=True)
    return first[kind]


def pair_count(n: int) -> int:
    return n * (n - 1) // 2


def distance_factors(U: Floats, V: Floats) -> tuple[Floats, Floats]:
    """A and B with (A Bᵀ)[i, j] = (U_i − U_j)·(V_i − V_j). With V = U M that is d_pᵀ M d_p."""
    own, one = np.einsum("ia,ia->i", U, V)[:, None], np.ones((len(U), 1))
    if U is V:
        return np.hstack([U, own, one]), np.hstack([-2 * U, one, own])
    return np.hstack([U, V, own, one]), np.hstack([-V, -U, one, own])


class LaplacianProduct:
    """Accumulates Λ V, where Λ is the Laplacian of a graph with signed edges: Xᵀ Λ X = Σ c_p d_p d_pᵀ."""

    def __init__(self, V: Floats) -> None:
        self._padded = np.hstack([V, np.ones((len(V), 1))])
        self._sums = np.zeros_like(self._padded)

    def add(self, block: Block, weights: Any) -> None:
        """Add the block's edges. `weights` is dense or sparse, and 0 on the padding."""
        self._sums[block.rows] += weights @ self._padded[block.columns]
        self._sums[block.columns] += weights.T @ self._padded[block.rows]

    def result(self) -> Floats:
        return self._sums[:, -1:] * self._padded[:, :-1] - self._sums[:, :-1]
