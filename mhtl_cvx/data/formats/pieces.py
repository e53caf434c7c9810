"""Files that are too long to be read at once: NPY, Parquet and delimited text come a piece at a time."""

from __future__ import annotations

import contextlib
import errno
import io
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO

import numpy as np

from mhtl_cvx.data import limits
from mhtl_cvx.data.cells import PADDING
from mhtl_cvx.data.formats import arff, arrow, delimited, libsvm, numpy_files
from mhtl_cvx.data.formats.opening import (
    SNIFFED_BYTES,
    compressor,
    decoding,
    marked_encoding,
    opened,
    unknown_encoding,
)
from mhtl_cvx.data.formats.signatures import format_of
from mhtl_cvx.data.formats.word_vectors import refuse_word_vectors
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

Tables = Callable[[], Iterator[Table]]
"""Each call goes through the file from its start."""

PAGE_BUFFER = 2**16
"""With no buffer, pyarrow reads a whole column of a row group at once."""

OPEN_COLUMNS = 64
"""pyarrow holds a dictionary and a page of each column that it is reading, which is about 3 MiB."""

SMALL_ROW_GROUP = 64 * limits.MIB
"""The pages of one that unpacks to less are no burden, however many columns it has."""

SPACED_NUMBER = re.compile(r"\s[-+.\d]")

HEAD_LINES = 300
"""The format and the separator of a text are told from this many lines. That is past any title."""


def in_pieces(path: PathLike, reading: Reading) -> Tables | None:
    """The pieces of the file, if it is past the limits for reading it at once and its format allows them."""
    whole_only = reading.transpose or reading.features is not None or reading.sheet is not None
    if whole_only or not os.path.isfile(path):
        return None
    with opened(path) as stream:
        head = stream.read(SNIFFED_BYTES)
        size = os.fstat(stream.fileno()).st_size
    match None if compressor(head) else format_of(head):
        case "NPY" if _is_long_npy(path, size):
            return lambda: _npy_pieces(path)
        case "Parquet" if _is_long_parquet(path, size):
            return lambda: _parquet_pieces(path)
        case "text":
            encoding = reading.encoding or marked_encoding(head) or "utf-8"
            if _is_long_text(path, size, encoding):
                return lambda: _text_pieces(path, encoding, reading)
    return None


def _is_long_npy(path: PathLike, size: int) -> bool:
    with opened(path) as stream, decoding("NPY file"):
        shape, _, dtype = numpy_files.read_header(stream)
    if dtype.names and len(shape) == 1 and not dtype.hasobject:
        return limits.is_long(shape[0], shape[0] * len(dtype.names), size)
    is_table = len(shape) == 2 and min(shape) > 0 and dtype.kind in "biuf"
    return is_table and limits.is_long(shape[0], shape[0] * shape[1], size)


def _npy_pieces(path: PathLike) -> Iterator[Table]:
    """Read, and not mapped: the pages of a mapped file would stay in memory."""
    with opened(path) as stream:
        with decoding("NPY file"):
            shape, by_column, dtype = numpy_files.read_header(stream)
        n = shape[0]
        width = shape[1] if len(shape) == 2 else 1
        limits.check_shape(1, width)
        start = stream.tell()
        if start + n * width * dtype.itemsize > os.fstat(stream.fileno()).st_size:
            raise InputError("this NPY file is damaged or cut short. Save it again.")

        def values(first: int, count: int) -> np.ndarray:
            stream.seek(start + first * dtype.itemsize)
            return np.frombuffer(stream.read(count * dtype.itemsize), dtype, count)

        step = limits.piece_rows(len(dtype.names) if dtype.names else width)
        for row in range(0, n, step):
            count = min(step, n - row)
            with decoding("NPY file"):
                if by_column and len(shape) == 2:
                    block = np.transpose([values(k * n + row, count) for k in range(width)])
                else:
                    block = values(row * width, count * width).reshape(count, *shape[1:])
            yield Table("NPY", {"": block}, "row")


def _is_long_parquet(path: PathLike, size: int) -> bool:
    with opened(path) as stream, decoding("Parquet file"):
        file = _open_parquet(stream)
        rows = file.metadata.num_rows
        unpacked = sum(arrow.row_group_bytes(file))
        return limits.is_long(rows, rows * arrow.parquet_width(file), max(size, unpacked))


