"""What a stability report is made of. The terminal, the page and the files all show these parts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.tables import Rows

METRIC = "The metric"
PREDICTIONS = "The predictions"
THEOREMS = "The theorems"
EXAMPLES = "The examples that matter"
TRENDS = "Trends"

LOW = "At least"
HIGH = "At most"
"""The headings of the two ends of a proven interval."""

COUNTING = "Rows count from 1 here, and from 0 in the JSON."


@dataclass(frozen=True)
class Table:
    """The first row is the header. A number has a cell to itself, with no unit or thousands separator."""

    name: str
    """Names its file. A table without a name is part of a longer one in `Report.appendix`."""
    rows: Rows
    has_users_text: bool = False
    """If so, nothing in it may be typeset as a formula."""


class Note(NamedTuple):
    """A paragraph on how to read what is above it."""

    words: str


Part = str | Note | Table


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


class Lesson(NamedTuple):
    """One paragraph of the opening."""

    topic: str
    words: str
    mood: str = ""
    """A verdict, which colours it on the page."""


@dataclass(frozen=True)
class Report:
    lessons: Sequence[Lesson]
    sections: Sequence[Section]
    appendix: Sequence[Table]
    """Tables that only the files hold."""
    failure: str = ""
    """Why the run did not pass. A page repeats it at the top, and a terminal at the end."""

    @property
    def tables(self) -> list[Table]:
        """Those that get a file."""
        parts = [part for section in self.sections for part in section.parts]
        return [part for part in (*parts, *self.appendix) if isinstance(part, Table) and part.name]


def ends(span: Span) -> list[str]:
    """The cells under `LOW` and `HIGH`, rounded outward."""
    return [rounded(span[0], up=False), rounded(span[1])]


def percent(value: float, size: Span) -> str:
    """`value` as a percentage of a metric's `size`, without the sign; nothing if that may be 0."""
    low, high = size
    if not (high < 2 * low and math.isfinite(share := 100 * value / low)):
        return ""
    return f"{share:.0f}" if 10 <= share < 1e7 else f"{share:.2g}"


def of_its_size(value: float, size: Span) -> str:
    """The end of a sentence on how far a metric moves."""
    share = percent(value, size)
    return f", about {share}% of its size" if share else ""


def sentences(*parts: str) -> str:
    """A paragraph of those that are not empty."""
    return " ".join(filter(None, parts))
