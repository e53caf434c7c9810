"""Turns the MAT 7.3 file on standard input into an NPZ file on standard output.

`matlab.read_hdf5` runs `convert` in a child process. No other process imports this module, or h5py.
Each name begins with "+", or with "-" if the variable is of a kind that cannot be read.
"""

from __future__ import annotations

import faulthandler
import io
import math
import sys
from typing import Any, NoReturn

import h5py
import numpy as np

from mhtl_cvx.processes import FAILED

NUMBER_CLASSES = ("double", "single", "logical", "int", "uint")


class Converter:
    """Collects a file's variables in `arrays`, and refuses a file that unpacks to more than the limits."""

    def __init__(self, content: bytes, most_values: int, most_bytes: int, most_variables: int) -> None:
        self.file = h5py.File(io.BytesIO(content), "r")
        self.from_matlab = self.file.userblock_size > 0
        self.left = {"values": most_values, "bytes": most_bytes, "variables": most_variables}
        self.limits = dict(self.left)
        self.arrays: dict[str, Any] = {}

    def spend(self, **amounts: int) -> None:
        for what, amount in amounts.items():
            self.left[what] -= amount
            if self.left[what] < 0:
                _refuse(f"it unpacks to more than the limit of {self.limits[what]:,} {what}")

    def walk(self, group: Any, prefix: str = "") -> None:
        for key in group:
            # Links and external storage would read other files.
            if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
                continue
            self.spend(variables=1)
            item = group[key]
            if "OCTAVE_NEW_FORMAT" in item.attrs:
                _refuse("it is in Octave's own HDF5 layout, so use save -v7")
            if isinstance(item, h5py.Group) and "MATLAB_sparse" not in item.attrs:
                self.walk(item, f"{prefix}{key}.")
            elif (array := self.variable(item)) is None:
                self.arrays[f"-{prefix}{key}"] = 0
            else:
                self.arrays[f"+{prefix}{key}"] = array

    def variable(self, item: Any, *, in_cell: bool = False) -> np.ndarray | None:
        if isinstance(item, h5py.Group):
            return None if in_cell else self.sparse(item)
        kind = item.attrs.get("MATLAB_class", "")
        kind = kind.decode() if isinstance(kind, bytes) else kind
        if item.attrs.get("MATLAB_empty", 0):
            return np.zeros((0, 0))
        array = self.read(item)
        if self.from_matlab or kind:
            array = array.T  # MATLAB stores columns first.
        if kind == "char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(array)])
        if h5py.check_ref_dtype(item.dtype):
            return None if in_cell else self.cells(array)
        if h5py.check_string_dtype(item.dtype):
            return self.texts([text.decode() for text in array.flat]).reshape(array.shape)
        if array.dtype.names == ("real", "imag"):
            return array["real"] + 1j * array["imag"]
        readable = array.dtype.kind in "biufc" and (not kind or kind.startswith(NUMBER_CLASSES))
        return array if readable else None

    def read(self, item: Any) -> np.ndarray:
        if item.external or item.is_virtual:
            _refuse("it refers to other files")
        size = math.prod(max(length, 1) for length in item.shape)
        self.spend(values=size, bytes=max(size, math.prod(item.chunks or ())) * item.dtype.itemsize)
        return np.asarray(item[()])

    def cells(self, references: np.ndarray) -> np.ndarray | None:
        texts = []
        for reference in references.flat:
            cell = self.variable(self.file[reference], in_cell=True)
            if cell is None or cell.size > 1:
                return None
            texts.append(str(cell.item()) if cell.size else "")
        return self.texts(texts).reshape(references.shape)

    def texts(self, texts: list[str]) -> np.ndarray:
        self.spend(bytes=4 * len(texts) * max(map(len, texts), default=0))
        return np.array(texts, dtype=str)

    def sparse(self, group: Any) -> np.ndarray:
        if not all(isinstance(group.get(key, getlink=True), h5py.HardLink) for key in group):
            _refuse("it refers to other files")
        starts = self.read(group["jc"]).astype(np.int64)
        shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
        self.spend(values=math.prod(shape), bytes=8 * math.prod(shape))
        dense = np.zeros(shape)
        if "data" in group:
            rows = self.read(group["ir"])
            values = self.read(group["data"])
            if starts[0] != 0 or starts[-1] != len(rows) or (np.diff(starts) < 0).any():
                _refuse("a sparse matrix is damaged")
            dense[rows, np.repeat(np.arange(shape[1]), np.diff(starts))] = values
        return dense


def _refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(FAILED)


def convert(most_values: int, most_bytes: int, most_variables: int, most_seconds: float) -> None:
    # While HDF5 loops, no Python thread runs to notice that the parent is gone. This timer is written in C.
    faulthandler.dump_traceback_later(most_seconds, exit=True)
    converter = Converter(sys.stdin.buffer.read(), most_values, most_bytes, most_variables)
    converter.walk(converter.file)
    packed = io.BytesIO()
    np.savez(packed, **converter.arrays)
    with open(sys.stdout.fileno(), "wb", closefd=False) as reply:  # An unbuffered write may stop short.
        reply.write(packed.getvalue())
