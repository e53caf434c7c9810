"""NPY and NPZ files. Nothing is ever unpickled."""

from __future__ import annotations

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from mhtl_cvx.data.formats.opening import decoding
from mhtl_cvx.data.limits import MAX_VALUES, MIB, check_bytes, check_count, check_shape
from mhtl_cvx.data.table import Unreadable, Variables
from mhtl_cvx.errors import InputError

MAX_HEADER = MIB // 4
"""Room for 10,000 named fields. NumPy's own limit holds a few hundred."""

PICKLED = Unreadable(
    "holds Python objects, which are not read because unpickling can run code. "
    "Save it with .astype(float), or .astype(str) for labels"
)


def read_npy(content: bytes) -> Variables:
    with decoding("NPY file"):
        return {"": _array(io.BytesIO(content), 0)}


def read_npz(archive: zipfile.ZipFile, content: bytes) -> Variables:
    """The arrays of `numpy.savez`, or the one matrix of `scipy.sparse.save_npz`."""
    variables: Variables = {}
    with decoding("NPZ file"):
        for name in archive.namelist():
            if name.endswith(".npy"):
                held = sum(value.size for value in variables.values() if isinstance(value, np.ndarray))
                with archive.open(name) as stream:
                    variables[name.removesuffix(".npy")] = _array(stream, held)
        if {"format", "shape", "data"} <= set(variables):
            from scipy.sparse import load_npz

            return {"": densify(load_npz(io.BytesIO(content)))}
    return variables


def densify(sparse: Any) -> np.ndarray:
    check_shape(*sparse.shape)
    if hasattr(sparse, "check_format"):
        # `toarray` trusts the indices, and `check_format` skips them when the last pointer says "empty".
        sparse.check_format(full_check=True)
        if (np.diff(sparse.indptr.astype(np.int64)) < 0).any():
            raise ValueError("a sparse matrix has its pointers out of order")
    return sparse.toarray()


def read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """An array's shape, whether it is stored column by column, and its type. Its values come next."""
    first_version = npy.read_magic(stream) == (1, 0)
    check_count(
        int.from_bytes(stream.read(2 if first_version else 4), "little"), MAX_HEADER, "bytes of field names"
    )
    stream.seek(npy.MAGIC_LEN)
    # Version 3 differs from version 2 only in how field names are encoded.
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    return read(stream, max_header_size=MAX_HEADER)


def _array(stream: IO[bytes], held: int) -> np.ndarray | Unreadable:
    """One array, unless with the `held` values before it there would be too many."""
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return PICKLED
    if min(shape, default=0) < 0:
        raise InputError("an array has a negative size. Save the file again.")
    size = math.prod(max(length, 1) for length in shape)
    check_count(held + size, 2 * MAX_VALUES, "values in all its arrays")
    check_bytes(size * dtype.itemsize, unpacked=True)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False, max_header_size=MAX_HEADER)
