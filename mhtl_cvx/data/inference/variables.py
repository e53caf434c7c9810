"""Finding the features and the labels, or the matrix, among the named arrays of a file."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mhtl_cvx.data.cells import canonical, quoted
from mhtl_cvx.data.inference import names, pairing
from mhtl_cvx.data.inference.fields import from_fields, texts, to_column
from mhtl_cvx.data.inference.frame import LISTED_COLUMNS, Frame
from mhtl_cvx.data.inference.grid import from_grid
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Field, Fields, Grid, Row, Unreadable, Variables
from mhtl_cvx.errors import InputError


def from_variables(variables: Variables, kind: str, reading: Reading) -> Frame:
    """The table that `variables` hold."""
    if reading.identifier and reading.identifier in variables:
        return _with_identifier(variables, reading.identifier, kind, reading)
    matrix = reading.content == "matrix"
    name = _choose_matrix(variables, reading) if matrix else _choose_features(variables, reading)
    X = readable(variables, name)
    if X.ndim > 2 and sum(length > 1 for length in X.shape) <= 2:
        X = X.squeeze()
    if X.ndim > 2 or not X.size:
        raise InputError(f"{_title(name)} has shape {X.shape}. Save a table, with one row for each example.")
    if X.ndim < 2 and not X.dtype.names:
        one_row = X.size == reading.width and not matrix
        X = X.reshape(-1, X.size if one_row else 1)
    if reading.transpose:
        X = X.T
    label = _choose_labels(variables, name, X, reading) if reading.labelled and not matrix else None
    doubts = [] if label is None or reading.label else _check_pair(variables, name, label, reading)
    if label is not None:
        y = _vector(readable(variables, label), label)
        if len(y) != len(X):
            if X.ndim < 2 or len(y) != X.shape[1] or reading.transpose:
                raise InputError(
                    f"{_title(name)} has {len(X)} rows, but {_title(label)} has {len(y)} labels. "
                    f"Name the right ones with --features and --label: {inventory(variables)}."
                )
            doubts += [f"{_title(name)} has one column for each label, so it is transposed."] * (len(X) > 1)
            X = X.T
    frame = from_array(X, name, reading, f"{kind}, {_title(name)}" if name else kind)
    frame.doubts += doubts
    if label is not None:
        if len(y) != len(frame.lines):
            raise InputError(f"{_title(name)} has rows that are not data. Save it as numbers.")
        frame.labels = [to_column(0, Field(label, y), reading)]
    _name_columns(frame, variables.get("feature_names"))
    return frame


def _with_identifier(variables: Variables, name: str, kind: str, reading: Reading) -> Frame:
    """The table that the other variables hold, with the variable `name` as its identifier."""
    others = {other: value for other, value in variables.items() if other != name}
    frame = from_variables(others, kind, reading)
    frame.identifier = to_column(0, _identifiers(variables, name, len(frame.lines)), reading)
    return frame


def _identifiers(variables: Variables, name: str, n: int) -> Field:
    values = readable(variables, name)
    if values.size != n or len(_shape(values)) > 1:
        raise InputError(
            f"{_title(name)} has shape {values.shape}. Save one identifier for each of {n:,} rows."
        )
    return Field(name, values.ravel())


def label_variable(variables: Variables, reading: Reading) -> list[Field]:
    """The labels of a file that holds nothing else, and any identifiers. None if they are in a table."""
    identifier = reading.identifier if reading.identifier and reading.identifier in variables else None
    others = {name: value for name, value in variables.items() if name != identifier}
    found = [name for name in others if name in (reading.features, reading.label)]
    found = found or _called(others, names.LABEL_VARIABLES) or list(others)
    if len(found) != 1:
        raise InputError(f"name the variable of the labels with --label: {inventory(variables)}.")
    y = readable(variables, found[0])
    if not _is_vector(y) or y.dtype.names:
        return []
    labels = Field(found[0], _vector(y, found[0]))
    return (
        [labels] if identifier is None else [labels, _identifiers(variables, identifier, len(labels.values))]
    )


def _title(name: str) -> str:
    return f"variable {quoted(name)}" if name else "the array"


def inventory(variables: Variables) -> str:
    shown = []
    for name, value in list(variables.items())[:LISTED_COLUMNS]:
        size = " × ".join(map(str, value.shape)) if isinstance(value, np.ndarray) else "unreadable"
        shown.append(f"{quoted(name)} ({size or 'one value'})")
    return f"the file has {', '.join(shown) or 'no variables'}"


def readable(variables: Variables, name: str) -> np.ndarray:
    value = variables[name]
    if isinstance(value, Unreadable):
        raise InputError(f"{_title(name)} {value.reason}.")
    return value


def own_name(name: str) -> str:
    """The name of a variable, or of a field without its struct's, in lower case."""
    return name.rpartition(".")[2].lower()


def _called(variables: Variables, usual: Collection[str]) -> list[str]:
    return [name for name in variables if own_name(name) in usual]


def _shape(value: np.ndarray | Unreadable) -> tuple[int, ...]:
    """The lengths above 1."""
    return tuple(length for length in value.shape if length != 1) if isinstance(value, np.ndarray) else ()


