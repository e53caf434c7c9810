"""What the exact twin of every kind of terms can be asked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Generic, TypeVar

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.distances import centred
from mhtl_cvx.certificate.dyadic import Dyadic, squared_distance
from mhtl_cvx.certificate.signs import Residuals
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.terms import Terms

BATCH = 2**19
"""How many terms' residuals are held at once."""

T = TypeVar("T", bound=Terms)
S = TypeVar("S", bound=Residuals)


@dataclass(frozen=True)
class Linear:
    """A sum Σ c_t r_t(M), as ⟨scatter, M⟩ − offset."""

    scatter: Dyadic
    """An upper triangle."""
    offset: Fraction

    def __add__(self, other: Linear) -> Linear:
        return Linear(self.scatter + other.scatter, self.offset + other.offset)


class ExactTerms(ABC, Generic[T, S]):
    """Sums here have each term's factor in them, but not the common `terms.weight`."""

    def __init__(self, terms: T) -> None:
        self.terms = terms
        self.progress: Callable[[int], None] | None = None
        """A long pass tells it how many terms are done. Nothing comes back."""

    @cached
    def X(self) -> Dyadic:
        """The data, moved so that they are centred."""
        return centred(self.terms.X)

    @property
    def P(self) -> Dyadic:
        """The upper triangle of P, where F has ⟨P, M⟩ besides the losses."""
        return symmetric.zeros(self.terms.X.shape[1])

    def counts(self, witness: Witness) -> Indices:
        """How many terms each listed one stands for. ValueError unless each exists, and is listed once."""
        keys = witness.keys
        if keys.shape[1:] != (self.terms.key_width,) or not self.terms.exist(*keys.T).all():
            raise ValueError(f"a witness lists α in rows {self.terms.key_form}")
        serials = np.sort(self.terms.serials(*keys.T, alike=witness.alike))
        if (serials[1:] == serials[:-1]).any():
            raise ValueError("a witness lists each term once")
        return self._alike_counts(keys) if witness.alike else np.ones(len(keys), dtype=np.intp)

    def _alike_counts(self, keys: Indices) -> Indices:
        raise ValueError("in a list, each term stands for itself alone")

    def written_out(self, witness: Witness) -> Witness:
        """The same witness, with every term listed for itself."""
        return witness

    @abstractmethod
    def file_fields(self) -> dict[str, Any]:
        """What a certificate says of these terms."""

    def at_factor(self, L: Dyadic) -> S:
        """The residuals at LᵀL."""
        Y = self.X @ L.T
        return self._at_rows(Y, Y)

    def at_matrix(self, M: Dyadic) -> S:
        """The residuals at any (d, d) matrix."""
        return self._at_rows(self.X, self.X @ M)

    @abstractmethod
    def _at_rows(self, U: Dyadic, V: Dyadic) -> S: ...

    def factors(self, keys: Indices) -> Dyadic:
        return Dyadic.of(self.terms.factors(*keys.T))

    @property
    def largest_norm(self) -> Fraction:
        """At least the Frobenius norm of each residual's gradient in M. For a pair that is ‖d_p‖²."""
        return squared_distance(self.terms.X.max(axis=0), self.terms.X.min(axis=0))

    def batches(self, signs: S, *, only_active: bool) -> Iterator[Indices]:
        """The keys of all terms, or of those with r_t > 0, some at a time."""
        held: list[Indices] = []
        count = 0
        done = 0
        for keys in self._keys_by_block(signs, only_active=only_active):
            held.append(keys)
            count += len(keys)
            if count >= BATCH:
                yield np.concatenate(held)
                done += count
                if self.progress is not None:
                    self.progress(done)
                held = []
                count = 0
        if held:
            yield np.concatenate(held)

    @abstractmethod
    def _keys_by_block(self, signs: S, *, only_active: bool) -> Iterator[Indices]: ...

    @abstractmethod
    def linear(self, keys: Indices, values: Dyadic) -> Linear:
        """Σ c_t r_t, where c_t is the term's value times its factor."""

    @abstractmethod
    def active(self, signs: S, keys: Indices) -> tuple[Linear, Mask]:
        """Σ r_t over the terms with r_t > 0, and which of the given terms are among those."""
