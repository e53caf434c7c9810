"""Standardisation and PCA, kept so that a learned metric can be applied to new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx.errors import InputError

NOTES_KEY = "preprocessing"
VERSION = 1


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Turns k measurements into a row of X: ((row − mean) / scale − centre) · componentsᵀ.

    `mean` and `scale` (k) are None without standardisation, and so are `centre` (k) and `components` (d × k)
    without PCA.
    """

    positions: tuple[int, ...]
    """The k feature columns' positions in the file, from 1."""
    names: tuple[str, ...]
    """Their names, empty where they have none."""
    mean: np.ndarray | None = None
    scale: np.ndarray | None = None
    centre: np.ndarray | None = None
    components: np.ndarray | None = None

    def apply(self, rows: ArrayLike) -> np.ndarray:
        """New rows (m × k, or one row of k) in the coordinates of the problem and its metric."""
        X = _numbers(rows, "rows")
        if X.ndim not in (1, 2) or X.shape[-1] != len(self.positions):
            raise InputError(
                f"rows has shape {X.shape}, but each row needs the {len(self.positions)} feature columns "
                "that were used, in their order, without the label."
            )
        if self.mean is not None and self.scale is not None:
            X = (X - self.mean) / self.scale
        if self.centre is not None and self.components is not None:
            # Unlike a BLAS product, this sum does not depend on the threads or on the other rows.
            X = np.einsum("...k,dk->...d", X - self.centre, self.components)
        return X

    def to_json(self) -> dict[str, Any]:
        """The record that a certificate keeps under "preprocessing"."""

        def step(**parts: np.ndarray | None) -> dict[str, Any] | None:
            return {key: part.tolist() for key, part in parts.items() if part is not None} or None

        return {
            "version": VERSION,
            "columns": [{"position": k, "name": n} for k, n in zip(self.positions, self.names, strict=True)],
            "standardize": step(mean=self.mean, scale=self.scale),
            "pca": step(centre=self.centre, components=self.components),
        }

    @classmethod
    def from_notes(cls, notes: Mapping[str, Any]) -> Preprocessing:
        """What `mhtl-cvx solve` recorded, from the `notes` of a loaded certificate."""
        if NOTES_KEY not in notes:
            raise InputError("this certificate records no preprocessing: mhtl-cvx solve did not write it.")
        try:
            return cls._from_json(notes[NOTES_KEY])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"the certificate's preprocessing record cannot be used: {error!r}.") from None

    @classmethod
    def _from_json(cls, record: Any) -> Preprocessing:
        if record["version"] != VERSION:
            raise ValueError(f"its version is {record['version']}, and this program reads {VERSION}")
        columns = record["columns"]
        parts = {}
        for step, keys in (("standardize", ("mean", "scale")), ("pca", ("centre", "components"))):
            for key in keys if record[step] is not None else ():
                part = parts[key] = _numbers(record[step][key], key)
                if part.ndim != 1 + (key == "components") or part.shape[-1] != len(columns):
                    raise ValueError(f"{key} has shape {part.shape} for {len(columns)} columns")
        if "scale" in parts and (parts["scale"] <= 0).any():
            raise ValueError("a scale is not positive")
        return cls(
            tuple(int(c["position"]) for c in columns), tuple(str(c["name"]) for c in columns), **parts
        )


def feature_names(notes: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The names of the problem's columns, if a certificate's notes record them and no PCA mixed them."""
    try:
        recorded = Preprocessing.from_notes(notes)
    except InputError:
        return None
    return recorded.names if recorded.components is None else None


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers: {error}.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} has a missing or infinite value at {np.argwhere(~np.isfinite(array))[0]}.")
    return array


def fit_standardization(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation (ddof = 0). A constant column gets its value, and 1."""
    # Dividing by a power of two changes no digit, and keeps the squares from overflowing or vanishing.
    unit = np.ldexp(1.0, np.frexp(np.abs(X).max(axis=0))[1] - 1)
    mean, scale = (X / unit).mean(axis=0) * unit, (X / unit).std(axis=0) * unit
    constant = (X[0] == X).all(axis=0) | (scale == 0)
    return np.where(constant, X[0], mean), np.where(constant, 1.0, scale)


def fit_pca(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The centre of `X`, and its first principal axes as rows, each with its largest entry positive."""
    from threadpoolctl import threadpool_limits

    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 1 <= count <= min(X.shape):
        raise InputError(
            f"--pca must be from 1 to {min(X.shape)} for {len(X)} rows and {X.shape[1]} columns, not {count}."
        )
    centre = X.mean(axis=0)
    if not np.isfinite(X - centre).all():
        raise InputError("the values are too large for PCA. Give --standardize.")
    with threadpool_limits(1):  # The same bits, however many cores there are.
        axes = np.linalg.svd(X - centre, full_matrices=False)[2][:count]
    signs = np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])
    return centre, np.ascontiguousarray(axes * signs[:, None])
