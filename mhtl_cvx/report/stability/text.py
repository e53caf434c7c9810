"""The words and the tables of a stability report, shared by the terminal and the page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import to_decimal
from mhtl_cvx.stability import QUANTITIES, Check, Result, Sweep
from mhtl_cvx.stability.checks import HOLDS, UNDECIDED, VIOLATED

Table = list[list[str]]

AXES = {"n": "n", "lam": "λ"}
DIGITS = 5

VACUOUS = (
    "vacuous: the bound is above every loss (or √2 times every matrix) that was seen, so it could not fail."
)
ATTAINED = "attained: the bound lies inside the error bars, so these data reach it as nearly as can be told."


def interval(span: Span) -> str:
    """`span` with few digits, rounded outward."""
    low, high = (
        f"{float(to_decimal(Fraction(end), DIGITS, up=up)):.{DIGITS}g}" if math.isfinite(end) else str(end)
        for end, up in zip(span, (False, True), strict=True)
    )
    return f"[{low}, {high}]"


def share(check: Check) -> str:
    """How much of the bound is used."""
    return "" if math.isnan(check.ratio) else f"{check.ratio:.3g}"


def verdict(check: Check) -> str:
    """The verdict, with what qualifies it."""
    if check.verdict == HOLDS and check.vacuous:
        return f"{HOLDS} (vacuous)"
    return f"{check.verdict} (attained)" if check.attained and check.bound > 0 else check.verdict


def aligned(table: Table, *, indent: str = "  ") -> list[str]:
    """The rows of a table as lines."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in table]


def pool_line(sweep: Sweep) -> str:
    pool = sweep.pool
    return (
        f"{pool.n:,} examples, d = {pool.d}, {len(pool.classes)} class{'es' * (len(pool.classes) > 1)}; "
        f"k = max ‖x − x′‖² = {sweep.k:.6g}"
    )


def parameter_table(sweep: Sweep) -> Table:
    """Each parameter, its value and where it came from."""
    pool, origins = sweep.pool, sweep.origins
    lams = sorted({result.setting.lam for result in sweep.results if not result.setting.scan})
    return [
        ["source", f"{pool.d} × {pool.d}", origins["source"]],
        ["β", f"{pool.beta:.6g}", origins["beta"]],
        ["λ", ", ".join(f"{lam:.6g}" for lam in lams), origins["lam"]],
        ["margins", "{:.6g}, {:.6g}".format(*pool.margins), origins["margins"]],
    ]


def heading(result: Result) -> str:
    """What was done at one setting."""
    setting, tally = result.setting, result.tally
    done = {
        "random": f"{setting.draws:,} random draws of T, i, j and the replacements",
        "exact": "every T and every replacement",
        "every": f"one T, each of {len(setting.replacements):,} replacements in each place"
        + f", and {setting.draws:,} random pairs" * (setting.draws > 0),
    }[setting.design]
    missed = f", {tally.uncertified:,} short of the tolerance" * (tally.uncertified > 0)
    return f"n = {setting.n}, λ = {setting.lam:.6g}: {done} ({tally.solves:,} solves{missed})"


def check_table(result: Result) -> Table:
    """A header, and a row for each quantity against each bound."""
    table = [["Quantity", "Observed (proven)", "Bound", "Value", "Share", "Verdict"]]
    for check in result.checks:
        if check.quantity:
            quantity, first = QUANTITIES[check.quantity], check.against == "paper"
            table.append(
                [
                    f"Th. {check.claim[-1]}: {quantity.symbol}" * first,
                    interval(check.observed) * first,
                    check.against,
                    f"{check.bound:.{DIGITS}g}",
                    share(check),
                    verdict(check),
                ]
            )
    return table


