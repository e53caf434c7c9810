"""The pairs of a list that the caller gave."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.blocks import Block, Run
from mhtl_cvx.problem.terms.differences import squared_rows
from mhtl_cvx.problem.terms.pairs import PairTerms, SortedDistances

CHUNK_ENTRIES = 2**20
"""How many entries of the differences are held at once."""


@dataclass(frozen=True, eq=False)
class ListedPairs(PairTerms):
    """The rows (i, j) of `pairs`. They may repeat, and have i ≥ j. A pair's key is its place in the list."""

    pairs: Indices
    is_similar: Mask
    factor: Floats

    description = "a list of pairs"
    key_width = 1

    def __len__(self) -> int:
        return len(self.pairs)

    def check_size(self, columns: int) -> None:
        limits.check_list_size(len(self.X), columns, len(self))

    @property
    def listed_counts(self) -> dict[str, int]:
        return {"pairs": len(self)}

    @property
    def key_form(self) -> str:
        return f"(p, value) with 0 ≤ p < {len(self)}"

    def exist(self, *key: Indices) -> Mask:
        (place,) = key
        return (place >= 0) & (place < len(self))

    def indices(self) -> tuple[Indices, ...]:
        return (np.arange(len(self)),)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        return (rng.integers(len(self), size=size),)

    def serials(self, *key: Indices, alike: bool = False) -> Indices:
        (place,) = key
        return place

    def ends(self, *key: Indices) -> tuple[Indices, Indices]:
        (place,) = key
        return self.pairs[place, 0], self.pairs[place, 1]

    def similar(self, *key: Indices) -> Mask:
        return self.is_similar[key]

    def factors(self, *key: Indices) -> Floats:
        return self.factor[key]

    def of_row(self, row: int) -> tuple[Indices, ...]:
        return (self._places_by_row[row],)

    @cached
    def _places_by_row(self) -> list[Indices]:
        ends = self.pairs.ravel()
        stops = np.bincount(ends, minlength=len(self.X)).cumsum()
        return np.split(frozen(np.argsort(ends) // 2), stops[:-1])

    def equal_but_dissimilar(self) -> tuple[int, int] | None:
        found = self.pairs[self.is_constant(*self.indices()) & ~self.is_similar]
        return (int(found[0, 0]), int(found[0, 1])) if len(found) else None

    def layout(self) -> Iterator[Block]:
        yield Run(0, len(self), *self.pairs.T)

    def similar_in(self, block: Block) -> Mask:
        return self.is_similar[block.rows]

    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        return values * self.factor[block.rows]

    @property
    def total_weight(self) -> float:
        return float(self.weight) * self._factor_sum

    @cached
    def _factor_sum(self) -> float:
        return float(self.factor.sum())

    def sorted_distances(self, Y: Floats) -> SortedDistances:
        order = np.argsort(~self.is_similar, kind="stable")
        chunks = np.array_split(self.pairs[order], len(self) * Y.shape[1] // CHUNK_ENTRIES + 1)
        values = np.concatenate([squared_rows(Y[chunk[:, 0]] - Y[chunk[:, 1]]) for chunk in chunks])
        return SortedDistances(values, self.factor[self.is_similar], self.factor[~self.is_similar])
