"""All that the terms add to a proof."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from mhtl_cvx.arguments import frozen
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem


@dataclass(frozen=True, eq=False)
class TermSums:
    """For every matrix N, the sum of the losses at N is at least ⟨G, N⟩ − offset.

    These depend on L and α alone, so one pass over the terms serves any number of R. Where the loss is not
    rational, each number is moved to the safe side.
    """

    problem: Problem
    witness: Witness
    """The given one, without the listed terms whose α is the default anyway."""
    loss: Fraction
    """At least Σ w_t ℓ(r_t) at the witness's M = LᵀL."""
    scatter: Dyadic
    """An upper triangle."""
    weight: Fraction
    """G = Σ w_t α_t ∇r_t is `weight` times `scatter`, to within `error`."""
    offset: Fraction
    """At least Σ w_t (ℓ*(α_t) − α_t r_t(0))."""
    error: Fraction = Fraction(0)
    """In the Frobenius norm."""

    def __post_init__(self) -> None:
        frozen(self.scatter.ints)  # The solver reads these sums between two proofs that use them.

    @cached
    def source(self) -> Dyadic:
        """The upper triangle of M_S."""
        source = Dyadic.of(symmetric.upper(self.problem.source))
        frozen(source.ints)
        return source

    @cached
    def squared_shift(self) -> Fraction:
        """‖M − M_S‖²."""
        return symmetric.squared_distance(self.witness.L.gram, self.source)
