"""Finding the features and the labels, or the matrix, among the named arrays of a file."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.data import names
from mhtl_cvx.data.cells import PADDING, Stored, canonical, quoted
from mhtl_cvx.data.grid import to_table
from mhtl_cvx.data.layout import find_layout
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.numbers import read_columns
from mhtl_cvx.data.opening import decoding
from mhtl_cvx.data.rows import Row
from mhtl_cvx.data.table import LISTED_COLUMNS, Column, Reading, Table
from mhtl_cvx.errors import InputError


@dataclass(frozen=True)
class Unreadable:
    """A variable that is an error only if it is needed."""

    reason: str


Variables = dict[str, np.ndarray | Unreadable]


def densify(sparse: Any) -> np.ndarray:
    check_shape(*sparse.shape)
    if hasattr(sparse, "check_format"):
        # `toarray` trusts the indices, and `check_format` skips them when the last pointer says "empty".
        sparse.check_format(full_check=True)
        if (np.diff(sparse.indptr.astype(np.int64)) < 0).any():
            raise ValueError("a sparse matrix has its pointers out of order")
    return sparse.toarray()


def from_variables(variables: Variables, reading: Reading, kind: str) -> Table:
    """The table that `variables` hold. An NPY file has one variable, whose name is empty."""
    name = _choose_matrix(variables, reading) if reading.matrix else _choose_features(variables, reading)
    X = _readable(variables, name)
    if X.ndim > 2 and sum(length > 1 for length in X.shape) <= 2:
        X = X.squeeze()
    if X.ndim > 2 or not X.size:
        raise InputError(f"{_title(name)} has shape {X.shape}. Save a table, with one row for each example.")
    X = X if X.ndim == 2 or X.dtype.names else X.reshape(-1, 1)
    label = None if reading.matrix else _choose_labels(variables, name, X, reading)
    doubts = []
    if label is not None:
        y = _vector(_readable(variables, label), label)
        if len(y) != len(X):
            if X.ndim < 2 or len(y) != X.shape[1]:
                raise InputError(
                    f"{_title(name)} has {len(X)} rows, but {_title(label)} has {len(y)} labels. "
                    f"Name the right ones with --features and --label: {_inventory(variables)}."
                )
            doubts += [f"{_title(name)} has one column for each label, so it is transposed."] * (len(X) > 1)
            X = X.T
    table = _table(X, name, reading, f"{kind}, {_title(name)}" if name else kind)
    table.line_word = "row"
    table.doubts += doubts
    if label is not None:
        if len(y) != len(table.lines):
            raise InputError(f"{_title(name)} has rows that are not data. Save it as numbers.")
        table.label = _column(0, label, y)
    _name_columns(table, variables.get("feature_names"))
    return table


def _title(name: str) -> str:
    return f"variable {quoted(name)}" if name else "the array"


def _inventory(variables: Variables) -> str:
    shown = []
    for name, value in list(variables.items())[:LISTED_COLUMNS]:
        size = " × ".join(map(str, value.shape)) if isinstance(value, np.ndarray) else "unreadable"
        shown.append(f"{quoted(name)} ({size or 'one value'})")
    return f"the file has {', '.join(shown) or 'no variables'}"


def _readable(variables: Variables, name: str) -> np.ndarray:
    value = variables[name]
    if isinstance(value, Unreadable):
        raise InputError(f"{_title(name)} {value.reason}.")
    return value


def _called(variables: Variables, usual: Collection[str]) -> list[str]:
    return [name for name in variables if name.rpartition(".")[2].lower() in usual]


def _shape(value: np.ndarray | Unreadable) -> tuple[int, ...]:
    """The lengths above 1."""
    return tuple(length for length in value.shape if length != 1) if isinstance(value, np.ndarray) else ()


def _tables(variables: Variables) -> list[str]:
    return [name for name, value in variables.items() if len(_shape(value)) == 2 and all(_shape(value))]


def _choose_features(variables: Variables, reading: Reading) -> str:
    if reading.features is not None:
        if reading.features not in variables:
            raise InputError(f"--features {reading.features}: no such variable; {_inventory(variables)}.")
        return reading.features
    others = {name: value for name, value in variables.items() if name != reading.label}
    unlabelled = {name: others[name] for name in others if name not in _called(others, names.LABEL_VARIABLES)}
    found = _called(others, names.FEATURE_VARIABLES) or _tables(unlabelled) or list(unlabelled)
    if len(found) > 1:
        found = [name for name in found if name in _tables(others)] or found
    if len(found) != 1:
        raise InputError(
            f"name the variable that holds the features with --features: {_inventory(variables)}."
        )
    return found[0]


def _choose_matrix(variables: Variables, reading: Reading) -> str:
    if reading.features is not None:
        if reading.features not in variables:
            raise InputError(f"there is no variable {quoted(reading.features)}; {_inventory(variables)}.")
        return reading.features
    squares = [name for name in _tables(variables) if len(set(_shape(variables[name]))) == 1]
    found = _called(variables, names.MATRIX_VARIABLES) or squares or _tables(variables) or list(variables)
    if len(found) != 1:
        raise InputError(
            f"which variable is the matrix? Add its name, as in FILE:M; {_inventory(variables)}."
        )
    return found[0]


def _choose_labels(variables: Variables, features: str, X: np.ndarray, reading: Reading) -> str | None:
    """The variable that holds the labels, or None if they are a column of `X`."""
    others = {name: value for name, value in variables.items() if name != features}
    if reading.label is not None:
        if reading.label in others:
            return reading.label
        if (
            others
            and not X.dtype.names
            and not (reading.label in ("first", "last") or reading.label.isdigit())
        ):
            raise InputError(f"--label {reading.label}: no such variable; {_inventory(variables)}.")
        return None
    others.pop("feature_names", None)
    called = _called(others, names.LABEL_VARIABLES)
    per_row = [name for name in others if _shape(others[name]) == X.shape[:1]]
    per_column = [name for name in others if _shape(others[name]) == X.shape[1:] != ()]
    found = [name for name in called if name in per_row] or called or per_row
    unsure = per_column or [name for name in others if isinstance(others[name], Unreadable)]
    if not found and len(unsure) == 1 and unsure != per_column:
        raise InputError(
            f"{_title(unsure[0])} {getattr(others[unsure[0]], 'reason', '')}. "
            "If the labels are a column of the features instead, give --label."
        )
    if len(found) > 1 or (not found and (unsure or any(_shape(value) for value in others.values()))):
        raise InputError(f"name the variable or column of the labels with --label: {_inventory(variables)}.")
    return found[0] if found else None


def _vector(y: np.ndarray, name: str) -> np.ndarray:
    if len(_shape(y)) <= 1:
        return y.ravel()
    if y.ndim == 2 and y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all():
        for axis in (1, 0):
            if (y.sum(axis=axis) == 1).all():
                return y.argmax(axis=axis)
    raise InputError(f"{_title(name)} has shape {y.shape}. Save one label for each row, or give --label.")


def _table(X: np.ndarray, name: str, reading: Reading, kind: str) -> Table:
    if X.dtype.names:
        check_shape(X.size, len(X.dtype.names))
        fields = [(key, X[key].ravel()) for key in X.dtype.names]
        if any(len(values) != X.size for _, values in fields):
            raise InputError(f"{_title(name)} has a field with several values a row. Save a plain table.")
        return Table([_column(k + 1, *field) for k, field in enumerate(fields)], range(1, X.size + 1), kind)
    check_shape(*X.shape)
    if X.dtype.kind in "US":
        rows = [Row(k + 1, cells) for k, row in enumerate(X) if any(cells := _texts(row))]
        return to_table(find_layout(rows, header=reading.header, matrix=reading.matrix), reading, kind)
    return Table([_column(k + 1, "", X[:, k]) for k in range(X.shape[1])], range(1, len(X) + 1), kind)


def _texts(values: np.ndarray) -> list[str]:
    with decoding("array of text"):
        if values.dtype.kind == "U":  # NumPy would make broken strings of codes that are not characters.
            values.astype(values.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
        texts = [text.decode() if isinstance(text, bytes) else text for text in values.tolist()]
    return [text.strip(PADDING) for text in texts]


def _column(position: int, name: str, values: np.ndarray) -> Column:
    if values.dtype.kind in "USM":
        cells = _texts(values.astype(str) if values.dtype.kind == "M" and values.size else values)
        return read_columns([(position, canonical(name), cells)], decimal="point")[0][0]
    if values.dtype.kind not in "biuf":
        kind = "complex numbers" if values.dtype.kind == "c" else f"values of type {values.dtype}"
        raise InputError(f"the file holds {kind}. Save real numbers.")
    with np.errstate(all="ignore"):
        column = Column(position, canonical(name), values.astype(float))
    if values.dtype.kind in "iu" and np.abs(column.values).max(initial=0) >= 2**53:
        column.cells = [Stored(value) for value in values.tolist()]  # As labels, they must stay apart.
    return column


def _name_columns(table: Table, given: np.ndarray | Unreadable | None) -> None:
    if isinstance(given, np.ndarray) and given.dtype.kind in "US" and given.size == len(table.columns):
        for column, name in zip(table.columns, _texts(given.ravel()), strict=True):
            column.name = column.name or canonical(name)
