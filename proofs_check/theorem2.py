"""Theorem 2: the bound on the expected true risk.

Claim: E L_D(M*) ≤ L_D(M_S) + 8k²/(λn).

Hypotheses: the squared penalty, and M_S ⪰ 0, which the paper does not state (see `indefinite_source`). The
proof slips twice over the terms i = j of L_T (see `remark`), and the two slips cancel.

Evidence: exact expectations on a pool of three points; Monte Carlo means on the larger pools.

Tightness: 2(n+1)k²/(3λn²) is enough, and so is √(UV)/(λn²) in the moments of the pool. A Monte Carlo mean is
set against the wider (4n−6)k²/(λn²). On those pools M* is better than M_S on average, so the left side is
negative and any constant would pass. On one more pool, of five points, learning hurts: the left side is
4/625, so the constant cannot be 0. For small λ the bound is vacuous.

Verdict: every check holds.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import mhtl_cvx as mc
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import QUANTITIES, Check
from mhtl_cvx.stability.bounds import moments
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import solve_all
from mhtl_cvx.stability.summaries.expectations import monte_carlo
from proofs_check.common.evidence import WITNESS_TOL, Evidence, largest_loss, source_risk
from proofs_check.common.findings import Finding, tightest

CLAIM = "theorem2"


def judged(
    domain: Domain, risk: Interval, largest: float, n: int, lam: float, **details: Any
) -> Iterator[Check]:
    """E L_D(M*) − L_D(M_S) against each bound, given `risk` = E L_D(M*)."""
    source, epsilon = source_risk(domain.pool), QUANTITIES["epsilon"]
    if "confidence" in details:
        formula, sharper = "(4n−6)k²/(λn²)", epsilon.sharper
    else:
        formula, sharper = "2(n+1)k²/(3λn²)", epsilon.exact_bounds["sharper"]
    bounds = {
        "8k²/(λn) (paper)": epsilon.paper(domain.k, lam, n),
        f"{formula} (sharper)": sharper(domain.k, lam, n) * Fraction(n, n - 1),
    }
    if "confidence" not in details:
        in_moments = moments.of_pool(domain).epsilon_bound(lam, n).low
        bounds["√(UV)/(λn²) (moments)"] = in_moments * Fraction(n, n - 1)
    for name, bound in bounds.items():
        vacuous = source.low + bound >= largest
        label = f"E L_D(M*) − L_D(M_S) ≤ {name}"
        yield judge(CLAIM, label, risk - source, bound, vacuous=vacuous, n=n, lam=lam, **details)


def _checks(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    for every in evidence.enumerations:
        risk = every.expectation(every.true_risk)
        for check in judged(every.domain, risk, largest_loss(every), every.n, every.domain.pool.lam):
            yield "triangle", check
    for (pool, where), group in itertools.groupby(evidence.draws, lambda draw: (draw.pool, draw.where)):
        draws, domain = list(group), evidence.domains[pool]
        mean = monte_carlo([draw.true_risk for draw in draws])
        source = float(source_risk(domain.pool).low)
        largest = max(draw.largest_loss for draw in draws)
        low, high = mean.plausible
        for check in judged(
            domain, mean.observed, largest, **where, confidence=(low - source, high - source)
        ):
            yield pool, check


def run(evidence: Evidence) -> Iterator[Finding]:
    yield from tightest(_checks(evidence), "settings")
    pool = mc.Problem([[1], [1], [1], [0], [0]], [1, 0, 0, 0, 0], source=[[1]], lam=1, margins=(1, 2))
    every = solve_all(pool, 2, tol=WITNESS_TOL)
    risk = every.expectation(every.true_risk)
    checks = judged(every.domain, risk, largest_loss(every), every.n, pool.lam)
    yield from tightest((("learning hurts", check) for check in checks), "settings")
