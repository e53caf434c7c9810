"""A stability report as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

from mhtl_cvx._version import __version__
from mhtl_cvx.report.pages import document, image, table, tag
from mhtl_cvx.report.stability import opening, plots, text
from mhtl_cvx.report.tables import Rows
from mhtl_cvx.stability import QUANTITIES, Sweep
from mhtl_cvx.stability.bounds.checks import HOLDS, NOT_APPLICABLE, UNDECIDED, VIOLATED
from mhtl_cvx.stability.findings import Findings, findings, headline

READING = (
    "Observed is a proven interval around the largest change that the design covers (for ε, around the "
    "mean). It includes the error of every solve. Share is its low end over the bound. A verdict is about "
    "these measurements: it does not prove a theorem."
)
TRENDS = (
    "Slopes are least-squares fits to the means; the paper's bounds have slope −1{}. Values that cannot be "
    "told from 0 are left out. The bars on ε are 95% confidence intervals, cut off at the foot of the plot."
)


def page(sweep: Sweep, *, title: str = "pool", found: Findings | None = None) -> str:
    """The whole report. `title` is shown as text. `found` is `findings(sweep)`, computed if not given."""
    found = found or findings(sweep)
    body = [
        tag("h1", f"Stability of the learned metric: {title}"),
        *[_conclusion(sweep)] * (not sweep.passed),
        tag("p", opening.lead(found), "conclusion"),
        *map(_part, opening.scope(sweep, found)),
    ]
    for name, section in opening.sections(sweep, found):
        body += [tag("h2", name), *map(_part, section)]
    body += [
        *_verdicts(sweep, found),
        *([] if sweep.replacement else [*_trends(sweep), *_spreads(sweep)]),
        *_worst(sweep, found),
        *_bounds(sweep),
        tag("p", f"Theorems: Perrot & Habrard (ICML 2015). Made by mhtl-cvx {__version__}.", "note"),
    ]
    return document(f"Stability: {title}", body)


def _part(part: str | Rows) -> str:
    return tag("p", part) if isinstance(part, str) else table(part)


def _conclusion(sweep: Sweep) -> str:
    """It is green only if every bound could have failed, and none did."""
    verdicts = {text.verdict(check).partition(" ")[0] for check in sweep.checks}
    mood = next((name for name in (VIOLATED, UNDECIDED) if name in verdicts), HOLDS * (verdicts == {HOLDS}))
    return tag("p", text.conclusion(sweep), f"conclusion {mood}".strip())


def _verdicts(sweep: Sweep, found: Findings) -> list[str]:
    parts = [
        tag("h2", "The checks"),
        _conclusion(sweep),
        tag("p", text.pool_line(sweep)),
        table([["Parameter", "Value", "From"], *text.parameter_table(sweep)]),
        tag("p", READING),
    ]
    for result in text.shown(sweep):
        parts += [tag("h3", text.heading(result)), table(text.check_table(result, found), _verdict_style)]
        parts += [tag("p", remark, "note") for remark in text.remarks(result, found)]
    return parts + [tag("p", note, "note") for note in text.footnotes(sweep.checks)]


def _verdict_style(_: int, content: str) -> str:
    word = content.partition(" ")[0]
    return word if word in (HOLDS, VIOLATED, UNDECIDED) else "note" * (word == text.UNINFORMATIVE)


def _worst(sweep: Sweep, found: Findings) -> list[str]:
    words = "Places and rows count from 1. If the sweep has a folder, their certificates are under worst/."
    rows = text.worst_table(sweep, found)
    return [tag("h2", text.WORST), tag("p", words), table(rows)] if rows else []


def _bounds(sweep: Sweep) -> list[str]:
    if sweep.checks[0].verdict == NOT_APPLICABLE:
        return []
    rows = [["Quantity", "Meaning", "Paper", "Sharper"]]
    for one in (QUANTITIES[key] for key in dict.fromkeys(check.quantity for check in sweep.checks) if key):
        rows.append([one.symbol, one.title, one.paper.formula, one.sharper.formula])
        if one.in_expectation:
            rows.append(["", "the same, where it is exact", one.paper.formula, one.in_expectation.formula])
    return [tag("h2", "The bounds"), table(rows)]


def _trends(sweep: Sweep) -> list[str]:
    axes = [axis for axis in text.AXES if len(sweep.trend(axis).results) > 1]
    if not axes:
        return [tag("p", "There is one n and one λ. Give several, or allow the scan, to see trends.", "note")]
    against = " and ".join(text.AXES[axis] for axis in axes)
    return [
        tag("h2", f"Against {against}"),
        tag("p", TRENDS.format(text.scan_note(sweep))),
        image(plots.trend_figure(sweep, axes=axes), f"Observed changes and both bounds against {against}"),
        table(text.slope_table(sweep)),
    ]


def _spreads(sweep: Sweep) -> list[str]:
    result = headline(sweep)
    return [
        tag("h2", "Spread over the replacements"),
        tag("p", text.heading(result)),
        image(plots.spread_figure(result), "Histograms of the change over the replacements"),
    ]
