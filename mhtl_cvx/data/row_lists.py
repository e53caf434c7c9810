"""What files of pairs and of triplets share: a table whose columns name rows of the data."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.data.cells import is_value, listed, quoted
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference import interpret, names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import check_numbers
from mhtl_cvx.data.inference.fields import to_column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.identifiers import mark_known, reading_beside
from mhtl_cvx.data.inference.variables import from_array, inventory, own_name, readable
from mhtl_cvx.data.reading import Reading, naming, split_part
from mhtl_cvx.data.table import Field, Grid, Table, Variables
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.limits import MAX_LISTED_PAIRS

MOST_UNNAMED_COLUMNS = 4

MOST_COLUMNS = 20
"""A wider array has one pair in each column, and its first two columns would pass for a list."""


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
    roles_as_given: Callable[[Sequence[str]], Sequence[str]]
    """What the columns that `--pairs-columns` lists mean."""
    examples: str
    """Some ways to give `--pairs-columns`, for a message."""
    advice: str
    """How to name the columns."""


@contextlib.contextmanager
def opened(
    path: PathLike, kind: ListKind, n: int, counted_from: int | None, given: Sequence[str], data: Frame | None
) -> Iterator[tuple[Frame, dict[str, Column]]]:
    """The table in "FILE" or "FILE:PART", and its columns by role. Errors in the block name the file.

    It lists some of the `n` rows of `data`. `given` are the columns of `--pairs-columns`.
    """
    if counted_from not in (None, 0, 1):
        raise InputError(f"--pairs-from must be 0 or 1, not {counted_from!r}.")
    roles = kind.roles_as_given(given) if given else ()
    wanted = {role: name for role, name in zip(roles, given, strict=False) if name}
    file, part = split_part(path)
    reading = Reading(content="list", data_rows=n, most_rows=MAX_LISTED_PAIRS).of_part(file, part)
    if data is not None and data.identifier is not None:
        # With no marks for a missing value, NA may be an identifier.
        reading = reading_beside(data, replace(reading, missing=()), [*kind.roles, *given])
    with naming(f"--{kind.item}s {path}"):
        frame = _frame(mark_known(read_table(file, reading), reading), reading, kind, given)
        try:
            _doubt_header(frame, reading)
            yield frame, _given_roles(frame, wanted) if given else _roles(frame, kind)
        finally:
            frame.warn(path)


def _frame(table: Table, reading: Reading, kind: ListKind, given: Sequence[str]) -> Frame:
    content = table.content
    if isinstance(content, dict):
        frame = _from_variables(content, table.format, reading, kind, given)
        return replace(frame, line_word=table.line_word)
    if isinstance(content, Grid) and not any(any(map(is_value, row.cells)) for row in content.rows):
        raise InputError(
            f"no {kind.item} was found. Give the numbers of its rows of DATA ({', '.join(kind.ends)}) on "
            "each line, or their identifiers and DATA's column of them as --id."
        )
    return interpret(table, reading)


def _doubt_header(frame: Frame, reading: Reading) -> None:
    if all(column.name in reading.identifiers for column in frame.columns):
        frame.doubts.append(
            f"{listed([column.name for column in frame.columns])} is taken as the header, though these are "
            "identifiers too. If the file has no header, give it one."
        )


def _from_variables(
    variables: Variables, file_format: str, reading: Reading, kind: ListKind, given: Sequence[str]
) -> Frame:
    """A table, or else a vector for each of its columns; and the optional vectors beside either."""
    if given:
        vectors = [name for name in variables if name and name in given]
        first = [name for name in vectors if name == given[0]]
    else:
        vectors = [name for name in variables if own_name(name) in kind.roles]
        first = [name for name in vectors if kind.roles[own_name(name)] in ("i", kind.ends[0])]
    if reading.features is not None:
        tables = [name for name in variables if name == reading.features]
    else:
        tables = [name for name in variables if own_name(name) in kind.tables]
        tables = tables or first or [name for name in variables if name not in vectors]
    if len(tables) != 1:
        raise InputError(
            f"which variable holds the {kind.item}s? Name it, as in FILE:{kind.tables[0]}; "
            f"{inventory(variables)}."
        )
    name = tables[0]
    table = readable(variables, name)
    widest = MOST_COLUMNS if given else MOST_UNNAMED_COLUMNS
    has_list_shape = table.ndim == 2 and len(kind.ends) <= table.shape[1] <= widest
    if name in vectors and 0 < table.size == max(table.shape, default=1):
        table = table.reshape(-1, 1)
    elif not table.size or not (table.dtype.names or has_list_shape):
        raise InputError(
            f"the {kind.item}s have shape {table.shape}. Save one row ({', '.join(kind.ends)}) for each, "
            "and at least one. If there are other columns too, give --pairs-columns."
        )
    frame = from_array(table, name, reading, file_format)
    m = len(frame.lines)
    if name in vectors:
        frame.columns[0].name = name
        frame.columns[0].position = 0
    elif not given:
        _name_by_place(frame, kind)
    for other, value in variables.items():
        fits = isinstance(value, np.ndarray) and value.size == m == max(value.shape, default=1)
        if other != name and other in vectors:
            values = readable(variables, other)
            if not fits:
                raise InputError(f"variable {quoted(other)} has shape {values.shape}. Give it {m:,} values.")
            frame.columns.append(to_column(0, Field(other, values.ravel()), reading))
        elif other != name and fits and not given:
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
            f"there are {len(columns)} columns, and no header says what they are. Give --pairs-columns "
            f"{kind.examples}."
        )
    for column, role in zip(columns, roles, strict=False):
        column.name = role


def _roles(frame: Frame, kind: ListKind) -> dict[str, Column]:
    """The column for each role. None is ignored, since a misspelt weight would pose another problem."""
    _name_by_place(frame, kind)
    found: dict[str, Column] = {}
    for column in frame.columns:
        role = kind.roles.get(column.name.lower() if column.position else own_name(column.name))
        row_names = column is frame.index or (column is frame.columns[0] and names.is_index(column.name))
        if role is None and row_names:
            frame.remarks.append(f"{column.title}, the row names, left out")
        elif role is None:
            raise InputError(
                f"{column.title} has no meaning here. {kind.advice}. Or give --pairs-columns {kind.examples}."
            )
        elif found.setdefault(role, column) is not column:
            raise InputError(f"{found[role].title} and {column.title} are both {role}. Delete one.")
    return found


def _given_roles(frame: Frame, wanted: dict[str, str]) -> dict[str, Column]:
    """The column that the user names for each role. The others are left out."""
    found = {role: frame.find(name, "--pairs-columns") for role, name in wanted.items()}
    used = list(found.values())
    for column in frame.columns:
        if used.count(column) > 1:
            raise InputError(f"--pairs-columns names {column.title} twice. Give each column once.")
        if column not in used:
            frame.remarks.append(f"{column.title} left out")
        elif column is frame.index and column.position == 1 and names.is_index(column.name):
            frame.doubts.append("--pairs-columns uses column 1, which looks like the row names.")
    return found


def refuse(frame: Frame, column: Column, wrong: np.ndarray, reason: str) -> None:
    """Raise InputError for the first cell that is `wrong`, if one is."""
    if wrong.any():
        row = int(wrong.argmax())
        shown = quoted(column.cell(row)) if column.cell(row) else "an empty cell"
        raise InputError(f"{frame.place(row, column)}: {shown} {reason}.")


def weights_of(frame: Frame, column: Column | None, kind: ListKind) -> np.ndarray | None:
    """The values of the column of weights, if there is one."""
    if column is None:
        return None
    check_numbers(frame, [column], droppable=False)
    refuse(frame, column, ~(column.values >= 0), "is not a weight. Give a number that is 0 or more")
    if not column.values.any():
        raise InputError(f"every weight is 0. Give at least one {kind.item} a weight above 0.")
    return column.values
