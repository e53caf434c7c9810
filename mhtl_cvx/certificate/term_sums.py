"""All that the terms and the constraints add to a proof."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

from mhtl_cvx.arguments import frozen
from mhtl_cvx.certificate import psd, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.feasible import ExactFeasible
from mhtl_cvx.certificate.terms import Linear
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem


@dataclass(frozen=True, eq=False)
class LossSums:
    """For every N ⪰ 0, the sum of the losses at N is at least ⟨G, N⟩ − offset.

    Where the loss is not rational, each number is moved to the safe side.
    """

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
    slack: Fraction = Fraction(0)
    """How far `loss` and `offset` may have been moved, if G is exact. It only chooses the precision."""

    def plus(self, other: Linear) -> LossSums:
        """With another linear function in G and the offset."""
        numerator, denominator = self.weight.as_integer_ratio()
        scatter = self.scatter * numerator + other.scatter * denominator
        return replace(
            self, scatter=scatter, weight=Fraction(1, denominator), offset=self.offset + other.offset
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TermSums(LossSums):
    """The same for every feasible N. G has Σ ν_k A_k in it, the offset Σ ν_k b_k, and the loss ⟨P, M⟩.

    For a diagonal M, G and P are 0 off the diagonal. These sums depend on L, α and ν alone, so one pass over
    the terms serves any number of R and θ.
    """

    problem: Problem
    feasible: ExactFeasible
    P: Dyadic
    """An upper triangle."""

    def __post_init__(self) -> None:
        frozen(self.scatter.ints)  # The solver reads these sums between two proofs that use them.
        frozen(self.P.ints)

    @property
    def c(self) -> Fraction:
        """At most Σ w_t (α_t r_t(0) − ℓ*(α_t)) − Σ ν_k b_k."""
        return -self.offset

    def slope(self, theta: Dyadic) -> tuple[Dyadic, int]:
        """P + θG, as an upper triangle over a positive integer. ValueError unless G is exact."""
        if self.error:
            raise ValueError("this needs G exactly")
        numerator, denominator = self.weight.as_integer_ratio()
        return self.P * denominator + self.scatter * (theta * numerator), denominator

    @cached
    def source(self) -> Dyadic:
        """The upper triangle of M_S, which is 0 if the penalty has no source."""
        source = Dyadic.of(symmetric.upper(self.problem.penalty_function.source))
        frozen(source.ints)
        return source

    @cached
    def squared_shift(self) -> Fraction:
        """‖M − M_S‖²."""
        return symmetric.squared_distance(self.witness.L.gram, self.source)

    @cached
    def determinant(self) -> Fraction:
        """Of M."""
        return psd.determinant(self.witness.L.gram)
