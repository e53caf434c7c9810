"""What a stability report opens with: the finding in plain words, for the terminal and the page alike."""

from __future__ import annotations

import math

from mhtl_cvx.report.explanation.text import Section, short
from mhtl_cvx.report.outward import interval, rounded
from mhtl_cvx.report.summary import counted
from mhtl_cvx.report.tables import Rows
from mhtl_cvx.stability import QUANTITIES, Result, Sweep
from mhtl_cvx.stability.bounds.checks import NOT_APPLICABLE
from mhtl_cvx.stability.findings import Findings, headline
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.summaries.examples import Example
from mhtl_cvx.stability.summaries.generalisation import DELTA, SMOOTH_ROWS

VALUES_WIDTH = 72
"""Characters. The values of an example that do not fit are left out."""


def lead(found: Findings) -> str:
    """The finding, in one sentence."""
    low, high = found.change
    if found.design == "random" and low == 0:
        return f"Replacing one of {found.n:,} examples gave no change that can be told from 0."
    if found.design == "random":
        change = low
        claim = f"can move the metric by at least {rounded(low, up=False, digits=3)}"
    else:
        change = high
        claim = f"moves the metric by at most {rounded(high, digits=3)}"
    share = _share(change, found)
    return f"Replacing one of {found.n:,} examples {claim}{f', about {share} of its size' * bool(share)}."


def scope(sweep: Sweep, found: Findings) -> list[str | Rows]:
    """What the lead proves, and the numbers to set it beside."""
    result = headline(sweep)
    parts: list[str | Rows] = [_proven(sweep, result.setting, found), _comparison(result, found)]
    if result.check("shift_one").verdict == NOT_APPLICABLE:
        parts.append(
            f"The paper's theorems do not apply: {loss_in_words(sweep)} is not Lipschitz. The measurements "
            "and the bound from one solve are proven all the same."
        )
    return parts


def loss_in_words(sweep: Sweep) -> str:
    """Such as "the squared hinge"."""
    return f"the {sweep.pool.loss_name.replace('_', ' ')}"


def sections(sweep: Sweep, found: Findings) -> list[Section]:
    """The examples that matter, and the loss on new pairs."""
    return [_examples(sweep, found), _generalisation(found)]


def _proven(sweep: Sweep, setting: Setting, found: Findings) -> str:
    if setting.design == "random":
        words = (
            f"That is the largest change in {counted(setting.draws, 'random draw')}, so it is only a lower "
            "bound on the worst case. The design worst proves the worst case for one sample. The size and T "
            "below are those of that draw."
        )
    elif setting.design == "exact":
        words = (
            "That is proven for every sample of this size from the pool, and every replacement. The size "
            "and T below are those of the sample with the largest change."
        )
    else:
        count = len(setting.replacements)
        new = "the one replacement" if count == 1 else f"any of the {count:,} replacements"
        words = (
            f"That is proven for this sample T, with {new} in any place. It says nothing of other samples, "
            "or of other replacements."
        )
    worst = sweep.replacement
    low, high = found.change
    if worst and worst.stopped:
        words += " The search stopped early, so the worst change may be well below this bound."
    elif setting.design != "random" and low < high / 2:
        words += " The error bars of the solves are wide, so the worst change may be well below this bound."
    elif worst:
        words += f" Covering all {worst.replacements:,} cases took {counted(worst.solves, 'solve')}."
    if (asked := sum(not one.setting.scan for one in sweep.results)) > 1:
        words += (
            f" Of the {asked} settings this is n = {setting.n}, λ = {setting.lam:.6g}, where the change is "
            "largest relative to (n−1)/(λn²)."
        )
    return words


