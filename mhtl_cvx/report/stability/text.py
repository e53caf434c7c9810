"""A stability report for a terminal."""

from __future__ import annotations

import textwrap

from mhtl_cvx.report.outward import interval
from mhtl_cvx.report.stability import replacing
from mhtl_cvx.report.stability.parts import Note, Part, Report, Table
from mhtl_cvx.report.stability.verdicts import share, verdict
from mhtl_cvx.report.tables import Rows
from mhtl_cvx.report.validation import WIDTH
from mhtl_cvx.stability import Sweep
from mhtl_cvx.stability.findings import Findings, findings

__all__ = ["aligned", "interval", "render", "share", "summary", "verdict"]


def summary(sweep: Sweep, *, title: str = "Pool", found: Findings | None = None) -> str:
    """The report of a sweep. `found` is `findings(sweep)`, which is computed if it is not given."""
    return render(replacing.report(sweep, found or findings(sweep)), title=title)


def render(report: Report, *, title: str) -> str:
    first, *others = (lesson.words for lesson in report.lessons)
    blocks = [_lines(part) for part in (f"{title}: {first}", *others)]
    for section in report.sections:
        blocks += [f"{section.title}\n{'-' * len(section.title)}", *map(_lines, section.parts)]
    if report.failure:
        blocks.append(_lines(report.failure))
    return "\n\n".join(blocks).replace(":\n\n  ", ":\n  ")


def aligned(table: Rows, *, indent: str = "  ") -> list[str]:
    """The rows of a table as lines."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in table]


def _lines(part: Part) -> str:
    if isinstance(part, Table):
        return "\n".join(aligned(part.rows))
    return textwrap.fill(part.words if isinstance(part, Note) else part, WIDTH, break_on_hyphens=False)
