"""The pairs of a problem. This is the only place that knows a pair's sign, margin and weight."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.blocks import Block, Mask, Run, distance_factors
from mhtl_cvx.problem.differences import Differences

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


@dataclass(frozen=True, eq=False)
class PairSet(ABC):
    """A *similar* pair has s_p = +1 and γ_p = near; any other has s_p = −1 and γ_p = far.

    Pairs are named by a *key*: the arrays i and j for all pairs, and the array of places for a list.
    w_p is `weight` times the pair's *factor*, which is a double, so that sums of them stay dyadic.
    """

    X: Floats
    margins: tuple[float, float]
    weight: Fraction

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def ends(self, *key: Indices) -> tuple[Indices, Indices]: ...

    @abstractmethod
    def similar(self, *key: Indices) -> Mask: ...

    @abstractmethod
    def factors(self, *key: Indices) -> Floats: ...

    @abstractmethod
    def indices(self) -> tuple[Indices, ...]:
        """The key of every pair."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        """The key of random pairs, drawn with replacement."""

    @abstractmethod
    def layout(self) -> Iterator[Block]:
        """Blocks that hold each pair once."""

    @abstractmethod
    def similar_in(self, block: Block) -> Mask: ...

    @abstractmethod
    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        """The block's values times their factors."""

    @property
    @abstractmethod
    def total_weight(self) -> float: ...

    @property
    def distinct(self) -> PairSet:
        """The same problem with fewer pairs, where rows repeat."""
        return self

    def original(self, keys: Indices) -> tuple[Indices, bool]:
        """For `distinct`: the keys, one a row, in the whole set, and whether each stands for all alike."""
        return keys, False

    def signs(self, *key: Indices) -> Indices:
        return 2 * self.similar(*key) - 1

    def margins_of(self, similar: Mask) -> Floats:
        return np.where(similar, *self.margins)

    def take(self, *key: Indices) -> PairList:
        similar, weight = self.similar(*key), float(self.weight) * self.factors(*key)
        return PairList(
            Differences.of(self.X, *self.ends(*key)), 2.0 * similar - 1, self.margins_of(similar), weight
        )

    def blocks(self) -> Iterator[tuple[Block, Mask]]:
        return ((block, self.similar_in(block)) for block in self.layout())

    def pulls(self, block: Block, similar: Mask, alpha: Floats | Mask) -> Floats:
        """s_p α_p times the factor."""
        return self.weighed(block, similar, ((2 * similar.view(np.int8) - 1) * alpha).astype(np.float64))

    def residuals_of(self, distances: Floats, similar: Mask) -> Floats:
        """r_p from d_pᵀ M d_p, in place."""
        distances -= self.margins_of(similar)
        distances *= 2 * similar.view(np.int8) - 1
        return distances

    def residuals(self, M: Floats) -> Iterator[tuple[Block, Mask, Floats]]:
        """The blocks with r_p(M) too, which is −∞ on the padding."""
        A, B = distance_factors(self.centred, self.centred @ M)
        for block, similar in self.blocks():
            yield block, similar, block.unpad(self.residuals_of(block.products(A, B), similar), -np.inf)

    @cached
    def centred(self) -> Floats:
        """X less the median of each column."""
        ordered, n = np.sort(self.X, axis=0), len(self.X)
        return self.X - (ordered[(n - 1) // 2] + ordered[n // 2]) / 2

    @cached
    def places(self) -> Indices:
        """For each row, the first row that has the same values."""
        return first_equal_rows(self.X)


@dataclass(frozen=True, eq=False)
class ListedPairs(PairSet):
    """The rows (i, j) of `pairs`. They may repeat, and have i ≥ j."""

    pairs: Indices
    is_similar: Mask
    factor: Floats

    def __len__(self) -> int:
        return len(self.pairs)

    def ends(self, *key: Indices) -> tuple[Indices, Indices]:
        return self.pairs[key[0], 0], self.pairs[key[0], 1]

    def similar(self, *key: Indices) -> Mask:
        return self.is_similar[key]

    def factors(self, *key: Indices) -> Floats:
        return self.factor[key]

    def indices(self) -> tuple[Indices, ...]:
        return (np.arange(len(self)),)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        return (rng.integers(len(self), size=size),)

    def layout(self) -> Iterator[Block]:
        yield Run(0, len(self), *self.pairs.T)

    def similar_in(self, block: Block) -> Mask:
        return self.is_similar[block.rows]

    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        return values * self.factor[block.rows]

    @cached
    def _sum(self) -> float:
        return float(self.factor.sum())

    @property
    def total_weight(self) -> float:
        return float(self.weight) * self._sum


@dataclass(frozen=True, eq=False)
class AllPairs(PairSet):
    """The pairs i < j of labelled rows, never held all at once. Those whose labels agree are similar."""

    codes: Indices
    factor: tuple[float, float] = (1.0, 1.0)
    """Within a class, and between classes."""
    stands_for: tuple[Indices, Indices] | None = None
    """For `distinct`: each row's place among all the rows, and how many of those it stands for."""

    def __len__(self) -> int:
        return pair_count(len(self.X))

    def ends(self, *key: Indices) -> tuple[Indices, Indices]:
        return key[0], key[1]

    def similar(self, *key: Indices) -> Mask:
        return self.codes[key[0]] == self.codes[key[1]]

    def factors(self, *key: Indices) -> Floats:
        factors: Floats = np.where(self.similar(*key), *self.factor)
        return (
            factors
            if self.stands_for is None
            else factors * self.stands_for[1][key[0]] * self.stands_for[1][key[1]]
        )

    def indices(self) -> tuple[Indices, ...]:
        return np.triu_indices(len(self.X), 1)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        n = len(self.X)
        one = rng.integers(n, size=size)
        other = (one + rng.integers(1, n, size=size)) % n
        return np.minimum(one, other), np.maximum(one, other)

    def layout(self) -> Iterator[Block]:
        n, start = len(self.X), 0
        while start < n:
            block = Block(start, min(n, start + max(FEWEST_ROWS, BLOCK_ENTRIES // (n - start))))
            yield block
            start = block.stop

    def similar_in(self, block: Block) -> Mask:
        return np.equal(*block.ends(self.codes))

    def weighed(self, block: Block, similar: Mask, values: Floats) -> Floats:
        if self.factor != (1, 1):
            values = values * np.where(similar, *self.factor)
        return values if self.stands_for is None else values * np.multiply(*block.ends(self.stands_for[1]))

    @property
    def total_weight(self) -> float:
        counts = np.ones(len(self.X)) if self.stands_for is None else self.stands_for[1]
        classes = np.bincount(self.codes, counts)
        within, between = classes @ classes - counts @ counts, classes.sum() ** 2 - classes @ classes
        return float(self.weight) * float(self.factor[0] * within + self.factor[1] * between) / 2

    def original(self, keys: Indices) -> tuple[Indices, bool]:
        return (keys, False) if self.stands_for is None else (self.stands_for[0][keys], True)

    @cached
    def kinds(self) -> Indices:
        """For each row, the first row that has the same values and the same label."""
        return first_equal_rows(np.column_stack([self.places, self.codes]))

    @cached
    def firsts(self) -> Indices:
        """The first row of each kind, in order."""
        return np.flatnonzero(self.kinds == np.arange(len(self.X)))

    @property
    def distinct(self) -> AllPairs:
        """The pairs of `firsts`. Those within a kind are left out: their loss is constant."""
        return self if self._merged is None else self._merged

    @cached
    def _merged(self) -> AllPairs | None:
        rows = self.firsts
        if len(rows) == len(self.X):
            return None
        return replace(
            self, X=self.X[rows], codes=self.codes[rows], stands_for=(rows, np.bincount(self.kinds)[rows])
        )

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
    return first_equal(rows.tolist())


def first_equal(items: Iterable[Hashable]) -> Indices:
    """For each item, the place of the first that equals it."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(item, k) for k, item in enumerate(items)], dtype=np.intp)


def pair_count(n: int) -> int:
    return n * (n - 1) // 2
