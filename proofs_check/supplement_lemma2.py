"""Lemma 2 of the supplement: the mean of the estimation error.

Claim, as printed: a method with uniform stability K/n has E[L_D(M*) − L_T(M*)] ≤ 2K/n.

Hypotheses: Theorem 3, so K = 4k²/λ. Step (13) of the proof swaps a fresh pair for (z_i, z_j), which is wrong
for the n terms i = j of L_T: those are 0, whatever M* is.

Evidence: exact expectations. On two points with λ = 17 and n = 2, the left side is 1/4 and 2K/n is 4/17.

Tightness: the missing term is E L_D(M*)/n, which does not fall as λ grows. With it, (4k²/λ + B)/n is a
bound too, where B = σ + k‖M_S‖ and M_S ⪰ 0.

Verdict: violated as printed; holds with E L_D(M*)/n added.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.enumeration import Enumeration
from proofs_check.common import pools
from proofs_check.common.evidence import Evidence, largest_loss, mean_error
from proofs_check.common.findings import Finding, counterexample, stated_value, tightest
from proofs_check.common.generalisation import Terms

CLAIM = "supplement_lemma2"


def _terms(every: Enumeration) -> Terms:
    pool = every.domain.pool
    return Terms(every.domain, measure.subsample(pool, [0] * every.n, pool.lam))


def _corrected(every: Enumeration) -> Iterator[Check]:
    terms, n, lam = _terms(every), every.n, every.domain.pool.lam
    bounds: dict[str, Interval] = {
        "2K/n + E L_D/n (corrected)": (every.expectation(every.true_risk) + 2 * terms.K) * Fraction(1, n),
        "(4k²/λ + B)/n": terms.sharper_mean(),
    }
    for formula, bound in bounds.items():
        vacuous = bound.low >= largest_loss(every)
        yield judge(
            CLAIM, f"E[L_D − L_T] ≤ {formula}", mean_error(every), bound, vacuous=vacuous, n=n, lam=lam
        )


def run(evidence: Evidence) -> Iterator[Finding]:
    every = evidence.two_points
    error, bound = mean_error(every), 2 * _terms(every).K / every.n
    check = judge(CLAIM, "as printed: E[L_D − L_T] ≤ 2K/n", error, bound, note=pools.TWO_POINTS)
    yield counterexample(check, every.optima.values())
    yield stated_value(CLAIM, "two points: E[L_D − L_T]", error, Fraction(1, 4))
    yield from map(Finding, _corrected(every))
    checks = (("triangle", check) for other in evidence.enumerations for check in _corrected(other))
    yield from tightest(checks, "settings")
