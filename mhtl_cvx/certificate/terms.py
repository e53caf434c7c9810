"""The exact twin of each kind of terms: what a witness may list, and sums over the terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate import limbs
from mhtl_cvx.certificate.distances import centred, scatter
from mhtl_cvx.certificate.dyadic import Dyadic, squared_distance
from mhtl_cvx.certificate.signs import Signs
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import AllPairs, ListedPairs, PairTerms
from mhtl_cvx.problem.terms.blocks import LaplacianProduct

BATCH = 2**19
"""How many terms' residuals are held at once."""


@dataclass(frozen=True)
class Linear:
    """A sum Σ c_t r_t(M), as ⟨scatter, M⟩ − offset."""

    scatter: Dyadic
    """An upper triangle."""
    offset: Fraction

    def __add__(self, other: Linear) -> Linear:
        return Linear(self.scatter + other.scatter, self.offset + other.offset)


class ExactPairs(ABC):
    """Sums here have each pair's factor in them, but not the common `terms.weight`."""

    def __init__(self, terms: PairTerms) -> None:
        self.terms = terms

    @cached
    def X(self) -> Dyadic:
        """The data, moved so that they are centred."""
        return centred(self.terms.X)

    def counts(self, witness: Witness) -> Indices:
        """How many terms each listed one stands for. ValueError unless each exists, and is listed once."""
        keys = witness.keys
        if keys.shape[1:] != (self.terms.key_width,) or not self.terms.exist(*keys.T).all():
            raise ValueError(f"a witness lists α in rows {self.terms.key_form}")
        serials = np.sort(self.terms.serials(*keys.T, alike=witness.alike))
        if (serials[1:] == serials[:-1]).any():
            raise ValueError("a witness lists each term once")
        return self._alike_counts(keys) if witness.alike else np.ones(len(keys), dtype=np.intp)

    @abstractmethod
    def _alike_counts(self, keys: Indices) -> Indices: ...

    def written_out(self, witness: Witness) -> Witness:
        """The same witness, with every term listed for itself."""
        return witness

    @abstractmethod
    def file_fields(self) -> dict[str, Any]:
        """What a certificate of version 2 says of these terms."""

    def at_factor(self, L: Dyadic) -> Signs:
        """The residuals at LᵀL."""
        Y = self.X @ L.T
        return Signs(self.terms, Y, Y)

    def at_matrix(self, M: Dyadic) -> Signs:
        """The residuals at any (d, d) matrix."""
        return Signs(self.terms, self.X, self.X @ M)

    def factors(self, keys: Indices) -> Dyadic:
        return Dyadic.of(self.terms.factors(*keys.T))

    @property
    def largest_norm(self) -> Fraction:
        """At least the Frobenius norm of each residual's gradient in M, which is ‖d_p‖²."""
        return squared_distance(self.terms.X.max(axis=0), self.terms.X.min(axis=0))

    def batches(self, signs: Signs, *, only_active: bool) -> Iterator[Indices]:
        """The keys of all pairs, or of those with r_p > 0, some at a time."""
        held: list[Indices] = []
        for block, similar in self.terms.blocks():
            chosen = signs.of_block(block, similar) if only_active else block.unpad(np.ones_like(similar))
            held.append(np.column_stack(block.keys(chosen)))
            if sum(map(len, held)) >= BATCH:
                yield np.concatenate(held)
                held = []
        if held:
            yield np.concatenate(held)

    def linear(self, keys: Indices, values: Dyadic) -> Linear:
        """Σ c_p r_p, where c_p is the pair's value times its factor."""
        terms = self.terms
        used = np.flatnonzero(values.ints != 0)
        key = tuple(keys[used].T)
        similar = terms.similar(*key)
        signed = values[used] * Dyadic.of(terms.signs(*key) * terms.factors(*key))
        near, far = map(Fraction, terms.margins)
        offset = near * signed[similar].total() + far * signed[~similar].total()
        return Linear(scatter(self.X, *terms.ends(*key), signed), offset)

    @abstractmethod
    def active(self, signs: Signs, keys: Indices) -> tuple[Linear, Mask]:
        """Σ r_p over the pairs with r_p > 0, and which of the given pairs are among those."""


class ExactListedPairs(ExactPairs):
    terms: ListedPairs

    def _alike_counts(self, keys: Indices) -> Indices:
        raise ValueError("in a list, each pair stands for itself alone")

    def file_fields(self) -> dict[str, Any]:
        return {"pairs": np.column_stack([self.terms.pairs, self.terms.signs(*self.terms.indices())])}

    def active(self, signs: Signs, keys: Indices) -> tuple[Linear, Mask]:
        is_active = np.concatenate([signs.of_block(*block) for block in self.terms.blocks()])
        places = np.flatnonzero(is_active)[:, None]
        return self.linear(places, Dyadic.of(np.ones(len(places)))), is_active[keys[:, 0]]


class ExactAllPairs(ExactPairs):
    terms: AllPairs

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
        return Witness(witness.L, witness.R, found[:, :2], witness.alpha[found[:, 2]])

    def file_fields(self) -> dict[str, Any]:
        return {"pairs": None}

    def active(self, signs: Signs, keys: Indices) -> tuple[Linear, Mask]:
        """The scatter is Xᵀ Λ X, where Λ is the Laplacian of a graph with an edge s_p for each active pair.

        A row of Λ sums in size to less than 2n. That sets the width at which the BLAS forms Λ X exactly.
        """
        width = limbs.EXACT_BITS - (2 * len(self.X)).bit_length()
        pieces = limbs.split(self.X.ints, width)
        within, between = self.terms.factor
        products = {factor: LaplacianProduct(np.hstack([*pieces.values()])) for factor in {within, between}}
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

        pulls = [
            self._joined(product.result(), pieces, width, factor) for factor, product in products.items()
        ]
        near, far = map(Fraction, self.terms.margins)
        offset = near * Fraction(within) * similar_count - far * Fraction(between) * dissimilar_count
        return Linear(self.X.upper_product(sum(pulls[1:], pulls[0])), offset), is_active

    def _joined(self, product: Floats, pieces: limbs.Limbs, width: int, factor: float) -> Dyadic:
        """`factor` times Λ X, from the product of Λ with the limbs of X side by side."""
        parts = zip(pieces, np.hsplit(product, len(pieces)), strict=True)
        pull = Dyadic(limbs.join(parts, width), self.X.exponent)
        return pull if factor == 1 else pull * Dyadic.of(factor)


TWINS: dict[type, type[ExactPairs]] = {AllPairs: ExactAllPairs, ListedPairs: ExactListedPairs}


def exact_terms(problem: Problem) -> ExactPairs:
    return twin_of(problem.terms, TWINS)(problem.terms)
