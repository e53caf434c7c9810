"""Writing a table of numbers with every digit, a block of rows at a time, in the format of its extension."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from mhtl_cvx.data.formats.arrow import require_pyarrow
from mhtl_cvx.data.limits import MAX_VALUES
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically

TEXT_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}
WRITTEN_SUFFIXES = (*TEXT_DELIMITERS, ".npy", ".mat", ".parquet")

ROW_GROUP_VALUES = 2**22
"""32 MiB. Parquet's writer keeps a record of each column of each row group until the file ends."""


class Rows(NamedTuple):
    """A table of doubles that comes in blocks of rows, perhaps with an identifier for each row."""

    blocks: Iterable[np.ndarray]
    shape: tuple[int, int]
    ids: np.ndarray | None = None
    id_name: str = "id"

    @property
    def names(self) -> list[str]:
        """x1, x2, …, after the name of any identifier."""
        names = [f"x{k + 1}" for k in range(self.shape[1])]
        if self.ids is None:
            return names
        return ["id" if self.id_name in names else self.id_name, *names]


def check_matrix_path(path: PathLike) -> str:
    """The extension of `path`, if it can be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITTEN_SUFFIXES:
        raise InputError(f"cannot tell the format of {path}. End its name in {', '.join(WRITTEN_SUFFIXES)}.")
    if suffix == ".parquet":
        require_pyarrow()
    return suffix


def write_matrix(path: PathLike, M: ArrayLike, *, variable: str = "M") -> None:
    """Write `M` with every digit, as text, NPY, Parquet or MAT (named `variable`), by the extension."""
    matrix = np.atleast_2d(np.asarray(M, dtype=float))
    write_rows(path, Rows([matrix], matrix.shape), variable=variable)


def write_rows(path: PathLike, rows: Rows, *, variable: str) -> None:
    """Write `rows` atomically. NPY has no place for identifiers, and text has a header only with them."""
    suffix = check_matrix_path(path)

    def write(stream: BinaryIO) -> None:
        if suffix == ".npy":
            _write_npy(stream, rows)
        elif suffix == ".mat":
            _write_mat(stream, rows, variable)
        elif suffix == ".parquet":
            _write_parquet(stream, rows)
        else:
            _write_text(stream, rows, TEXT_DELIMITERS[suffix])

    write_atomically(path, write)


def _write_npy(stream: BinaryIO, rows: Rows) -> None:
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": rows.shape})
    for block in rows.blocks:
        stream.write(block.astype("<f8").tobytes())


def _write_mat(stream: BinaryIO, rows: Rows, variable: str) -> None:
    from scipy.io import savemat

    n, d = rows.shape
    if n * d > MAX_VALUES:
        raise InputError(
            f"a MAT file is written at once, and {n:,} rows of {d:,} columns are more than the limit of "
            f"{MAX_VALUES:,} values. Write .npy, .parquet or .csv."
        )
    variables = {variable: np.concatenate(list(rows.blocks))}
    if rows.ids is not None:
        variables["id"] = rows.ids[:, None]
    savemat(stream, variables)


def _write_text(stream: BinaryIO, rows: Rows, delimiter: str) -> None:
    def write(lines: Iterable[Iterable[object]], quoting: Literal[0, 2]) -> None:
        text = io.StringIO()
        # A float is written as its `repr`, the shortest text that reads back as the same double.
        csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerows(lines)
        stream.write(text.getvalue().encode())

    if rows.ids is not None:
        write([rows.names], csv.QUOTE_MINIMAL)
    for ids, block in _with_ids(rows.blocks, rows.ids):
        lines = block.tolist()
        if ids is not None:
            lines = [[name, *line] for name, line in zip(ids.tolist(), lines, strict=True)]
        write(lines, csv.QUOTE_NONNUMERIC)  # In quotes, 007 stays text and #7 is no comment.


def _write_parquet(stream: BinaryIO, rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = [pa.float64()] * rows.shape[1]
    if rows.ids is not None:
        types.insert(0, pa.string() if rows.ids.dtype == object else pa.int64())
    schema = pa.schema(zip(rows.names, types, strict=True))
    with pq.ParquetWriter(stream, schema, use_dictionary=False) as writer:
        for ids, block in _with_ids(_row_groups(rows.blocks), rows.ids):
            columns = list(np.ascontiguousarray(block.T))
            writer.write_table(pa.table(columns if ids is None else [ids, *columns], schema=schema))


def _row_groups(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = []
    for block in blocks:
        held.append(block)
        if sum(part.size for part in held) >= ROW_GROUP_VALUES:
            yield np.concatenate(held)
            held = []
    if held:
        yield np.concatenate(held)


def _with_ids(
    blocks: Iterable[np.ndarray], ids: np.ndarray | None
) -> Iterator[tuple[np.ndarray | None, np.ndarray]]:
    start = 0
    for block in blocks:
        yield None if ids is None else ids[start : start + len(block)], block
        start += len(block)
