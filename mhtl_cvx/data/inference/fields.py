"""Columns that the file sets apart. What it declares about them outranks every guess."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mhtl_cvx.data.cells import PADDING, Stored, Text, canonical, quoted, read_number
from mhtl_cvx.data.inference import names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import LISTED_COLUMNS, Frame
from mhtl_cvx.data.inference.numbers import read_column
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Field, Fields
from mhtl_cvx.errors import InputError


def from_fields(fields: Fields, kind: str, reading: Reading) -> Frame:
    columns = [to_column(k + 1, field, reading) for k, field in enumerate(fields.columns)]
    frame = Frame(columns, fields.lines, kind, trimmed=fields.trimmed)
    for column, field in zip(columns, fields.columns, strict=True):
        if field.role == "label":
            frame.labels.append(column)
        elif field.role == "unused":
            frame.unused[column] = "which the file does not list as an input"
        elif field.role == "index" and not names.is_label(column.name):
            frame.index = frame.index or column
            frame.unused[column] = "the row names"
    return frame


def to_column(position: int, field: Field, reading: Reading) -> Column:
    name, values, marks = canonical(field.name), field.values, reading.missing
    if field.declared in ("list", "other"):
        column = Column(position, name, np.full(len(values), np.nan), list(values), lists=field.lists)
        marks = ()
    elif not isinstance(values, np.ndarray):
        column = read_column(position, name, values)
        if field.declared in ("text", "date"):
            marks, column.fault = marks or (), None  # The format has its own mark for a missing value.
    elif values.dtype.kind in "USM":
        dates = values.dtype.kind == "M"
        cells = texts(values.astype(str) if dates and values.size else values)
        column = read_column(position, name, cells)
        field = field._replace(declared="date") if dates else field
    else:
        column = _numbers(position, name, values)
    column.declared = field.declared
    column.categories = tuple(map(canonical, field.categories))
    column.verbatim = field.verbatim
    column.mark_missing(marks)
    if column.categories:
        _check_categories(column)
    return column


def refuse_unusable(column: Column, part: str) -> None:
    """Refuse, as a label or as another `part`, a column whose cells are not its values."""
    if column.declared in ("list", "other"):
        holds = "lists" if column.declared == "list" else f"values of the type {quoted(column.cell(0))}"
        raise InputError(f"{column.title} holds {holds}, so it cannot be {part}. Name another column.")


def texts(values: np.ndarray) -> list[str]:
    """The cells of an array of text."""
    try:
        if values.dtype.kind == "U":  # NumPy would make broken strings of codes that are not characters.
            values.astype(values.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
        return [
            Text((text.decode() if isinstance(text, bytes) else text).strip(PADDING))
            for text in values.tolist()
        ]
    except UnicodeError as error:
        raise InputError(f"an array of text is damaged ({error}). Save it again.") from None


def _numbers(position: int, name: str, values: np.ndarray) -> Column:
    if values.dtype.kind not in "biuf":
        kind = "complex numbers" if values.dtype.kind == "c" else f"values of type {values.dtype}"
        raise InputError(f"the file holds {kind}. Save real numbers.")
    with np.errstate(all="ignore"):
        column = Column(position, name, values.astype(float))
    if values.dtype.kind in "iu" and np.abs(column.values).max(initial=0) >= 2**53:
        column.cells = [Stored(value) for value in values.tolist()]  # As labels, they must stay apart.
    return column


def _check_categories(column: Column) -> None:
    """Find a value that is not declared. One that every row spells another way, as 1.0 for 1, passes."""
    cells = {canonical(column.cell(row)): row for row in np.flatnonzero(~column.missing).tolist()[::-1]}
    spare = _by_meaning([category for category in column.categories if category not in cells])
    for cell in sorted(cells.keys() - set(column.categories), key=cells.__getitem__):
        meant = spare.pop(_meaning(cell), [])
        if len(meant) != 1:
            listed = ", ".join(map(quoted, column.categories[:LISTED_COLUMNS]))
            column.fault = cells[cell], f"is not a declared value ({listed}). Mend the cell, or declare it"
            return
        column.categories = tuple(
            cell if category == meant[0] else category for category in column.categories
        )


def _by_meaning(categories: Sequence[str]) -> dict[object, list[str]]:
    found: dict[object, list[str]] = {}
    for category in categories:
        found.setdefault(_meaning(category), []).append(category)
    return found


def _meaning(cell: str) -> object:
    number = read_number(cell)
    return cell.casefold() if number is None else number.point
