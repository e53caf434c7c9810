"""What a sweep says of the gap L_D − L_T on one sample, and of Theorem 4."""

from __future__ import annotations

from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.stability.parts import HIGH, LOW, Section, Table, ends
from mhtl_cvx.report.stability.theorems import sample_size
from mhtl_cvx.stability.findings import Findings
from mhtl_cvx.stability.summaries.generalisation import DELTA, SMOOTH_ROWS

TITLE = "Theorem 4: generalisation"


def section(found: Findings) -> Section:
    risks = found.generalisation
    if risks is None:
        words = (
            f"L_D − L_T was not measured: either the loss is smooth and the pool has over {SMOOTH_ROWS:,} "
            "rows, or a solve ended with no bound on its error."
        )
        return Section(TITLE, [words])
    sample = "another T, drawn at random" if found.design in ("random", "exact") else "this T"
    rows = [
        [f"On {sample}", LOW, HIGH],
        ["L_T, the mean loss on the pairs of T", *ends(risks.empirical_risk)],
        ["L_D, on those of the whole pool", *ends(risks.true_risk)],
        ["The gap L_D − L_T", *ends(risks.gap)],
    ]
    table = Table("generalisation", rows)
    if risks.bound is None:
        return Section(TITLE, [table, f"Theorem 4 gives no bound on this gap: {risks.unmet}."])
    words = (
        f"For at least {float(1 - DELTA):.0%} of random samples, Theorem 4 in its sharper form bounds the "
        f"gap by {rounded(risks.bound, digits=3)}."
    )
    if risks.vacuous:
        words += " That is uninformative: it exceeds every loss of this metric."
    if risks.informative_n is not None:
        words += (
            f" It would say something from about n = {sample_size(risks.informative_n):,.0f}, if k, λ and "
            "the largest loss stayed as they are."
        )
    return Section(TITLE, [table, words])
