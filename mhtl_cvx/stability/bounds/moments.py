"""Theorem 1 in the moments of the pool: step 4 of its proof in docs/paper-claims.md, in exact arithmetic.

With x centred and Σ its covariance, let a = E‖x‖⁴, w = 4‖Σ‖², u = 2a + 2(tr Σ)² + w and v = a + 3w/4. Then

    ε ≤ (n−1) √(UV)/(λn³),    U = u + (n−2)v,    V = 2u + v + (2n−3)(2v + w).

It holds for a loss whose slope is at most 1. It bounds the expectation only: a single draw can exceed it.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from fractions import Fraction

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability.measuring.domain import Domain

FORMULA = "(n−1)√(UV)/(λn³)"


@dataclass(frozen=True)
class Moments:
    """With d₁₂ = x₁ − x₂ for independent rows: E‖d₁₂‖⁴, E(d₁₂·d₁₃)² and E(d₁₂·d₃₄)²."""

    u: Fraction
    v: Fraction
    w: Fraction

    @staticmethod
    def of(X: Floats) -> Moments:
        """For the uniform distribution on the rows of X."""
        size = len(X)
        points = Dyadic.of(X)
        centred = points * size - points.T.row_sums()  # Times the size, which keeps it dyadic.
        lengths = (centred * centred).row_sums()
        trace = lengths.total() / size**3
        a = lengths.dot(lengths) / size**5
        # XᵀX and XXᵀ have the same norm, and the smaller is quicker.
        gram = (centred if size >= X.shape[1] else centred.T).gram
        w = 4 * symmetric.squared_norm(gram) / size**6
        return Moments(2 * a + 2 * trace**2 + w, a + 3 * w / 4, w)

    def epsilon_bound(self, lam: float, n: int) -> Interval:
        """Encloses the bound on ε."""
        U = self.u + (n - 2) * self.v
        V = 2 * self.u + self.v + (2 * n - 3) * (2 * self.v + self.w)
        return Interval.of(U * V).sqrt() * (Fraction(n - 1, n**3) / Fraction(lam))


@functools.lru_cache(maxsize=1)
def of_pool(domain: Domain) -> Moments:
    """Every setting of a sweep needs the same."""
    return Moments.of(domain.pool.X)
