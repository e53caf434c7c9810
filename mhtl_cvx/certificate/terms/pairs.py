"""The exact twins of all pairs and of listed pairs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.distances import WholeEdges, scatter
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.signs import Signs
from mhtl_cvx.certificate.terms.base import ExactTerms, Linear
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms import AllPairs, ListedPairs, PairTerms

Pairs = TypeVar("Pairs", bound=PairTerms)


class ExactPairs(ExactTerms[Pairs, Signs]):
    """r_p = s_p (d(i, j) − γ_p)."""

    def _at_rows(self, U: Dyadic, V: Dyadic) -> Signs:
        return Signs(self.terms, U, V)

    def _keys_by_block(self, signs: Signs, *, only_active: bool) -> Iterator[Indices]:
        for block, similar in self.terms.blocks():
            chosen = signs.of_block(block, similar) if only_active else block.unpad(np.ones_like(similar))
            yield np.column_stack(block.keys(chosen))

    def linear(self, keys: Indices, values: Dyadic) -> Linear:
        terms = self.terms
        used = np.flatnonzero(values.ints != 0)
        key = tuple(keys[used].T)
        similar = terms.similar(*key)
        signed = values[used] * Dyadic.of(terms.signs(*key) * terms.factors(*key))
        near, far = map(Fraction, terms.margins)
        offset = near * signed[similar].total() + far * signed[~similar].total()
        return Linear(scatter(self.X, *terms.ends(*key), signed), offset)


class ExactListedPairs(ExactPairs[ListedPairs]):
    def file_fields(self) -> dict[str, Any]:
        return {"pairs": np.column_stack([self.terms.pairs, self.terms.signs(*self.terms.indices())])}

    def active(self, signs: Signs, keys: Indices) -> tuple[Linear, Mask]:
        is_active = np.concatenate([signs.of_block(*block) for block in self.terms.blocks()])
        places = np.flatnonzero(is_active)[:, None]
        return self.linear(places, Dyadic.of(np.ones(len(places)))), is_active[keys[:, 0]]


class ExactAllPairs(ExactPairs[AllPairs]):
    def _alike_counts(self, keys: Indices) -> Indices:
        sizes = np.bincount(self.terms.kinds)
        a, b = self.terms.kinds[keys.T]
        return np.where(a == b, sizes[a] * (sizes[a] - 1) // 2, sizes[a] * sizes[b])

    def written_out(self, witness: Witness) -> Witness:
        if not witness.alike:
            return witness
        kinds = self.terms.kinds
        members = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds)))
        parts = [np.zeros((0, 3), dtype=np.intp)]  # Rows of i, j and the place of the listed pair.
        for place, (a, b) in enumerate(kinds[witness.keys].tolist()):
            one, other = (grid.ravel() for grid in np.meshgrid(members[a], members[b]))
            part = np.column_stack([np.minimum(one, other), np.maximum(one, other), np.full(len(one), place)])
            parts.append(part[one < other] if a == b else part)
        found = np.concatenate(parts)
        found = found[np.lexsort((found[:, 1], found[:, 0]))]
        return replace(witness, keys=found[:, :2], alpha=witness.alpha[found[:, 2]], alike=False)

    def file_fields(self) -> dict[str, Any]:
        return {"pairs": None}

    def active(self, signs: Signs, keys: Indices) -> tuple[Linear, Mask]:
        """The scatter is Xᵀ Λ X, for the Laplacian Λ of a graph with an edge s_p for each active pair."""
        within, between = self.terms.factor
        products = {factor: WholeEdges(self.X, most_at_a_row=len(self.X)) for factor in {within, between}}
        i, j = keys.T
        is_active = np.zeros(len(keys), dtype=bool)
        similar_count = dissimilar_count = 0
        for block, similar in self.terms.blocks():
            active = signs.of_block(block, similar)
            pulled = (active & similar).view(np.int8)
            pushed = (active & ~similar).view(np.int8)
            similar_count += int(np.count_nonzero(pulled))
            dissimilar_count += int(np.count_nonzero(pushed))
            if within == between:
                products[within].add(block, (pulled - pushed).astype(np.float64))
            else:
                products[within].add(block, pulled.astype(np.float64))
                products[between].add(block, (-pushed).astype(np.float64))
            here = np.flatnonzero((i >= block.start) & (i < block.stop))
            is_active[here] = active[i[here] - block.start, j[here] - block.start]

        pulls = [edges.laplacian_product(factor) for factor, edges in products.items()]
        near, far = map(Fraction, self.terms.margins)
        offset = near * Fraction(within) * similar_count - far * Fraction(between) * dissimilar_count
        return Linear(self.X.upper_product(sum(pulls[1:], pulls[0])), offset), is_active
