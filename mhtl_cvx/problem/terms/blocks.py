"""Going through many pairs a block at a time, with a value for each pair of the block in one array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.matrices import lower_mask

BLOCK_ENTRIES = 2**17
"""A block of this many doubles stays in the cache, where the passes over it are quickest."""

FEWEST_ROWS = 32
"""Matrix products slow down on thinner blocks."""

GATHERED_ENTRIES = 2**15
"""So many entries stay in the cache between being gathered and being multiplied."""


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

    def ends(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """values[i] and values[j], in shapes that broadcast to the block's."""
        return values[self.rows, None], values[self.columns]

    def products(self, A: Floats, B: Floats) -> Floats:
        """A_i · B_j."""
        return A[self.rows] @ B[self.columns].T

    def unpad(self, values: NDArray[Any], filler: float = 0) -> NDArray[Any]:
        """Overwrite the padding, in place."""
        values[:, : len(values)][lower_mask(len(values))] = filler
        return values

    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        """i and j of the entries that are set."""
        i, j = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return i + self.start, j + self.start

    def pull(self, sums: Floats, weights: Any, V: Floats) -> None:
        """Add w_p V_j to sums[i], and w_p V_i to sums[j]."""
        sums[self.rows] += weights @ V[self.columns]
        sums[self.columns] += weights.T @ V[self.rows]


@dataclass(frozen=True, eq=False)
class Run(Block):
    """The places from `start` to `stop` in a list of pairs. It has no padding."""

    i: Indices
    j: Indices

    def ends(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return values[self.i], values[self.j]

    def products(self, A: Floats, B: Floats) -> Floats:
        return gathered_products(A, B, self.i, self.j)

    def unpad(self, values: NDArray[Any], filler: float = 0) -> NDArray[Any]:
        return values

    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        return (np.flatnonzero(mask) + self.start,)

    def pull(self, sums: Floats, weights: Any, V: Floats) -> None:
        used = np.flatnonzero(weights)
        graph = csr_array((weights[used], (self.i[used], self.j[used])), shape=(len(V), len(V)))
        sums += graph @ V
        sums += graph.T @ V


@dataclass(frozen=True, eq=False)
class Grid:
    """Every pair of one of the rows `i`, which may repeat, with one of the rows `j`, which do not."""

    i: Indices
    j: Indices

    def ends(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return values[self.i, None], values[self.j]

    def products(self, A: Floats, B: Floats) -> Floats:
        return A[self.i] @ B[self.j].T

    def pull(self, sums: Floats, weights: Any, V: Floats) -> None:
        np.add.at(sums, self.i, weights @ V[self.j])
        sums[self.j] += weights.T @ V[self.i]


def gathered_products(A: Floats, B: Floats, i: Indices, j: Indices) -> Floats:
    """A_i · B_j for each pair."""
    result = np.empty(len(i))
    size = max(GATHERED_ENTRIES // max(A.shape[1], 1), 1)
    for start in range(0, len(i), size):
        part = slice(start, start + size)
        np.einsum("pa,pa->p", A.take(i[part], axis=0), B.take(j[part], axis=0), out=result[part])
    return result


def distance_factors(U: Floats, V: Floats) -> tuple[Floats, Floats]:
    """A and B with A_i · B_j = (U_i − U_j)·(V_i − V_j). With V = U M that is d_pᵀ M d_p."""
    own = np.einsum("ia,ia->i", U, V)[:, None]
    one = np.ones((len(U), 1))
    if U is V:
        return np.hstack([U, own, one]), np.hstack([-2 * U, one, own])
    return np.hstack([U, V, own, one]), np.hstack([-V, -U, one, own])


class LaplacianProduct:
    """Accumulates Λ V, where Λ is the Laplacian of a graph with signed edges: Xᵀ Λ X = Σ c_p d_p d_pᵀ."""

    def __init__(self, V: Floats) -> None:
        self._padded = np.hstack([V, np.ones((len(V), 1))])
        self._sums = np.zeros_like(self._padded)

    def add(self, block: Block | Grid, weights: Floats) -> None:
        """Add the block's edges. `weights` is 0 on the padding."""
        block.pull(self._sums, weights, self._padded)

    def result(self) -> Floats:
        return self._sums[:, -1:] * self._padded[:, :-1] - self._sums[:, :-1]
