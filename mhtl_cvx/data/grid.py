"""From rows of text cells to a table."""

from __future__ import annotations

from mhtl_cvx.data import names
from mhtl_cvx.data.cells import canonical
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.numbers import read_columns
from mhtl_cvx.data.rows import Layout
from mhtl_cvx.data.table import Column, Reading, Table

MOST_INDEX_REPEATS = 3
"""Data frames joined end to end repeat their row numbers, but less often than classes repeat."""


def to_table(layout: Layout, reading: Reading, kind: str, *, delimiter: str = "") -> Table:
    """The table that `layout` describes. Columns with neither a name nor a value are left out."""
    width = layout.width
    check_shape(len(layout.body), width)
    headings = [canonical(name) for name in layout.names] + [""] * width
    by_column = zip(*(row.cells[:width] for row in layout.body), strict=True)
    texts = [(k + 1, headings[k], cells) for k, cells in enumerate(by_column) if headings[k] or any(cells)]
    columns, doubts = read_columns(texts, decimal=reading.decimal, delimiter=delimiter, matrix=reading.matrix)
    table = Table(columns, [row.line for row in layout.body], kind, doubts=layout.doubts + doubts)
    table.header_unsure = not layout.names and reading.header is None
    if layout.skipped:
        table.remarks.append(f"{len(layout.skipped)} line(s) above the table skipped")
    if layout.names and len(columns) > 1 and names.is_index(columns[0].name):
        if _holds_row_names(columns[0]):
            table.index = columns[0]
        elif not reading.matrix and columns[0].kind != "text":
            table.doubts.append(
                f"{columns[0].title} has no name. If it is no feature, give --drop {columns[0].position}."
            )
    return table


def _holds_row_names(column: Column) -> bool:
    rows = len(column.values)
    if column.kind == "whole":
        return column.distinct * MOST_INDEX_REPEATS >= rows and _starts_afresh(column)
    return column.kind != "real" and column.distinct == rows


def _starts_afresh(column: Column) -> bool:
    """Whether no row repeats the one before, as labels would."""
    return bool((column.values[1:] != column.values[:-1]).all())
