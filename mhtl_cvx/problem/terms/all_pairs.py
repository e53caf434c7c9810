"""All pairs of labelled rows, as in the paper."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.base import first_equal_rows
from mhtl_cvx.problem.terms.blocks import BLOCK_ENTRIES, FEWEST_ROWS, Block
from mhtl_cvx.problem.terms.pairs import PairTerms, SortedDistances


class Merged(NamedTuple):
    """For each row of `distinct`: its place among all the rows, and how many of those it stands for."""

    rows: Indices
    counts: Indices


@dataclass(frozen=True, eq=False)
class AllPairs(PairTerms):
    """The pairs i < j, never held all at once. Those whose labels agree are similar. A key is (i, j).

    Rows with equal values and equal labels are of one *kind*. Pairs of the same two kinds are *alike*.
    """

    codes: Indices
    factor: tuple[float, float] = (1.0, 1.0)
    """Within a class, and between classes."""
    merged: Merged | None = None

    description = "all pairs"
    key_width = 2
    merges_alike = True

    def __len__(self) -> int:
        return pair_count(len(self.X))

    def check_size(self, columns: int) -> None:
        limits.check_size(len(self.X), columns)

    @property
    def key_form(self) -> str:
        return f"(i, j, value) with 0 ≤ i < j < {len(self.X)}"

    def exist(self, *key: Indices) -> Mask:
        i, j = key
        return (i >= 0) & (i < j) & (j < len(self.X))

    def indices(self) -> tuple[Indices, ...]:
        return np.triu_indices(len(self.X), 1)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        n = len(self.X)
        one = rng.integers(n, size=size)
        other = (one + rng.integers(1, n, size=size)) % n
        return np.minimum(one, other), np.maximum(one, other)

    def serials(self, *key: Indices, alike: bool = False) -> Indices:
        """The order of the two rows does not matter."""
        i, j = key
        if alike:
            i, j = self.kinds[i], self.kinds[j]
        return np.minimum(i, j) * len(self.X) + np.maximum(i, j)

    def ends(self, *key: Indices) -> tuple[Indices, Indices]:
        i, j = key
        return i, j

    def similar(self, *key: Indices) -> Mask:
        i, j = key
        return self.codes[i] == self.codes[j]

    def factors(self, *key: Indices) -> Floats:
        i, j = key
        factors: Floats = np.where(self.similar(i, j), *self.factor)
        if self.merged is None:
            return factors
        return factors * self.merged.counts[i] * self.merged.counts[j]

    def of_row(self, row: int) -> tuple[Indices, ...]:
        """The row with every row, in order. So these keys need not have i < j."""
        n = len(self.X)
        return np.full(n, row), np.arange(n)

    def equal_but_dissimilar(self) -> tuple[int, int] | None:
        rows = np.flatnonzero(self.codes != self.codes[self.places])
        return (int(self.places[rows[0]]), int(rows[0])) if len(rows) else None

    def layout(self) -> Iterator[Block]:
        n = len(self.X)
        start = 0
        while start < n:
            rows = max(FEWEST_ROWS, BLOCK_ENTRIES // (n - start))
            block = Block(start, min(n, start + rows))
            yield block
            start = block.stop

    def similar_in(self, block: Block) -> Mask:
        return np.equal(*block.ends(self.codes))

    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        if self.factor != (1, 1):
            values = values * np.where(similar, *self.factor)
        if self.merged is not None:
            values = values * np.multiply(*block.ends(self.merged.counts))
        return values

    @property
    def total_weight(self) -> float:
        counts = np.ones(len(self.X)) if self.merged is None else self.merged.counts
        class_sizes = np.bincount(self.codes, counts)
        within = class_sizes @ class_sizes - counts @ counts  # These two count each pair in both orders.
        between = class_sizes.sum() ** 2 - class_sizes @ class_sizes
        return float(self.weight) * float(self.factor[0] * within + self.factor[1] * between) / 2

    def sorted_distances(self, Y: Floats) -> SortedDistances:
        from scipy.spatial.distance import cdist, pdist

        Y = Y[np.argsort(self.codes, kind="stable")]
        class_sizes = np.bincount(self.codes).tolist()
        values = np.empty(len(self))
        similar, dissimilar = np.split(values, [sum(map(pair_count, class_sizes))])
        first_row = first_similar = first_dissimilar = 0
        for size in class_sizes:
            members = Y[first_row : first_row + size]
            later = Y[first_row + size :]
            within = similar[first_similar : first_similar + pair_count(size)]
            between = dissimilar[first_dissimilar : first_dissimilar + size * len(later)]
            pdist(members, "sqeuclidean", out=within)
            cdist(members, later, "sqeuclidean", out=between.reshape(size, len(later)))
            first_row += size
            first_similar += len(within)
            first_dissimilar += len(between)
        return SortedDistances(
            values,
            np.broadcast_to(self.factor[0], len(similar)),
            np.broadcast_to(self.factor[1], len(dissimilar)),
        )

    @cached
    def kinds(self) -> Indices:
        """For each row, the first row of its kind."""
        return frozen(first_equal_rows(np.column_stack([self.places, self.codes])))

    @cached
    def firsts(self) -> Indices:
        """The first row of each kind, in order."""
        return frozen(np.flatnonzero(self.kinds == np.arange(len(self.X))))

    @property
    def distinct(self) -> AllPairs:
        """The pairs of `firsts`. Those within a kind are left out: their loss is constant."""
        return self if len(self.firsts) == len(self.X) else self._of_firsts

    @cached
    def _of_firsts(self) -> AllPairs:
        rows = self.firsts
        merged = Merged(rows, frozen(np.bincount(self.kinds)[rows]))
        return replace(self, X=frozen(self.X[rows]), codes=frozen(self.codes[rows]), merged=merged)

    def original(self, keys: Indices) -> tuple[Indices, bool]:
        return (keys, False) if self.merged is None else (self.merged.rows[keys], True)

    def within_kinds(self) -> Indices:
        if self.distinct is self:
            return super().within_kinds()
        repeats = np.flatnonzero(self.kinds != np.arange(len(self.X)))
        firsts, places = np.unique(self.kinds[repeats], return_index=True)
        return np.column_stack([firsts, repeats[places]])


def pair_count(n: int) -> int:
    return n * (n - 1) // 2
