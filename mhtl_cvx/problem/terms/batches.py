"""The residuals of many terms at one metric, a batch at a time, in floating point."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.blocks import Block, Grid, LaplacianProduct, Run

if TYPE_CHECKING:
    from mhtl_cvx.problem.terms.pairs import PairTerms


@dataclass(frozen=True, eq=False)
class Batch(ABC):
    """Some terms, each with r_t = s_t (v_t − γ_t), where v_t is linear in M. Arrays have the shape of `r`."""

    r: Floats
    """It is −∞ at places that stand for no term, which are *padding*."""

    @property
    @abstractmethod
    def sign(self) -> Any:
        """s_t."""

    @property
    @abstractmethod
    def margin(self) -> Any:
        """γ_t."""

    @abstractmethod
    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        """The key of the terms that are set."""

    @abstractmethod
    def weighed(self, values: Floats) -> Floats:
        """The values times the terms' factors."""

    @abstractmethod
    def add_tangents(self, product: LaplacianProduct, alpha: Floats | Mask) -> float:
        """With the factors c_t, write Σ c_t α_t r_t(M) as ⟨G, M⟩ − c. Add G's graph, and give c."""

    def unpad(self, values: Any) -> Any:
        """Set the padding to 0, in place."""
        return values


@dataclass(frozen=True, eq=False)
class PairBatch(Batch):
    terms: PairTerms
    block: Block
    similar: Mask

    @property
    def sign(self) -> Any:
        return 2 * self.similar.view(np.int8) - 1

    @cached
    def margin(self) -> Floats:  # type: ignore[override]
        return self.terms.margins_of(self.similar)

    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        return self.block.keys(mask)

    def weighed(self, values: Floats) -> Floats:
        return self.terms.weighed(self.block, self.similar, values)

    def add_tangents(self, product: LaplacianProduct, alpha: Floats | Mask) -> float:
        pulls = self.weighed((self.sign * alpha).astype(np.float64))
        product.add(self.block, pulls)
        return float(np.vdot(pulls, self.margin))

    def unpad(self, values: Any) -> Any:
        return self.block.unpad(values)


@dataclass(frozen=True, eq=False)
class ComparisonBatch(Batch):
    """v_t is the first distance less the second, s_t = 1, and γ_t is minus the problem's margin."""

    wanted_margin: float
    first: Run
    factor: Floats | float

    @property
    def sign(self) -> Any:
        return 1

    @property
    def margin(self) -> Any:
        return -self.wanted_margin

    def weighed(self, values: Floats) -> Floats:
        return values * self.factor


@dataclass(frozen=True, eq=False)
class ListedBatch(ComparisonBatch):
    second: Run

    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        return self.first.keys(mask)

    def add_tangents(self, product: LaplacianProduct, alpha: Floats | Mask) -> float:
        pulls = self.weighed(alpha.astype(np.float64))
        product.add(self.first, pulls)
        product.add(self.second, -pulls)
        return self.margin * float(pulls.sum())


@dataclass(frozen=True, eq=False)
class TargetBatch(ComparisonBatch):
    """A row for each of some target pairs, and a column for each row of X in another class."""

    second: Grid
    places: Indices
    """Of those target pairs."""

    def keys(self, mask: Mask) -> tuple[Indices, ...]:
        row, column = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return self.places[row], self.second.j[column]

    def add_tangents(self, product: LaplacianProduct, alpha: Floats | Mask) -> float:
        pushes = np.multiply(alpha, -self.factor, dtype=np.float64)
        pulls = -pushes.sum(axis=1)
        product.add(self.first, pulls)
        product.add(self.second, pushes)
        return self.margin * float(pulls.sum())
