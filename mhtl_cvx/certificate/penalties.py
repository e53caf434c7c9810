"""The exact twin of each penalty: the bounds on F* that it makes of the terms' sums.

`checker.py` derives these bounds, and is the other implementation. The tests hold the two equal.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic, squared_distance
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import Norm, Squared

NORM_BITS = 1200
"""The roots in the bounds for the norm are enclosed more tightly than the smallest tolerance."""


class Bounds(ABC):
    """What one witness proves under one penalty."""

    @classmethod
    @abstractmethod
    def of(cls, sums: TermSums, R: Dyadic) -> Self:
        """For the witness behind `sums`, with Z = RᵀR."""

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
    """For a penalty on M − M_S. With H = G − Z, every M ⪰ 0 has F(M) ≥ c + ⟨H, M − M_S⟩ + λΩ(M)."""

    lam: Fraction
    loss: Fraction
    squared_shift: Fraction
    """‖LᵀL − M_S‖²."""
    c: Fraction
    H_squared: Fraction

    @classmethod
    def of(cls, sums: TermSums, R: Dyadic) -> Self:
        numerator, denominator = sums.weight.as_integer_ratio()
        Z = R.upper_product(R)
        H_dot_source = H_squared = Fraction(0)
        for part, times in symmetric.parts(len(Z)):
            H = sums.scatter[part] * numerator - Z[part] * denominator  # H times the denominator is dyadic.
            H_dot_source += times * H.dot(sums.source[part])
            H_squared += times * H.dot(H)
        c = H_dot_source / denominator - sums.offset
        H_squared /= denominator**2
        if sums.error:
            c -= sums.error * sqrt_up(symmetric.squared_norm(sums.source))
            H_squared += sums.error * (2 * sqrt_up(H_squared) + sums.error)
        return cls(Fraction(sums.problem.lam), sums.loss, sums.squared_shift, c, H_squared)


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


TWINS: dict[type, type[Bounds]] = {Squared: SquaredBounds, Norm: NormBounds}


def exact_penalty(problem: Problem) -> type[Bounds]:
    return twin_of(problem.penalty_function, TWINS)
