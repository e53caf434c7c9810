"""Lemma 2: the loss is (σ, m)-admissible.

Claim: |l(M*, z₁, z₂) − l(M*, z₃, z₄)| ≤ σ|y₁y₂ − y₃y₄| + m, with σ = max(near, far) and m = 2kC(M_S).

Hypotheses: the squared penalty, and M_S ⪰ 0, which the paper does not state (see `indefinite_source`).

Evidence: for each random draw, the extremes over all pairs of pairs of the pool, of the same kind (both
within a class, or both between classes) and of mixed kinds.

Tightness: for the same kind, m/2 is enough, and is attained when L_T(M_S) = 0. The loss is at most
max(σ, m/2), so that is enough for mixed kinds too.

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import mhtl_cvx as mc
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, tightest
from proofs_check.common.generalisation import Terms

CLAIM = "lemma2"


def spreads(domain: Domain, optimum: mc.Solution) -> dict[str, Interval]:
    """The largest difference of two losses of M*, for pairs of the "same" kind and of "mixed" kinds."""
    kinds = (True, False) if len(domain.pool.classes) > 1 else (True,)
    ranges = {same: domain.loss_range(optimum.M, same=same) for same in kinds}
    found: dict[str, list[Interval]] = {}
    for one, (_, largest) in ranges.items():
        for other, (least, _) in ranges.items():
            found.setdefault("same" if one == other else "mixed", []).append(largest - least)
    error = 2 * domain.k * Fraction(optimum.radius)
    return {kind: Interval.largest(values).widened(error).nonnegative() for kind, values in found.items()}


def judged(domain: Domain, optimum: mc.Solution) -> Iterator[Check]:
    """Pairs of the same kind against m and m/2, then of mixed kinds."""
    sample, spread = optimum.problem, spreads(domain, optimum)
    terms = Terms(domain, sample)
    bounds = {
        ("same", "m (paper)"): terms.m,
        ("same", "m/2 (sharper)"): terms.m * Fraction(1, 2),
        ("mixed", "2σ + m (paper)"): terms.m + 2 * terms.sigma,
    }
    for (kind, formula), bound in bounds.items():
        if kind in spread:
            name = f"{kind} kinds, |l − l′| ≤ {formula}"
            yield judge(CLAIM, name, spread[kind], bound, n=sample.n, lam=sample.lam)


def run(evidence: Evidence) -> Iterator[Finding]:
    pool = mc.Problem([[0], [1]], [0, 0], margins=(0, 2))
    optimum = mc.certify(measure.subsample(pool, [0, 0], pool.lam), pool.source)
    for check in judged(Domain(pool), optimum):
        yield Finding(replace(check, name=f"T = (0, 0) from the points 0 and 1: {check.name}"))
    checks = ((draw.pool, check) for draw in evidence.draws for check in judged(draw.domain, draw.before))
    yield from tightest(checks, "draws")
