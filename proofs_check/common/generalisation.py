"""The constants of the generalisation bounds on one sample, as proven intervals."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import mhtl_cvx as mc
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import QUANTITIES
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import Enumeration
from proofs_check.common.evidence import source_risk

DELTA = Fraction(1, 20)


class Terms:
    """The paper's symbols for the sample T of a domain."""

    def __init__(self, domain: Domain, sample: mc.Problem) -> None:
        self.n, self.k = sample.n, domain.k
        self.scale = self.k**2 / Fraction(sample.lam)
        """k²/λ."""
        self.K = QUANTITIES["loss_change"].paper(self.k, sample.lam, self.n) * self.n
        self.sigma = Fraction(max(sample.margins))
        source_norm = Interval.distance(sample.source, 0 * sample.source)
        self.C = (source_risk(sample) / Fraction(sample.lam)).sqrt() + source_norm
        self.m = self.C * (2 * self.k)
        self.B = source_norm * self.k + self.sigma
        """No loss of M_S is above this."""

    def paper_step(self) -> Interval:
        """(2K + 4σ + 2m)/n: the supplement's bound on what one replacement does to L_D − L_T."""
        return (self.m * 2 + 2 * self.K + 4 * self.sigma) / self.n

    def sharper_step(self) -> Interval:
        """(5k²/λ + 2B)/n."""
        return (self.B * 2 + 5 * self.scale) / self.n

    def sharper_mean(self) -> Interval:
        """(4k²/λ + B)/n, a bound on E[L_D − L_T]."""
        return (self.B + 4 * self.scale) / self.n

    def root(self, numerator: int = 2) -> Interval:
        """√(ln(numerator/δ)/(2n))."""
        return (Interval.of(numerator / DELTA).log() / (2 * self.n)).sqrt()

    def written_out(self) -> Interval:
        """2K/n + (2K + 4σ + 2m)√(ln(2/δ)/(2n)): the last line of the proof of Theorem 4."""
        return self.paper_step() * self.n * self.root() + 2 * self.K / self.n

    def sharper(self) -> Interval:
        """(4k²/λ + B)/n + (5k²/λ + 2B)√(ln(1/δ)/(2n))."""
        return self.sharper_mean() + self.sharper_step() * self.n * self.root(1)


def failure_probability(every: Enumeration, bound: Callable[[Terms], Interval]) -> Interval:
    """P(L_D(M*) − L_T(M*) > bound), summed over every sample."""
    pool = every.domain.pool

    def fails(sample: tuple[int, ...]) -> Interval:
        terms = Terms(every.domain, measure.subsample(pool, sample, pool.lam))
        excess = every.true_risk(sample) - every.empirical_risk(sample) - bound(terms)
        return Interval.of((excess.low > 0, excess.high > 0))

    return every.expectation(fails)
