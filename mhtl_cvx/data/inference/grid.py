"""From rows of text cells to columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mhtl_cvx.data.cells import Missing, canonical, is_word, numbered
from mhtl_cvx.data.inference import names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.layout import continue_layout, find_layout
from mhtl_cvx.data.inference.numbers import read_columns
from mhtl_cvx.data.inference.rows import Layout, RaggedError
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Grid, Row
from mhtl_cvx.errors import InputError

MOST_INDEX_REPEATS = 3
"""Data frames joined end to end repeat their row numbers, but less often than classes repeat."""


def from_grid(grid: Grid, kind: str, reading: Reading) -> Frame:
    """The table in `grid`, or in another split of its lines where only that has rows of equal length."""
    if reading.transpose:
        return _transposed(grid, kind, reading)
    try:
        layout = _lay_out(grid, reading)
    except RaggedError:
        if other := _other_split(grid, reading):
            return _to_frame(*other, reading)
        raise
    # In aligned columns a name may hold a space, and the header would pass for a title.
    if (
        grid.separator == " "
        and layout.skipped
        and not layout.names
        and (other := _other_split(grid, reading))
    ):
        aligned = other[0]
        if aligned.names and len(aligned.body) == len(layout.body) and aligned.width > 1:
            return _to_frame(*other, reading)
    return _to_frame(layout, grid, kind, reading)


def _transposed(grid: Grid, kind: str, reading: Reading) -> Frame:
    """The table whose rows are the columns of `grid`. A line of words is one of them, like any other."""
    layout = _lay_out(grid, replace(reading, header=False))
    columns = zip(*(row.cells[: layout.width] for row in layout.body), strict=True)
    rows = [Row(grid.margin + k + 1, list(cells)) for k, cells in enumerate(columns) if any(cells)]
    separator = grid.separator.replace(" ", ",")  # The cells are split already, so none is prose.
    frame = from_grid(Grid(rows, separator), kind, replace(reading, transpose=False))
    frame.remarks += layout.remarks
    frame.doubts += layout.doubts
    return frame


def continue_grid(grid: Grid, first: Frame, reading: Reading) -> Frame:
    """A later piece of a long file, with the columns of its `first`."""
    assert first.layout is not None
    layout = continue_layout(_marked(grid, reading), first.layout, reading, spaced=grid.separator == " ")
    names = {column.position: column.name for column in first.columns}
    texts = []
    for k, cells in enumerate(zip(*(row.cells for row in layout.body), strict=False)):
        if k + 1 in names:
            texts.append((k + 1, names[k + 1], cells))
        elif any(cells):
            line = next(row.line for row in layout.body if row.cells[k])
            raise InputError(
                f"line {line} has a value in column {k + 1}, which has no name and is empty in the first "
                f"{len(first.lines):,} rows. Name the column, or delete the value."
            )
    return _frame(texts, layout, grid, first.format, reading)


def _marked(grid: Grid, reading: Reading) -> list[Row]:
    """The rows, with the words of `--missing` marked as such."""
    if marks := {mark: Missing(mark) for mark in reading.missing or () if is_word(mark)}:
        return [row._replace(cells=[marks.get(cell, cell) for cell in row.cells]) for row in grid.rows]
    return grid.rows


def _lay_out(grid: Grid, reading: Reading) -> Layout:
    return find_layout(_marked(grid, reading), reading, spaced=grid.separator == " ")


def _other_split(grid: Grid, reading: Reading) -> tuple[Layout, Grid, str] | None:
    for other in grid.others():
        assert isinstance(other.content, Grid)
        try:
            return _lay_out(other.content, reading), other.content, other.format
        except InputError:
            continue
    return None


def _to_frame(layout: Layout, grid: Grid, kind: str, reading: Reading) -> Frame:
    width = layout.width
    check_shape(len(layout.body), width, reading.most_rows)
    headings = [canonical(name) for name in layout.names] + [""] * width
    by_column = zip(*(row.cells[:width] for row in layout.body), strict=True)
    every = [(grid.margin + k + 1, headings[k], cells) for k, cells in enumerate(by_column)]
    texts = [text for text in every if text[1] or any(text[2])]
    frame = _frame(texts, layout, grid, kind, reading)
    columns = frame.columns
    frame.header_unsure = not layout.names and reading.header is None
    if empty := [position for position, name, cells in every if not name and not any(cells)]:
        frame.remarks.append(f"{numbered(empty, 'column')} empty, skipped")
    first = columns[0]
    if layout.names and len(columns) > 1 and names.is_index(first.name):
        if _holds_row_names(first):
            frame.index = first
        elif reading.content == "data" and first.kind != "text":
            frame.doubts.append(
                f"{first.title} has no name. If it is no feature, give --drop {first.position}."
            )
    elif len(columns) > 1 and names.is_identifier(first.name) and first.kind == "whole" and first.words.any():
        frame.index = first  # Such as 6, #7, 8: it could not be a feature.
    return frame


def _frame(
    texts: Sequence[tuple[int, str, Sequence[str]]], layout: Layout, grid: Grid, kind: str, reading: Reading
) -> Frame:
    """A column for each (position, name, cells)."""
    columns, doubts, decimal = read_columns(
        texts, decimal=reading.decimal, delimiter=grid.separator, takes_options=reading.takes_options
    )
    for column in columns:
        column.mark_missing(reading.missing)
    lines = [row.line for row in layout.body]
    doubts = layout.doubts + doubts
    return Frame(columns, lines, kind, layout=layout, decimal=decimal, remarks=layout.remarks, doubts=doubts)


def _holds_row_names(column: Column) -> bool:
    rows = len(column.values)
    if column.kind == "whole":
        return column.distinct * MOST_INDEX_REPEATS >= rows and _starts_afresh(column)
    return column.kind != "real" and column.distinct == rows


def _starts_afresh(column: Column) -> bool:
    """Whether no row repeats the one before, as labels would."""
    return bool((column.values[1:] != column.values[:-1]).all())
