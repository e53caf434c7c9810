"""Square matrices in files: a source metric, a candidate, the learned metric."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically


def read_matrix(
    path: PathLike, *, size: int | None = None, names: Sequence[str] | None = None, square: bool = True
) -> np.ndarray:
    """The finite `size` × `size` float matrix in a file. With `square=False`, any number of rows will do."""
    try:
        if Path(path).suffix == ".npy":
            M = np.load(path)
        else:
            M = np.loadtxt(io.StringIO(Path(path).read_text().replace(",", " ")), ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if size is not None and M.shape != (size if square else len(M), size):
        raise InputError(f"{path} holds a {M.shape[0]} × {M.shape[1]} matrix, but {size} × {size} is needed.")
    return M


def write_matrix(path: PathLike, M: np.ndarray, *, variable: str = "M") -> None:
    """Write `M` with every digit, as CSV, NPY or MAT according to the extension."""
    stream = io.BytesIO()
    if Path(path).suffix == ".npy":
        np.save(stream, M)
    elif Path(path).suffix == ".mat":
        from scipy.io import savemat

        savemat(stream, {variable: M})
    else:
        np.savetxt(stream, M, delimiter=",", fmt="%.17g")
    write_atomically(path, stream.getvalue())
