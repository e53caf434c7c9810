"""The first pass over DATA and the files beside it: which columns and rows are used, and their labels."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.data.cells import same_number
from mhtl_cvx.data.companions import read_label_file, read_lists
from mhtl_cvx.data.dataset import Dataset
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.formats.bundled import BUNDLED, bundled_table
from mhtl_cvx.data.formats.pieces import in_pieces
from mhtl_cvx.data.inference import identifiers, interpret
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import refuse_totals
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.labels import read_labels
from mhtl_cvx.data.inference.matching import check_categories, match
from mhtl_cvx.data.inference.missing import complete_rows
from mhtl_cvx.data.inference.selection import Selection, categories, select
from mhtl_cvx.data.limits import LimitError
from mhtl_cvx.data.long_files import LongFile
from mhtl_cvx.data.options import Options
from mhtl_cvx.data.preprocessing import FileLayout, Preprocessing
from mhtl_cvx.data.reading import Reading, naming
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike


class Survey(NamedTuple):
    dataset: Dataset
    """All but `X`, which has no rows yet. Its preparation is only the choice of columns and categories."""
    lines: np.ndarray
    """Where each row that is kept is in the file."""
    blocks: Callable[[], Iterator[np.ndarray]]
    """Gives those rows in order, not yet prepared: a column that is to be encoded holds its text."""


def survey(options: Options, *, any_length: bool) -> Survey:
    """What DATA holds. With `any_length`, a file past the limits is gone through in pieces if it can be."""
    data = options.data
    reading = options.reading
    with naming(data):
        tables = in_pieces(data, reading) if any_length and not _is_bundled(data) else None
        long = None if tables is None else LongFile(tables, reading)
        frame = _open(data, reading) if long is None else long.first_piece()
        if reading.identifier is not None:
            identifiers.choose(frame, reading.identifier)
    try:
        pairs, triplets = read_lists(frame, options)
        with naming(data):
            chosen = match(frame, options.earlier, options) if options.earlier else select(frame, options)
            if long is None:
                found = _survey_whole(frame, chosen, options)
            else:
                found = _survey_long(long, frame, chosen, options)
    finally:
        frame.warn(data)
    return found._replace(dataset=replace(found.dataset, pairs=pairs, triplets=triplets))


def _is_bundled(data: PathLike) -> bool:
    return isinstance(data, str) and data in BUNDLED


def _open(data: PathLike, reading: Reading) -> Frame:
    if _is_bundled(data):
        frame = interpret(bundled_table(str(data)), reading)
        if os.path.isfile(data):
            frame.doubts.append(f"this is the bundled set. For the file of the same name, give ./{data}.")
        return frame
    if not os.path.exists(data):
        raise InputError(f"there is no such file, and the bundled sets are {', '.join(BUNDLED)}.")
    try:
        return interpret(read_table(data, reading), reading)
    except LimitError as error:
        raise InputError(
            f"{error} With --subsample, transform and score, an uncompressed NPY, Parquet or CSV file may "
            "have any number of rows."
        ) from None


def _survey_whole(frame: Frame, chosen: Selection, options: Options) -> Survey:
    chosen = _with_label_file(frame, chosen, options)
    # An earlier metric needs every column.
    kept = complete_rows(frame, chosen.features, chosen.label, options, droppable=not options.earlier)
    rows = np.flatnonzero(kept)
    if measured := [column.values[kept] for column in chosen.measured]:
        with np.errstate(all="ignore"):
            total = np.array([values.sum() for values in measured])
        refuse_totals(frame, int(rows[-1]), np.array([values[-1] for values in measured]), total, len(rows))

    def blocks() -> Iterator[np.ndarray]:
        yield _block(chosen, rows, measured)

    return Survey(_describe(frame, chosen, kept, options), np.asarray(frame.lines)[kept], blocks)


def _survey_long(long: LongFile, frame: Frame, first: Selection, options: Options) -> Survey:
    chosen, lacking = long.scan(frame, first, drop_missing=options.drop_missing)
    chosen = _with_label_file(frame, chosen, options)
    measurements = Column(0, "", np.where(lacking, np.nan, 0))  # It stands for all those that are not held.
    encoded = [column for column in chosen.features if column.encoded]
    kept = complete_rows(frame, [measurements, *encoded], chosen.label, options, droppable=False)

    def blocks() -> Iterator[np.ndarray]:
        for rows, columns in long.measurements(chosen.measured, len(kept)):
            own = np.flatnonzero(kept[rows.start : rows.stop])
            yield _block(chosen, rows.start + own, [column.values[own] for column in columns])

    return Survey(_describe(frame, chosen, kept, options), np.asarray(frame.lines)[kept], blocks)


def _with_label_file(frame: Frame, chosen: Selection, options: Options) -> Selection:
    if options.label_file is None:
        return chosen
    label = read_label_file(options.label_file, frame, options.label_reading)
    return chosen if options.features_only else chosen._replace(label=label)


def _block(chosen: Selection, rows: np.ndarray, measured: list[np.ndarray]) -> np.ndarray:
    """These `rows` of the features, given their values in the columns that are `measured`."""
    features = chosen.features
    X = np.empty((len(rows), len(features)), dtype=float if len(measured) == len(features) else object)
    numbers = iter(measured)
    for k, column in enumerate(features):
        X[:, k] = [column.key(row) for row in rows.tolist()] if column.encoded else next(numbers)
    return X


def _describe(frame: Frame, chosen: Selection, kept: np.ndarray, options: Options) -> Dataset:
    """The dataset of the rows `kept`, without them."""
    features = chosen.features
    label = chosen.label
    if options.earlier:
        check_categories(frame, features, options.earlier, kept)
        if label and same_number(map(str, options.earlier.layout.classes)):
            label.verbatim = True
    known = tuple(categories(frame, column, kept) for column in features)
    y: Any = read_labels(frame, label, kept) if label else None
    layout = FileLayout(len(frame.columns), classes=() if y is None else tuple(dict.fromkeys(y.tolist())))
    if label in frame.columns:
        layout = layout._replace(label_position=label.flat_position, label_name=label.name)
    steps = Preprocessing(
        positions=tuple(column.flat_position for column in features),
        names=tuple(column.name for column in features),
        categories=known if any(known) else (),
        layout=layout,
    )
    return Dataset(
        name=os.fspath(options.data),
        X=np.empty((0, len(features))),
        y=y,
        preprocessing=steps,
        format=frame.format,
        label=", ".join(filter(None, (label.title, chosen.reason))) if label else "none",
        dropped_columns=chosen.left_out,
        dropped_rows=tuple(frame.lines[row] for row in np.flatnonzero(~kept).tolist()),
        remarks=tuple(frame.remarks),
        ids=None if frame.identifier is None else identifiers.as_array(frame.identifier)[kept],
        id_name=(frame.identifier and frame.identifier.name) or "id",
    )
