"""Labelled data, from a file or a bundled name."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.data import features as feature_checks
from mhtl_cvx.data import labels
from mhtl_cvx.data.bundled import BUNDLED, bundled_table
from mhtl_cvx.data.formats import naming, read_table, warn_about
from mhtl_cvx.data.numbers import decimal_mark
from mhtl_cvx.data.preprocessing import NOTES_KEY, Preprocessing, fit_pca, fit_standardization
from mhtl_cvx.data.table import Column, Reading, Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

SPARE_ROWS, SPARE_COLUMNS = 100, 2
"""What a rough count of a text may include beyond the data: titles and a header; a label and an index."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` (n × d floats) and `y` (n labels), ready for `from_rules`, and how they came from the file."""

    name: str
    X: np.ndarray
    y: np.ndarray
    preprocessing: Preprocessing
    format: str
    label: str
    """Where the labels are, and why they were taken from there."""
    dropped_columns: tuple[str, ...] = ()
    dropped_rows: tuple[int, ...] = ()
    """The lines of the file, from 1, that lacked a value."""
    remarks: tuple[str, ...] = ()

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of `X`."""
        steps = self.preprocessing
        if steps.components is not None:
            return tuple(f"PC{k + 1}" for k in range(len(steps.components)))
        return tuple(name or f"column {k}" for k, name in zip(steps.positions, steps.names, strict=True))

    def notes(self) -> dict[str, Any]:
        """What was done to the data, for `Solution.save(path, notes=)`."""
        record = {
            "data": os.path.basename(self.name).encode(errors="replace").decode(),
            "format": self.format,
            "label": self.label,
            "dropped_columns": list(self.dropped_columns),
            "dropped_rows": list(self.dropped_rows),
            "remarks": list(self.remarks),
        }
        return {NOTES_KEY: {**record, **self.preprocessing.to_json()}}


def load_dataset(
    data: PathLike,
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    drop_missing: bool = False,
    standardize: bool = False,
    pca: int | None = None,
    features: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    solvable: bool = False,
) -> Dataset:
    """Read a file, or one of the `BUNDLED` names. The options are those of the command line.

    With `solvable`, data too large for a `Problem` are refused as early as possible. Raises `InputError`
    rather than guess; a likely guess gives an `MhtlWarning`.
    """
    drop = [drop] if isinstance(drop, str | int) else list(drop)
    reading = Reading(
        label=None if label is None else str(label),
        features=features,
        sheet=None if sheet is None else str(sheet),
        header=header,
        delimiter=delimiter,
        decimal=decimal_mark(decimal),
        encoding=encoding,
        check_size=_rough_check(len(drop), drop_missing, pca) if solvable else None,
    )
    with naming(data):
        table = _open(data, reading)
        try:
            dropped = list(dict.fromkeys(table.find(str(column), "--drop") for column in drop))
            dataset = _select(os.fspath(data), table, reading.label, dropped, drop_missing=drop_missing)
        finally:
            warn_about(data, table)
        if solvable:
            limits.check_size(len(dataset.X), dataset.X.shape[1] if pca is None else pca)
        return _prepare(dataset, standardize=standardize, pca=pca)


def _rough_check(dropped: int, drop_missing: bool, pca: int | None) -> Callable[[int, int], None]:
    def check(rows: int, columns: int) -> None:
        if not drop_missing and rows > limits.MAX_ROWS + SPARE_ROWS:
            raise InputError(
                f"there are about {rows:,} rows, and the limit is {limits.MAX_ROWS:,}. "
                "Solve on a random sample of the rows."
            )
        if pca is None and columns - dropped > limits.MAX_COLUMNS + SPARE_COLUMNS:
            raise InputError(
                f"there are about {columns:,} columns, and the limit is {limits.MAX_COLUMNS}. "
                "Reduce them first, for example with --pca 20."
            )

    return check


def _open(data: PathLike, reading: Reading) -> Table:
    if isinstance(data, str) and data in BUNDLED:
        table = bundled_table(data)
        if os.path.isfile(data):
            table.doubts.append(f"this is the bundled set. For the file of the same name, give ./{data}.")
        return table
    if not os.path.exists(data):
        raise InputError(f"there is no such file, and the bundled sets are {', '.join(BUNDLED)}.")
    return read_table(data, reading)


def _select(
    name: str, table: Table, wanted: str | None, dropped: list[Column], *, drop_missing: bool
) -> Dataset:
    label, reason = _label(table, wanted, dropped)
    left_out = [column.title for column in dropped]
    if table.index is not None and table.index not in (label, *dropped):
        left_out.append(f"{table.index.title}, the row names")
    columns = [column for column in table.columns if column not in (label, table.index, *dropped)]
    if not columns:
        raise InputError(
            "there is no feature column beside the label. If the columns were not split, give --delimiter."
        )
    feature_checks.doubt_identifiers(table, columns)
    feature_checks.check_numbers(table, columns)
    missing = {column: column.missing for column in columns} | {label: labels.absent_labels(label)}
    kept = feature_checks.complete_rows(table, missing, drop_missing=drop_missing)
    X = np.ascontiguousarray(np.column_stack([column.values for column in columns])[kept])
    feature_checks.refuse_totals(table, X, int(np.flatnonzero(kept)[-1]))
    return Dataset(
        name=name,
        X=X,
        y=labels.read_labels(table, label, kept),
        preprocessing=Preprocessing(tuple(c.position for c in columns), tuple(c.name for c in columns)),
        format=table.format,
        label=f"{label.title}, {reason}" if reason else label.title,
        dropped_columns=tuple(left_out),
        dropped_rows=tuple(table.lines[row] for row in np.flatnonzero(~kept).tolist()),
        remarks=tuple(table.remarks),
    )


def _label(table: Table, wanted: str | None, dropped: list[Column]) -> tuple[Column, str]:
    if table.label is not None and table.label not in dropped and wanted in (None, table.label.name):
        return table.label, ""
    if wanted is not None:
        column = table.find(wanted, "--label")
        if column in dropped:
            raise InputError(f"{column.title} is both the --label and a --drop. Give only one of them.")
        if column is table.index:
            table.doubts.append(f"--label {wanted} is {column.title}, which looks like the row names.")
        return column, "as given"
    columns = [column for column in table.columns if column not in (table.index, *dropped)]
    if len(columns) < 2:
        raise InputError(
            f"features and a label need two columns, and there {'is one' if columns else 'are none'}. "
            "If the columns were not split, give --delimiter."
        )
    return labels.guess_label(table, columns)


def _prepare(dataset: Dataset, *, standardize: bool, pca: int | None) -> Dataset:
    steps = dataset.preprocessing
    with np.errstate(over="ignore", invalid="ignore"):
        if standardize:
            mean, scale = fit_standardization(dataset.X)
            steps = replace(steps, mean=mean, scale=scale)
        if pca is not None:
            centre, components = fit_pca(steps.apply(dataset.X), pca)
            steps = replace(steps, centre=centre, components=components)
        X = steps.apply(dataset.X)
    if not np.isfinite(X).all():
        raise InputError("the values are so large that their differences overflow. Rescale them.")
    return replace(dataset, X=X, preprocessing=steps)