def _comparison(result: Result, found: Findings) -> Rows:
    change = "Largest change drawn" if found.design == "random" else "Worst change"
    rows = [
        ["Frobenius norm", "Proven", "Of the size", ""],
        ["Size of the metric, ‖M*‖", interval(found.size), "", ""],
        [
            "Its distance from the source",
            interval(found.from_source),
            _share(found.from_source[1], found),
            "",
        ],
        [change, interval(found.change), _share(found.change[1], found), ""],
    ]

    def add(name: str, bound: float, note: str) -> None:
        rows.append([name, f"≤ {rounded(bound)}", _share(bound, found), note])

    if found.one_solve_bound is not None:
        add("Bound from one solve", found.one_solve_bound, "on every replacement in this T")
    for against, name in (("sharper", "Sharper bound"), ("paper", "The paper's bound")):
        check = result.check("shift_one", against)
        note = "on every replacement in every T"
        if vacuous := found.why_vacuous(check):
            note = "uninformative"
            if vacuous.informative_n:
                note += f" until n ≈ {sample_size(vacuous.informative_n)}"
        if check.verdict != NOT_APPLICABLE:
            add(f"{name}, {QUANTITIES['shift_one'].bounds[against].formula}", check.bound, note)
    return rows


def sample_size(n: int | None) -> str:
    """An estimated sample size, rounded up to two digits; None is out of reach."""
    if n is None:
        return "none"
    near = float(rounded(n, digits=2))
    return f"{near:,.0f}" if near < 1e8 else f"{near:.2g}"


def _share(value: float, found: Findings) -> str:
    """Of the metric's size; nothing if that cannot be told from 0."""
    low, high = found.size
    if not (high < 2 * low and math.isfinite(percent := 100 * value / low)):
        return ""
    return f"{percent:,.0f}%" if 10 <= percent < 1e7 else f"{percent:.2g}%"


def _cells(example: Example, d: int) -> list[str]:
    values = [f"{short(name)} = {value:.5g}" for name, value in example.values]
    while len(", ".join(values)) > VALUES_WIDTH:
        values.pop()
    return [example.name, short(example.label), ", ".join(values + ["…"] * (len(values) < d))]


def _examples(sweep: Sweep, found: Findings) -> Section:
    header = ["Example", "Label", "Values, the furthest from the mean first"]
    d = sweep.pool.d
    mean = found.mean_squared_distance
    times = f", {sweep.k / mean:.3g} times the mean squared distance" if mean > 0 else ""
    largest: list[str | Rows] = [
        "The largest change found comes from this replacement:",
        [["", *header], ["out", *_cells(found.replaced, d)], ["in", *_cells(found.replacement, d)]],
    ]
    return Section(
        "The examples that matter",
        [
            *(largest if found.change[0] > 0 else []),
            "These examples of T can have the most influence. Dropping the pairs of one (of one copy, if T "
            "repeats it) moves the metric by at most its bound:",
            [["Bound", *header]]
            + [[f"≤ {rounded(one.bound, digits=3)}", *_cells(one.example, d)] for one in found.influential],
            f"These rows are furthest apart. They set k = {sweep.k:.6g}{times}, and the paper's bounds "
            "grow with k:",
            [header, *(_cells(one, d) for one in found.furthest)],
        ],
    )


def _generalisation(found: Findings) -> Section:
    title = "Generalisation"
    risks = found.generalisation
    if risks is None:
        words = (
            f"L_D − L_T was not measured: either the loss is smooth and the pool has over {SMOOTH_ROWS:,} "
            "rows, or a solve ended with no bound on its error."
        )
        return Section(title, [words])
    sample = "another T, drawn at random" if found.design in ("random", "exact") else "this T"
    rows = [
        [f"On {sample}", "Proven"],
        ["L_T, the mean loss on the pairs of T", interval(risks.empirical_risk)],
        ["L_D, on those of the whole pool", interval(risks.true_risk)],
        ["The gap L_D − L_T", interval(risks.gap)],
    ]
    if risks.bound is None:
        return Section(title, [rows, f"Theorem 4 gives no bound on this gap: {risks.unmet}."])
    words = (
        f"For at least {float(1 - DELTA):.0%} of random samples, Theorem 4 in its sharper form bounds the "
        f"gap by {rounded(risks.bound, digits=3)}."
    )
    if risks.vacuous:
        words += " That is uninformative: it exceeds every loss of this metric."
    if risks.informative_n is not None:
        words += (
            f" It would say something from about n = {sample_size(risks.informative_n)}, if k, λ and the "
            "largest loss stayed as they are."
        )
    return Section(title, [rows, words])