def _open_parquet(stream: BinaryIO) -> Any:
    arrow.require_pyarrow()
    import pyarrow.parquet as pq

    return pq.ParquetFile(stream, buffer_size=PAGE_BUFFER, pre_buffer=False)


def _parquet_pieces(path: PathLike) -> Iterator[Table]:
    with opened(path) as stream, contextlib.closing(_batches(stream)) as batches:
        while True:
            with decoding("Parquet file"):  # Not round the yield, since it silences warnings.
                batch = next(batches, None)
                if batch is None:
                    return
                batch.validate(full=True)
                table = arrow.to_table("Parquet", batch)
            yield table


def _batches(stream: BinaryIO) -> Generator[Any, None, None]:
    file = _open_parquet(stream)
    width = arrow.parquet_width(file)
    limits.check_shape(1, width)
    rows = limits.piece_rows(width)
    names = file.schema_arrow.names
    small = max(arrow.row_group_bytes(file), default=0) <= SMALL_ROW_GROUP
    if small or len(names) <= OPEN_COLUMNS or len(set(names)) < len(names):
        yield from file.iter_batches(rows, use_threads=False)
    else:
        for group in range(file.num_row_groups):
            yield from _batches_by_way_of_disk(file, group, rows)


def _batches_by_way_of_disk(file: Any, group: int, rows: int) -> Iterator[Any]:
    """A wide row group, unpacked into temporary files a few columns at a time, and read from those."""
    import pyarrow as pa

    schema = file.schema_arrow
    with contextlib.ExitStack() as stack:
        readers = []
        for start in range(0, len(schema.names), OPEN_COLUMNS):
            names = schema.names[start : start + OPEN_COLUMNS]
            spool = stack.enter_context(tempfile.TemporaryFile())
            try:
                with pa.ipc.new_stream(spool, pa.schema(map(schema.field, names))) as writer:
                    for batch in file.iter_batches(rows, [group], names, use_threads=False):
                        writer.write_batch(batch)
                spool.flush()
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                raise InputError(
                    f"there is no room in {tempfile.gettempdir()} to unpack a row group. Set TMPDIR to "
                    "another folder, or save the file with a smaller row_group_size."
                ) from None
            spool.seek(0)
            readers.append(pa.ipc.open_stream(spool))
        for parts in zip(*readers, strict=True):
            yield pa.record_batch([column for part in parts for column in part.columns], schema=schema)


def _lines(path: PathLike, encoding: str, errors: str = "strict") -> Generator[tuple[int, str], None, None]:
    with opened(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, errors)
        except LookupError:
            raise unknown_encoding(encoding) from None
        with text:
            for number in itertools.count(1):
                try:
                    line = text.readline(limits.MAX_FILE_BYTES + 1)
                except UnicodeError as error:
                    raise InputError(
                        f"the file is not valid {encoding} ({error}). Give --encoding."
                    ) from None
                if not line:
                    return
                limits.check_bytes(len(line))
                delimited.check_width(line)
                yield number, line.removesuffix("\n").lstrip("\ufeff")


def _is_long_text(path: PathLike, size: int, encoding: str) -> bool:
    with contextlib.closing(_lines(path, encoding, "replace")) as lines:
        head = list(itertools.islice(lines, HEAD_LINES))
        if arff.is_arff(head) or libsvm.is_libsvm(head):
            return False
        rows = 0
        values = 0
        for _, line in itertools.chain(head, lines):
            if line.strip(PADDING + ",;"):
                rows += 1
                values += 1 + max(len(SPACED_NUMBER.findall(line)), *map(line.count, delimited.MARKS))
            if limits.is_long(rows, values, size):
                return True
    return False


def _text_pieces(path: PathLike, encoding: str, reading: Reading) -> Iterator[Table]:
    with contextlib.closing(_lines(path, encoding)) as lines:
        head = list(itertools.islice(lines, HEAD_LINES))
        refuse_word_vectors(head, path)
        suffix = f", {encoding}" if encoding != "utf-8" else ""
        yield from delimited.read_pieces(head, _without_quote_words(lines, path), reading, suffix)


def _without_quote_words(lines: Iterator[tuple[int, str]], path: PathLike) -> Iterator[tuple[int, str]]:
    for line in lines:
        refuse_word_vectors([line], path)
        yield line
