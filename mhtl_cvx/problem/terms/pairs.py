"""Pairs as terms. This is the only place that knows a pair's sign and margin."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.problem.terms.base import Terms
from mhtl_cvx.problem.terms.batches import Batch, PairBatch
from mhtl_cvx.problem.terms.blocks import Block
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.problem.terms.held import HeldPairs


class SortedDistances(NamedTuple):
    """The squared distance of every pair, with the similar pairs first."""

    values: Floats
    similar_factors: Floats
    dissimilar_factors: Floats


@dataclass(frozen=True, eq=False)
class PairTerms(Terms):
    """r_p = s_p (d_pᵀ M d_p − γ_p), with d_p = x_i − x_j.

    A *similar* pair has s_p = +1 and γ_p = near. Any other has s_p = −1 and γ_p = far.
    """

    margins: tuple[float, float]

    @abstractmethod
    def ends(self, *key: Indices) -> tuple[Indices, Indices]:
        """i and j."""

    @abstractmethod
    def similar(self, *key: Indices) -> Mask: ...

    @abstractmethod
    def of_row(self, row: int) -> tuple[Indices, ...]:
        """The key of the pairs that have this row at an end. They may include the row with itself."""

    @abstractmethod
    def equal_but_dissimilar(self) -> tuple[int, int] | None:
        """i and j of a dissimilar pair whose rows are equal, if there is one."""

    @abstractmethod
    def layout(self) -> Iterator[Block]:
        """Blocks that hold each pair once."""

    @abstractmethod
    def similar_in(self, block: Block) -> Mask: ...

    @abstractmethod
    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        """The block's values times their factors."""

    @abstractmethod
    def sorted_distances(self, Y: Floats) -> SortedDistances:
        """Between the rows of Y, which stand for those of X."""

    @property
    def margin_unit(self) -> float:
        return max(self.margins)

    def yardstick(self, margin: Floats) -> Floats | float:
        return margin

    @property
    def distinct(self) -> PairTerms:
        return self

    def signs(self, *key: Indices) -> Indices:
        return 2 * self.similar(*key) - 1

    def margins_of(self, similar: Mask) -> Floats:
        return np.where(similar, *self.margins)

    def is_constant(self, *key: Indices) -> Mask:
        i, j = self.ends(*key)
        return self.places[i] == self.places[j]

    def take(self, *key: Indices) -> HeldPairs:
        similar = self.similar(*key)
        return HeldPairs(
            differences=Differences.of(self.X, *self.ends(*key)),
            sign=2.0 * similar - 1,
            margin=self.margins_of(similar),
            weight=float(self.weight) * self.factors(*key),
        )

    def blocks(self) -> Iterator[tuple[Block, Mask]]:
        """Each block, and which of its pairs are similar."""
        return ((block, self.similar_in(block)) for block in self.layout())

    def residuals_of(self, distances: Floats, similar: Mask) -> Floats:
        """r_p from d_pᵀ M d_p, in place."""
        distances -= self.margins_of(similar)
        distances *= 2 * similar.view(np.int8) - 1
        return distances

    def batches(self, A: Floats, B: Floats) -> Iterator[Batch]:
        for block, similar in self.blocks():
            r = self.residuals_of(block.products(A, B), similar)
            yield PairBatch(block.unpad(r, -np.inf), self, block, similar)
