"""The files that go with DATA's rows: its labels, and its pairs or triplets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import is_identifier
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.identifiers import reading_beside
from mhtl_cvx.data.inference.label_file import find_labels
from mhtl_cvx.data.inference.selection import shows_label
from mhtl_cvx.data.limits import MAX_FILE_ROWS
from mhtl_cvx.data.options import Options
from mhtl_cvx.data.pairs import PairList, read_pairs
from mhtl_cvx.data.reading import Reading, base_name, naming, split_part
from mhtl_cvx.data.triplets import TripletList, read_triplets
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike


def read_label_file(path: PathLike, data: Frame, reading: Reading) -> Column:
    """The label of each row of `data`, from "FILE" or "FILE:PART"."""
    file, part = split_part(path)
    n = len(data.lines)
    reading = replace(reading, data_rows=n, most_rows=max(n, MAX_FILE_ROWS)).of_part(file, part)
    reading = reading_beside(data, reading, [reading.label or ""])
    with naming(f"--label-file {path}"):
        frame, column = find_labels(read_table(file, reading), data, reading)
    column.file = base_name(path)
    data.remarks += [f"in {column.file}, {remark}" for remark in frame.remarks]
    frame.warn(path)
    return column


def read_lists(data: Frame, options: Options) -> tuple[PairList | None, TripletList | None]:
    """The pairs and the triplets of the rows of `data`, if the options give a file of them."""
    if options.pairs is not None:
        return _pairs(options.pairs, data, options), None
    if options.triplets is not None:
        return None, _triplets(options.triplets, data, options)
    return None, None


def _pairs(path: PathLike, data: Frame, options: Options) -> PairList:
    listed = read_pairs(
        path, len(data.lines), counted_from=options.pairs_from, columns=options.list_columns, data=data
    )
    if listed.similar is None and options.no_label:
        remedy = (
            "Add its column to --pairs-columns" if options.list_columns else f"Give {path} a column similar"
        )
        raise InputError(
            f"with --no-label, nothing says which pairs are similar. {remedy}, or leave --no-label out."
        )
    if listed.similar is not None and not (options.no_label or options.names_label):
        raise InputError(
            f"{path} says which pairs are similar, so DATA may have no label column. Give --no-label if "
            "every column is a feature, or name the label with --label."
        )
    _doubt_counting(data, "pairs", listed.pairs, listed.counted_from, options)
    return listed


def _triplets(path: PathLike, data: Frame, options: Options) -> TripletList:
    listed = read_triplets(
        path, len(data.lines), counted_from=options.pairs_from, columns=options.list_columns, data=data
    )
    _doubt_counting(data, listed.keyword, listed.rows, listed.counted_from, options)
    with naming(options.data):
        if not (options.no_label or options.names_label or shows_label(data, options)):
            raise InputError(
                "triplets need no labels, and no column is plainly one. Give --no-label if every column is "
                "a feature, or name the label with --label."
            )
    return listed


def _doubt_counting(data: Frame, items: str, rows: np.ndarray, first: int | None, options: Options) -> None:
    """Warn if the numbers in a list, which were taken to count the `rows` from `first`, may mean others."""
    if first is None:
        return
    _doubt_skipped_lines(data, items, first)
    with naming(options.data):
        dropped = [data.find(name, "--drop") for name in options.dropped]
    used = np.unique(rows)
    for column in data.columns:
        unique = column.kind == "whole" and column.distinct == len(data.lines)
        if not unique or not (column is data.index or column in dropped or is_identifier(column)):
            continue
        if np.isin(used + first, column.values).all() and (column.values[used] != used + first).any():
            data.doubts.append(
                f"the numbers in the {items} are taken as positions, but {column.title} has them all, in "
                f"other rows. If they are identifiers, give --id {data.handle(column)}"
                f"{' in place of --pairs-from' * (options.pairs_from is not None)}."
            )
            return


def _doubt_skipped_lines(data: Frame, items: str, first: int) -> None:
    steps = np.diff(data.lines)
    if len(set(steps)) > 1:
        row = int((steps > steps.min()).argmax())
        word = data.line_word
        data.doubts.append(
            f"{word} {data.lines[row] + steps.min()} is no row of data, so the {items} do not count it: "
            f"their row {row + 1 + first} is {word} {data.lines[row + 1]}."
        )
