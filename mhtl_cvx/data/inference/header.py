"""Telling the header from a title and from the first row, in every kind of file."""

from __future__ import annotations

from mhtl_cvx.data.cells import HEADER_ROWS, counts_up, is_number, is_value, is_word, numbered, quoted
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.comments import uncommented
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.names import is_heading
from mhtl_cvx.data.inference.rows import Layout, RaggedError, Shape
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Row
from mhtl_cvx.errors import InputError


def take_header(layout: Layout, shape: Shape, comment: Row | None, reading: Reading, *, spaced: bool) -> None:
    """Set the names of `layout`, if it has a header. `comment` is the one just above its first row."""
    if reading.header is False:
        while layout.skipped and shape.fits(layout.skipped[-1]):
            layout.body.insert(0, layout.skipped.pop())
        return
    first = layout.body[0]
    named_above = any(shape.fits(row) and len(row.filled) >= shape.width - 1 for row in layout.skipped[-1:])
    labelled = reading.content in ("data", "labels")
    headed = _is_corner_and_count(first) or (labelled and _has_heading(first, shape, reading))
    if headed and not named_above:
        layout.names = layout.body.pop(0).cells
    elif _take_short_header(layout, shape, reading, spaced) or _take_text_header(layout, shape, reading):
        pass
    elif reading.header or (not shape.numeric and _heads_words(layout)):
        layout.names = layout.body.pop(0).cells
    elif comment and (names := uncommented(comment, spaced=spaced)) and _are_names(names, shape):
        layout.names = names.cells
    elif _is_header_of_numbers(layout, reading):
        layout.names = layout.body.pop(0).cells
    elif layout.skipped and not spaced:
        _refuse_misfit(layout.skipped[-1], first)
    if reading.content == "list" and layout.body:
        _doubt_count_line(layout, reading)
    skip_repeated_header(layout)
    if not layout.body:
        raise InputError("there is a header but no rows of data. If there is no header, give --no-header.")


def skip_repeated_header(layout: Layout) -> None:
    """Files that were joined end to end keep their headers."""
    if layout.names:
        repeats = [row for row in layout.body if row.cells == layout.names and any(map(is_word, row.cells))]
        layout.body = [row for row in layout.body if not repeats or row.cells != layout.names]
        if repeats:
            layout.skip(f"{numbered([row.line for row in repeats])} repeats the header, and is skipped")


def take_header_of_labels(layout: Layout, n: int) -> None:
    """Set the name of a single column that should hold `n` labels, if it has a header."""
    first, *rest = [row.cells[0] for row in layout.body]
    if not rest or first in rest:
        return
    one_too_many = len(rest) == n
    over_numbers = is_word(first) and all(map(is_number, rest))
    likely = is_heading(first) or over_numbers or (one_too_many and is_word(first) != is_word(rest[0]))
    if likely or (one_too_many and is_word(first)):
        layout.names = layout.body.pop(0).cells
        if not likely:
            layout.doubts.append(
                f"{quoted(first)} is taken as a header. If it is a label, there is one too many."
            )


def check_first_label(frame: Frame, column: Column, texts: list[str]) -> None:
    """A header such as "400,410,420,cultivar" passes for data with a class of its own."""
    rest = texts[1:]
    if texts[0] in rest or 2 * len(set(rest)) > len(rest):
        return
    found = f"{frame.place(0, column)}: {quoted(texts[0])} is in no other row"
    if column.words[0] and not column.words[1:].any():
        raise InputError(f"{found}, so this may be a header. Give --header or --no-header.")
    frame.doubts.append(f"{found}. If this is a header, give --header.")


def is_expected(cell: str, reading: Reading) -> bool:
    """Whether `cell` is far more likely to be in the header of this file than in its rows."""
    return is_heading(cell) or (reading.expects(cell) and not is_number(cell))


