"""What a sweep says of the metric: how far one and two replacements move it, and its losses."""

from __future__ import annotations

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.stability.parts import (
    HIGH,
    LOW,
    METRIC,
    Lesson,
    Note,
    Section,
    Table,
    ends,
    of_its_size,
    percent,
    sentences,
)
from mhtl_cvx.report.summary import counted
from mhtl_cvx.stability import Result, Sweep
from mhtl_cvx.stability.findings import Findings, headline
from mhtl_cvx.stability.plan import Setting

HEADER = ("Quantity", LOW, HIGH, "% of the size")

NORM = "Changes of the metric are in the Frobenius norm."
ONE_SOLVE = "The bound from one solve covers each single replacement in this T."
TWO_ENDS = (
    "For two replacements, the low end is the largest change that a search found, and the high end is a "
    "bound from one solve. Both are proven, but they do not meet."
)


def lesson(sweep: Sweep, found: Findings) -> Lesson:
    result = headline(sweep)
    stopped = "The search stopped early." if sweep.replacement and sweep.replacement.stopped else ""
    return Lesson(METRIC, sentences(_by_one(sweep, found), _by_two(result), _of_a_loss(result), stopped))


def section(sweep: Sweep, found: Findings) -> Section:
    result = headline(sweep)
    one_solve = ONE_SOLVE if found.one_solve_bound is not None else ""
    note = Note(sentences(NORM, one_solve, TWO_ENDS if result.two_checks else ""))
    return Section(METRIC, [_scope(sweep, result.setting, found), _table(result, found), note])


def size_rows(size: Span, from_source: Span) -> list[list[str]]:
    """The rows under `HEADER` that every change is set beside."""
    return [
        ["Size of the metric, ‖M*‖", *ends(size), ""],
        ["Its distance from the source", *ends(from_source), percent(from_source[1], size)],
    ]


def _asked(sweep: Sweep) -> int:
    return sum(not result.setting.scan for result in sweep.results)


def _by_one(sweep: Sweep, found: Findings) -> str:
    low, high = found.change
    subject = f"Replacing one of {found.n:,} examples"
    if _asked(sweep) > 1:
        subject += f" at λ = {found.lam:.6g}"
    if found.design != "random":
        return (
            f"{subject} moves the metric by at most {rounded(high, digits=3)}{of_its_size(high, found.size)}."
        )
    if low == 0:
        return f"{subject} gave no change that can be told from 0."
    least = rounded(low, up=False, digits=3)
    return f"{subject} can move the metric by at least {least}{of_its_size(low, found.size)}."


def _two(result: Result) -> Span | None:
    checks = (*result.checks, *result.two_checks)
    return next((check.observed for check in checks if check.quantity == "shift_two"), None)


def _by_two(result: Result) -> str:
    span = _two(result)
    if span is None:
        return ""
    least = rounded(span[0], up=False, digits=3)
    most = rounded(span[1], digits=3)
    if result.setting.design == "exact" or (result.two_checks and span[0] == 0):
        return f"Replacing two moves it by at most {most}."
    if result.two_checks:
        return f"The worst two replacements move it by between {least} and {most}."
    return f"Replacing two can move it by at least {least}." if span[0] > 0 else ""


def _of_a_loss(result: Result) -> str:
    low, high = result.check("loss_change").observed
    if result.setting.design != "random":
        return (
            f"One replacement changes no pair's loss by more than {rounded(high, digits=3)} (Definition 4)."
        )
    if low == 0:
        return ""
    least = rounded(low, up=False, digits=3)
    return f"One replacement can change a pair's loss by at least {least} (Definition 4)."


def _scope(sweep: Sweep, setting: Setting, found: Findings) -> str:
    """What the opening proves."""
    if setting.design == "random":
        words = (
            f"Each change is the largest in {counted(setting.draws, 'random draw')}, so it is only a lower "
            "bound on the worst case. The design worst proves the worst case for one sample. The size and T "
            "below are those of the draw in which one replacement moved the metric most."
        )
    elif setting.design == "exact":
        words = (
            "The changes are proven for every sample of this size from the pool, and every replacement. The "
            "size and T below are those of the sample with the largest change."
        )
    else:
        count = len(setting.replacements)
        new = "the one replacement" if count == 1 else f"any of the {count:,} replacements"
        words = (
            f"The worst change is proven for this sample T, with {new} in any place. It says nothing of "
            "other samples, or of other replacements."
        )
    worst = sweep.replacement
    low, high = found.change
    if worst and worst.stopped:
        words += " The search stopped early, so the worst changes may be well below their bounds."
    elif setting.design != "random" and low < high / 2:
        words += " The error bars of the solves are wide, so the worst change may be well below its bound."
    elif worst:
        words += f" Covering all {worst.replacements:,} cases took {counted(worst.solves, 'solve')}."
    if _asked(sweep) > 1:
        words += (
            f" Of the {_asked(sweep)} settings this is n = {setting.n}, λ = {setting.lam:.6g}, where one "
            "replacement moved the metric most."
        )
    return words


def _table(result: Result, found: Findings) -> Table:
    design = result.setting.design
    single = "Largest change drawn" if design == "random" else "Worst change"
    double = "Largest change drawn" if design in ("random", "every") else "Worst change"
    rows = [list(HEADER), *size_rows(found.size, found.from_source)]
    rows.append([f"{single}, one replaced", *ends(found.change), percent(found.change[1], found.size)])
    if (bound := found.one_solve_bound) is not None:
        rows.append(["Bound from one solve", "", rounded(bound), percent(bound, found.size)])
    if two := _two(result):
        rows.append([f"{double}, two replaced", *ends(two), percent(two[1], found.size)])
    rows.append([f"{single}, of a loss (Definition 4)", *ends(result.check("loss_change").observed), ""])
    return Table("metric", rows)
