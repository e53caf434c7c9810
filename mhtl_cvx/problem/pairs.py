"""Going through the pairs i < j in blocks, so that memory grows with n and not with n²."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices

BLOCK_ENTRIES = 2**17
"""A block of this many doubles stays in the cache, where the passes over it are quickest."""

FEWEST_ROWS = 32
"""Matrix products slow down on thinner blocks."""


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

    def same_class(self, codes: Indices) -> NDArray[np.bool_]:
        return codes[self.rows, None] == codes[None, self.columns]

    def unpad(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Clear the entries with j ≤ i, in place."""
        height = self.stop - self.start
        mask[:, :height] &= ~np.tri(height, dtype=bool)
        return mask

    def pairs(self, mask: NDArray[np.bool_]) -> tuple[Indices, Indices]:
        """The row numbers i and j of the entries that are set."""
        i, j = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return i + self.start, j + self.start


def pair_count(n: int) -> int:
    return n * (n - 1) // 2


def blocks(n: int) -> Iterator[Block]:
    """Blocks that hold each pair i < j < n once."""
    start = 0
    while start < n - 1:
        stop = min(n, start + max(FEWEST_ROWS, BLOCK_ENTRIES // (n - start)))
        yield Block(start, stop)
        start = stop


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

    def add(self, block: Block, weights: Floats) -> None:
        """Add the block's edges. `weights` is 0 on the padding."""
        self._sums[block.rows] += weights @ self._padded[block.columns]
        self._sums[block.columns] += weights.T @ self._padded[block.rows]

    def result(self) -> Floats:
        return self._sums[:, -1:] * self._padded[:, :-1] - self._sums[:, :-1]
