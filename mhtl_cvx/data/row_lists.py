"""What files of pairs and of triplets share: a table whose columns name rows of the data."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from mhtl_cvx.data.cells import is_number, quoted
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference import interpret, names
from mhtl_cvx.data.inference.features import check_numbers
from mhtl_cvx.data.inference.fields import to_column
from mhtl_cvx.data.inference.frame import Column, Frame
from mhtl_cvx.data.inference.variables import from_array, inventory, own_name, readable
from mhtl_cvx.data.reading import Reading, naming, split_part
from mhtl_cvx.data.table import Field, Grid, Table, Variables
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.limits import MAX_LISTED_PAIRS

MOST_UNNAMED_COLUMNS = 4


@dataclass(frozen=True)
class ListKind:
    """What tells one kind of list from another."""

    item: str
    """What a row of it is called, such as "pair"."""
    ends: tuple[str, ...]
    """The usual names of the columns that name rows."""
    extras: str
    """The optional columns, for a message."""
    roles: Mapping[str, str]
    """What a column means, by each name that it may have, in lower case."""
    tables: tuple[str, ...]
    """The names of the variable that holds the list."""
    roles_by_place: Callable[[Frame], Sequence[str]]
    """What the columns of a table without names mean."""
    advice: str
    """How to name the columns."""


@contextlib.contextmanager
def opened(
    path: PathLike, kind: ListKind, counted_from: int | None
) -> Iterator[tuple[Frame, dict[str, Column]]]:
    """The table in "FILE" or "FILE:PART", and its columns by role. Errors in the block name the file."""
    if counted_from not in (None, 0, 1):
        raise InputError(f"--pairs-from must be 0 or 1, not {counted_from!r}.")
    file, part = split_part(path)
    reading = Reading(matrix=True, most_rows=MAX_LISTED_PAIRS).of_part(file, part)
    with naming(f"--{kind.item}s {path}"):
        frame = _frame(read_table(file, reading), reading, kind)
        try:
            yield frame, _roles(frame, kind)
        finally:
            frame.warn(path)


def _frame(table: Table, reading: Reading, kind: ListKind) -> Frame:
    content = table.content
    if isinstance(content, dict):
        return replace(_from_variables(content, table.format, reading, kind), line_word=table.line_word)
    rows = content.rows if isinstance(content, Grid) else None
    if rows is not None and not any(any(map(is_number, row.cells)) for row in rows):
        raise InputError(
            f"no {kind.item} was found. Give the numbers of its rows of DATA ({', '.join(kind.ends)}) on "
            "each line."
        )
    frame = interpret(table, reading)
    later = [column.name for column in frame.columns[1:]]
    # A matrix may leave its row names out of the header. Here the column with no name could be the last.
    if any(row.cells == later for row in takewhile(lambda row: row.line < frame.lines[0], rows or ())):
        raise InputError(f"the header has one name too few. {kind.advice}, and delete any other.")
    return frame


def _from_variables(variables: Variables, file_format: str, reading: Reading, kind: ListKind) -> Frame:
    """A table, or else a vector for each of its columns; and the optional vectors beside either."""
    vectors = [name for name in variables if own_name(name) in kind.roles]
    if reading.features is not None:
        tables = [name for name in variables if name == reading.features]
    else:
        tables = [name for name in variables if own_name(name) in kind.tables]
        tables = tables or [name for name in vectors if kind.roles[own_name(name)] in ("i", kind.ends[0])]
        tables = tables or [name for name in variables if name not in vectors]
    if len(tables) != 1:
        raise InputError(
            f"which variable holds the {kind.item}s? Name it, as in FILE:{kind.tables[0]}; "
            f"{inventory(variables)}."
        )
    name = tables[0]
    table = readable(variables, name)
    has_list_shape = table.ndim == 2 and len(kind.ends) <= table.shape[1] <= MOST_UNNAMED_COLUMNS
    if name in vectors and 0 < table.size == max(table.shape, default=1):
        table = table.reshape(-1, 1)
    elif not table.size or not (table.dtype.names or has_list_shape):
        raise InputError(
            f"the {kind.item}s have shape {table.shape}. Save one row ({', '.join(kind.ends)}) for each, "
            "and at least one."
        )
    frame = from_array(table, name, reading, file_format)
    m = len(frame.lines)
    if name in vectors:
        frame.columns[0].name = name
        frame.columns[0].position = 0
    else:
        _name_by_place(frame, kind)
    for other, value in variables.items():
        fits = isinstance(value, np.ndarray) and value.size == m == max(value.shape, default=1)
        if other != name and other in vectors:
            values = readable(variables, other)
            if not fits:
                raise InputError(f"variable {quoted(other)} has shape {values.shape}. Give it {m:,} values.")
            frame.columns.append(to_column(0, Field(other, values.ravel()), reading))
        elif other != name and fits:
            frame.doubts.append(f"variable {quoted(other)} is not used. To use it, name it {kind.extras}.")
    return frame


def _name_by_place(frame: Frame, kind: ListKind) -> None:
    """Name the columns, if none has a name."""
    columns = frame.columns
    if any(column.name for column in columns):
        return
    roles = kind.roles_by_place(frame)
    if len(columns) > len(roles):
        raise InputError(
            f"there are {len(columns)} columns, and no header says what they are. {kind.advice}."
        )
    counting = [str(place) for place in range(len(columns))]
    if columns[0].cells and len(columns) > 1 and [column.cell(0) for column in columns] == counting:
        frame.doubts.append(
            f"{frame.line_word} {frame.lines[0]} is taken as the {kind.item} ({', '.join(counting)}), though "
            f"pandas writes a header like it. To be sure, give the file the header {','.join(roles)}."
        )
    for column, role in zip(columns, roles, strict=False):
        column.name = role


def _roles(frame: Frame, kind: ListKind) -> dict[str, Column]:
    """The column for each role. None is ignored, since a misspelt weight would pose another problem."""
    _name_by_place(frame, kind)
    found: dict[str, Column] = {}
    for column in frame.columns:
        role = kind.roles.get(column.name.lower() if column.position else own_name(column.name))
        if role is None and column is frame.columns[0] and names.is_index(column.name):
            frame.remarks.append(f"{column.title}, the row names, left out")
        elif role is None:
            raise InputError(f"{column.title} has no meaning here. {kind.advice}, and delete any other.")
        elif found.setdefault(role, column) is not column:
            raise InputError(f"{found[role].title} and {column.title} are both {role}. Delete one.")
    return found


def refuse(frame: Frame, column: Column, wrong: np.ndarray, reason: str) -> None:
    """Raise InputError for the first cell that is `wrong`, if one is."""
    if wrong.any():
        row = int(wrong.argmax())
        shown = quoted(column.cell(row)) if column.cell(row) else "an empty cell"
        raise InputError(f"{frame.place(row, column)}: {shown} {reason}.")


def row_numbers(frame: Frame, ends: list[Column], n: int, given: int | None) -> tuple[np.ndarray, int]:
    """The rows that the columns `ends` name, counted from 0, and the number that the file counts from."""
    first = _first_row(frame, ends, n, given)
    return np.column_stack([column.values for column in ends]).astype(np.intp) - first, first


def _first_row(frame: Frame, ends: list[Column], n: int, given: int | None) -> int:
    """Whether the rows count from 0 or from 1, once every index is known to be one of them."""
    low, high = (0, n) if given is None else (given, n - 1 + given)
    span = f"0 to {n - 1}, or 1 to {n}" if given is None else f"{low} to {high} with --pairs-from {given}"
    check_numbers(frame, ends, droppable=False)
    for column in ends:
        rows = column.values
        unfit = (rows != np.round(rows)) | (column.kind == "truth")
        refuse(frame, column, unfit, "is not the number of a row. Give a whole number")
        outside = (rows < low) | (rows > high)
        refuse(frame, column, outside, f"is no row of DATA, whose rows are {span}. Give one of those")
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


def weights_of(frame: Frame, column: Column | None, kind: ListKind) -> np.ndarray | None:
    """The values of the column of weights, if there is one."""
    if column is None:
        return None
    check_numbers(frame, [column], droppable=False)
    refuse(frame, column, ~(column.values >= 0), "is not a weight. Give a number that is 0 or more")
    if not column.values.any():
        raise InputError(f"every weight is 0. Give at least one {kind.item} a weight above 0.")
    return column.values
