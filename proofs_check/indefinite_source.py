"""Theorem 2 and Lemma 2 for a source that is not PSD.

Claim, as printed: the paper calls M_S "an auxiliary d × d matrix", and states both results for any.

Hypotheses: both proofs compare F(M*) with F(M_S), so they need M_S to be feasible: M_S ⪰ 0.

Evidence: for each result, an indefinite source with no loss at all, which no PSD matrix near it can match.

Tightness: with the source's PSD part as the source, both cases obey the bounds.

Verdict: violated without M_S ⪰ 0; holds with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import mhtl_cvx as mc
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import solve_all
from proofs_check import lemma2, theorem2
from proofs_check.common.evidence import Evidence, largest_loss
from proofs_check.common.findings import Finding, counterexample

CLAIM = "indefinite_source"

Matrix = list[list[float]]
Case = tuple[Check, list[object]]


def _theorem2(source: Matrix) -> Case:
    pool = mc.Problem([[0, 0], [1, 1]], [0, 0], source=source, lam=1024, margins=(0, 2))
    every = solve_all(pool, 2)
    risk = every.expectation(every.true_risk)
    check, *_ = theorem2.judged(every.domain, risk, largest_loss(every), every.n, pool.lam)
    note = f"D uniform on (0, 0) and (1, 1), one class, M_S = {source}, margins (0, 2), λ = 1024, n = 2"
    return replace(check, name=f"Theorem 2, {check.name}", note=note), list(every.optima.values())


def _lemma2(source: Matrix) -> Case:
    X: Matrix = [[0, 0], [1, 0], [2, 1 / 32], [0, 1]]
    pool = mc.Problem(X, ["a", "a", "b", "a"], source=source, lam=2.0**-30, margins=(0, 2))
    optimum, _ = measure.solve_or_widen(measure.subsample(pool, range(3), pool.lam))
    check, *_ = lemma2.judged(Domain(pool), optimum)
    note = f"T = (0, 0) a, (1, 0) a, (2, 1/32) b; D adds (0, 1) a; M_S = {source}, margins (0, 2), λ = 2⁻³⁰"
    return replace(check, name=f"Lemma 2, {check.name}", note=note), [optimum]


def run(evidence: Evidence) -> Iterator[Finding]:
    cases: list[tuple[Callable[[Matrix], Case], Matrix, Matrix]] = [
        (_theorem2, [[1, 0], [0, -1]], [[1, 0], [0, 0]]),
        (_lemma2, [[0, 32], [32, 0]], [[16, 16], [16, 16]]),
    ]
    for case, source, psd_part in cases:
        check, certificates = case(source)
        yield counterexample(replace(check, claim=CLAIM, name=f"indefinite: {check.name}"), certificates)
        check, _ = case(psd_part)
        yield Finding(replace(check, claim=CLAIM, name=f"its PSD part: {check.name}", note=""))
