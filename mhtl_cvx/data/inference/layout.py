"""Finding the table among rows of cells: what is a title, a comment, the header, the data."""

from __future__ import annotations

import re
from collections import Counter

from mhtl_cvx.data.cells import is_word, quoted
from mhtl_cvx.data.inference.comments import remove_comments
from mhtl_cvx.data.inference.header import skip_repeated_header, take_header
from mhtl_cvx.data.inference.rows import Layout, RaggedError, Shape
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Row
from mhtl_cvx.errors import InputError

SCALE = re.compile(r"1\.0+[eE][+-]?\d+ *\*")
BLOCK = re.compile(r"Columns? \d+(?: (?:through|and|to) \d+)?:?")
"""What MATLAB, Octave and LibTorch print above the numbers when they display a matrix."""


def find_layout(rows: list[Row], reading: Reading, *, spaced: bool) -> Layout:
    """Sort `rows`, none of them empty. `spaced` says that prose splits into cells too."""
    _refuse_display(rows)
    shape = Shape(rows)
    layout = Layout(rows, shape)
    comments = remove_comments(layout, shape, given=reading.comments, spaced=spaced)
    rows = layout.body
    if not rows:
        raise InputError("every line is a comment. Remove the marks in front of the data.")
    start = next((k for k, row in enumerate(rows) if shape.is_clean(row)), len(rows) - 1)
    while start and shape.is_data(rows[start - 1]):
        start -= 1
    layout.body, layout.skipped = rows[start:], rows[:start]
    take_header(layout, shape, comments.get(rows[start].line - 1), reading, spaced=spaced)
    if layout.skipped:
        layout.remarks.append(f"{len(layout.skipped)} line(s) above the table skipped")
    _doubt_skipped(layout)
    _drop_footer(layout, shape, keep=1)
    _check_lengths(layout)
    return layout


def continue_layout(rows: list[Row], first: Layout, reading: Reading, *, spaced: bool) -> Layout:
    """Sort the `rows` of a later piece of the file whose `first` piece is laid out. None is a title."""
    assert first.shape is not None
    layout = Layout(rows, first.shape, first.names)
    remove_comments(layout, first.shape, given=reading.comments, spaced=spaced)
    skip_repeated_header(layout)
    _drop_footer(layout, first.shape, keep=0)
    width = first.width
    for row in layout.body:
        if len(row.cells) < width or row.length > width:
            raise _ragged(row, width)
    return layout


def _refuse_display(rows: list[Row]) -> None:
    """A copy of what MATLAB shows is not the table: it would pass for one, under a title."""
    texts = {row.line: " ".join(row.filled) for row in rows if row.cells[0].startswith(("1.0", "Column"))}
    scales = [line for line, text in texts.items() if SCALE.fullmatch(text)]
    blocks = [line for line, text in texts.items() if BLOCK.fullmatch(text)]
    if scales or len(blocks) > 1:
        line = scales[0] if scales else blocks[1]
        cause = "multiplies the numbers below it" if scales else "begins another block of columns"
        raise InputError(
            f"line {line} ({quoted(texts[line])}) {cause}, as in MATLAB's display, which also rounds them. "
            "Save the numbers themselves, with save or writematrix."
        )


def _doubt_skipped(layout: Layout) -> None:
    """Without a header below it, a line of several cells or several numbers may have been meant as data."""
    for row in reversed(layout.skipped if not layout.names else []):
        text = " ".join(row.filled)
        if len(row.filled) > 1 or len(re.findall(r"\d+", text)) > 1:
            layout.doubts.append(f"line {row.line} ({quoted(text)}) is skipped as a title.")
            return


def _drop_footer(layout: Layout, shape: Shape, *, keep: int) -> None:
    while len(layout.body) > keep:
        row = layout.body[-1]
        prose = len(row.filled) == 1 or (len(row.cells) != shape.cells and not shape.is_data(row))
        if not prose or not is_word(row.cells[0]) or row.cells[0][0].isdigit() or shape.recurs(row, 0):
            return
        layout.body.pop()
        layout.skip(f"line {row.line} ({quoted(' '.join(row.filled))}) is skipped as a footnote")


def _check_lengths(layout: Layout) -> None:
    width = layout.width
    if all(len(row.cells) >= width for row in layout.body):
        return
    usual = Counter(len(row.cells) for row in layout.body).most_common(1)[0][0]
    odd = next((row for row in layout.body if len(row.cells) < usual or row.length > usual), None)
    if odd is None:
        raise RaggedError(f"the header names {width} columns, but the rows have {usual} values. Mend it.")
    raise _ragged(odd, usual)


def _ragged(odd: Row, usual: int) -> RaggedError:
    return RaggedError(
        f"line {odd.line} has {len(odd.cells)} values, but other lines have {usual}. Mend the line, or begin "
        "it with # to skip it. A value that holds the separator needs double quotes."
    )
