"""The exact twin of each penalty: the bounds on F* that it makes of the terms' sums.

`checker.py` derives these bounds, and is the other implementation. The tests hold the two equal.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import ClassVar, Self

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import logdet, psd, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic, squared_distance
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.certificate.witness import WHOLE, Witness
from mhtl_cvx.errors import InfeasibleMetric
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import LogDet, NoPenalty, Norm, Squared, Trace

NORM_BITS = 1200
"""The roots in the bounds for the norm and the trace are enclosed beyond the smallest tolerance."""

LARGEST_DIVERGENCE = Fraction(1, 100)
"""Under "logdet" there is a radius only if the gap is at most this share of λ."""

NOT_DEFINITE = (
    "M is not positive definite, so the penalty 'logdet' is infinite there. Add a small multiple of the "
    "source to M."
)


class Bounds(ABC):
    """What one witness proves under one penalty."""

    uses_R: ClassVar[bool] = True
    uses_theta: ClassVar[bool] = False
    is_enclosed: ClassVar[bool] = False
    """Whether a claim is compared with an enclosure from Arb, and not with the bound itself."""

    @classmethod
    @abstractmethod
    def of(cls, sums: TermSums, R: Dyadic, theta: Dyadic) -> Self:
        """For the witness behind `sums`, with Z = RᵀR and θ."""

    @staticmethod  # noqa: B027
    def require_finite(sums: TermSums) -> None:
        """InfeasibleMetric if the penalty is infinite at the witness's LᵀL."""

    @classmethod
    def used_part(cls, witness: Witness) -> Witness:
        """The witness with an empty R if this bound has none, and with θ = 1 if it has no θ."""
        if not cls.uses_R and len(witness.R):
            witness = replace(witness, R=witness.R[:0])
        if not cls.uses_theta and witness.theta.total() != 1:
            witness = replace(witness, theta=WHOLE)
        return witness

    @property
    def failed_condition(self) -> str | None:
        """What the lower bound needs of the witness and did not get, if anything. That bound is then 0."""
        return None

    @staticmethod
    @abstractmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        """Encloses λΩ(M), for any (d, d) matrix of doubles."""

    @property
    @abstractmethod
    def upper(self) -> Fraction:
        """At least F(LᵀL)."""

    @property
    @abstractmethod
    def dual(self) -> Fraction:
        """At most F*. From poor multipliers it is negative."""

    @cached
    def lower(self) -> Fraction:
        return max(self.dual, Fraction(0))

    @property
    def radius(self) -> Fraction | None:
        """At least ‖LᵀL − M*‖_F. None where the optimum need not be unique."""
        return None

    def proves_lower(self, claim: Fraction) -> bool:
        return claim <= self.lower

    def proves_upper(self, claim: Fraction) -> bool:
        return claim >= self.upper


@dataclass(frozen=True)
class ShiftBounds(Bounds):
    """For a penalty on M − M_S. With H = G + P − Z, a feasible M has F(M) ≥ c + ⟨H, M − M_S⟩ + λΩ(M)."""

    lam: Fraction
    loss: Fraction
    squared_shift: Fraction
    """‖LᵀL − M_S‖²."""
    c: Fraction
    H_squared: Fraction

    @classmethod
    def of(cls, sums: TermSums, R: Dyadic, theta: Dyadic) -> Self:
        H_dot_source, H_squared = _measure_H(sums, sums.feasible.visible(R.upper_product(R)))
        return cls(
            Fraction(sums.problem.lam), sums.loss, sums.squared_shift, sums.c + H_dot_source, H_squared
        )


def _measure_H(sums: TermSums, Z: Dyadic) -> tuple[Fraction, Fraction]:
    """At most ⟨H, M_S⟩, and at least ‖H‖², for H = G + P − Z."""
    numerator, denominator = sums.weight.as_integer_ratio()
    if sums.problem.pull:
        Z -= sums.P
    H_dot_source = H_squared = Fraction(0)
    for part, times in symmetric.parts(len(Z)):
        H = sums.scatter[part] * numerator - Z[part] * denominator  # H times the denominator is dyadic.
        H_dot_source += times * H.dot(sums.source[part])
        H_squared += times * H.dot(H)
    H_dot_source /= denominator
    H_squared /= denominator**2
    if sums.error:
        H_dot_source -= sums.error * sqrt_up(symmetric.squared_norm(sums.source))
        H_squared += sums.error * (2 * sqrt_up(H_squared) + sums.error)
    return H_dot_source, H_squared


class SquaredBounds(ShiftBounds):
    @staticmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        return Interval.of(Fraction(problem.lam) * squared_distance(M, problem.source))

    @cached
    def upper(self) -> Fraction:  # type: ignore[override]
        return self.loss + self.lam * self.squared_shift

    @cached
    def dual(self) -> Fraction:  # type: ignore[override]
        return self.c - self.H_squared / (4 * self.lam)

    @property
    def radius(self) -> Fraction:
        """F grows from its optimum by at least λ‖M − M*‖²."""
        return sqrt_up((self.upper - self.lower) / self.lam)


class NormBounds(ShiftBounds):
    """A claim is compared through its square, so that no rounded root decides it."""

    @staticmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        squared_shift = squared_distance(M, problem.source)
        if squared_shift == 0:
            return Interval.of(0)
        root = sqrt_up(squared_shift, NORM_BITS)
        return Interval(squared_shift / root, root) * Fraction(problem.lam)

    @cached
    def upper(self) -> Fraction:  # type: ignore[override]
        return self.loss + self.lam * sqrt_up(self.squared_shift, NORM_BITS)

    @cached
    def dual(self) -> Fraction:  # type: ignore[override]
        return self.c * self.lam / max(self.lam, sqrt_up(self.H_squared, NORM_BITS))

    def proves_lower(self, claim: Fraction) -> bool:
        return claim <= 0 or (claim <= self.c and claim**2 * self.H_squared <= (self.lam * self.c) ** 2)

    def proves_upper(self, claim: Fraction) -> bool:
        return claim >= self.loss and ((claim - self.loss) / self.lam) ** 2 >= self.squared_shift


