"""Finding the table among rows of cells: what is a title, a comment, the header, the data."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from mhtl_cvx.data.cells import counts_up, is_missing, is_number, is_word, quoted
from mhtl_cvx.data.names import is_heading
from mhtl_cvx.errors import InputError

COMMENT = re.compile(r"(#+|%+|//)\s*")

SAMPLED_ROWS = 200
SAMPLED_CELLS = 10_000
FEWEST_SAMPLED_ROWS = 12
"""The shape of a table is judged from its last rows, far from any title."""

HEADER_ROWS = 3
"""The names are in one of this many rows above the data. The others hold groups or units."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def length(self) -> int:
        """The number of cells, trailing empty ones aside."""
        length = len(self.cells)
        while length and not self.cells[length - 1]:
            length -= 1
        return length

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class RaggedError(InputError):
    """The rows differ in length, so perhaps they were split at the wrong separator."""


@dataclass
class Layout:
    """`body` holds the data. `names` is empty where there is no header."""

    body: list[Row]
    names: list[str] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(row.length for row in [Row(0, self.names), *self.body])


def sample_size(width: int) -> int:
    return max(FEWEST_SAMPLED_ROWS, min(SAMPLED_ROWS, SAMPLED_CELLS // max(width, 1)))


class _Shape:
    """What the rows of data look like."""

    def __init__(self, rows: list[Row]) -> None:
        plain = [row for row in rows if not COMMENT.match(row.cells[0])]
        sample = _with_numbers(plain) or _with_numbers(rows)
        if not sample:
            raise InputError(
                "no table of numbers was found. Features must be plain numbers; "
                "if the separator is unusual, give --delimiter."
            )
        self.cells = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        self.width = Counter(row.length for row in sample).most_common(1)[0][0]
        numbers = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_number(cell))
        words = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_word(cell))
        self.numeric = {k for k in numbers if numbers[k] > words[k] and k < self.cells}
        self.rows = rows

    def tally(self, row: Row) -> tuple[int, int]:
        """How many numbers `row` has where numbers belong, and how many words."""
        whole = self.width <= len(row.cells) and row.length <= self.cells
        cells = [row.cells[k] for k in self.numeric if k < len(row.cells)] if whole else row.cells
        return sum(map(is_number, cells)), sum(map(is_word, cells))

    def is_clean(self, row: Row) -> bool:
        numbers, words = self.tally(row)
        return len(row.cells) >= self.width and not words and 2 * numbers > len(self.numeric)

    def is_data(self, row: Row) -> bool:
        """Whether `row` is data, though perhaps damaged. Such a row is never skipped in silence."""
        numbers, words = self.tally(row)
        if numbers > words or (numbers == words and len(row.filled) == self.width):
            return True
        labels = [k for k in range(min(row.length, self.width)) if k not in self.numeric and row.cells[k]]
        return len(row.filled) > 1 and any(self.recurs(row, k) for k in labels)

    def recurs(self, row: Row, k: int) -> bool:
        """Whether cell `k` of `row` is also in a row of data, as a label would be."""
        same = (other for other in self.rows if other.cells[k : k + 1] == row.cells[k : k + 1])
        return any(other.cells != row.cells and self.is_clean(other) for other in same)

    def is_comment(self, row: Row) -> bool:
        mark = COMMENT.match(row.cells[0])
        if mark is None or is_missing(row.cells[0]):
            return False
        # "#7" may be a name and "#ff0000" a label, but not where the first column holds numbers.
        glued = mark.end() == len(mark[1]) < len(row.cells[0])
        return not (glued and 0 not in self.numeric and self.is_clean(row))

    def fits(self, row: Row) -> bool:
        """Whether `row` has a name for most columns, and none to spare."""
        enough = 2 * len(row.filled) > max(len(self.numeric), min(self.width, 2))
        return enough and self.width <= len(row.cells) and row.length <= self.cells


def _with_numbers(rows: list[Row]) -> list[Row]:
    """The last rows that hold a number, last first."""
    found: list[Row] = []
    for row in reversed(rows):
        if any(map(is_number, row.cells)):
            found.append(row)
            if len(found) >= sample_size(len(row.cells)):
                break
    return found


