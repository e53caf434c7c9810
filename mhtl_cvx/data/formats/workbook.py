"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import io
import re
import zipfile
from typing import Any

from mhtl_cvx.data.cells import PADDING, Missing, Stored, Text, is_number, quoted, spell
from mhtl_cvx.data.formats.opening import decoding
from mhtl_cvx.data.limits import MAX_VALUES, SPARE_ROWS, check_count, check_shape
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Grid, Row, Table
from mhtl_cvx.errors import InputError

EXCEL_ROWS = 2**20
"""No sheet has more, and formatting alone can reach the last of them."""


STRICT = b"purl.oclc.org/ooxml/"
NAMESPACES = re.compile(re.escape(STRICT) + rb"(\w+)/")
"""Strict Open XML differs from the usual kind, which openpyxl reads, in the names of these."""

FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
NEVER_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')
"""A program that cannot compute formulas sets this, and may store 0 for each."""


class Unsaved(Missing):
    why = " A formula has no value until a spreadsheet saves it."


def read_workbook(archive: zipfile.ZipFile, content: bytes, reading: Reading) -> Table:
    """The cells of the sheet that `reading` names, or of the only visible sheet that has a table."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise InputError("xlsx files need openpyxl: pip install openpyxl. Or save as CSV.") from None
    with decoding("workbook"):
        parts = {name: archive.read(name) for name in archive.namelist()}
        if STRICT in parts.get("_rels/.rels", b""):
            content = _transitional(parts)
        options = {"read_only": True, "keep_links": False}
        book = load_workbook(io.BytesIO(content), data_only=True, **options)
        title, rows = _choose_sheet(book.worksheets, reading)
        if any(FORMULA.search(part) for name, part in parts.items() if "worksheets/" in name):
            formulas = load_workbook(io.BytesIO(content), **options)[title]
            stale = bool(NEVER_COMPUTED.search(parts.get("xl/workbook.xml", b"")))
            rows = _with_unsaved(rows, book[title], formulas, stale=stale)
    width = max((len(row.cells) for row in rows), default=0)
    check_shape(len(rows) - SPARE_ROWS, width, reading.most_rows)
    margin = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    rows = [Row(row.line, row.cells[margin:] + [""] * (width - len(row.cells))) for row in rows]
    return Table(f"xlsx, sheet {quoted(title)}", Grid(rows, margin=margin), "row")


def _transitional(parts: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, NAMESPACES.sub(rb"schemas.openxmlformats.org/\1/2006/", part))
    return stream.getvalue()


def _with_unsaved(rows: list[Row], values: Any, formulas: Any, *, stale: bool) -> list[Row]:
    """`rows`, with each formula that has no saved value marked as such."""
    formulas.reset_dimensions()
    found = [
        (formula, value)
        for pair in zip(formulas.iter_rows(), values.iter_rows(), strict=True)
        for formula, value in zip(*pair, strict=True)
        if formula.data_type == "f" and (value.value is not None or value.data_type == "n")
    ]
    placeholders = stale and not any(value.value for _, value in found)
    by_line = {row.line: row.cells for row in rows}
    for formula, value in found:
        if value.value is None or placeholders:
            cells = by_line.setdefault(formula.row, [])
            cells += [""] * (formula.column - len(cells))
            cells[formula.column - 1] = Unsaved(formula.value if isinstance(formula.value, str) else "=")
    return [Row(*pair) for pair in sorted(by_line.items())]


def _choose_sheet(sheets: list[Any], reading: Reading) -> tuple[str, list[Row]]:
    titles = ", ".join(quoted(sheet.title) for sheet in sheets)
    if reading.sheet is not None:
        named = [sheet for sheet in sheets if sheet.title == reading.sheet]
        placed = [sheet for k, sheet in enumerate(sheets, start=1) if str(k) == reading.sheet]
        if not named + placed:
            raise InputError(f"--sheet {reading.sheet}: there is no such sheet. There are {titles}.")
        return (named + placed)[0].title, _rows((named + placed)[0], reading.most_rows)
    found: list[tuple[str, list[Row]]] = []
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        rows = _rows(sheet, reading.most_rows)
        if len(visible) == 1 or sum(any(map(is_number, row.cells)) for row in rows) > 1:
            found.append((sheet.title, rows))
        if len(found) > 1:
            remedy = "Choose one with --sheet" if reading.content == "data" else "Name one, as in FILE:SHEET"
            raise InputError(f"several sheets hold numbers. {remedy}: there are {titles}.")
    if not found:
        raise InputError(
            f"no visible sheet holds a table of numbers. Choose one with --sheet: there are {titles}."
        )
    return found[0]


def _rows(sheet: Any, most_rows: int) -> list[Row]:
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
            check_count(len(rows) - SPARE_ROWS, most_rows, "rows")
    return rows


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Stored(value if isinstance(value, int) else spell(value))
    return "" if value is None else Text(str(value).strip(PADDING))
