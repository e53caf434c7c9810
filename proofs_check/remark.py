"""The remark after Definition 5.

Claim, as printed: on-average-replace-two stability with rate ε(n) implies E[L_D(M*) − L_T(M*)] ≤ ε(n).

Hypotheses: L_T is the mean over all n² ordered pairs, as the paper defines it. The n pairs i = j have loss 0.

Evidence: exact expectations. On two points with λ = 17 and n = 2, the left side is 1/4, while Theorem 1's
rate is 4/17 and the expectation of Definition 5 is 1/544.

Tightness: the corrected form is an identity, E[L_D − L_T] = ε + E L_D(M*)/n.

Verdict: violated as printed; the identity holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from mhtl_cvx.stability import QUANTITIES, Check
from mhtl_cvx.stability.bounds.checks import judge, judge_agreement
from mhtl_cvx.stability.measuring.enumeration import Enumeration
from proofs_check.common import pools
from proofs_check.common.evidence import Evidence, mean_error
from proofs_check.common.findings import Finding, counterexample, stated_value, tightest

CLAIM = "remark"


def _identity(every: Enumeration) -> Check:
    right = every.epsilon + every.expectation(every.true_risk) * Fraction(1, every.n)
    name = "E[L_D − L_T] = ε + E L_D/n (corrected)"
    return judge_agreement(CLAIM, name, mean_error(every), right, n=every.n, lam=every.domain.pool.lam)


def run(evidence: Evidence) -> Iterator[Finding]:
    every = evidence.two_points
    rate = QUANTITIES["epsilon"].paper(every.domain.k, every.domain.pool.lam, every.n)
    check = judge(
        CLAIM, "as printed: E[L_D − L_T] ≤ 8k²/(λn)", mean_error(every), rate, note=pools.TWO_POINTS
    )
    yield counterexample(check, every.optima.values())
    yield stated_value(CLAIM, "two points: ε", every.epsilon, Fraction(1, 544))
    yield Finding(_identity(every))
    yield from tightest((("triangle", _identity(other)) for other in evidence.enumerations), "settings")
