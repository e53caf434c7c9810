"""Lemma 3 of the supplement: one replacement moves the estimation error little.

Claim: |R_T − R_Tⁱ| ≤ (2K + 4σ + 2m)/n, where R_T = L_D(M*) − L_T(M*).

Hypotheses: Theorem 3 and Lemma 2, so M_S ⪰ 0. Its m depends on T.

Evidence: every random draw, with both risks summed exactly over the pool and the sample.

Tightness: (5k²/λ + 2B)/n is enough, where B = σ + k‖M_S‖; it is smaller and does not depend on T. For small
λ both are vacuous.

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator

from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, tightest
from proofs_check.common.generalisation import Terms

CLAIM = "supplement_lemma3"
BOUNDS = {"(2K + 4σ + 2m)/n (paper)": Terms.paper_step, "(5k²/λ + 2B)/n (sharper)": Terms.sharper_step}


def _draws(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    for draw in evidence.draws:
        terms, change = Terms(draw.domain, draw.before.problem), abs(draw.error - draw.error_after)
        for formula, bound in BOUNDS.items():
            # Each R lies within one largest loss of 0, on either side.
            name, vacuous = f"|R_T − R_Tⁱ| ≤ {formula}", bound(terms).low >= 2 * draw.largest_loss
            yield draw.pool, judge(CLAIM, name, change, bound(terms), vacuous=vacuous, **draw.where)


def run(evidence: Evidence) -> Iterator[Finding]:
    yield from tightest(_draws(evidence), "draws")
