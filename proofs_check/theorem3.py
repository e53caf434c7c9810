"""Theorem 3: uniform stability.

Claim: sup |l(M*, z, z′) − l(Mⁱ*, z, z′)| ≤ 4k²/(λn), by way of ‖M* − Mⁱ*‖ ≤ 4k/(λn).

Hypotheses: the squared penalty (see `printed_penalty`), with λ, M_S and the margins the same for T and Tⁱ,
and k taken over the whole domain.

Evidence: for the hinge, the smooth hinge and the logistic loss, random draws and a witness with a closed
form. For the hinge, the same witness with optima that doubles hold exactly, so that it meets the sharper
bound with no error bar; and a search from random data.

Tightness: the best bounds are 2k²(n−1)/(λn²) and 2k(n−1)/(λn²), a little under half the paper's. Random
draws stay far below them.

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import QUANTITIES
from mhtl_cvx.stability.bounds.checks import judge, judge_quantity
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from proofs_check.common import pools
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import WITNESS_TOL, Finding, stated_value, tightest

CLAIM = "theorem3"

REACH = Fraction(95, 100)
"""The share of the sharper bound that a search must prove, if its not finding more is to mean anything."""

OVERSHOOT = Fraction(1, 1000)
"""The search ends on the sharper bound, and its error bars straddle it. So it is held to this much more."""


def _changes(domain: mc.Problem, before: mc.Solution, after: mc.Solution) -> dict[str, Interval]:
    return {
        "shift_one": measure.shift(before, after),
        "loss_change": measure.loss_change(Domain(domain), before, after),
    }


def _turned(loss: str) -> Iterator[Finding]:
    domain, before, after = pools.turned_labels(10, 1, loss=loss, smoothing=pools.SHARP)
    pair, name = stability.compare(before, after, tol=WITNESS_TOL), f"one label turned, {loss}, n = 10"
    for symbol, optimum, value in (("M*", pair.first, 91), ("Mⁱ*", pair.second, 109)):
        entry = Interval.of(float(optimum.M[0, 0])).widened(optimum.radius)
        yield stated_value(CLAIM, f"{name}: {symbol}", entry, Fraction(value, 100))
    for key, change in _changes(domain, pair.first, pair.second).items():
        yield stated_value(CLAIM, f"{name}: {QUANTITIES[key].symbol}", change, Fraction(9, 50))
        check, _ = judge_quantity(key, change, Fraction(1), before.lam, before.n)
        yield Finding(replace(check, name=f"{name}: {check.name}"), certificates=(pair.first, pair.second))


def witnesses() -> Iterator[Finding]:
    """One point at 1 whose label turns, and the others at 0."""
    for loss in pools.LIPSCHITZ:
        yield from _turned(loss)

    # M_S ∓ (n−1)/(λn²) = 13/8 ∓ 5/8 = 1² and 1.5², so both certificates are exact and have radius 0.
    domain, before, after = pools.turned_labels(16, 1, source=[[13 / 8]], lam=3 / 32, margins=(0, 4))
    exact = mc.certify(before, [[1.0]]), mc.certify(after, [[2.25]])
    for key, change in _changes(domain, *exact).items():
        note = "n = 16, M_S = 13/8, λ = 3/32: M* = 1 and Mⁱ* = 9/4 exactly"
        _, check = judge_quantity(key, change, Fraction(1), before.lam, before.n)
        yield Finding(replace(check, name=f"exact witness: {check.name}", note=note), certificates=exact)


def searches(evidence: Evidence) -> Iterator[Finding]:
    """From random points and labels, up to the sharper bound and not past it."""
    effort = evidence.effort
    for n in effort.search_sizes:
        name = f"search, n = {n}"
        evidence.progress(name)
        found = stability.search(CLAIM, n=n, restarts=effort.restarts // 2, steps=effort.steps)
        sharper = QUANTITIES["loss_change"].sharper(Domain(found.pool).k, found.pool.lam, n)
        ratio, note = found.observed * (1 / sharper), f"it proves {found.ratio!r} of the sharper bound"
        yield Finding(replace(found.checks[0], name=f"{name}: {found.checks[0].name}"))
        yield Finding(
            judge(CLAIM, f"{name}: short of the sharper bound by ≤ 5%", ratio * -1 + 1, 1 - REACH, note=note)
        )
        yield Finding(judge(CLAIM, f"{name}: past the sharper bound by ≤ 0.1%", ratio - 1, OVERSHOOT))


def run(evidence: Evidence) -> Iterator[Finding]:
    yield from witnesses()
    yield from searches(evidence)
    yield from tightest(evidence.swept(CLAIM), "settings")
