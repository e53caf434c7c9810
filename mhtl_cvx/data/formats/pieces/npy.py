"""A long NPY file, a block of rows at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np

from mhtl_cvx.data import limits
from mhtl_cvx.data.formats import numpy_files
from mhtl_cvx.data.formats.opening import (
    decoding,
    opened,
)
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike


def is_long(path: PathLike, size: int) -> bool:
    with opened(path) as stream, decoding("NPY file"):
        shape, _, dtype = numpy_files.read_header(stream)
    if dtype.names and len(shape) == 1 and not dtype.hasobject:
        return limits.is_long(shape[0], shape[0] * len(dtype.names), size)
    is_table = len(shape) == 2 and min(shape) > 0 and dtype.kind in "biuf"
    return is_table and limits.is_long(shape[0], shape[0] * shape[1], size)


def tables(path: PathLike) -> Iterator[Table]:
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
