"""Labelled data, from a file or a bundled name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.data.bundled import BUNDLED
from mhtl_cvx.files import PathLike


@dataclass(frozen=True)
class Dataset:
    """`X` (n × d floats) and `y` (n labels), ready for `from_rules`."""

    name: str
    X: np.ndarray
    y: np.ndarray
    feature_names: tuple[str, ...]


def load_dataset(
    data: PathLike,
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    drop_missing: bool = False,
    standardize: bool = False,
    pca: int | None = None,
    features: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a file or a bundled set. The options are those of the command line."""
    if data in BUNDLED:
        from sklearn import datasets

        X, y = getattr(datasets, BUNDLED[str(data)])(return_X_y=True)
    elif str(data).endswith(".mat"):
        from scipy.io import loadmat

        held = loadmat(data)
        X, y = held["fts"].astype(float), held["labels"].ravel()
    else:
        cells = np.loadtxt(data, delimiter=",", dtype=str)
        if drop_missing:
            cells = cells[(cells != "?").all(axis=1)]
        at = [
            {"first": 0, "last": -1}.get(str(c)) if str(c).isalpha() else int(c) - 1
            for c in [label or "last", *drop]
        ]
        X, y = np.delete(cells, at, axis=1).astype(float), cells[:, at[0]]
    if standardize:
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    if pca:
        X = X - X.mean(axis=0)
        X = X @ np.linalg.svd(X, full_matrices=False)[2][:pca].T
    return Dataset(str(data), X, y, tuple(f"column {k + 1}" for k in range(X.shape[1])))
