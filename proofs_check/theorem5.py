"""Theorem 5: the generalisation bound in terms of the source.

Claim, as printed: with probability 1 − δ, L_D(M*) − L_T(M*) ≤ O(1/n) + (C(M_S) + c_γ)√(ln(2/δ)/(2n)), where
C(M_S) = √(L_T(M_S)/λ) + ‖M_S‖. Its proof puts m = 2kC(M_S) into Theorem 4, which gives 4kC(M_S), not C(M_S).

Hypotheses: those of Theorem 4. The paper leaves two terms open. They are read from the proof, c_γ = 2K + 4σ,
and generously: O(1/n) is the paper's 2K/n plus the corrected bound on the mean, (4k²/λ + B)/n.

Evidence: the exact probability of failure for δ = 0.05, on a pool with k = 1024. The corrected form is also
held against every random draw.

Tightness: L_D − L_T fluctuates by the order of k‖M_S‖/√n, so no c_γ that is free of M_S can absorb the
factor.

Verdict: violated as printed; holds with 4kC(M_S).
"""

from __future__ import annotations

from collections.abc import Iterator

import mhtl_cvx as mc
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring.enumeration import solve_all
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, counterexample, tightest
from proofs_check.common.generalisation import DELTA, Terms, failure_probability

CLAIM = "theorem5"
CASE = "D uniform on {0, 0, 0, 32}, one class, M_S = 1, margins (0, 2), λ = 2²⁴, n = 32"


def printed(terms: Terms) -> Interval:
    return (
        terms.sharper_mean()
        + 2 * terms.K / terms.n
        + (terms.C + 2 * terms.K + 4 * terms.sigma) * terms.root()
    )


def corrected(terms: Terms) -> Interval:
    return (terms.C * (4 * terms.k) + 2 * terms.K + 4 * terms.sigma) * terms.root() + 2 * terms.K / terms.n


def _draws(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    for draw in evidence.draws:
        bound = corrected(Terms(draw.domain, draw.before.problem))
        name, vacuous = "L_D − L_T ≤ the bound with 4kC(M_S)", bound.low >= draw.largest_loss
        yield draw.pool, judge(CLAIM, name, draw.error, bound, vacuous=vacuous, **draw.where)


def run(evidence: Evidence) -> Iterator[Finding]:
    every = solve_all(mc.Problem([[0], [0], [0], [32]], [0] * 4, lam=2**24, margins=(0, 2)), 32)
    name = "as printed: P(L_D − L_T > the bound with C(M_S)) ≤ δ"
    check = judge(CLAIM, name, failure_probability(every, printed), DELTA, note=CASE)
    yield counterexample(check, every.optima.values())
    name = "corrected: P(L_D − L_T > the bound with 4kC(M_S)) ≤ δ"
    yield Finding(judge(CLAIM, name, failure_probability(every, corrected), DELTA))
    yield from tightest(_draws(evidence), "draws")
