"""Comparisons as terms: one distance should be a margin below another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms.base import Terms
from mhtl_cvx.problem.terms.batches import Batch, ListedBatch
from mhtl_cvx.problem.terms.blocks import Run
from mhtl_cvx.problem.terms.contrasts import Contrasts
from mhtl_cvx.problem.terms.held import HeldComparisons


@dataclass(frozen=True, eq=False)
class ComparisonTerms(Terms):
    """r_t = margin + d(i, j) − d(k, l), where d is the squared distance under M. A triplet has k = i."""

    margin: float

    @abstractmethod
    def ends(self, *key: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        """i, j, k and l."""

    @property
    def margin_unit(self) -> float:
        return self.margin or 1.0

    def is_constant(self, *key: Indices) -> Mask:
        i, j, k, l = (self.places[end] for end in self.ends(*key))  # noqa: E741
        return ((i == j) & (k == l)) | ((i == k) & (j == l)) | ((i == l) & (j == k))

    def take(self, *key: Indices) -> HeldComparisons:
        factors = self.factors(*key)
        return HeldComparisons(
            differences=Contrasts.of(self.X, *self.ends(*key)),
            sign=np.ones(len(factors)),
            margin=np.full(len(factors), -self.margin),
            weight=float(self.weight) * factors,
        )


@dataclass(frozen=True, eq=False)
class ListedComparisons(ComparisonTerms):
    """The rows (i, j, k, l) of `rows`, which may repeat. A comparison's key is its place in the list."""

    rows: Indices
    factor: Floats

    key_width = 1

    def __len__(self) -> int:
        return len(self.rows)

    @cached
    def keyword(self) -> str:
        return "triplets" if np.array_equal(self.rows[:, 0], self.rows[:, 2]) else "quadruplets"

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"a list of {self.keyword}"

    def check_size(self, columns: int) -> None:
        limits.check_list_size(len(self.X), columns, len(self), self.keyword)

    @property
    def listed_counts(self) -> dict[str, int]:
        return {self.keyword: len(self)}

    @property
    def key_form(self) -> str:
        return f"(place, value) with 0 ≤ place < {len(self)}"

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

    def ends(self, *key: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        rows = self.rows[key]
        return rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3]

    def factors(self, *key: Indices) -> Floats:
        return self.factor[key]

    @property
    def total_weight(self) -> float:
        return float(self.weight) * self._factor_sum

    @cached
    def _factor_sum(self) -> float:
        return float(self.factor.sum())

    def batches(self, A: Floats, B: Floats) -> Iterator[Batch]:
        first = Run(0, len(self), self.rows[:, 0], self.rows[:, 1])
        second = Run(0, len(self), self.rows[:, 2], self.rows[:, 3])
        r = first.products(A, B) - second.products(A, B) + self.margin
        yield ListedBatch(r, self.margin, first, self.factor, second)
