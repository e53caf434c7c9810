"""The words and the tables of a stability report, shared by the terminal and the page."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

from mhtl_cvx.report.outward import interval, rounded
from mhtl_cvx.report.stability import opening
from mhtl_cvx.report.summary import counted
from mhtl_cvx.report.tables import Rows
from mhtl_cvx.report.validation import WIDTH
from mhtl_cvx.stability import QUANTITIES, Check, Result, Sweep
from mhtl_cvx.stability.bounds.checks import HOLDS, NOT_APPLICABLE, UNDECIDED, VIOLATED
from mhtl_cvx.stability.findings import Findings, Uninformative, findings

Table = list[list[str]]

AXES = {"n": "n", "lam": "λ"}

UNINFORMATIVE = "uninformative"
VACUOUS = (
    f"{UNINFORMATIVE}: the bound is vacuous. Metrics and losses of the sizes seen here cannot change by so "
    "much, so the check could not fail. The last two columns estimate when it could: the n at this λ, or "
    "the λ at this n. They hold k and those sizes fixed, though a larger λ keeps M* nearer the source."
)
ATTAINED = "attained: the bound lies inside the error bars, so these data reach it as nearly as can be told."

WORST = "The largest changes among the replacements solved"


def share(check: Check) -> str:
    """How much of the bound is used."""
    return "" if math.isnan(check.ratio) else f"{check.ratio:.3g}"


def verdict(check: Check) -> str:
    """The verdict, with what qualifies it."""
    if check.verdict == HOLDS and check.vacuous:
        return UNINFORMATIVE
    return f"{check.verdict} (attained)" if check.attained and check.bound > 0 else check.verdict


def aligned(table: Rows, *, indent: str = "  ") -> list[str]:
    """The rows of a table as lines."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in table]


def pool_line(sweep: Sweep) -> str:
    pool = sweep.pool
    return (
        f"{counted(sweep.solves, 'solve')}, with seed {sweep.seed}. The pool has {pool.n:,} examples, "
        f"d = {pool.d}, {len(pool.classes)} class{'es' * (len(pool.classes) > 1)} and k = max ‖x − x′‖² = "
        f"{sweep.k:.6g}.\nFixed once, for T, Tⁱ and Tⁱʲ alike:"
    )


def parameter_table(sweep: Sweep) -> Table:
    """Each parameter, its value and where it came from."""
    pool = sweep.pool
    origins = sweep.origins
    smoothing = f"smoothing {pool.smoothing:.6g}" if pool.loss_function.takes_smoothing else ""
    lams = sorted({result.setting.lam for result in sweep.results if not result.setting.scan})
    return [
        ["source", f"{pool.d} × {pool.d}", origins["source"]],
        ["β", f"{pool.beta:.6g}", origins["beta"]],
        ["λ", ", ".join(f"{lam:.6g}" for lam in lams), origins["lam"]],
        ["margins", "{:.6g}, {:.6g}".format(*pool.margins), origins["margins"]],
        ["loss", pool.loss_name, smoothing],
    ]


def heading(result: Result) -> str:
    """What was done at one setting."""
    setting = result.setting
    tally = result.tally
    replacements = counted(len(setting.replacements), "replacement")
    done = {
        "random": f"{counted(setting.draws, 'random draw')} of T, i, j and the replacements",
        "exact": "every T and every replacement",
        "worst": f"one T, the worst of {replacements} in any place",
        "every": f"one T, {replacements}, each in every place"
        + f", and {counted(setting.draws, 'random pair')}" * (setting.draws > 0),
    }[setting.design]
    missed = f", {tally.uncertified:,} short of the tolerance" * (tally.uncertified > 0)
    return f"n = {setting.n}, λ = {setting.lam:.6g}: {done} ({counted(tally.solves, 'solve')}{missed})"


def check_table(result: Result, found: Findings) -> Table:
    """A header, and a row for each quantity against each bound, if the loss has any."""
    checks = [check for check in result.checks if check.quantity]
    if checks[0].verdict == NOT_APPLICABLE:
        rows = [[QUANTITIES[one.quantity].symbol, interval(one.observed)] for one in checks[::2]]
        return [["Quantity", "Observed (proven)"], *rows]
    table = [["Quantity", "Observed (proven)", "Bound", "Value", "Share", "Verdict", "Until n", "or λ"]]
    for check in checks:
        first = check.against == "paper"
        table.append(
            [
                QUANTITIES[check.quantity].symbol * first,
                interval(check.observed) * first,
                f"Th. {check.claim[-1]}" if first else check.against,
                rounded(check.bound),
                share(check),
                verdict(check),
                *_until(found.why_vacuous(check) if verdict(check) == UNINFORMATIVE else None),
            ]
        )
    return table if UNINFORMATIVE in map(verdict, checks) else [row[:-2] for row in table]


def _until(vacuous: Uninformative | None) -> list[str]:
    if vacuous is None:
        return ["", ""]
    lam = vacuous.informative_lam
    return [opening.sample_size(vacuous.informative_n), "none" if lam is None else rounded(lam, digits=2)]