def _tables(variables: Variables) -> list[str]:
    return [name for name, value in variables.items() if len(_shape(value)) == 2 and all(_shape(value))]


def _owners(variables: Variables, label: str) -> list[str]:
    """The tables that the labels `label` are named after."""
    return [name for name in _tables(variables) if name != label and pairing.are_partners(name, label)]


def _choose_features(variables: Variables, reading: Reading) -> str:
    if reading.features is not None:
        if reading.features not in variables:
            raise InputError(f"--features {reading.features}: no such variable; {inventory(variables)}.")
        return reading.features
    others = {name: value for name, value in variables.items() if name != reading.label}
    unlabelled = {name: others[name] for name in others if name not in _called(others, names.LABEL_VARIABLES)}
    found = _owners(variables, reading.label) if reading.label in variables else []
    found = found or _called(others, names.FEATURE_VARIABLES) or _tables(unlabelled) or list(unlabelled)
    if len(found) > 1:
        found = [name for name in found if name in _tables(others)] or found
    if len(found) != 1:
        raise InputError(
            f"name the variable that holds the features with --features: {inventory(variables)}."
        )
    return found[0]


def _choose_matrix(variables: Variables, reading: Reading) -> str:
    if reading.features is not None:
        if reading.features not in variables:
            raise InputError(f"there is no variable {quoted(reading.features)}; {inventory(variables)}.")
        return reading.features
    squares = [name for name in _tables(variables) if len(set(_shape(variables[name]))) == 1]
    found = _called(variables, names.MATRIX_VARIABLES) or squares or _tables(variables) or list(variables)
    if len(found) != 1:
        raise InputError(f"which variable is the matrix? Add its name, as in FILE:M; {inventory(variables)}.")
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
            raise InputError(f"--label {reading.label}: no such variable; {inventory(variables)}.")
        return None
    others.pop("feature_names", None)
    partners = [name for name in others if pairing.are_partners(features, name) and _is_vector(others[name])]
    called = partners or _called(others, names.LABEL_VARIABLES)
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
        raise InputError(f"name the variable or column of the labels with --label: {inventory(variables)}.")
    return found[0] if found else None


def _check_pair(variables: Variables, features: str, label: str, reading: Reading) -> list[str]:
    """Refuse, or give a warning about, labels whose name says that they are another table's."""
    if pairing.are_partners(features, label):
        return []
    owners = _owners(variables, label)
    ours, theirs = pairing.part_of_features(features), pairing.part_of_labels(label)
    if (ours and theirs and ours != theirs) or (owners and (ours or theirs or reading.features is None)):
        other = f"--features {owners[0]} for those that it is named after, or " if owners else ""
        raise InputError(
            f"{_title(label)} does not seem to label the rows of {_title(features)}. Give {other}"
            f"--features {features} with the --label that is theirs: {inventory(variables)}."
        )
    doubt = f"the labels are {_title(label)}, named after other features. If that is wrong, give --label."
    return [doubt] if owners or (theirs and not ours) else []


def _one_hot_axis(y: np.ndarray) -> int | None:
    binary = y.ndim == 2 and y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all()
    return next((axis for axis in (1, 0) if binary and (y.sum(axis=axis) == 1).all()), None)


def _is_vector(y: np.ndarray | Unreadable) -> bool:
    """Whether `y` could be one label for each row."""
    return isinstance(y, Unreadable) or len(_shape(y)) <= 1 or _one_hot_axis(y) is not None


def _vector(y: np.ndarray, name: str) -> np.ndarray:
    if not _is_vector(y):
        raise InputError(f"{_title(name)} has shape {y.shape}. Save one label for each row, or give --label.")
    return y.ravel() if len(_shape(y)) <= 1 else np.asarray(y.argmax(axis=_one_hot_axis(y)))


def from_array(X: np.ndarray, name: str, reading: Reading, kind: str) -> Frame:
    if X.dtype.names:
        check_shape(X.size, len(X.dtype.names), reading.most_rows)
        fields = [Field(key, X[key].ravel()) for key in X.dtype.names]
        if any(len(field.values) != X.size for field in fields):
            raise InputError(f"{_title(name)} has a field with several values a row. Save a plain table.")
        return from_fields(Fields(fields, range(1, X.size + 1)), kind, reading)
    check_shape(len(X), X.shape[1], reading.most_rows)
    if X.dtype.kind in "US":
        rows = [Row(k + 1, cells) for k, row in enumerate(X) if any(cells := texts(row))]
        return from_grid(Grid(rows), kind, replace(reading, transpose=False))
    return from_fields(Fields([Field("", column) for column in X.T], range(1, len(X) + 1)), kind, reading)


def _name_columns(frame: Frame, given: np.ndarray | Unreadable | None) -> None:
    if isinstance(given, np.ndarray) and given.dtype.kind in "US" and given.size == len(frame.columns):
        for column, name in zip(frame.columns, texts(given.ravel()), strict=True):
            column.name = column.name or canonical(name)