@dataclass(frozen=True)
class TraceBounds(Bounds):
    """With E = G + P − Z + λI, and θ in [0, 1], a feasible M has F(M) ≥ θc + θ⟨E, M⟩ + (1 − θ)λ tr M.

    Since ⟨E, M⟩ ≥ −‖E‖ tr M, the last two terms add to at least 0 at θ = λ/(λ + ‖E‖).
    """

    lam: Fraction
    objective: Fraction
    c: Fraction
    E_squared: Fraction

    @classmethod
    def of(cls, sums: TermSums, R: Dyadic, theta: Dyadic) -> Self:
        problem = sums.problem
        Z = sums.feasible.visible(R.upper_product(R))
        _, E_squared = _measure_H(sums, Z - symmetric.identity(problem.d) * Dyadic.of(problem.lam))
        lam = Fraction(problem.lam)
        return cls(lam, sums.loss + lam * symmetric.trace(sums.witness.L.gram), sums.c, E_squared)

    @staticmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        return Interval.of(Fraction(problem.lam) * Dyadic.of(M.diagonal()).total())

    @property
    def upper(self) -> Fraction:
        return self.objective

    @cached
    def dual(self) -> Fraction:  # type: ignore[override]
        return self.c * self.lam / (self.lam + sqrt_up(self.E_squared, NORM_BITS))

    def proves_lower(self, claim: Fraction) -> bool:
        """Through squares, so that no rounded root decides it."""
        room = self.lam * (self.c - claim)
        return claim <= 0 or (room >= 0 and claim**2 * self.E_squared <= room**2)


@dataclass(frozen=True)
class ConditionalBounds(Bounds):
    """For a penalty whose lower bound has no Z, but a condition on G."""

    objective: Fraction
    bound: Fraction | None
    """None if the condition fails."""

    uses_R = False
    failure: ClassVar[str]

    @property
    def upper(self) -> Fraction:
        return self.objective

    @property
    def dual(self) -> Fraction:
        return Fraction(0) if self.bound is None else self.bound

    @property
    def failed_condition(self) -> str | None:
        return self.failure if self.bound is None else None


@dataclass(frozen=True)
class LogDetBounds(ConditionalBounds):
    """With K = G + P, a feasible M has F(M) ≥ c + ⟨K, M⟩ + λΩ(M). `logdet.py` minimises that over M."""

    lam: Fraction
    squared_size: Fraction
    """‖LᵀL‖²."""

    is_enclosed = True
    failure = "M_S⁻¹ + (G + P)/λ is not positive definite"

    @classmethod
    def of(cls, sums: TermSums, R: Dyadic, theta: Dyadic) -> Self:
        cls.require_finite(sums)
        lam = Fraction(sums.problem.lam)
        M = sums.witness.L.gram
        divergence = logdet.divergence_from(sums.problem.source)
        upper = sums.loss + lam * divergence.at(M, sums.determinant).high
        K, denominator = sums.slope(WHOLE)
        least = divergence.least_with(K, Dyadic.of(sums.problem.lam) * denominator)
        return cls(upper, None if least is None else sums.c + lam * least.low, lam, symmetric.squared_norm(M))

    @staticmethod
    def require_finite(sums: TermSums) -> None:
        if sums.determinant == 0:
            raise InfeasibleMetric(NOT_DEFINITE)

    @staticmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        """Of the symmetric part of M."""
        S = (Dyadic.of(symmetric.upper(M)) + Dyadic.of(symmetric.upper(M.T))).scaled(-1)
        if not psd.is_positive_definite(S):
            raise InfeasibleMetric(NOT_DEFINITE)
        return logdet.divergence_from(problem.source).at(S, psd.determinant(S)) * Fraction(problem.lam)

    @property
    def radius(self) -> Fraction | None:
        """F grows from its optimum by at least λ Σ (μ − 1 − log μ), over the eigenvalues μ of M*⁻¹M.

        A term of at most 1/100 has μ > 0.86, and is then at least (1 − 1/μ)²/4. And ‖M − M*‖² is at most
        ‖M‖² Σ (1 − 1/μ)².
        """
        share = (self.upper - self.lower) / self.lam
        return 2 * sqrt_up(self.squared_size * share) if share <= LARGEST_DIVERGENCE else None


class NoPenaltyBounds(ConditionalBounds):
    """The losses are at least 0, and so at least θ times themselves: F(M) ≥ θc + ⟨P + θG, M⟩."""

    uses_theta = True
    failure = "P + θG is not positive semidefinite"

    @classmethod
    def of(cls, sums: TermSums, R: Dyadic, theta: Dyadic) -> Self:
        share = theta.total()
        holds = share == 0 or psd.is_psd(sums.slope(theta)[0])
        return cls(sums.loss, share * sums.c if holds else None)

    @staticmethod
    def penalty_at(problem: Problem, M: Floats) -> Interval:
        return Interval.of(0)


TWINS: dict[type, type[Bounds]] = {
    Squared: SquaredBounds,
    Norm: NormBounds,
    Trace: TraceBounds,
    LogDet: LogDetBounds,
    NoPenalty: NoPenaltyBounds,
}


def exact_penalty(problem: Problem) -> type[Bounds]:
    return twin_of(problem.penalty_function, TWINS)
