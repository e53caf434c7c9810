"""A long Parquet file, a batch of rows at a time."""

from __future__ import annotations

import contextlib
import errno
import tempfile
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

from mhtl_cvx.data import limits
from mhtl_cvx.data.formats import arrow
from mhtl_cvx.data.formats.opening import (
    decoding,
    opened,
)
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

PAGE_BUFFER = 2**16
"""With no buffer, pyarrow reads a whole column of a row group at once."""

OPEN_COLUMNS = 64
"""pyarrow holds a dictionary and a page of each column that it is reading, which is about 3 MiB."""

SMALL_ROW_GROUP = 64 * limits.MIB
"""The pages of one that unpacks to less are no burden, however many columns it has."""


def is_long(path: PathLike, size: int) -> bool:
    with opened(path) as stream, decoding("Parquet file"):
        file = _open_parquet(stream)
        rows = file.metadata.num_rows
        unpacked = sum(arrow.row_group_bytes(file))
        return limits.is_long(rows, rows * arrow.parquet_width(file), max(size, unpacked))


def _open_parquet(stream: BinaryIO) -> Any:
    arrow.require_pyarrow()
    import pyarrow.parquet as pq

    return pq.ParquetFile(stream, buffer_size=PAGE_BUFFER, pre_buffer=False)


def tables(path: PathLike) -> Iterator[Table]:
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
