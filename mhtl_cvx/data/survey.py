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
from mhtl_cvx.data.inference import identifiers, interpret
from mhtl_cvx.data.inference.features import refuse_totals
from mhtl_cvx.data.inference.frame import Column, Frame
from mhtl_cvx.data.inference.labels import read_labels
from mhtl_cvx.data.inference.matching import check_categories, match
from mhtl_cvx.data.inference.missing import complete_rows
from mhtl_cvx.data.inference.selection import Selection, categories, select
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


def survey(options: Options) -> Survey:
    """What DATA holds."""
    reading = options.reading
    with naming(options.data):
        frame = _open(options.data, reading)
        if reading.identifier is not None:
            identifiers.choose(frame, reading.identifier)
    try:
        pairs, triplets = read_lists(frame, options)
        with naming(options.data):
            found = _survey_whole(frame, options)
    finally:
        frame.warn(options.data)
    return found._replace(dataset=replace(found.dataset, pairs=pairs, triplets=triplets))


def _open(data: PathLike, reading: Reading) -> Frame:
    if isinstance(data, str) and data in BUNDLED:
        frame = interpret(bundled_table(data), reading)
        if os.path.isfile(data):
            frame.doubts.append(f"this is the bundled set. For the file of the same name, give ./{data}.")
        return frame
    if not os.path.exists(data):
        raise InputError(f"there is no such file, and the bundled sets are {', '.join(BUNDLED)}.")
    return interpret(read_table(data, reading), reading)


def _survey_whole(frame: Frame, options: Options) -> Survey:
    chosen = match(frame, options.earlier, options) if options.earlier else select(frame, options)
    chosen = _with_label_file(frame, chosen, options)
    kept = complete_rows(frame, chosen.features, chosen.label, options)
    rows = np.flatnonzero(kept)
    if measured := [column.values[kept] for column in chosen.features if not column.encoded]:
        refuse_totals(frame, np.column_stack(measured), int(rows[-1]))
    dataset = _describe(frame, chosen, kept, options)
    return Survey(dataset, np.asarray(frame.lines)[kept], lambda: iter([_block(chosen.features, rows)]))


def _with_label_file(frame: Frame, chosen: Selection, options: Options) -> Selection:
    if options.label_file is None:
        return chosen
    label = read_label_file(options.label_file, frame, options.label_reading)
    return chosen if options.features_only else chosen._replace(label=label)


def _block(features: list[Column], rows: np.ndarray) -> np.ndarray:
    X = np.empty((len(rows), len(features)), dtype=object if any(c.encoded for c in features) else float)
    for k, column in enumerate(features):
        X[:, k] = [column.key(row) for row in rows.tolist()] if column.encoded else column.values[rows]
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
    )
