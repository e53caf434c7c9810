"""The exact twins of listed comparisons and of target pairs."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.distances import WholeEdges, merged_scatter, scatter
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.signs import ComparisonSigns
from mhtl_cvx.certificate.terms.base import ExactTerms, Linear
from mhtl_cvx.problem.terms import ComparisonTerms, ListedComparisons, Targets
from mhtl_cvx.problem.terms.blocks import Grid

C = TypeVar("C", bound=ComparisonTerms)


class ExactComparisons(ExactTerms[C, ComparisonSigns]):
    """r_t = margin + d(i, j) − d(k, l)."""

    def _at_rows(self, U: Dyadic, V: Dyadic) -> ComparisonSigns:
        return ComparisonSigns(self.terms, U, V)

    @property
    def largest_norm(self) -> Fraction:
        """The gradient is the difference of those of two pairs."""
        return 2 * super().largest_norm

    def linear(self, keys: Indices, values: Dyadic) -> Linear:
        used = np.flatnonzero(values.ints != 0)
        i, j, k, l = self.terms.ends(*keys[used].T)  # noqa: E741
        c = values[used] * self.factors(keys[used])
        difference = merged_scatter(self.X, np.r_[i, k], np.r_[j, l], Dyadic.stack([c, c * -1]))
        return Linear(difference, -Fraction(self.terms.margin) * c.total())


class ExactListedComparisons(ExactComparisons[ListedComparisons]):
    def file_fields(self) -> dict[str, Any]:
        return {"comparisons": self.terms.rows}

    def _keys_by_block(self, signs: ComparisonSigns, *, only_active: bool) -> Iterator[Indices]:
        keys = np.arange(len(self.terms))[:, None]
        yield keys[signs.of_keys(keys)] if only_active else keys

    def active(self, signs: ComparisonSigns, keys: Indices) -> tuple[Linear, Mask]:
        is_active = signs.of_keys(np.arange(len(self.terms))[:, None])
        places = np.flatnonzero(is_active)[:, None]
        return self.linear(places, Dyadic.of(np.ones(len(places)))), is_active[keys[:, 0]]


class ExactTargets(ExactComparisons[Targets]):
    def file_fields(self) -> dict[str, Any]:
        return {"targets": self.terms.pairs}

    @property
    def P(self) -> Dyadic:
        if self.terms.pull == 0:
            return super().P
        return self._of_pairs(np.ones(len(self.terms.pairs), dtype=np.intp)) * Dyadic.of(self.terms.pull)

    def _of_pairs(self, counts: Indices) -> Dyadic:
        """The scatter of the target pairs, each taken so many times."""
        return scatter(self.X, self.terms.pairs[:, 0], self.terms.pairs[:, 1], Dyadic.of(counts))

    def _keys_by_block(self, signs: ComparisonSigns, *, only_active: bool) -> Iterator[Indices]:
        for places, others in self.terms.layout():
            if only_active:
                chosen = signs.of_grid(self.terms.pairs[places], others)
            else:
                chosen = np.ones((len(places), len(others)), dtype=bool)
            rows, columns = np.nonzero(chosen)
            yield np.column_stack([places[rows], others[columns]])

    def active(self, signs: ComparisonSigns, keys: Indices) -> tuple[Linear, Mask]:
        """An active triplet (i, j, l) adds the scatter of its target pair, and takes off that of (i, l)."""
        terms = self.terms
        counts = np.zeros(len(terms.pairs), dtype=np.intp)
        pushed = WholeEdges(self.X, most_at_a_row=len(terms))
        for places, others in terms.layout():
            active = signs.of_grid(terms.pairs[places], others)
            counts[places] = np.count_nonzero(active, axis=1)
            rows = np.flatnonzero(counts[places])
            columns = np.flatnonzero(active.any(axis=0))
            edges = Grid(terms.pairs[places[rows], 0], others[columns])
            pushed.add(edges, active[rows][:, columns].astype(np.float64))

        difference = self._of_pairs(counts) - self.X.upper_product(pushed.laplacian_product())
        offset = -Fraction(terms.margin) * Fraction(terms.factor) * int(counts.sum())
        return Linear(difference * Dyadic.of(terms.factor), offset), signs.of_keys(keys)
