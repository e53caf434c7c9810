"""What a sweep says of Theorems 1 and 3: each measured change against each bound."""

from __future__ import annotations

from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.stability import expectations, verdicts
from mhtl_cvx.report.stability.parts import (
    HIGH,
    LOW,
    THEOREMS,
    Lesson,
    Note,
    Part,
    Section,
    Table,
    ends,
    sentences,
)
from mhtl_cvx.report.stability.verdicts import UNINFORMATIVE, share, verdict
from mhtl_cvx.report.summary import counted
from mhtl_cvx.stability import QUANTITIES, Check, Result, Sweep
from mhtl_cvx.stability.bounds import moments
from mhtl_cvx.stability.bounds.checks import NOT_APPLICABLE, UNDECIDED, VIOLATED
from mhtl_cvx.stability.findings import Findings, Uninformative

READING = (
    "The ends are those of a proven interval around the largest change that the design covers (for ε, "
    "around the mean). They include the error of every solve. Share is the low end over the bound. A verdict "
    "is about these measurements: it does not prove a theorem."
)

OF_DRAWS = ", mean of draws"
"""Such an ε is held to the bounds on each draw, which are larger than those on its expectation."""

MEASURED = ("Quantity", LOW, HIGH)
JUDGED = ("Bound", "Value", "Share", "Verdict")
UNTIL = ("Until n", "or λ")


def lesson(sweep: Sweep, found: Findings) -> Lesson:
    words = sentences(verdicts.conclusion(sweep), expectations.in_brief(sweep, found))
    return Lesson(THEOREMS, words, verdicts.mood(sweep))


def section(sweep: Sweep, found: Findings) -> Section:
    parts: list[Part] = []
    checks = []
    for result in shown(sweep):
        checks += _checks(result)
        rows = _rows(result, found)
        if rows[0][-1] in UNTIL and UNINFORMATIVE not in map(verdict, _checks(result)):
            rows = [row[: -len(UNTIL)] for row in rows]
        parts += [f"{heading(result)}:", Table("", rows), *map(Note, _remarks(result))]
    if _apply(sweep):
        parts += [*map(Note, [READING, *verdicts.footnotes(checks)]), "The bounds:", _formulas(checks)]
    return Section(THEOREMS, parts)


def all_checks(sweep: Sweep, found: Findings) -> Table:
    """The section's tables as one. A lone setting needs no columns for n and λ."""
    if len(shown(sweep)) == 1:
        return Table("checks", _rows(shown(sweep)[0], found))
    body = []
    for result in shown(sweep):
        header, *rows = _rows(result, found)
        body += [[str(result.setting.n), f"{result.setting.lam:.6g}", *row] for row in rows]
    return Table("checks", [["n", "λ", *header], *body])


def shown(sweep: Sweep) -> list[Result]:
    """The settings asked for, and any of the scan's with a check that is violated or undecided."""
    return [
        result
        for result in sweep.results
        if not result.setting.scan
        or any(check.verdict in (VIOLATED, UNDECIDED) for check in result.checks)
        or any(check.verdict == VIOLATED for check in result.moment_checks)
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


def sample_size(n: int) -> float:
    """An estimated sample size, rounded up to two digits."""
    return float(rounded(n, digits=2))


def _apply(sweep: Sweep) -> bool:
    return sweep.checks[0].verdict != NOT_APPLICABLE


def _checks(result: Result) -> list[Check]:
    """Those that get a row."""
    with_verdict = [check for check in result.moment_checks if check.verdict != NOT_APPLICABLE]
    return [check for check in (*result.checks, *result.two_checks, *with_verdict) if check.quantity]


def _rows(result: Result, found: Findings) -> list[list[str]]:
    """A header, and a row for each quantity against each bound, if the loss has any."""
    checks = _checks(result)
    if checks[0].verdict == NOT_APPLICABLE:
        return [list(MEASURED), *(_measured(check) for check in checks if check.against == "paper")]
    rows = [[*MEASURED, *JUDGED, *UNTIL]]
    for check in checks:
        until = _until(found.why_vacuous(check) if verdict(check) == UNINFORMATIVE else None)
        rows.append(
            [*_measured(check), check.against, rounded(check.bound), share(check), verdict(check), *until]
        )
    return rows


def _measured(check: Check) -> list[str]:
    drawn = OF_DRAWS if check.confidence else ""
    return [QUANTITIES[check.quantity].symbol + drawn, *ends(check.observed)]


def _until(vacuous: Uninformative | None) -> list[str]:
    """A cell is empty where that is out of reach."""
    n = vacuous and vacuous.informative_n
    lam = vacuous and vacuous.informative_lam
    return [f"{sample_size(n):.7g}" if n else "", rounded(lam, digits=2) if lam else ""]


def _remarks(result: Result) -> list[str]:
    """What the table has no column for."""
    lines = [
        f"Cross-check {one.name}: {one.verdict}; {one.note}." for one in result.checks if not one.quantity
    ]
    if any(check.verdict == UNDECIDED and not check.attained for check in result.two_checks):
        lines.append(verdicts.LOOSE)
    if result.setting.sample:
        lines.append("ε is an expectation over T, so one T does not measure it.")
    return lines


def _formulas(checks: list[Check]) -> Table:
    rows = [["Quantity", "Theorem", "Paper", "Sharper", "In moments"]]
    for one in (QUANTITIES[key] for key in dict.fromkeys(check.quantity for check in checks)):
        name = one.symbol + OF_DRAWS if one.in_expectation else one.symbol
        rows.append([name, one.claim[-1], one.paper.formula, one.sharper.formula, ""])
        if one.in_expectation:
            exact = [one.paper.formula, one.in_expectation.formula, moments.FORMULA]
            rows.append([f"{one.symbol}, the expectation", one.claim[-1], *exact])
    return Table("formulas", rows if rows[-1][-1] else [row[:-1] for row in rows])
