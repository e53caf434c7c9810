"""Target pairs, as in LMNN. Their triplets are never all held at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.batches import Batch, TargetBatch
from mhtl_cvx.problem.terms.blocks import BLOCK_ENTRIES, FEWEST_ROWS, Grid, Run
from mhtl_cvx.problem.terms.comparisons import ComparisonTerms
from mhtl_cvx.problem.terms.differences import Differences


@dataclass(frozen=True, eq=False)
class Targets(ComparisonTerms):
    """For each row (i, j) of `pairs`, the triplet (i, j, l) for every l of another class than i.

    A triplet's key is the place of its pair, and l. Besides the losses, F has `pull` times Σ d(i, j).
    """

    codes: Indices
    pairs: Indices
    pull: float
    factor: float

    description = "target pairs"
    key_width = 2

    def __len__(self) -> int:
        return int(self._stops[-1])

    @cached
    def _stops(self) -> Indices:
        """The number of triplets up to each pair, with its own."""
        others = len(self.X) - np.bincount(self.codes)
        return frozen(others[self.codes[self.pairs[:, 0]]].cumsum())

    def check_size(self, columns: int) -> None:
        limits.check_list_size(len(self.X), columns, len(self.pairs), "target pairs")
        limits.check_triplets(len(self))

    @property
    def listed_counts(self) -> dict[str, int]:
        return {"targets": len(self.pairs)}

    @property
    def key_form(self) -> str:
        return f"(place, l, value) with 0 ≤ place < {len(self.pairs)}, and l a row of another class"

    def exist(self, *key: Indices) -> Mask:
        place, other = key
        in_range = (place >= 0) & (place < len(self.pairs)) & (other >= 0) & (other < len(self.X))
        anchor = self.pairs[place * in_range, 0]
        return in_range & (self.codes[anchor] != self.codes[other * in_range])

    def indices(self) -> tuple[Indices, ...]:
        """In the order of the pairs, and then of l."""
        return np.nonzero(self.codes[self.pairs[:, :1]] != self.codes)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        serial = rng.integers(len(self), size=size)
        place = np.searchsorted(self._stops, serial, side="right")
        # Among the rows in the order of their classes, count on from the end of the anchor's class.
        class_stops = np.bincount(self.codes).cumsum()
        start = class_stops[self.codes[self.pairs[place, 0]]]
        position = (start + self._stops[place] - 1 - serial) % len(self.X)
        return place, np.argsort(self.codes, kind="stable")[position]

    def serials(self, *key: Indices, alike: bool = False) -> Indices:
        place, other = key
        return place * len(self.X) + other

    def ends(self, *key: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        place, other = key
        anchor = self.pairs[place, 0]
        return anchor, self.pairs[place, 1], anchor, other

    def factors(self, *key: Indices) -> Floats:
        return np.full(len(key[0]), self.factor)

    @property
    def total_weight(self) -> float:
        return float(self.weight) * self.factor * len(self)

    @cached
    def linear_part(self) -> Floats:
        differences = Differences.of(self.X, self.pairs[:, 0], self.pairs[:, 1])
        return frozen(symmetric_part(differences.scatter(np.full(len(self.pairs), self.pull))))

    def layout(self) -> Iterator[tuple[Indices, Indices]]:
        """The places of some pairs whose anchors share a class, and all the rows of other classes."""
        anchor_codes = self.codes[self.pairs[:, 0]]
        order = np.argsort(anchor_codes, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(anchor_codes[order])) + 1):
            others = np.flatnonzero(self.codes != anchor_codes[places[0]])
            size = max(FEWEST_ROWS, BLOCK_ENTRIES // len(others))
            for start in range(0, len(places), size):
                yield places[start : start + size], others

    def batches(self, A: Floats, B: Floats) -> Iterator[Batch]:
        for places, others in self.layout():
            anchors = self.pairs[places, 0]
            first = Run(0, len(places), anchors, self.pairs[places, 1])
            second = Grid(anchors, others)
            r = second.products(A, B)
            np.subtract((first.products(A, B) + self.margin)[:, None], r, out=r)
            yield TargetBatch(r, self.margin, first, self.factor, second, places)
