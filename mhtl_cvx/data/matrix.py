"""Reading a matrix: a source metric, or a candidate."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mhtl_cvx.data.cells import counts_up, quoted
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference import interpret, lists
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import check_numbers
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.names import plain
from mhtl_cvx.data.reading import Reading, naming, split_part
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike


def read_matrix(
    path: PathLike,
    *,
    size: int | None = None,
    names: Sequence[str] | None = None,
    square: bool = True,
) -> np.ndarray:
    """The finite `size` × `size` float matrix in a file, with or without row and column names.

    "FILE:PART" picks a variable or a sheet. If the file names its columns with the feature `names` in another
    order, the matrix is put in their order. With `square=False`, any number of rows will do.
    """
    file, part = split_part(path)
    reading = Reading(content="matrix", width=size).of_part(file, part)
    with naming(path):
        frame = interpret(read_table(file, reading), reading)
        lists.expand(frame, frame.columns)
        columns, row_names = _split_row_names(frame, size, square=square)
        M = _numbers(frame, columns)
        if frame.trimmed and square and M.shape[1] < len(M):
            M = _pad_sparse(M)
        _check_size(M, size, square=square)
        if len(M) == len(columns):
            M = _in_order(M, frame, [column.name for column in columns], row_names, names)
    frame.warn(path)
    return np.ascontiguousarray(M)


def _split_row_names(frame: Frame, size: int | None, *, square: bool) -> tuple[list[Column], list[str]]:
    first, *rest = frame.columns
    if rest and (rest[-1] is frame.index or (rest[-1].kind == "text" != first.kind and not rest[-1].name)):
        *rest, first = frame.columns
    cells = [first.cell(row) for row in range(len(frame.lines))]
    if first in frame.labels:
        return rest, []
    # Numbers can be names only where the matrix would otherwise be one column too wide.
    too_wide = len(rest) == (len(cells) if square or size is None else size)
    repeated = cells == [column.name for column in rest]
    numbered = too_wide and len(cells) > 1 and first.cells is not None and counts_up(cells)
    if rest and (first is frame.index or first.kind == "text" or repeated or numbered):
        return rest, cells
    return frame.columns, []


def _numbers(frame: Frame, columns: list[Column]) -> np.ndarray:
    check_numbers(frame, columns, droppable=False)
    for column in columns:
        if column.missing.any():
            row = int(column.missing.argmax())
            raise InputError(
                f"{frame.place(row, column)}: the value is missing ({quoted(column.cell(row))}). "
                "A matrix needs every entry, in both triangles."
            )
    return np.column_stack([column.values for column in columns])


def _pad_sparse(M: np.ndarray) -> np.ndarray:
    """LIBSVM leaves out columns of zeros. In a symmetric matrix they are where the rows of zeros are."""
    for before in (0, 1):
        padded = np.pad(M, ((0, 0), (before, len(M) - M.shape[1] - before)))
        if (padded.any(axis=0) == padded.any(axis=1)).all():
            return padded
    return M


def _check_size(M: np.ndarray, size: int | None, *, square: bool) -> None:
    found = f"the matrix is {M.shape[0]} × {M.shape[1]}"
    if size is None:
        if square and M.shape[0] != M.shape[1]:
            raise InputError(f"{found}, but it must be square.")
    elif M.shape != (size if square else len(M), size):
        needed = f"be {size} × {size}" if square else f"have {size} columns"
        raise InputError(f"{found}, but it must {needed}, because the data have {size} features.")


def _in_order(
    M: np.ndarray, frame: Frame, columns: list[str], rows: list[str], wanted: Sequence[str] | None
) -> np.ndarray:
    """`M` with its rows in the order of its columns, and both in the order `wanted`, as far as names tell."""
    if (order := _permutation(rows, columns)) is not None:
        M = M[order]
        if order != sorted(order):
            frame.doubts.append("the rows are put in the order of the columns, by name.")
    given = columns if any(columns) else rows
    if (order := _permutation(given, wanted or ())) is not None:
        if order != sorted(order):
            frame.doubts.append("the rows and columns are put in the order of the data's features, by name.")
        return M[np.ix_(order, order)]
    places = {plain(name): k for k, name in enumerate(wanted or ())}
    for k, name in enumerate(given):
        if len(places) == len(given) and not name.isdigit() and places.get(plain(name), k) != k:
            raise InputError(
                f"{quoted(name)} is number {k + 1} in the matrix but feature {places[plain(name)] + 1} of "
                "the data, and the other names do not all match. Give the matrix the data's names, or none."
            )
    return M


def _permutation(given: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where each name of `wanted` is in `given`, if they are the same distinct names."""
    for key in (str, plain):
        places = {key(name): k for k, name in enumerate(given)}
        if given and len(places) == len(given) and sorted(places) == sorted(map(key, wanted)):
            return [places[key(name)] for name in wanted]
    return None
