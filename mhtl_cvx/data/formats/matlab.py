"""MAT files: versions 4 to 7 through SciPy, and version 7.3 through h5py."""

from __future__ import annotations

import importlib.util
import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from mhtl_cvx import processes
from mhtl_cvx.data import limits
from mhtl_cvx.data.formats.numpy_files import densify, read_npz
from mhtl_cvx.data.formats.opening import decoding, open_zip
from mhtl_cvx.data.limits import MAX_VALUES, MAX_VARIABLES, check_bytes, check_count
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Unreadable, Variables
from mhtl_cvx.errors import InputError

HEADER_BYTES = 128
MATRIX, COMPRESSED = 14, 15
NUMBER_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
CELL, STRUCT, OBJECT, CHAR, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 4, 5, 16, 17
COMPLEX_FLAG = 0x800
"""Codes from MathWorks' "MAT-File Format"."""

INFLATED_AT_ONCE = 4096
"""Deflate packs at most 1,032 to 1, so this many bytes unpack to about 4 MiB."""

MAX_DEPTH = 16
"""Cells and structs within each other."""

MAX_NUMBER_PARTS = 5
"""A complex sparse matrix has the most: its name, row indices, column starts, real and imaginary values."""

HDF5_SECONDS = 60
"""The largest file that the limits allow takes a few seconds. A damaged one can loop for ever."""

REASON_CHARACTERS = 200
"""How much of HDF5's complaint is shown. It can quote names of any length from the file."""

UNSUPPORTED = Unreadable(
    "is a MATLAB table, string, categorical or other object. "
    "Save numbers as a matrix (table2array, double), and text labels with cellstr"
)


def read_mat(content: bytes, reading: Reading) -> Variables:
    """The variables of a MAT file of version 4 to 7. A field of a struct is named "struct.field"."""
    if 0 not in content[:4]:  # As SciPy tells version 5 from version 4.
        inspection = _Inspection("<" if content[126:128] == b"IM" else ">")
        with decoding("MAT file"):
            inspection.file(memoryview(content)[HEADER_BYTES:])
        _check_size(inspection.shapes, reading)

    from scipy.io import loadmat

    with decoding("MAT file"):
        variables: Variables = {}
        for name, value in loadmat(io.BytesIO(content)).items():
            if not name.startswith("__"):
                _collect(name, value, variables)
    return variables


def _check_size(shapes: list[list[int]], reading: Reading) -> None:
    """Refuse one oversized table with a label for each row before SciPy, which is slow to import."""
    tables = [shape for shape in shapes if len(shape) == 2 and min(shape) > 1]
    if reading.check_size and len(shapes) == 2 and len(tables) == 1:
        rows, columns = tables[0]
        if [rows, 1] in shapes or [1, rows] in shapes:
            reading.check_size(rows, columns)


def _collect(name: str, value: Any, variables: Variables) -> None:
    check_count(len(variables), MAX_VARIABLES, "variables")
    if hasattr(value, "toarray"):
        variables[name] = densify(value)
    elif type(value) is not np.ndarray:
        variables[name] = UNSUPPORTED
    elif value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            _collect(f"{name}.{key}", value[key].item(), variables)
    elif value.dtype.hasobject:
        plain = all(type(c) is np.ndarray and c.size <= 1 and not c.dtype.hasobject for c in value.flat)
        texts = [str(cell.item()) if cell.size else "" for cell in value.flat] if plain else []
        check_bytes(4 * len(texts) * max(map(len, texts), default=0), unpacked=True)
        variables[name] = np.array(texts, dtype=str).reshape(value.shape) if plain else UNSUPPORTED
    else:
        variables[name] = value


