"""Expectations over a random T: ε by the identity and against the bound in moments, and Theorem 2."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.psd import proven_psd
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.stability.bounds import moments
from mhtl_cvx.stability.bounds.checks import NOT_APPLICABLE, Check, judge, without_verdict
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.summaries.results import EpsilonEstimate, ExpectedRisk

CONFIDENCE = 0.95
ENOUGH_TERMS = 30
"""With fewer terms clear of 0 than this, and most at 0, their deviation says too little."""

ONLY_THE_EXPECTATION = "it bounds the expectation, which the mean of some draws can exceed"


class Mean(NamedTuple):
    observed: Interval
    """Proven: the mean of the draws, or the expectation itself."""
    confidence: Span | None = None
    """For draws, an approximate interval for the expectation."""

    @property
    def middle(self) -> float:
        return float((self.observed.low + self.observed.high) / 2)

    @property
    def plausible(self) -> Span:
        return self.confidence or self.observed.floats()


def monte_carlo(terms: Sequence[Interval], *, largest: float = math.inf) -> Mean:
    """A proven interval around the mean of the terms, and Student's interval for their expectation.

    If nearly all terms are 0, the mean rests on rare draws that the sample may have missed. The interval
    then allows for one of size `largest` at the highest chance that could go unseen.
    """
    mean = Interval.total(terms) / len(terms)
    if len(terms) < 2:
        return Mean(mean, (-math.inf, math.inf))
    deviation = np.std([float((term.low + term.high) / 2) for term in terms], ddof=1)
    reach = float(stdtrit(len(terms) - 1, (1 + CONFIDENCE) / 2) * deviation / math.sqrt(len(terms)))
    if sum(term.low > 0 or term.high < 0 for term in terms) < min(ENOUGH_TERMS, len(terms) / 2):
        reach += largest * (1 - (1 - CONFIDENCE) ** (1 / len(terms)))
    low, high = mean.floats()
    return Mean(mean, (low - reach, high + reach))


def allowing_for_undrawn_rows(epsilon: Mean, domain: Domain, setting: Setting, drawn: set[int]) -> Mean:
    """Raise the interval's high end by what the rows that no T held add to the bound in moments.

    One far row can carry most of ε. If it was never drawn, the deviation of the draws cannot show that.
    """
    if len(drawn) == domain.pool.n:
        return epsilon
    of_all = moments.of_pool(domain).epsilon_bound(setting.lam, setting.n)
    of_drawn = moments.Moments.of(domain.pool.X[sorted(drawn)]).epsilon_bound(setting.lam, setting.n)
    low, high = epsilon.plausible
    return Mean(epsilon.observed, (low, high + round_up(max(of_all.high - of_drawn.low, Fraction(0)))))


def moment_check(domain: Domain, setting: Setting, epsilon: Mean, trivial: float) -> Check:
    """ε against Theorem 1 in moments. A bound of at least `trivial` is vacuous."""
    bound = moments.of_pool(domain).epsilon_bound(setting.lam, setting.n)
    check = judge(
        "theorem1",
        f"ε ≤ {moments.FORMULA} (moments)",
        epsilon.observed,
        bound,
        confidence=epsilon.confidence,
        vacuous=bound.low >= trivial,
        quantity="epsilon",
        against="moments",
        n=setting.n,
        lam=setting.lam,
    )
    if not domain.lipschitz:
        return without_verdict(check)
    if epsilon.confidence is None:
        return check
    return replace(check, verdict=NOT_APPLICABLE, note=ONLY_THE_EXPECTATION, expectation_bound=check.bound)


def epsilon_estimate(by_identity: Mean, direct: Mean, against_moments: Check) -> EpsilonEstimate:
    low, high = by_identity.plausible
    agrees = low <= direct.plausible[1] and direct.plausible[0] <= high
    bound = against_moments.bound
    return EpsilonEstimate(by_identity.middle, (low, high), agrees, bound if math.isfinite(bound) else None)


def expected_risk(domain: Domain, setting: Setting, risk: Mean) -> ExpectedRisk:
    """`risk` is the mean of L_D(M*). The paper adds its bound on ε as it is, and the others times n/(n−1)."""
    n = setting.n
    lam = setting.lam
    (source,) = domain.mean_losses(domain.pool.source, domain.counts[None])
    excess = {}
    if domain.lipschitz and proven_psd(domain.pool.source):
        of_epsilon = QUANTITIES["epsilon"].exact_bounds
        excess = {
            "paper": of_epsilon["paper"](domain.k, lam, n),
            "sharper": of_epsilon["sharper"](domain.k, lam, n) * Fraction(n, n - 1),
            "moments": moments.of_pool(domain).epsilon_bound(lam, n).high * Fraction(n, n - 1),
        }
    bounds = {name: round_up(source.high + amount) for name, amount in excess.items()}
    return ExpectedRisk(risk.middle, risk.plausible, source.floats(), bounds)
