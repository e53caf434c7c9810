"""A file of pairs: the columns i and j, and perhaps similar and weight."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from mhtl_cvx.data.cells import is_number, quoted
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference import interpret, names
from mhtl_cvx.data.inference.features import check_numbers
from mhtl_cvx.data.inference.fields import to_column
from mhtl_cvx.data.inference.frame import Column, Frame
from mhtl_cvx.data.inference.variables import from_array, inventory, readable
from mhtl_cvx.data.reading import Reading, naming, split_part
from mhtl_cvx.data.table import Field, Grid, Table, Variables
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.limits import MAX_LISTED_PAIRS

ROLES = {"i": "i", "j": "j", "similar": "similar", "weight": "weight", "weights": "weight"}
NAME_THEM = "Name the columns i and j, and perhaps similar and weight"
ANSWERS = {"yes": 1.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class PairList:
    """`pairs`, `similar` and `weights` for `from_rules`, and how they came from the file."""

    name: str
    format: str
    pairs: np.ndarray
    """(m, 2), counted from 0."""
    similar: np.ndarray | None
    weights: np.ndarray | None
    counted_from: int
    """The number that the file gives the first row of the data."""
    remarks: tuple[str, ...]


def read_pairs(path: PathLike, n: int, *, counted_from: int | None = None) -> PairList:
    """The pairs of `n` rows of data. "FILE:PART" picks a variable or a sheet."""
    if counted_from not in (None, 0, 1):
        raise InputError(f"--pairs-from must be 0 or 1, not {counted_from!r}.")
    file, part = split_part(path)
    reading = Reading(matrix=True, most_rows=MAX_LISTED_PAIRS).of_part(file, part)
    with naming(f"--pairs {path}"):
        frame = _frame(read_table(file, reading), reading)
        try:
            found = _roles(frame)
            ends = [found["i"], found["j"]]
            first = _first_row(frame, ends, n, counted_from)
            similar = _similar(frame, found["similar"]) if "similar" in found else None
            weights = _weights(frame, found["weight"]) if "weight" in found else None
        finally:
            frame.warn(path)
    pairs = np.column_stack([column.values for column in ends]).astype(np.intp) - first
    return PairList(os.fspath(path), frame.format, pairs, similar, weights, first, tuple(frame.remarks))


def _frame(table: Table, reading: Reading) -> Frame:
    content = table.content
    if isinstance(content, dict):
        return replace(_from_variables(content, table.format, reading), line_word=table.line_word)
    rows = content.rows if isinstance(content, Grid) else None
    if rows is not None and not any(any(map(is_number, row.cells)) for row in rows):
        raise InputError("no pair was found. Give the numbers i and j of two rows of DATA on each line.")
    frame = interpret(table, reading)
    later = [column.name for column in frame.columns[1:]]
    # A matrix may leave its row names out of the header. Here the column with no name could be the last.
    if any(row.cells == later for row in takewhile(lambda row: row.line < frame.lines[0], rows or ())):
        raise InputError(f"the header has one name too few. {NAME_THEM}, and delete any other.")
    return frame


def _from_variables(variables: Variables, kind: str, reading: Reading) -> Frame:
    """A table, or else the vectors i and j; and the vectors similar and weight beside either."""
    vectors = [name for name in variables if _plain(name) in ROLES]
    if reading.features is not None:
        tables = [name for name in variables if name == reading.features]
    else:
        tables = [name for name in variables if _plain(name) == "pairs"]
        tables = tables or [name for name in vectors if _plain(name) == "i"]
        tables = tables or [name for name in variables if name not in vectors]
    if len(tables) != 1:
        raise InputError(
            f"which variable holds the pairs? Name it, as in FILE:pairs; {inventory(variables)}."
        )
    name, table = tables[0], readable(variables, tables[0])
    if name in vectors and 0 < table.size == max(table.shape, default=1):
        table = table.reshape(-1, 1)
    elif not table.size or (not table.dtype.names and (table.ndim != 2 or not 2 <= table.shape[1] <= 4)):
        raise InputError(
            f"the pairs have shape {table.shape}. Save one row (i, j) for each, and at least one."
        )
    frame = from_array(table, name, reading, kind)
    m = len(frame.lines)
    if name in vectors:
        frame.columns[0].name, frame.columns[0].position = name, 0
    else:
        _name_by_place(frame)
    for other, value in variables.items():
        fits = isinstance(value, np.ndarray) and value.size == m == max(value.shape, default=1)
        if other != name and other in vectors:
            values = readable(variables, other)
            if not fits:
                raise InputError(f"variable {quoted(other)} has shape {values.shape}. Give it {m:,} values.")
            frame.columns.append(to_column(0, Field(other, values.ravel()), reading))
        elif other != name and fits:
            frame.doubts.append(
                f"variable {quoted(other)} is not used. To use it, name it similar or weight."
            )
    return frame


def _plain(name: str) -> str:
    """The name of a variable, or of a field of a struct, in lower case."""
    return name.rpartition(".")[2].lower()


def _name_by_place(frame: Frame) -> None:
    """Name columns that have no names: i, j, and then similar and weight if the third can only be signs."""
    columns = frame.columns
    if any(column.name for column in columns):
        return
    if len(columns) > 2:
        third = columns[2]
        signs = (np.abs(third.values) == 1).all() and (third.values < 0).any()
        if len(columns) > 4 or not (signs or third.kind == "truth"):
            raise InputError(
                f"there are {len(columns)} columns, and no header says what they are. {NAME_THEM}."
            )
    if columns[0].cells and [column.cell(0) for column in columns] == ["0", "1"]:
        frame.doubts.append(
            f"{frame.line_word} {frame.lines[0]} is taken as the pair (0, 1), though pandas writes a header "
            "like it. To be sure, give the file the header i,j."
        )
    for column, role in zip(columns, ROLES, strict=False):
        column.name = role


def _roles(frame: Frame) -> dict[str, Column]:
    """The column for each role. None is ignored, since a misspelt weight would pose another problem."""
    _name_by_place(frame)
    found: dict[str, Column] = {}
    for column in frame.columns:
        role = ROLES.get(column.name.lower() if column.position else _plain(column.name))
        if role is None and column is frame.columns[0] and names.is_index(column.name):
            frame.remarks.append(f"{column.title}, the row names, left out")
        elif role is None:
            raise InputError(f"{column.title} has no meaning here. {NAME_THEM}, and delete any other.")
        elif found.setdefault(role, column) is not column:
            raise InputError(f"{found[role].title} and {column.title} are both {role}. Delete one.")
    for role in "ij":
        if role not in found:
            raise InputError(f"there is no column {role}. {NAME_THEM}.")
    return found


def _refuse(frame: Frame, column: Column, wrong: np.ndarray, reason: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        shown = quoted(column.cell(row)) if column.cell(row) else "an empty cell"
        raise InputError(f"{frame.place(row, column)}: {shown} {reason}.")


def _first_row(frame: Frame, ends: list[Column], n: int, given: int | None) -> int:
    """Whether the rows count from 0 or from 1, once every index is known to be one of them."""
    low, high = (0, n) if given is None else (given, n - 1 + given)
    span = f"0 to {n - 1}, or 1 to {n}" if given is None else f"{low} to {high} with --pairs-from {given}"
    check_numbers(frame, ends, droppable=False)
    for column in ends:
        rows = column.values
        unfit = (rows != np.round(rows)) | (column.kind == "truth")
        _refuse(frame, column, unfit, "is not the number of a row. Give a whole number")
        _refuse(frame, column, (rows < low) | (rows > high), f"is no row of DATA, whose rows are {span}")
    if given is not None:
        return int(given)
    zero, last = (
        next((frame.place(int(at.argmax()), c) for c in ends if (at := c.values == end).any()), None)
        for end in (0, n)
    )
    if zero and last:
        raise InputError(
            f"{zero} is 0 and {last} is {n}, but the rows of DATA are {span}. Mend the file, or check that "
            f"DATA should have {n:,} rows."
        )
    if not zero and not last:
        raise InputError(
            f"neither 0 nor {n} occurs, so the rows of DATA may be counted from 0 or from 1. Give "
            "--pairs-from 0 or --pairs-from 1."
        )
    return 0 if zero else 1


def _similar(frame: Frame, column: Column) -> np.ndarray:
    values = column.values.copy()
    for row in np.flatnonzero(column.words).tolist():
        values[row] = ANSWERS.get(column.cell(row).lower(), np.nan)
    wanted = "Give 1 or true for a similar pair, and -1, 0 or false for another"
    _refuse(frame, column, ~np.isin(values, (-1, 0, 1)), f"does not say whether it is similar. {wanted}")
    if (values < 0).any():
        _refuse(frame, column, values == 0, "may mean unknown, since -1 occurs too. Use one of the two")
    return values > 0


def _weights(frame: Frame, column: Column) -> np.ndarray:
    check_numbers(frame, [column], droppable=False)
    _refuse(frame, column, ~(column.values >= 0), "is not a weight. Give a number that is 0 or more")
    if not column.values.any():
        raise InputError("every weight is 0. Give at least one pair a weight above 0.")
    return column.values
