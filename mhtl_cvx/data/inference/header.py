"""Telling the header from a title and from the first row of data."""

from __future__ import annotations

from mhtl_cvx.data.cells import HEADER_ROWS, counts_up, is_number, is_word, numbered
from mhtl_cvx.data.inference.comments import uncommented
from mhtl_cvx.data.inference.names import is_heading
from mhtl_cvx.data.inference.rows import Layout, RaggedError, Shape
from mhtl_cvx.data.table import Row
from mhtl_cvx.errors import InputError


def take_header(
    layout: Layout, shape: Shape, comment: Row | None, *, insist: bool, spaced: bool, matrix: bool
) -> None:
    first = layout.body[0]
    named_above = any(shape.fits(row) and len(row.filled) >= shape.width - 1 for row in layout.skipped[-1:])
    if not named_above and (_is_corner_and_count(first) or (not matrix and _has_heading(first, shape))):
        layout.names = layout.body.pop(0).cells
    elif _take_short_header(layout, shape, matrix=matrix) or _take_text_header(layout, shape):
        pass
    elif insist or (not shape.numeric and _heads_words(layout)):
        layout.names = layout.body.pop(0).cells
    elif comment and (names := uncommented(comment, spaced=spaced)) and _are_names(names, shape):
        layout.names = names.cells
    elif not matrix and _take_counting_header(layout):
        pass
    elif layout.skipped and not spaced:
        _refuse_misfit(layout.skipped[-1], first)
    if layout.names:
        repeats = [row for row in layout.body if row.cells == layout.names and any(map(is_word, row.cells))]
        layout.body = [row for row in layout.body if not repeats or row.cells != layout.names]
        if repeats:
            layout.skip(f"{numbered([row.line for row in repeats])} repeats the header, and is skipped")
    if not layout.body:
        raise InputError("there is a header but no rows of data. If there is no header, give --no-header.")


def _has_heading(row: Row, shape: Shape) -> bool:
    """Whether a row of numbers, such as years or wavelengths, is a header because it also says "class"."""
    return shape.fits(row) and any(
        is_heading(cell) and not shape.recurs(row, k) for k, cell in enumerate(row.cells)
    )


def _heads_words(layout: Layout) -> bool:
    """Whether the first row of a table of words is its header: categories recur, and names do not."""
    rows = layout.body
    columns = [
        cells for cells in zip(*(row.cells for row in rows), strict=False) if len(set(cells)) < len(cells)
    ]
    recurs = [cells[0] in cells[1:] for cells in columns if cells[0]]
    if not recurs or 0 < 2 * sum(recurs) < len(recurs):
        raise InputError(f"line {rows[0].line} may be a header or data. Give --header or --no-header.")
    if not any(recurs) and not any(cells[1] in cells[2:] for cells in columns):
        layout.doubts.append(f"line {rows[1].line} is like no other row. If it is no data, delete it.")
    return not any(recurs)


def _is_corner_and_count(row: Row) -> bool:
    """Whether `row` is ",0,1,2", as pandas writes an index and columns that have no names."""
    cells = row.cells[: row.length]
    return len(cells) > 1 and not cells[0] and counts_up(cells[1:], starts=(0,))


def _take_short_header(layout: Layout, shape: Shape, *, matrix: bool) -> bool:
    """R and printed data frames give the column of row names no heading."""
    if len(layout.body[0].cells) < shape.width and counts_up(layout.body[0].cells):
        row, body = layout.body[0], layout.body[1:]
    elif layout.skipped:
        row, body = layout.skipped[-1], layout.body
    else:
        return False
    names = [other.cells[0] for other in body]
    if not len(row.filled) == len(row.cells) == shape.width - 1 or len(set(names)) < len(names):
        return False
    if (matrix and len(body) != len(row.cells)) or (len(row.cells) < 2 and row.cells != names):
        return False
    if 0 in shape.numeric and not counts_up(names):
        # Rows that were shuffled or filtered keep their numbers, but so would a title over measurements.
        if not all(name.isdigit() for name in names) or not any(map(is_heading, row.cells[1:])):
            return False
        layout.doubts.append(
            f"line {row.line} has no name for the first column, which is taken as row names."
        )
    layout.names, layout.body = ["", *row.cells], body
    layout.skipped = [other for other in layout.skipped if other is not row]
    return True


def _take_text_header(layout: Layout, shape: Shape) -> bool:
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
    for row in below:
        layout.skip(f"line {row.line}, below the header, has no numbers and is skipped")
    if any(map(is_number, best.cells)) and not any(map(is_heading, best.cells)):
        layout.doubts.append(f"line {best.line} is taken as a header. If it is data, give --no-header.")
    layout.names = best.cells
    return True


def _are_names(row: Row, shape: Shape) -> bool:
    return shape.fits(row) and not any(map(is_number, row.cells))


def _take_counting_header(layout: Layout) -> bool:
    """pandas heads columns that have no names with 0, 1, 2, …, which could also be data."""
    first, rest = layout.body[0], layout.body[1:]
    cells = first.cells[: first.length]
    if not rest or not counts_up(cells):
        return False
    # pandas writes a whole float as 1.0, so a bare number above a column of floats is its name.
    columns = zip(*(row.cells for row in rest), strict=False)
    floats = [all(is_number(c) and not c.lstrip("-").isdigit() for c in column) for column in columns]
    if len(cells) < 3 and not (all(floats) and cells[0] == "0"):
        return False
    above_floats = any(floats)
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
