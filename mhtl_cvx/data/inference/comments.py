"""Telling a comment from a row whose first cell begins with #, % or //."""

from __future__ import annotations

from mhtl_cvx.data.cells import COMMENT, is_missing, is_number, numbered, skipped_comments
from mhtl_cvx.data.inference import names
from mhtl_cvx.data.inference.rows import Layout, Shape
from mhtl_cvx.data.table import Row


def remove_comments(layout: Layout, shape: Shape, *, given: bool | None, spaced: bool) -> dict[int, Row]:
    """Take the comments out of `layout`, by line. `given` says what a line is that could be either."""
    marked = [row for row in layout.body if row.is_marked and not is_missing(row.cells[0])]
    measured = bool(marked) and 0 in shape.numeric and not _has_identifiers(layout.body)
    kept: list[int] = []
    skipped: list[int] = []
    unsure = set()
    for row in marked:
        bare, first = uncommented(row, spaced=spaced), row.cells[0]
        rest = COMMENT.sub("", first, count=1)
        glued = not first.removesuffix(rest).endswith((" ", "\t"))
        if not _is_like_data(row._replace(cells=["", *row.cells[1:]]), shape, spaced):
            skipped += [row.line] * _is_like_data(bare, shape, spaced)
            continue
        likely = glued and not (measured and (rest or spaced))
        (kept if row.quoted or (likely if given is None else not given) else skipped).append(row.line)
        plain_row = glued and 0 not in shape.numeric and (rest or not spaced)
        plain_comment = not glued and (0 in shape.numeric or is_number(rest))
        if given is None and not (row.quoted or plain_row or plain_comment):
            unsure.add(row.line)
    layout.remarks += skipped_comments(skipped)
    layout.remarks += [f"{numbered(kept)} could be comments, read as data"] * bool(kept)
    if lines := sorted(unsure.intersection(skipped)):
        layout.doubts.append(f"{numbered(lines)}: skipped as comments. If they are data, give --no-comments.")
    if lines := sorted(unsure.intersection(kept)):
        layout.doubts.append(f"{numbered(lines)}: read as data. If they are comments, give --comments.")
    comments = {row.line: row for row in marked}
    for line in kept:
        del comments[line]
    layout.body = [row for row in layout.body if row.line not in comments]
    return comments


def uncommented(row: Row, *, spaced: bool) -> Row:
    cells = [COMMENT.sub("", row.cells[0], count=1), *row.cells[1:]]
    return Row(row.line, cells[1:] if spaced and not cells[0] else cells)


def _is_like_data(row: Row, shape: Shape, spaced: bool) -> bool:
    """Between spaces, prose such as "rows: 3" has as many numbers as words, so a tie is not enough."""
    numbers, words = shape.tally(row)
    only_gaps = not words and 0 not in shape.numeric and row.length > 1
    return shape.is_whole(row) and (numbers >= max(words + spaced, 1) or only_gaps)


def _has_identifiers(rows: list[Row]) -> bool:
    """Whether the first column numbers the rows, so that #7 may be one of its values."""
    cells = [COMMENT.sub("", row.cells[0], count=1) for row in rows]
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 20]
    named = any(names.is_identifier(cell) for cell in cells if " " not in cell)
    return named or (len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers))))