def _has_heading(row: Row, shape: Shape, reading: Reading) -> bool:
    """Whether a row of numbers, such as years or wavelengths, is a header because it also says "class"."""
    return shape.fits(row) and any(
        is_expected(cell, reading) and not shape.recurs(row, k) for k, cell in enumerate(row.cells)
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


def _take_short_header(layout: Layout, shape: Shape, reading: Reading, spaced: bool) -> bool:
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
    if reading.content == "matrix" and len(body) != len(row.cells):
        return False
    if len(row.cells) < 2 and row.cells != names:
        return False
    if reading.content == "list":
        # Every column of a list may count up, so the one without a name could as well be the last.
        as_r_writes = all(other.quoted for other in body) and all(name.isdigit() for name in names)
        from_one = counts_up(names, starts=(1,))
        likely = as_r_writes or from_one
        sure = as_r_writes and from_one
        if not likely and not spaced:
            raise InputError(
                f"line {row.line} names {row.length} columns, which is one name too few. Name every column."
            )
    else:
        sure = 0 not in shape.numeric or counts_up(names)
        # Rows that were shuffled or filtered keep their numbers, but so would a title over measurements.
        likely = sure or (all(name.isdigit() for name in names) and any(map(is_heading, row.cells[1:])))
    if not likely:
        return False
    if not sure:
        layout.doubts.append(
            f"line {row.line} has no name for the first column, which is taken as row names."
        )
    layout.names, layout.body = ["", *row.cells], body
    layout.skipped = [other for other in layout.skipped if other is not row]
    return True


def _take_text_header(layout: Layout, shape: Shape, reading: Reading) -> bool:
    # A row of unknown identifiers has only words too, and must stay to be refused.
    names_rows = reading.identifier is not None and reading.content != "data"

    def merit(row: Row) -> tuple[int, bool, int]:
        return len(set(filter(is_word, row.cells))), any(map(is_heading, row.cells)), row.line

    candidates = [row for row in layout.skipped[0 if names_rows else -HEADER_ROWS :] if shape.fits(row)]
    if not candidates:
        return False
    if names_rows:
        best = max(candidates, key=lambda row: sum(is_expected(cell, reading) for cell in row.cells))
    else:
        best = max(candidates, key=merit)
    at = layout.skipped.index(best)
    below, layout.skipped = layout.skipped[at + 1 :], layout.skipped[:at]
    while below and (names_rows or any(cell[:1].isdigit() or is_value(cell) for cell in below[-1].cells)):
        layout.body.insert(0, below.pop())
    for row in below:
        layout.skip(f"line {row.line}, below the header, has no numbers and is skipped")
    if any(map(is_value, best.cells)) and not any(map(is_heading, best.cells)):
        layout.doubts.append(f"line {best.line} is taken as a header. If it is data, give --no-header.")
    layout.names = best.cells
    return True


def _are_names(row: Row, shape: Shape) -> bool:
    return shape.fits(row) and not any(map(is_number, row.cells))


def _is_header_of_numbers(layout: Layout, reading: Reading) -> bool:
    """pandas heads columns that have no names with 0, 1, 2, …, which could also be the first row."""
    first = layout.body[0]
    cells = first.cells[: first.length]
    if reading.content == "matrix":
        return _numbers_matrix(layout.body, reading.width)
    if reading.content == "data":
        return _numbers_data(layout)
    if len(cells) < 2 or not counts_up(cells, starts=(0,)):
        return False
    if reading.content == "list":
        layout.doubts.append(
            f"line {first.line} is taken as the rows ({', '.join(cells)}), though pandas writes a header "
            "like it. To be sure, give the file a header of words."
        )
        return False
    if len(layout.body) - 1 != reading.data_rows:
        return False
    layout.doubts.append(f"line {first.line} is taken as a header. If it is a label, there is one too many.")
    return True


def _numbers_matrix(rows: list[Row], size: int | None) -> bool:
    """Whether the first row numbers the columns of a matrix: it is one too many, or repeats the row names."""
    margin = min(row.cells.index(row.filled[0]) for row in rows)
    cells = rows[0].cells[margin : rows[0].length]
    row_names = ["".join(row.cells[margin : margin + 1]) for row in rows[1:]]
    if not row_names:
        return False
    corner, *names = cells
    if not is_number(corner) and names == row_names:
        return len(cells) != size  # Or a NaN in the first cell would pass for the corner.
    if 2 * sum(map(is_word, row_names)) > len(row_names):
        return bool(names) and counts_up(names) and (not corner or len(row_names) == len(names))
    return len(row_names) == len(cells) and counts_up(cells)


def _doubt_count_line(layout: Layout, reading: Reading) -> None:
    """Graph formats begin with the numbers of nodes and of edges, which look like a pair."""
    first = layout.body[0]
    below = str(len(layout.body) - 1)
    sizes = below in first.filled and {below, str(reading.data_rows)}.issuperset(first.filled)
    shape = first.filled == [below, str(first.length)]
    if not layout.names and len(layout.body) > 2 and (sizes or shape):
        layout.doubts.append(
            f"line {first.line} ({quoted(' '.join(first.filled))}) is taken as part of the list, though it "
            f"may count the {below} lines below it. If so, delete it."
        )


def _numbers_data(layout: Layout) -> bool:
    """Whether the first row numbers the columns of labelled data, by how the rows below it are written."""
    first, rest = layout.body[0], layout.body[1:]
    cells = first.cells[: first.length]
    if len(cells) > 3 and is_word(cells[0]) and counts_up(cells[1:], starts=(0,)):
        layout.doubts.append(f"line {first.line} is taken as data. If it is a header, give --header.")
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
