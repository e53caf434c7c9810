"""Files that are too long to be read at once: NPY, Parquet and delimited text come a piece at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from mhtl_cvx.data.formats.opening import SNIFFED_BYTES, is_compressed, marked_encoding, opened
from mhtl_cvx.data.formats.pieces import npy, parquet, text
from mhtl_cvx.data.formats.signatures import format_of
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Table
from mhtl_cvx.files import PathLike

Tables = Callable[[], Iterator[Table]]
"""Each call goes through the file from its start."""


def in_pieces(path: PathLike, reading: Reading) -> Tables | None:
    """The pieces of the file, if it is past the limits for reading it at once and its format allows them."""
    whole_only = reading.transpose or reading.features is not None or reading.sheet is not None
    if whole_only or not os.path.isfile(path):
        return None
    with opened(path) as stream:
        head = stream.read(SNIFFED_BYTES)
        size = os.fstat(stream.fileno()).st_size
    match None if is_compressed(head) else format_of(head):
        case "NPY" if npy.is_long(path, size):
            return lambda: npy.tables(path)
        case "Parquet" if parquet.is_long(path, size):
            return lambda: parquet.tables(path)
        case "text":
            encoding = reading.encoding or marked_encoding(head) or "utf-8"
            if text.is_long(path, size, encoding):
                return lambda: text.tables(path, encoding, reading)
    return None
