"""A stability report as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

import base64
import io
from html import escape

import matplotlib
from matplotlib.figure import Figure

from mhtl_cvx._version import __version__
from mhtl_cvx.report.stability import plots, text
from mhtl_cvx.stability import QUANTITIES, Sweep
from mhtl_cvx.stability.checks import HOLDS, UNDECIDED, VIOLATED

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h2 { font-size: 1.25rem; margin-top: 2.2rem } h3 { font-size: 1rem }
.table { overflow-x: auto } img { width: 100%; height: auto }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.4rem .25rem 0; border-bottom: 1px solid #e2e2e2;
         white-space: nowrap }
.conclusion { padding: .6rem 1rem; border-left: 4px solid; background: #f6f6f6; font-weight: 600 }
.holds { color: #00694d } .violated { color: #b00020; font-weight: 700 } .undecided { color: #8a5a00 }
.note { color: #555; font-size: .9rem }
"""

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
        _tag("h1", f"Stability of the learned metric: {title}"),
        _tag("p", text.conclusion(sweep), f"conclusion {mood}"),
        _tag("p", f"{text.pool_line(sweep)}. {sweep.solves:,} solves, seed {sweep.seed}."),
        _tag("p", "These were fixed once from all the examples, for T, Tⁱ and Tⁱʲ alike:"),
        _table([["Parameter", "Value", "From"], *text.parameter_table(sweep)]),
        *_verdicts(sweep),
        *_trends(sweep),
        *_spreads(sweep),
        _tag("h2", "Worst replacements"),
        _tag(
            "p", "Places and rows count from 1. Their certificates are in the sweep's folder, under worst/."
        ),
        _table(text.worst_table(sweep)),
        _tag("h2", "The bounds"),
        _table(
            [["Quantity", "Meaning", "Paper", "Sharper"]]
            + [[one.symbol, one.title, one.paper.formula, one.sharper.formula] for one in QUANTITIES.values()]
        ),
        _tag(
            "p", f"Theorems 1 and 3 of Perrot & Habrard (ICML 2015). Made by mhtl-cvx {__version__}.", "note"
        ),
    ]
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        _tag("title", f"Stability: {title}"),
        f"<style>{STYLE}</style>",
    ]
    lines = ['<!doctype html>\n<html lang="en">\n<head>', *head, "</head>\n<body>", *body, "</body>\n</html>"]
    return "\n".join(lines) + "\n"


def _verdicts(sweep: Sweep) -> list[str]:
    parts = [_tag("h2", "Verdicts"), _tag("p", READING)]
    for result in text.shown(sweep):
        parts += [_tag("h3", text.heading(result)), _table(text.check_table(result))]
        parts += [_tag("p", remark, "note") for remark in text.remarks(result)]
    return parts + [_tag("p", note, "note") for note in text.footnotes(sweep.checks)]


def _trends(sweep: Sweep) -> list[str]:
    axes = [axis for axis in text.AXES if len(sweep.trend(axis).results) > 1]
    if not axes:
        return [
            _tag("p", "There is one n and one λ. Give several, or allow the scan, to see trends.", "note")
        ]
    against = " and ".join(text.AXES[axis] for axis in axes)
    return [
        _tag("h2", f"Against {against}"),
        _tag("p", TRENDS),
        _image(plots.trend_figure(sweep, axes=axes), f"Observed changes and both bounds against {against}"),
        _table(text.slope_table(sweep)),
    ]


def _spreads(sweep: Sweep) -> list[str]:
    asked = [result for result in sweep.trend("n").results if not result.setting.scan]
    result = asked[len(asked) // 2]
    return [
        _tag("h2", "Spread over the replacements"),
        _tag("p", text.heading(result)),
        _image(plots.spread_figure(result), "Histograms of the change over the replacements"),
    ]


def _tag(name: str, content: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    # A file name can hold bytes that are not text.
    return f"<{name}{attribute}>{escape(content.encode(errors='replace').decode())}</{name}>"


def _table(table: text.Table) -> str:
    def cell(content: str) -> str:
        word = content.partition(" ")[0]
        return _tag("td", content, word if word in (HOLDS, VIOLATED, UNDECIDED) else "")

    rows = ["".join(_tag("th", name) for name in table[0]), *("".join(map(cell, row)) for row in table[1:])]
    return '<div class="table"><table>\n' + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></div>"


def _image(figure: Figure, description: str) -> str:
    stream = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "mhtl-cvx"}):  # The same sweep gives the same bytes.
        figure.savefig(stream, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(stream.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{encoded}">'
