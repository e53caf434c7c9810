"""Labelled data, from a file or a bundled name."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.data import cells
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.formats.bundled import BUNDLED, bundled_table
from mhtl_cvx.data.inference import interpret
from mhtl_cvx.data.inference.features import refuse_totals
from mhtl_cvx.data.inference.frame import Column, Frame
from mhtl_cvx.data.inference.label_file import find_labels
from mhtl_cvx.data.inference.labels import read_labels
from mhtl_cvx.data.inference.matching import check_categories, match
from mhtl_cvx.data.inference.missing import complete_rows
from mhtl_cvx.data.inference.numbers import decimal_mark
from mhtl_cvx.data.inference.selection import Selection, categories, select, shows_label
from mhtl_cvx.data.limits import SPARE_ROWS
from mhtl_cvx.data.pairs import PairList, read_pairs
from mhtl_cvx.data.preprocessing import (
    NOTES_KEY,
    FileLayout,
    Preprocessing,
    Solved,
    fit_pca,
    fit_standardization,
)
from mhtl_cvx.data.reading import Reading, naming, split_part
from mhtl_cvx.data.sampling import stratified_rows
from mhtl_cvx.data.triplets import TripletList, read_triplets
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import PathLike

SPARE_COLUMNS = 2
"""What a rough count of a text may include beyond the features: a label and an index."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` (n × d floats) and `y` (n labels), ready for `from_rules`, and how they came from the file."""

    name: str
    X: np.ndarray
    y: np.ndarray
    """It is None with `no_label`."""
    preprocessing: Preprocessing
    format: str
    label: str
    """Where the labels are, and why they were taken from there."""
    dropped_columns: tuple[str, ...] = ()
    dropped_rows: tuple[int, ...] = ()
    """The lines of the file, from 1, that lacked a value."""
    remarks: tuple[str, ...] = ()
    subsample: dict[str, Any] | None = None
    """The `seed`, how many rows it was drawn `from`, and the lines of the file that are its `rows`."""
    pairs: PairList | None = None
    triplets: TripletList | None = None

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of `X`."""
        steps = self.preprocessing
        if steps.components is not None:
            return tuple(f"PC{k + 1}" for k in range(len(steps.components)))
        return steps.encoded_names

    def notes(self) -> dict[str, Any]:
        """What was done to the data, for `Solution.save(path, notes=)`."""
        record: dict[str, Any] = {
            "data": _file_name(self.name),
            "format": self.format,
            "label": self.label,
            "dropped_columns": list(self.dropped_columns),
            "dropped_rows": list(self.dropped_rows),
            "remarks": list(self.remarks),
            "subsample": self.subsample,
            "layout": {key: getattr(self.preprocessing.layout, key) for key in FileLayout._fields[:3]},
        }
        for key, listed in (("pairs", self.pairs), ("triplets", self.triplets)):
            if listed is not None:
                record[key] = {"file": _file_name(listed.name), "counted_from": listed.counted_from}
        return {NOTES_KEY: {**record, **self.preprocessing.to_json()}}


def load_dataset(
    data: PathLike,
    *,
    label: str | int | None = None,
    label_file: PathLike | None = None,
    no_label: bool = False,
    pairs: PathLike | None = None,
    triplets: PathLike | None = None,
    pairs_from: int | None = None,
    drop: Sequence[str | int] = (),
    one_hot: Sequence[str | int] = (),
    missing: Sequence[str] | None = None,
    drop_missing: bool = False,
    subsample: int | None = None,
    seed: int = 0,
    standardize: bool = False,
    pca: int | None = None,
    features: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    solvable: bool = False,
    for_targets: bool = False,
    prepared_as: Preprocessing | Solved | None = None,
    features_only: bool = False,
) -> Dataset:
    """Read a file, or one of the `BUNDLED` names. The options are those of the command line.

    `prepared_as` is a loaded certificate, or the `preprocessing` of other data. Its feature columns are
    taken, by name where both have names, with its categories, scales and PCA axes; `standardize` then gives
    these rows their own means and scales. With it, `features_only` passes over any label column.
    With `solvable`, data too large for a `Problem` are refused as early as possible. Add `for_targets`
    if it is to have target pairs, which allow more rows than all pairs do.
    Raises `InputError` rather than guess; a likely guess gives an `MhtlWarning`.
    """
    valued = {
        "--label": label,
        "--label-file": label_file,
        "--subsample": subsample,
        "--pairs-from": pairs_from,
    }
    flags = {"--no-label": no_label and not features_only, "--drop-missing": drop_missing}
    list_option = _list_option(pairs, triplets)
    _check_list_options(list_option, flags | {option: value is not None for option, value in valued.items()})
    dropped, encoded = _listed(drop), _listed(one_hot)
    if features_only and (prepared_as is None or subsample is not None):
        raise InputError(
            "features_only needs prepared_as to name the features, and does not go with subsample."
        )
    earlier = None if prepared_as is None else _earlier(prepared_as, standardize=standardize, pca=pca)
    wanted = None if label is None else str(label)
    all_rows = not drop_missing and subsample is None and list_option is None and not for_targets
    reading = Reading(
        label=wanted if label_file is None else None,
        features=features,
        sheet=None if sheet is None else str(sheet),
        header=header,
        comments=comments,
        delimiter=delimiter,
        decimal=decimal_mark(decimal),
        encoding=encoding,
        missing=None if missing is None else _listed(missing),
        labelled=label_file is None and not no_label and not (features_only and label is None),
        width=len(earlier.positions) if earlier else None,
        check_size=_rough_check(len(dropped), all_rows, pca is None and not earlier) if solvable else None,
    )
    with naming(data):
        frame = _open(data, reading)
    named = label is not None or label_file is not None
    pair_list = None if pairs is None else _pairs_of(frame, pairs, pairs_from, no_label=no_label, named=named)
    triplet_list = None if triplets is None else _triplets_of(frame, triplets, pairs_from)
    with naming(data):
        if triplet_list and not (no_label or named or shows_label(frame, drop=dropped, one_hot=encoded)):
            raise InputError(
                "triplets need no labels, and no column is plainly one. Give --no-label if every column is "
                "a feature, or name the label with --label."
            )
        try:
            given = wanted if label_file is None else _read_label_file(label_file, wanted, frame, reading)
            parts: dict[str, Any] = {
                "label": given,
                "drop": dropped,
                "one_hot": encoded,
                "no_label": no_label,
            }
            chosen = (
                match(frame, earlier, features_only=features_only, **parts)
                if earlier
                else select(frame, **parts)
            )
            kept = complete_rows(
                frame,
                chosen.features,
                chosen.label,
                drop_missing=drop_missing,
                list_option=list_option,
                droppable=not earlier,
            )
            if earlier:
                check_categories(frame, chosen.features, earlier, kept)
            dataset = replace(
                _gather(os.fspath(data), frame, chosen, kept), pairs=pair_list, triplets=triplet_list
            )
        finally:
            frame.warn(data)
        if subsample is not None:
            dataset = _sample(dataset, np.asarray(frame.lines)[kept], subsample, seed)
        if earlier:
            dataset, pca = _inherit(dataset, earlier, standardize=standardize), None
        size = len(dataset.X), len(dataset.feature_names) if pca is None else pca
        if solvable:
            _check_solvable(dataset, *size, for_targets=for_targets)
        return _prepare(dataset, standardize=standardize, pca=pca)


def _earlier(given: Preprocessing | Solved, *, standardize: bool, pca: int | None) -> Preprocessing:
    """The preparation to follow, if the options agree with it."""
    steps = given if isinstance(given, Preprocessing) else Preprocessing.of(given)
    if standardize and steps.mean is None and steps.recorded:
        raise InputError(
            "the source's data were not standardised, so its metric is in their own units. Leave "
            "--standardize out, or solve the source again with it."
        )
    if pca is not None and (steps.components is None or pca != steps.d):
        has = "records no PCA" if steps.components is None else f"has {steps.d} PCA axes"
        raise InputError(
            f"the source {has}, and its metric means nothing on other axes. Leave --pca {pca} out, or solve "
            "the source again with it."
        )
    return steps


def _file_name(path: PathLike) -> str:
    return os.path.basename(path).encode(errors="replace").decode()


def _check_solvable(dataset: Dataset, n: int, d: int, *, for_targets: bool) -> None:
    if dataset.pairs:
        limits.check_list_size(n, d, len(dataset.pairs.pairs))
    elif dataset.triplets:
        limits.check_list_size(n, d, len(dataset.triplets.rows), dataset.triplets.keyword)
    elif for_targets:
        limits.check_list_size(n, d, n, "target pairs")
    else:
        limits.check_size(n, d)


def _list_option(pairs: PathLike | None, triplets: PathLike | None) -> str | None:
    """The option whose file names rows of the data, if there is one."""
    if pairs is not None and triplets is not None:
        raise InputError("--pairs and --triplets exclude each other. Give one of them.")
    if pairs is not None:
        return "--pairs"
    return None if triplets is None else "--triplets"


def _check_list_options(list_option: str | None, given: dict[str, bool]) -> None:
    """Refuse options that do not go together. `given` says of each whether it was."""
    for option in (option for option in given if given[option]):
        if list_option is None and option in ("--no-label", "--pairs-from"):
            raise InputError(
                f"{option} is for a list of pairs or triplets. Give --pairs FILE or --triplets FILE too, or "
                "leave it out."
            )
        if list_option is not None and option in ("--drop-missing", "--subsample"):
            raise InputError(
                f"{list_option} names the rows of DATA, and {option} drops some. Leave {option} out."
            )
        if given["--no-label"] and option in ("--label", "--label-file"):
            raise InputError(f"--no-label and {option} contradict each other. Give one of them.")


def _pairs_of(frame: Frame, path: PathLike, first: int | None, *, no_label: bool, named: bool) -> PairList:
    """The pairs of the rows of `frame`, whose labels were `named` by the user or are to be guessed."""
    listed = read_pairs(path, len(frame.lines), counted_from=first)
    if listed.similar is None and no_label:
        raise InputError(
            f"with --no-label, nothing says which pairs are similar. Give {path} a column similar, or leave "
            "--no-label out."
        )
    if listed.similar is not None and not (no_label or named):
        raise InputError(
            f"{path} says which pairs are similar, so DATA may have no label column. Give --no-label if "
            "every column is a feature, or name the label with --label."
        )
    _doubt_skipped_lines(frame, "pairs", listed.counted_from)
    return listed


def _triplets_of(frame: Frame, path: PathLike, first: int | None) -> TripletList:
    listed = read_triplets(path, len(frame.lines), counted_from=first)
    _doubt_skipped_lines(frame, listed.keyword, listed.counted_from)
    return listed


def _doubt_skipped_lines(frame: Frame, items: str, counted_from: int) -> None:
    steps = np.diff(frame.lines)
    if len(set(steps)) > 1:
        row = int((steps > steps.min()).argmax())
        word = frame.line_word
        frame.doubts.append(
            f"{word} {frame.lines[row] + steps.min()} is no row of data, so the {items} do not count it: "
            f"their row {row + 1 + counted_from} is {word} {frame.lines[row + 1]}."
        )


def _listed(given: Sequence[str | int] | str | float) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))


def _rough_check(dropped: int, all_rows: bool, all_columns: bool) -> Callable[[int, int], None]:
    def check(rows: int, columns: int) -> None:
        if all_rows and rows > limits.MAX_ROWS + SPARE_ROWS:
            raise InputError(
                f"there are about {rows:,} rows, and the limit is {limits.MAX_ROWS:,}. "
                "Solve on a random sample of the rows, for example with --subsample 2000."
            )
        # Fewer rows are read and counted, since the advice to keep n − 1 components needs their number.
        n, d = rows - SPARE_ROWS, columns - dropped - SPARE_COLUMNS
        if all_rows and all_columns and n > limits.MAX_COLUMNS and n * d > limits.MAX_ENTRIES:
            raise InputError(
                f"there are about {rows:,} rows of {columns:,} columns, and the limits are "
                f"{limits.MAX_COLUMNS:,} columns and {limits.MAX_ENTRIES:,} values. Reduce the columns, for "
                f"example with --pca {limits.MAX_ENTRIES // (rows + 1)}, or the rows with --subsample."
            )

    return check


def _open(data: PathLike, reading: Reading) -> Frame:
    if isinstance(data, str) and data in BUNDLED:
        frame = interpret(bundled_table(data), reading)
        if os.path.isfile(data):
            frame.doubts.append(f"this is the bundled set. For the file of the same name, give ./{data}.")
        return frame
    if not os.path.exists(data):
        raise InputError(f"there is no such file, and the bundled sets are {', '.join(BUNDLED)}.")
    return interpret(read_table(data, reading), reading)


def _read_label_file(path: PathLike, wanted: str | None, data: Frame, given: Reading) -> Column:
    file, part = split_part(path)
    reading = Reading(wanted, decimal=given.decimal, encoding=given.encoding, missing=given.missing)
    reading = reading.of_part(file, part)
    with naming(f"--label-file {path}"):
        frame, column = find_labels(read_table(file, reading), data, reading)
    column.file = _file_name(path)
    data.remarks += [f"in {column.file}, {remark}" for remark in frame.remarks]
    frame.warn(path)
    return column


def _gather(name: str, frame: Frame, chosen: Selection, kept: np.ndarray) -> Dataset:
    """The rows `kept`, not yet prepared: `X` holds the text of the columns that are to be encoded."""
    columns, rows = chosen.features, np.flatnonzero(kept).tolist()
    known = tuple(categories(frame, column, kept) for column in columns)
    X = np.empty((len(rows), len(columns)), dtype=object if any(known) else float)
    for k, column in enumerate(columns):
        X[:, k] = [column.key(row) for row in rows] if column.encoded else column.values[kept]
    if measured := [column.values[kept] for column in columns if not column.encoded]:
        refuse_totals(frame, np.column_stack(measured), rows[-1])
    positions, names = tuple(c.position for c in columns), tuple(c.name for c in columns)
    y: Any = read_labels(frame, chosen.label, kept) if chosen.label else None
    label, layout = chosen.label, FileLayout(len(frame.columns))
    if label in frame.columns:
        layout = FileLayout(layout.width, label.position, label.name)
    layout = layout._replace(classes=() if y is None else tuple(dict.fromkeys(y.tolist())))
    return Dataset(
        name=name,
        X=X,
        y=y,
        preprocessing=Preprocessing(positions, names, categories=known if any(known) else (), layout=layout),
        format=frame.format,
        label=", ".join(filter(None, (label.title, chosen.reason))) if label else "none",
        dropped_columns=chosen.left_out,
        dropped_rows=tuple(frame.lines[row] for row in np.flatnonzero(~kept).tolist()),
        remarks=tuple(frame.remarks),
    )


def _sample(dataset: Dataset, lines: np.ndarray, size: int, seed: int) -> Dataset:
    rows = stratified_rows(dataset.y, size, seed)
    record = {"seed": int(seed), "from": len(lines), "rows": lines[rows].tolist()}
    return replace(dataset, X=dataset.X[rows], y=dataset.y[rows], subsample=record)


def _inherit(dataset: Dataset, earlier: Preprocessing, *, standardize: bool) -> Dataset:
    """`dataset` with the `earlier` preparation, as it applies to the columns of its own file."""
    own, remarks = dataset.preprocessing, dataset.remarks
    names = tuple(new or old for new, old in zip(own.names, earlier.names, strict=True))
    steps = replace(earlier, positions=own.positions, names=names, layout=own.layout, recorded=True)
    if standardize:
        remarks += ("the means and scales are these rows' own",)
    elif steps.mean is not None:
        remarks += ("the means and scales are the certificate's",)
    if steps.components is not None:
        remarks += ("the PCA axes are the certificate's",)
    return replace(dataset, preprocessing=steps, remarks=remarks)


def _doubt_constants(dataset: Dataset, constant: np.ndarray) -> None:
    """Warn about the columns that varied in the source, and are `constant` in a small target."""
    if names := [dataset.preprocessing.encoded_names[k] for k in np.flatnonzero(constant)]:
        warnings.warn(
            f"{dataset.name}: {len(names):,} column(s) do not vary in these rows, so they are not scaled: "
            f"{cells.listed(names)}. If new rows vary in them, leave --standardize out.",
            MhtlWarning,
            stacklevel=4,
        )


def _prepare(dataset: Dataset, *, standardize: bool, pca: int | None) -> Dataset:
    steps = dataset.preprocessing
    with np.errstate(over="ignore", invalid="ignore"):
        if standardize:
            rows = replace(steps, mean=None, components=None).apply(dataset.X)
            mean, scale = fit_standardization(rows)
            if steps.scale is not None:
                _doubt_constants(dataset, (rows == mean).all(axis=0) & (steps.scale != 1))
            steps = replace(steps, mean=mean, scale=scale)
        if pca is not None:
            centre, components = fit_pca(steps.apply(dataset.X), pca)
            steps = replace(steps, centre=centre, components=components)
        X = steps.apply(dataset.X)
    if not np.isfinite(X).all():
        raise InputError("the values are so large that their differences overflow. Rescale them.")
    return replace(dataset, X=X, preprocessing=steps)
