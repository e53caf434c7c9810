"""The exact twin of the feasible set: whether a metric is in it, and what its multipliers add to a proof."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from mhtl_cvx.certificate import psd, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.rounding import to_decimal
from mhtl_cvx.certificate.terms import Linear
from mhtl_cvx.errors import InfeasibleMetric
from mhtl_cvx.problem.feasible import Feasible

SHOWN_DIGITS = 3


class ExactFeasible:
    """Every matrix here is an upper triangle."""

    def __init__(self, feasible: Feasible) -> None:
        self._diagonal = feasible.diagonal
        self._d = feasible.A.shape[1]
        self._A = [Dyadic.of(symmetric.upper(A)) for A in feasible.A]
        self._b = Dyadic.of(feasible.b)

    def require(self, M: Dyadic) -> None:
        """InfeasibleMetric unless this PSD matrix is in the set."""
        if self._diagonal and len(off := np.argwhere(np.triu(symmetric.full(M.ints) != 0, 1))):
            a, b = off[0]
            raise InfeasibleMetric(
                f"M[{a}, {b}] is not exactly 0, and the problem has diagonal=True. Give a diagonal M."
            )
        for k, (A, b) in enumerate(zip(self._A, self._b.fractions(), strict=True)):
            excess = symmetric.inner(A, M) - b
            if excess > 0:
                raise InfeasibleMetric(
                    f"M breaks constraints[{k}]: ⟨A, M⟩ is above b by "
                    f"{to_decimal(excess, SHOWN_DIGITS, up=True)}, in exact arithmetic. Give an M that is a "
                    "little inside the constraints."
                )

    def combination(self, nu: Dyadic) -> Linear:
        """Σ ν_k (⟨A_k, M⟩ − b_k), which is at most 0 on the set. ValueError unless ν suits it."""
        if nu.shape != self._b.shape or nu.ints.min(initial=0) < 0:
            raise ValueError("a witness has one ν ≥ 0 for each constraint")
        total = Linear(symmetric.zeros(self._d), Fraction(0))
        for k in np.flatnonzero(nu.ints != 0):
            multiplier = nu[k : k + 1]
            total += Linear(self._A[k] * multiplier, multiplier.dot(self._b[k : k + 1]))
        return total

    def is_refuted_by(self, nu: Dyadic) -> bool:
        """Whether ν proves that the set is empty: Σ ν_k A_k ⪰ 0, although Σ ν_k b_k < 0."""
        return nu.dot(self._b) < 0 and psd.is_psd(self.visible(self.combination(nu).scatter))

    def visible(self, G: Dyadic) -> Dyadic:
        """The part of G that ⟨G, M⟩ depends on."""
        return G * symmetric.identity(self._d) if self._diagonal else G