def remarks(result: Result) -> list[str]:
    """What the table has no column for."""
    lines = []
    for check in result.checks:
        if check.confidence is not None and check.against == "paper":
            lines.append(
                "ε is a mean over the draws. Its expectation has the 95% confidence interval "
                "[{:.3g}, {:.3g}] (not proven).".format(*check.confidence)
            )
        elif not check.quantity:
            lines.append(f"Cross-check {check.name}: {check.verdict}; {check.note}.")
    if result.setting.design == "every":
        lines.append("ε is an expectation over T, so one T does not measure it.")
    return lines


def footnotes(checks: Sequence[Check]) -> list[str]:
    """The meaning of the qualifiers that occur."""
    shown = " ".join(map(verdict, checks))
    return [note for note in (VACUOUS, ATTAINED) if note.partition(":")[0] in shown]


def slope_table(sweep: Sweep) -> Table:
    """Log-log slopes of the mean change. Empty if there is neither a second n nor a second λ."""
    trends = [trend for axis in AXES if len((trend := sweep.trend(axis)).results) > 1]
    header = ["Mean of"]
    for trend in trends:
        first, last = (getattr(trend.results[end].setting, trend.axis) for end in (0, -1))
        header.append(f"{AXES[trend.axis]} = {first:.4g} to {last:.4g}")
    rows = [
        [quantity.symbol, *("none" if (s := trend.slope(key)) is None else f"{s:+.2f}" for trend in trends)]
        for key, quantity in QUANTITIES.items()
    ]
    return [header, *rows] if trends else []


def worst_table(sweep: Sweep) -> Table:
    """The worst replacements, with rows and places counted from 1."""
    table = [["Quantity", "n", "λ", "Place in T", "Old row", "New row"]]
    for key, case in sweep.worst.items():
        old = [case.sample[place] for place in case.places]
        listed = (", ".join(str(index + 1) for index in indices) for indices in (case.places, old, case.rows))
        table.append([QUANTITIES[key].symbol, str(case.setting.n), f"{case.setting.lam:.4g}", *listed])
    return table


def conclusion(sweep: Sweep) -> str:
    """One sentence on all the checks."""
    counts = {
        name: sum(check.verdict == name for check in sweep.checks) for name in (HOLDS, VIOLATED, UNDECIDED)
    }
    if counts[VIOLATED]:
        return f"VIOLATED: {counts[VIOLATED]} of {len(sweep.checks)} checks fail, beyond their error bars."
    if not counts[UNDECIDED]:
        vacuous = sum(check.vacuous for check in sweep.checks)
        caveat = f"; in {vacuous} of them the bound is vacuous" * (vacuous > 0)
        return f"All {counts[HOLDS]} checks hold on these data{caveat}."
    reason = (
        "a sharper bound is attained"
        if sweep.passed
        else "the error bars are too wide. Tighten the tolerance, or allow more time"
    )
    return f"{counts[HOLDS]} checks hold and {counts[UNDECIDED]} are undecided, because {reason}."


def shown(sweep: Sweep) -> list[Result]:
    """The settings asked for, and any of the scan's with a check that does not hold."""
    return [
        result
        for result in sweep.results
        if not result.setting.scan or any(check.verdict != HOLDS for check in result.checks)
    ]


def summary(sweep: Sweep, *, title: str = "Pool") -> str:
    """The report for a terminal."""
    lines = [f"{title}: {pool_line(sweep)}", "Fixed once from all these examples, for T, Tⁱ and Tⁱʲ alike:"]
    lines += aligned(parameter_table(sweep))
    for result in shown(sweep):
        lines += ["", heading(result), *aligned(check_table(result))]
        lines += [f"  {remark}" for remark in remarks(result)]
    lines += [f"  {note}" for note in footnotes(sweep.checks)]
    if slopes := slope_table(sweep):
        lines += ["", "Log-log slopes (the paper's bounds have −1):", *aligned(slopes)]
    lines += ["", "Worst replacements (counted from 1):", *aligned(worst_table(sweep))]
    return "\n".join([*lines, "", conclusion(sweep)])
