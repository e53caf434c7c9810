"""The column that `--id` names, and finding its rows from another file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mhtl_cvx.data.cells import Identifier, canonical, is_number, quoted, spell
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.fields import refuse_unusable
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.header import is_expected
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Grid, Table
from mhtl_cvx.errors import InputError

WITH_POINT = re.compile(r"-?\d{1,16}\.\d{1,30}([eE]\+?\d\d?)?", re.ASCII)
"""How pandas and NumPy write a whole number that was kept as a float, such as 7.0 or 7.000e+00."""

PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
"""One that fits in 64 bits, and loses nothing as a number."""


def key(cell: str) -> str:
    """What identifiers are compared by: their text, so 007 is not 7. Only 7.0 is."""
    if WITH_POINT.fullmatch(cell) and (value := float(cell)).is_integer() and abs(value) < 2**53:
        return spell(value)
    return canonical(cell)


def choose(frame: Frame, wanted: str) -> None:
    """Make the column `wanted` the identifier of `frame`, unless a variable beside its columns already is."""
    column = frame.identifier or frame.find(wanted, "--id")
    frame.identifier = column
    frame.unused[column] = "the identifier"
    frame.rows_by_id = index_rows(frame, column)


def index_rows(frame: Frame, column: Column) -> dict[str, int]:
    """The row of each identifier in `column`. None may be missing or repeated."""
    rows: dict[str, int] = {}
    for row, name in enumerate(_keys(frame, column)):
        if rows.setdefault(name, row) != row:
            raise InputError(
                f"{frame.place(row, column)}: the identifier {quoted(column.cell(row))} is also in "
                f"{frame.line_word} {frame.lines[rows[name]]}. Give each row one of its own."
            )
    return rows


def rows_named(frame: Frame, column: Column, data: Frame) -> np.ndarray:
    """The row of `data` that each cell of `column` names."""
    assert data.identifier is not None
    rows = np.array([data.rows_by_id.get(name, -1) for name in _keys(frame, column)], dtype=np.intp)
    if (rows < 0).any():
        row = int(rows.argmin())
        raise InputError(
            f"{frame.place(row, column)}: no row of DATA has the identifier {quoted(column.cell(row))}. "
            f"They are in its {data.identifier.title}, such as {quoted(data.identifier.cell(0))}. Mend the "
            "cell, or delete the row."
        )
    return rows


def _keys(frame: Frame, column: Column) -> list[str]:
    refuse_unusable(column, "an identifier")
    if column.unnamed.any():
        row = int(column.unnamed.argmax())
        cell = column.cell(row)
        raise InputError(
            f"{frame.place(row, column)}: the identifier is missing "
            f"({quoted(cell) if cell else 'an empty cell'}). Fill it in."
        )
    return [key(column.cell(row)) for row in range(len(column.values))]


def count_known(column: Column, data: Frame) -> int:
    """How many of the identifiers of `data` occur in `column`."""
    return len(data.rows_by_id.keys() & {key(column.cell(row)) for row in range(len(column.values))})


def reading_beside(data: Frame, reading: Reading, headings: Sequence[str]) -> Reading:
    """`reading`, for a file that names the rows of `data` by their identifiers, if they have any."""
    if data.identifier is None:
        return reading
    return replace(
        reading, identifier=data.identifier.name, identifiers=data.rows_by_id, headings=tuple(headings)
    )


def mark_known(table: Table, reading: Reading) -> Table:
    """`table`, with the identifiers of DATA marked, so that they are taken for no header or comment.

    A first row of nothing but expected names stays as it is, since i and j may be identifiers too.
    """
    grid = table.content
    if not isinstance(grid, Grid) or not reading.identifiers:
        return table

    def marked(cell: str) -> str:
        return Identifier(cell) if canonical(cell) in reading.identifiers and not is_number(cell) else cell

    header = [row for row in grid.rows[:1] if all(is_expected(cell, reading) for cell in row.filled)]
    body = [row._replace(cells=list(map(marked, row.cells))) for row in grid.rows[len(header) :]]
    return table._replace(content=grid._replace(rows=header + body))


def as_array(column: Column) -> np.ndarray:
    """The identifiers: integers if all are written as such, and otherwise their text."""
    cells = [str(column.cell(row)) for row in range(len(column.values))]
    if not column.verbatim and all(map(PLAIN_INTEGER.fullmatch, cells)):
        return np.array(list(map(int, cells)), dtype=np.int64)
    return np.array(cells, dtype=object)
