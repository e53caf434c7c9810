"""Pairs as terms. This is the only place that knows a pair's sign and margin."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms.base import Terms
from mhtl_cvx.problem.terms.blocks import Block, LaplacianProduct, distance_factors
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.problem.terms.held import HeldPairs

DIRECT_ENTRIES = 2**19
"""Up to this many entries of x_i − x_j, the loss is summed from the differences, which rounds least."""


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

    @property
    def distinct(self) -> PairTerms:
        return self

    def signs(self, *key: Indices) -> Indices:
        return 2 * self.similar(*key) - 1

    def margins_of(self, similar: Mask) -> Floats:
        return np.where(similar, *self.margins)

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

    def pulls(self, block: Block, similar: Mask, alpha: Floats | Mask) -> Floats:
        """s_p α_p times the factor."""
        signs = 2 * similar.view(np.int8) - 1
        return self.weighed(block, similar, (signs * alpha).astype(np.float64))

    def residuals_of(self, distances: Floats, similar: Mask) -> Floats:
        """r_p from d_pᵀ M d_p, in place."""
        distances -= self.margins_of(similar)
        distances *= 2 * similar.view(np.int8) - 1
        return distances

    def residuals(self, M: Floats) -> Iterator[tuple[Block, Mask, Floats]]:
        """The blocks with r_p(M) too, which is −∞ on the padding."""
        A, B = distance_factors(self.centred, self.centred @ M)
        for block, similar in self.blocks():
            r = self.residuals_of(block.products(A, B), similar)
            yield block, similar, block.unpad(r, -np.inf)

    def total_loss(self, loss: Loss, M: Floats, *, rough: bool = False) -> float:
        if rough or len(self) * len(M) > DIRECT_ENTRIES:
            blocks = self.residuals(M)
            total = sum(self.weighed(block, similar, loss.value(r)).sum() for block, similar, r in blocks)
        else:
            key = self.indices()
            r = self.take(*key).with_rows().residuals(M)
            total = (self.factors(*key) * loss.value(r)).sum()
        return float(self.weight) * float(total)

    def loss_gradient(self, loss: Loss, M: Floats) -> Floats:
        product = LaplacianProduct(self.centred)
        for block, similar, r in self.residuals(M):
            product.add(block, self.pulls(block, similar, loss.slope(r)))
        return float(self.weight) * symmetric_part(self.centred.T @ product.result())
