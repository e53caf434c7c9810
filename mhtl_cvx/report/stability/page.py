"""A stability report as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

from collections.abc import Sequence

from mhtl_cvx._version import __version__
from mhtl_cvx.report.pages import document, image, table, tag
from mhtl_cvx.report.stability import pictures, replacing
from mhtl_cvx.report.stability.parts import Note, Part, Report
from mhtl_cvx.report.stability.pictures import Picture
from mhtl_cvx.report.stability.verdicts import UNINFORMATIVE
from mhtl_cvx.report.tables import Rows, numeric_columns
from mhtl_cvx.stability import Sweep
from mhtl_cvx.stability.bounds.checks import HOLDS, UNDECIDED, VIOLATED
from mhtl_cvx.stability.findings import Findings, findings

VERDICT_STYLES = {HOLDS: HOLDS, VIOLATED: VIOLATED, UNDECIDED: UNDECIDED, UNINFORMATIVE: "note"}


def page(sweep: Sweep, *, title: str = "pool", found: Findings | None = None) -> str:
    """The report of a sweep. `title` is shown as text. `found` is `findings(sweep)` by default."""
    found = found or findings(sweep)
    return render(replacing.report(sweep, found), pictures.of_sweep(sweep, found), title=title)


def render(report: Report, drawn: Sequence[Picture], *, title: str) -> str:
    body = [tag("h1", f"Stability of the learned metric: {title}")]
    if report.failure:
        body.append(tag("p", report.failure, f"conclusion {report.lessons[-1].mood}"))
    for lesson in report.lessons:
        style = f"lesson {lesson.mood}".strip()
        body.append(f'<div class="{style}">{tag("strong", lesson.topic)}{tag("p", lesson.words)}</div>')
    for section in report.sections:
        body += [tag("h2", section.title), *map(_part, section.parts)]
        for picture in drawn:
            if picture.section == section.title:
                body += [image(picture.figure, picture.caption), tag("p", picture.caption, "note")]
    body.append(tag("p", f"Theorems: Perrot & Habrard (ICML 2015). Made by mhtl-cvx {__version__}.", "note"))
    return document(f"Stability: {title}", body)


def _part(part: Part) -> str:
    if isinstance(part, Note):
        return tag("p", part.words, "note")
    return tag("p", part) if isinstance(part, str) else _table(part.rows)


def _table(rows: Rows) -> str:
    numeric = numeric_columns(rows)

    def style(column: int, cell: str) -> str:
        if rows[0][column] == "Verdict":
            return VERDICT_STYLES.get(cell.partition(" ")[0], "")
        return "number" * numeric[column]

    return table(rows, style)
