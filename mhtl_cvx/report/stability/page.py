"""A stability report as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

from mhtl_cvx._version import __version__
from mhtl_cvx.report.pages import document, image, table, tag
from mhtl_cvx.report.stability import plots, text
from mhtl_cvx.stability import QUANTITIES, Sweep
from mhtl_cvx.stability.checks import HOLDS, UNDECIDED, VIOLATED

READING = (
    "Observed is a proven interval around the largest change that was found (for ε, around the mean). It "
    "includes the error of every solve. Share is its low end over the bound. A verdict is about these "
    "measurements: it does not prove a theorem."
)
TRENDS = (
    "Slopes are least-squares fits to the means; the paper's bounds have slope −1. Values that cannot be "
    "told from 0 are left out. The bars on ε are 95% confidence intervals, cut off at the foot of the plot."
)


def page(sweep: Sweep, *, title: str = "pool") -> str:
    """The whole report. `title` is shown as text."""
    verdicts = {check.verdict for check in sweep.checks}
    mood = next(name for name in (VIOLATED, UNDECIDED, HOLDS) if name in verdicts)
    body = [
        tag("h1", f"Stability of the learned metric: {title}"),
        tag("p", text.conclusion(sweep), f"conclusion {mood}"),
        tag("p", f"{text.pool_line(sweep)}. {sweep.solves:,} solves, seed {sweep.seed}."),
        tag("p", "These were fixed once from all the examples, for T, Tⁱ and Tⁱʲ alike:"),
        _table([["Parameter", "Value", "From"], *text.parameter_table(sweep)]),
        *_verdicts(sweep),
        *_trends(sweep),
        *_spreads(sweep),
        tag("h2", "Worst replacements"),
        tag("p", "Places and rows count from 1. Their certificates are in the sweep's folder, under worst/."),
        _table(text.worst_table(sweep)),
        tag("h2", "The bounds"),
        _table(
            [["Quantity", "Meaning", "Paper", "Sharper"]]
            + [[one.symbol, one.title, one.paper.formula, one.sharper.formula] for one in QUANTITIES.values()]
        ),
        tag(
            "p", f"Theorems 1 and 3 of Perrot & Habrard (ICML 2015). Made by mhtl-cvx {__version__}.", "note"
        ),
    ]
    return document(f"Stability: {title}", body)


def _verdicts(sweep: Sweep) -> list[str]:
    parts = [tag("h2", "Verdicts"), tag("p", READING)]
    for result in text.shown(sweep):
        parts += [tag("h3", text.heading(result)), _table(text.check_table(result))]
        parts += [tag("p", remark, "note") for remark in text.remarks(result)]
    return parts + [tag("p", note, "note") for note in text.footnotes(sweep.checks)]


def _trends(sweep: Sweep) -> list[str]:
    axes = [axis for axis in text.AXES if len(sweep.trend(axis).results) > 1]
    if not axes:
        return [tag("p", "There is one n and one λ. Give several, or allow the scan, to see trends.", "note")]
    against = " and ".join(text.AXES[axis] for axis in axes)
    return [
        tag("h2", f"Against {against}"),
        tag("p", TRENDS),
        image(plots.trend_figure(sweep, axes=axes), f"Observed changes and both bounds against {against}"),
        _table(text.slope_table(sweep)),
    ]


def _spreads(sweep: Sweep) -> list[str]:
    asked = [result for result in sweep.trend("n").results if not result.setting.scan]
    result = asked[len(asked) // 2]
    return [
        tag("h2", "Spread over the replacements"),
        tag("p", text.heading(result)),
        image(plots.spread_figure(result), "Histograms of the change over the replacements"),
    ]


def _table(rows: text.Table) -> str:
    def verdict(_: int, content: str) -> str:
        word = content.partition(" ")[0]
        return word if word in (HOLDS, VIOLATED, UNDECIDED) else ""

    return table(rows, verdict)