def find_layout(
    rows: list[Row], *, header: bool | None, spaced: bool = False, matrix: bool = False
) -> Layout:
    """Sort `rows`, none of them empty. `spaced` says that prose splits into cells too."""
    shape = _Shape(rows)
    comments = {row.line: row for row in rows if shape.is_comment(row)}
    rows = [row for row in rows if row.line not in comments]
    if not rows:
        raise InputError("every line is a comment. Remove the marks in front of the data.")
    start = next((k for k, row in enumerate(rows) if shape.is_clean(row)), len(rows) - 1)
    while start and shape.is_data(rows[start - 1]):
        start -= 1
    layout = Layout(rows[start:], skipped=rows[:start])
    if header is False:
        while layout.skipped and shape.fits(layout.skipped[-1]):
            layout.body.insert(0, layout.skipped.pop())
    else:
        comment = comments.get(rows[start].line - 1)
        _take_header(layout, shape, comment, insist=bool(header), spaced=spaced, matrix=matrix)
    _doubt_skipped(layout)
    _drop_footer(layout, shape)
    _check_lengths(layout)
    return layout


def _take_header(
    layout: Layout, shape: _Shape, comment: Row | None, *, insist: bool, spaced: bool, matrix: bool
) -> None:
    first = layout.body[0]
    if _has_heading(first, shape) or _is_corner_and_count(first):
        layout.names = layout.body.pop(0).cells
    elif _take_short_header(layout, shape) or _take_text_header(layout, shape):
        pass
    elif insist:
        layout.names = layout.body.pop(0).cells
    elif comment and (names := _uncommented(comment, spaced=spaced)) and _are_names(names, shape):
        layout.names = names.cells
    elif not matrix and _take_counting_header(layout):
        pass
    elif layout.skipped and not spaced:
        _refuse_misfit(layout.skipped[-1], first)
    if layout.names:
        repeats = [row for row in layout.body if row.cells == layout.names and any(map(is_word, row.cells))]
        layout.body = [row for row in layout.body if not repeats or row.cells != layout.names]
        layout.doubts += [f"line {row.line} repeats the header, and is skipped." for row in repeats[:1]]
    if not layout.body:
        raise InputError("there is a header but no rows of data. If there is no header, give --no-header.")


def _has_heading(row: Row, shape: _Shape) -> bool:
    """Whether a row of numbers, such as years or wavelengths, is a header because it also says "class"."""
    return shape.fits(row) and any(
        is_heading(cell) and not shape.recurs(row, k) for k, cell in enumerate(row.cells)
    )


def _is_corner_and_count(row: Row) -> bool:
    """Whether `row` is ",0,1,2", as pandas writes an index and columns that have no names."""
    cells = row.cells[: row.length]
    return len(cells) > 1 and not cells[0] and counts_up(cells[1:], starts=(0,))


def _take_short_header(layout: Layout, shape: _Shape) -> bool:
    """R and printed data frames give the column of row names no heading."""
    numbered = counts_up(layout.body[0].cells, starts=(0,))
    row, body = (layout.body[0], layout.body[1:]) if numbered else (None, layout.body)
    row = row or (layout.skipped[-1] if layout.skipped else None)
    if row is None or not body or not len(row.filled) == len(row.cells) == shape.width - 1:
        return False
    names = [other.cells[0] for other in body]
    if len(set(names)) < len(names) or any(is_number(name) and not name.isdigit() for name in names):
        return False
    if 0 in shape.numeric and not counts_up(names):
        if any(map(is_heading, row.cells[:1])) or not any(map(is_heading, row.cells)):
            return False
    elif len(row.cells) == 1 and shape.width == 2 and not counts_up(names) and row.cells != names:
        return False
    layout.names, layout.body = ["", *row.cells], body
    layout.skipped = [other for other in layout.skipped if other is not row]
    layout.doubts.append(f"line {row.line} has one name fewer than there are columns, so the first has none.")
    return True