class _Inspection:
    """A walk over a version 5 file. SciPy trusts its sizes and types, and can crash on bad ones."""

    def __init__(self, order: str) -> None:
        self.order = order
        self.unpacked = 0
        self.values = 0
        self.arrays = 0
        self.shapes: list[list[int]] = []

    def file(self, content: memoryview) -> None:
        for kind, body in self._elements(content, padded=False):
            parts = self._elements(self._inflate(body)) if kind == COMPRESSED else [(kind, body)]
            for inner_kind, inner in parts:
                _require(inner_kind == MATRIX)
                self._array(inner, 0)

    def _inflate(self, packed: memoryview) -> memoryview:
        inflater = zlib.decompressobj()
        for start in range(0, len(packed), INFLATED_AT_ONCE):
            self.unpacked += len(inflater.decompress(packed[start : start + INFLATED_AT_ONCE]))
            check_bytes(self.unpacked, unpacked=True)
        return memoryview(zlib.decompressobj().decompress(packed))

    def _elements(self, content: memoryview, *, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
        at = 0
        while at < len(content):
            kind, size = struct.unpack_from(f"{self.order}II", content, at)
            small = kind >> 16
            start, size = (at + 4, small) if small else (at + 8, size)
            _require(small <= 4 and start + size <= len(content))
            yield kind & 0xFFFF, content[start : start + size]
            at = at + 8 if small else start + size + (-size % 8 if padded else 0)

    def _array(self, content: memoryview, depth: int) -> None:
        self.arrays += 1
        check_count(self.arrays, 2 * limits.MAX_FILE_ROWS, "cells and fields")
        check_count(depth, MAX_DEPTH, "levels of cells and structs")
        if not content:
            return
        parts = self._elements(content)
        _, head = next(parts)
        _require(len(head) == 8)
        flags = struct.unpack_from(f"{self.order}I", head)[0]
        group = flags & 0xFF
        size = 1 if group == OPAQUE else self._size(next(parts)[1])
        numbers = 0
        arrays = 0
        for kind, body in parts:
            _require(kind == MATRIX or kind in NUMBER_TYPES)
            if kind == MATRIX:
                arrays += 1
                self._array(body, depth + 1)
            else:
                numbers += 1
                _require(numbers <= MAX_NUMBER_PARTS)
        if group in (CELL, STRUCT, OBJECT):
            _require(arrays == size if group == CELL else arrays % max(size, 1) == 0)
        elif group not in (FUNCTION, OPAQUE):
            # The name and the values; also row indices and column starts, and an imaginary part.
            imaginary = bool(flags & COMPLEX_FLAG) and group != CHAR
            _require(not arrays and numbers == 2 + 2 * (group == SPARSE) + imaginary)

    def _size(self, dimensions: memoryview) -> int:
        shape = np.frombuffer(dimensions, f"{self.order}i4").tolist()
        _require(2 <= len(shape) <= 32 and min(shape) >= 0)
        self.shapes.append(shape)
        self.values += math.prod(max(length, 1) for length in shape)
        check_count(self.values, 2 * MAX_VALUES, "values in all its arrays")
        return math.prod(shape)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("an element has an impossible type or size")


def read_hdf5(content: bytes) -> Variables:
    """The variables of a MAT 7.3 file, read in another process: HDF5 can crash on a damaged file."""
    if importlib.util.find_spec("h5py") is None:
        raise InputError("MAT 7.3 files need h5py: pip install h5py. Or save with -v7.")
    command = processes.python_command(
        "mhtl_cvx.data.formats.hdf5_child",
        "convert",
        2 * MAX_VALUES,
        limits.MAX_FILE_BYTES,
        MAX_VARIABLES,
        2 * HDF5_SECONDS,  # The child's own limit matters only if this process is gone by then.
    )
    try:
        child = processes.run(command, content, HDF5_SECONDS)
    except TimeoutError:
        raise InputError(f"this MAT file was not read in {HDF5_SECONDS} s. Save it again.") from None
    if child.status != 0:
        last_line = child.errors.strip().rpartition("\n")[2]
        reason = "HDF5 crashed" if child.crashed else last_line[:REASON_CHARACTERS]
        raise InputError(f"this MAT file cannot be read ({reason}). Save just the features and labels again.")
    # The child has parsed a user's file, so its reply is read with the same care: as NPZ, never as a pickle.
    variables = read_npz(open_zip(child.output), child.output)
    return {name[1:]: UNSUPPORTED if name[0] == "-" else value for name, value in variables.items()}