def remarks(result: Result, found: Findings) -> list[str]:
    """What the table has no column for."""
    lines = []
    for check in result.checks:
        if check.confidence is not None and check.against == "sharper":
            likely = f"has the 95% confidence interval {interval(check.confidence, digits=3)} (not proven)"
            likely = likely if result.setting.draws > 1 else "cannot be estimated from one"
            lines.append(
                f"ε is a mean over the draws. Its expectation {likely}.{_expectation_bound(check, found)}"
            )
        elif not check.quantity:
            lines.append(f"Cross-check {check.name}: {check.verdict}; {check.note}.")
    if result.setting.sample:
        lines.append("ε is an expectation over T, so one T does not measure it.")
    return lines


def _expectation_bound(check: Check, found: Findings) -> str:
    bound = QUANTITIES["epsilon"].in_expectation
    value = check.expectation_bound
    if bound is None or value is None:
        return ""
    vacuous = found.why_vacuous(check)
    note = ", which is uninformative too" * bool(vacuous and value >= vacuous.ceiling)
    return (
        f" The proven bound on the expectation is {bound.formula} ≤ {rounded(value)}{note}. It gives no "
        "verdict, since the mean of a few draws can exceed it."
    )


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


def scan_note(sweep: Sweep) -> str:
    """Where T is fixed, what the scan's slopes are about."""
    mixed = len({bool(result.setting.sample) for result in sweep.results}) > 1
    return "; the scan draws its own samples from the whole pool" * mixed


def worst_table(sweep: Sweep, found: Findings) -> Table:
    """The worst replacements, with rows and places counted from 1. Empty if a search found none."""

    def row_name(row: int) -> str:
        return str(row + 1) if row < found.data_rows else f"new row {row + 1 - found.data_rows}"

    if sweep.replacement and sweep.replacement.distance[0] == 0:
        return []
    table = [["Quantity", "n", "λ", "Place in T", "Row out", "Row in"]]
    for key, case in sweep.worst.items():
        places = ", ".join(str(at + 1) for at in case.places)
        out = ", ".join(row_name(case.sample[at]) for at in case.places)
        listed = places, out, ", ".join(map(row_name, case.rows))
        table.append([QUANTITIES[key].symbol, str(case.setting.n), f"{case.setting.lam:.4g}", *listed])
    return table


def conclusion(sweep: Sweep) -> str:
    """One sentence on all the checks."""
    verdicts = [UNINFORMATIVE if verdict(one) == UNINFORMATIVE else one.verdict for one in sweep.checks]
    total = len(verdicts)
    count = verdicts.count
    if count(VIOLATED):
        return f"VIOLATED: {count(VIOLATED)} of {total} checks fail, beyond their error bars."
    if count(NOT_APPLICABLE):
        return f"No theorem was checked: they do not apply to {opening.loss_in_words(sweep)}."
    if count(HOLDS) == total:
        return f"All {total} checks hold on these data."
    if all(check.vacuous for check in sweep.checks if check.quantity) and not count(UNDECIDED):
        return "Every bound of the theorems is uninformative here, so these data do not test them."
    names = {HOLDS: "holding", UNINFORMATIVE: UNINFORMATIVE, UNDECIDED: UNDECIDED}
    counts = ", ".join(f"{count(key)} {name}" for key, name in names.items() if count(key))
    if not count(UNDECIDED):
        return f"{total} checks: {counts}."
    if sweep.passed:
        reason = "a sharper bound is attained"
    elif sweep.replacement and sweep.replacement.stopped:
        reason = "the search stopped early. Run it again, with wider limits or none"
    else:
        reason = "the error bars are too wide. Tighten the tolerance, or allow more time"
    return f"{total} checks: {counts}, because {reason}."


def shown(sweep: Sweep) -> list[Result]:
    """The settings asked for, and any of the scan's with a check that is violated or undecided."""
    return [
        result
        for result in sweep.results
        if not result.setting.scan or any(check.verdict in (VIOLATED, UNDECIDED) for check in result.checks)
    ]


def summary(sweep: Sweep, *, title: str = "Pool", found: Findings | None = None) -> str:
    """The report for a terminal. `found` is `findings(sweep)`, which is computed if it is not given."""
    found = found or findings(sweep)
    parts = [f"{title}: {opening.lead(found)}", *opening.scope(sweep, found)]
    for name, section in opening.sections(sweep, found):
        parts += [_underlined(name), *section]
    parts += [_underlined("The checks"), pool_line(sweep), parameter_table(sweep)]
    for result in shown(sweep):
        parts += [heading(result), check_table(result, found), *remarks(result, found)]
    parts += footnotes(sweep.checks)
    if slopes := slope_table(sweep):
        parts += [f"Log-log slopes (the paper's bounds have −1){scan_note(sweep)}:", slopes]
    if worst := worst_table(sweep, found):
        parts += [f"{WORST} (counted from 1):", worst]
    parts.append(conclusion(sweep))
    return "\n\n".join(map(_lines, parts)).replace(":\n\n  ", ":\n  ")


def _underlined(title: str) -> str:
    return f"{title}\n{'-' * len(title)}"


def _lines(part: str | Rows) -> str:
    if not isinstance(part, str):
        return "\n".join(aligned(part))
    return "\n".join(textwrap.fill(line, WIDTH, break_on_hyphens=False) for line in part.split("\n"))
