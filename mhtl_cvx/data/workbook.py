"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import io
from typing import Any

from mhtl_cvx.data.cells import PADDING, Stored, is_number, quoted, spell
from mhtl_cvx.data.grid import to_table
from mhtl_cvx.data.layout import find_layout
from mhtl_cvx.data.limits import MAX_FILE_ROWS, MAX_VALUES, check_count, check_shape
from mhtl_cvx.data.opening import decoding
from mhtl_cvx.data.rows import Row
from mhtl_cvx.data.table import Reading, Table
from mhtl_cvx.errors import InputError

EXCEL_ROWS = 2**20
"""No sheet has more, and formatting alone can reach the last of them."""


def read_workbook(content: bytes, reading: Reading) -> Table:
    """The table on the sheet that `reading` names, or on the only visible sheet that has one."""
    try:
        import openpyxl
    except ImportError:
        raise InputError(
            "xlsx files need openpyxl: pip install 'mhtl-cvx[formats]'. Or save as CSV."
        ) from None
    with decoding("workbook"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        title, rows = _choose_sheet(book.worksheets, reading)
    width = max((len(row.cells) for row in rows), default=0)
    check_shape(len(rows), width)
    margin = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    rows = [Row(row.line, row.cells[margin:] + [""] * (width - len(row.cells))) for row in rows]
    layout = find_layout(rows, header=reading.header, matrix=reading.matrix)
    table = to_table(layout, reading, f"xlsx, sheet {quoted(title)}")
    table.line_word = "row"
    for column in table.columns:
        column.position += margin
    return table


def _choose_sheet(sheets: list[Any], reading: Reading) -> tuple[str, list[Row]]:
    titles = ", ".join(quoted(sheet.title) for sheet in sheets)
    if reading.sheet is not None:
        named = [sheet for sheet in sheets if sheet.title == reading.sheet]
        placed = [sheet for k, sheet in enumerate(sheets, start=1) if str(k) == reading.sheet]
        if not named + placed:
            raise InputError(f"--sheet {reading.sheet}: there is no such sheet. There are {titles}.")
        return (named + placed)[0].title, _rows((named + placed)[0])
    found: list[tuple[str, list[Row]]] = []
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        rows = _rows(sheet)
        if len(visible) == 1 or sum(any(map(is_number, row.cells)) for row in rows) > 1:
            found.append((sheet.title, rows))
        if len(found) > 1:
            remedy = "Save the matrix alone" if reading.matrix else "Choose one with --sheet"
            raise InputError(f"several sheets hold numbers. {remedy}: there are {titles}.")
    if not found:
        raise InputError(f"no visible sheet holds a table of numbers. There are {titles}.")
    return found[0]


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some writers state a wrong size, and openpyxl would stop there.
    rows: list[Row] = []
    seen = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        seen += len(values)
        check_count(line, EXCEL_ROWS, "rows")
        check_count(seen, 2 * MAX_VALUES, "cells")
        if any(value is not None for value in values):
            row = Row(line, [_text(value) for value in values])
            rows += [Row(line, row.cells[: row.length])] if row.length else []
            check_count(len(rows), MAX_FILE_ROWS, "rows")
    return rows


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Stored(value if isinstance(value, int) else spell(value))
    return "" if value is None else str(value).strip(PADDING)
