"""Theorem 4: the generalisation bound.

Claim, written out as its proof ends: with probability 1 − δ,
L_D(M*) − L_T(M*) ≤ 2K/n + (2K + 4σ + 2m)√(ln(2/δ)/(2n)), where K = 4k²/λ. Here δ = 0.05.

Hypotheses: the squared penalty and M_S ⪰ 0. The paper's proof uses its false `supplement_lemma2`, and an m
that depends on T, which McDiarmid's inequality does not allow. docs/paper-claims.md proves it another way.

Evidence: the exact probability of failure on a pool of three points; on the larger pools, every single draw
against the bound, which asks more than the claim does.

Tightness: with B = σ + k‖M_S‖, (4k²/λ + B)/n + (5k²/λ + 2B)√(ln(1/δ)/(2n)) is enough. Both are vacuous unless
λ and n are large.

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator

from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring import measure
from proofs_check.common.evidence import Evidence, largest_loss
from proofs_check.common.findings import Finding, tightest
from proofs_check.common.generalisation import DELTA, Terms, failure_probability

CLAIM = "theorem4"
BOUNDS = {"the bound written out (paper)": Terms.written_out, "the bound with B (sharper)": Terms.sharper}


def _checks(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    for name, bound in BOUNDS.items():
        for every in evidence.enumerations:
            pool, label = every.domain.pool, f"P(L_D − L_T > {name}) ≤ δ"
            samples = (measure.subsample(pool, sample, pool.lam) for sample in every.optima)
            vacuous = min(bound(Terms(every.domain, sample)).low for sample in samples) >= largest_loss(every)
            failing = failure_probability(every, bound)
            yield "triangle", judge(CLAIM, label, failing, DELTA, vacuous=vacuous, n=every.n, lam=pool.lam)
    for draw in evidence.draws:
        terms = Terms(draw.domain, draw.before.problem)
        for name, bound in BOUNDS.items():
            vacuous = bound(terms).low >= draw.largest_loss
            yield (
                draw.pool,
                judge(CLAIM, f"L_D − L_T ≤ {name}", draw.error, bound(terms), vacuous=vacuous, **draw.where),
            )


def run(evidence: Evidence) -> Iterator[Finding]:
    yield from tightest(_checks(evidence), "cases")