def _take_text_header(layout: Layout, shape: _Shape) -> bool:
    def merit(row: Row) -> tuple[int, bool, int]:
        return len(set(filter(is_word, row.cells))), any(map(is_heading, row.cells)), row.line

    candidates = [row for row in layout.skipped[-HEADER_ROWS:] if shape.fits(row)]
    if not candidates:
        return False
    best = max(candidates, key=merit)
    at = layout.skipped.index(best)
    below, layout.skipped = layout.skipped[at + 1 :], layout.skipped[:at]
    while below and any(cell[:1].isdigit() or is_number(cell) for cell in below[-1].cells):
        layout.body.insert(0, below.pop())
    layout.doubts += [f"line {row.line}, below the header, has no numbers and is skipped." for row in below]
    layout.names = best.cells
    return True


def _uncommented(row: Row, *, spaced: bool) -> Row:
    cells = [COMMENT.sub("", row.cells[0], count=1), *row.cells[1:]]
    return Row(row.line, cells[1:] if spaced and not cells[0] else cells)


def _are_names(row: Row, shape: _Shape) -> bool:
    return shape.fits(row) and not any(map(is_number, row.cells))


def _take_counting_header(layout: Layout) -> bool:
    """pandas heads columns that have no names with 0, 1, 2, …, which could also be data."""
    first, rest = layout.body[0], layout.body[1:]
    cells = first.cells[: first.length]
    if len(cells) < 3 or not rest or not counts_up(cells):
        return False
    # pandas writes a whole float as 1.0, so a bare number above a column of floats is its name.
    columns = zip(*(row.cells for row in rest), strict=False)
    above_floats = any(
        all(is_number(c) and not c.lstrip("-").isdigit() for c in column) for column in columns
    )
    above_words = any(map(is_word, rest[0].cells))
    if above_words or (above_floats and cells[0] == "0"):
        layout.names = layout.body.pop(0).cells
        layout.doubts.append(f"line {first.line} is taken as a header. If it is data, give --no-header.")
        return True
    if cells[0] == "0":
        raise InputError(
            f"line {first.line} counts 0, 1, 2, …, so it may be a header. Give --header or --no-header."
        )
    if above_floats:
        layout.doubts.append(f"line {first.line} is taken as data. If it is a header, give --header.")
    return False


def _refuse_misfit(row: Row, first: Row) -> None:
    names = row.filled
    like_names = 2 * len(names) >= first.length and not any(" " in name or is_number(name) for name in names)
    if len(names) > 1 and (like_names or len(names) == len(first.filled) or any(map(is_heading, names))):
        raise RaggedError(
            f"line {row.line} names {row.length} columns, but line {first.line} has {first.length} values. "
            "Mend the header, and quote numbers that hold the separator. If it is a title, give --no-header."
        )


def _doubt_skipped(layout: Layout) -> None:
    if layout.skipped and not layout.names and len(layout.skipped[-1].filled) > 1:
        row = layout.skipped[-1]
        layout.doubts.append(f"line {row.line} ({quoted(' '.join(row.filled))}) is skipped as a title.")


def _drop_footer(layout: Layout, shape: _Shape) -> None:
    while len(layout.body) > 1:
        row = layout.body[-1]
        prose = len(row.filled) == 1 or (len(row.cells) != shape.cells and not shape.is_data(row))
        if not prose or not is_word(row.cells[0]) or row.cells[0][0].isdigit() or shape.recurs(row, 0):
            return
        layout.body.pop()
        layout.doubts.append(f"line {row.line} ({quoted(' '.join(row.filled))}) is skipped as a footnote.")


def _check_lengths(layout: Layout) -> None:
    width = layout.width
    if all(len(row.cells) >= width for row in layout.body):
        return
    usual = Counter(len(row.cells) for row in layout.body).most_common(1)[0][0]
    odd = next((row for row in layout.body if len(row.cells) < usual or row.length > usual), None)
    if odd is None:
        raise RaggedError(f"the header names {width} columns, but the rows have {usual} values. Mend it.")
    raise RaggedError(
        f"line {odd.line} has {len(odd.cells)} values, but other lines have {usual}. Mend the line, or begin "
        "it with # to skip it. A value that holds the separator needs double quotes."
    )
