"""One-hot columns, standardisation and PCA, kept so that a learned metric can be applied to new rows."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx.data.cells import listed, places_among, quoted
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.errors import InputError, MhtlWarning

if TYPE_CHECKING:
    from mhtl_cvx.problem import Problem

NOTES_KEY = "preprocessing"


class Solved(Protocol):
    """A `Solution`, as far as this package needs to know one."""

    @property
    def problem(self) -> Problem: ...

    @property
    def notes(self) -> Mapping[str, Any]: ...


class FileLayout(NamedTuple):
    """What a data file had beside its features. It helps to find them in a file without names."""

    width: int = 0
    """The number of its columns, used or not."""
    label_position: int = 0
    """From 1. It is 0 if the labels were in none of them, and −1 if that is not known."""
    label_name: str = ""
    classes: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Turns k measurements into a row of X: ((row − mean) / scale − centre) · componentsᵀ.

    A column with categories is first replaced by one column of 0 and 1 for each, and k counts those.
    `mean` and `scale` (k) are None without standardisation, and so are `centre` (k) and `components` (d × k)
    without PCA.
    """

    positions: tuple[int, ...]
    """The feature columns' positions in the file, from 1."""
    names: tuple[str, ...]
    """Their names, empty where they have none."""
    mean: np.ndarray | None = None
    scale: np.ndarray | None = None
    centre: np.ndarray | None = None
    components: np.ndarray | None = None
    categories: tuple[tuple[str, ...], ...] = ()
    """Those of each column, empty for a column of numbers. It is empty itself if no column has any."""
    layout: FileLayout = FileLayout()  # noqa: RUF009
    recorded: bool = True
    """False for a certificate that does not say what was done to its rows."""

    @property
    def d(self) -> int:
        """The number of columns that `apply` gives."""
        return len(self.encoded_names if self.components is None else self.components)

    @property
    def encoded_names(self) -> tuple[str, ...]:
        """A name for each of the k columns, such as "sex=f"."""
        titles = [name or f"column {k}" for k, name in zip(self.positions, self.names, strict=True)]
        pairs = zip(titles, self.categories or [()] * len(titles), strict=True)
        return tuple(name for title, known in pairs for name in [f"{title}={c}" for c in known] or [title])

    def apply(self, rows: ArrayLike) -> np.ndarray:
        """New rows (or one row) of the feature columns, in the coordinates of the problem and its metric."""
        X = np.array(rows, dtype=object) if self.categories else _numbers(rows, "rows")
        if X.ndim not in (1, 2) or X.shape[-1] != len(self.positions):
            raise InputError(
                f"rows has shape {X.shape}, but each row needs the {len(self.positions)} feature columns "
                "that were used, in their order, without the label."
            )
        if self.categories:
            X = self._encode(X) if X.ndim == 2 else self._encode(X[None])[0]
        if self.mean is not None and self.scale is not None:
            X = (X - self.mean) / self.scale
        if self.centre is not None and self.components is not None:
            # Unlike a BLAS product, this sum does not depend on the threads or on the other rows.
            X = np.einsum("...k,dk->...d", X - self.centre, self.components)
        return X

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        check_shape(len(rows), len(self.encoded_names))
        blocks = []
        for cells, known, k, name in zip(rows.T, self.categories, self.positions, self.names, strict=True):
            title = f"column {quoted(name) if name else k}"
            blocks.append(_one_hot(cells, known, title) if known else _numbers(cells, f"{title} of rows"))
        return np.ascontiguousarray(np.column_stack(blocks), dtype=float)

    def to_json(self) -> dict[str, Any]:
        """The record that a certificate keeps under "preprocessing"."""

        def step(**parts: np.ndarray | None) -> dict[str, Any] | None:
            return {key: part.tolist() for key, part in parts.items() if part is not None} or None

        columns = [{"position": k, "name": n} for k, n in zip(self.positions, self.names, strict=True)]
        for column, known in zip(columns, self.categories, strict=False):
            column |= {"categories": list(known)} if known else {}
        return {
            "version": 2 if self.categories else 1,
            "columns": columns,
            "standardize": step(mean=self.mean, scale=self.scale),
            "pca": step(centre=self.centre, components=self.components),
        }

    @classmethod
    def of(cls, solution: Solved) -> Preprocessing:
        """That of a loaded certificate. If it records none, rows are taken as they are, with a warning."""
        d = solution.problem.d
        if NOTES_KEY in solution.notes:
            steps = cls.from_notes(solution.notes)
        else:
            steps = cls(tuple(range(1, d + 1)), ("",) * d, recorded=False)
            warnings.warn(
                f"the certificate records no preparation, so the data must have its {d} columns in the same "
                "order, and scaled as its rows were. To record one, save it with notes=dataset.notes().",
                MhtlWarning,
                stacklevel=2,
            )
        if steps.d != d:
            raise InputError(
                f"the certificate's preprocessing record gives {steps.d} columns, and its metric has {d}. "
                "Get an unchanged copy, or solve the problem again."
            )
        return replace(steps, layout=steps.layout._replace(classes=solution.problem.classes))

    @classmethod
    def from_notes(cls, notes: Mapping[str, Any]) -> Preprocessing:
        """What `mhtl-cvx solve` recorded, from the `notes` of a loaded certificate."""
        if NOTES_KEY not in notes:
            raise InputError("this certificate records no preprocessing: mhtl-cvx solve did not write it.")
        try:
            return cls._from_json(notes[NOTES_KEY])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"the certificate's preprocessing record cannot be used: {error!r}. Get an unchanged copy, "
                "or solve the problem again."
            ) from None

    @classmethod
    def _from_json(cls, record: Any) -> Preprocessing:
        if record["version"] not in (1, 2):
            raise ValueError(f"its version is {record['version']}, and this program reads 1 and 2")
        columns = record["columns"]
        categories = tuple(_categories(c["categories"]) if "categories" in c else () for c in columns)
        if any(categories) != (record["version"] == 2):
            raise ValueError("a record has categories exactly when its version is 2")
        width = sum(len(known) or 1 for known in categories)
        parts: dict[str, Any] = {}
        for step, keys in (("standardize", ("mean", "scale")), ("pca", ("centre", "components"))):
            for key in keys if record[step] is not None else ():
                part = parts[key] = _numbers(record[step][key], key)
                if part.ndim != 1 + (key == "components") or part.shape[-1] != width:
                    raise ValueError(f"{key} has shape {part.shape} for {width} columns")
        if "scale" in parts and (parts["scale"] <= 0).any():
            raise ValueError("a scale is not positive")
        positions, names = tuple(c["position"] for c in columns), tuple(c["name"] for c in columns)
        if set(map(type, positions)) != {int} or min(positions) < 1 or len(set(positions)) < len(positions):
            raise ValueError("the positions must be different whole numbers from 1")
        if set(map(type, names)) != {str}:
            raise ValueError("the names must be strings")
        layout = _layout(record, positions)
        return cls(positions, names, categories=categories if any(categories) else (), layout=layout, **parts)


def _layout(record: Any, positions: tuple[int, ...]) -> FileLayout:
    """As recorded, or else as far as the features' positions and the dropped columns tell."""
    if "layout" in record:
        given = record["layout"]
        return FileLayout(int(given["width"]), int(given["label_position"]), str(given["label_name"]))
    width = len(positions) + 1 + len(record.get("dropped_columns", ()))
    spare = set(range(1, width + 1)) - set(positions)
    return FileLayout(width, spare.pop() if len(spare) == 1 else -1)


def feature_names(notes: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The names of the problem's columns, if a certificate's notes record them and no PCA mixed them."""
    try:
        recorded = Preprocessing.from_notes(notes)
    except InputError:
        return None
    if recorded.components is not None:
        return None
    return recorded.encoded_names if recorded.categories else recorded.names


def _categories(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list) or set(map(type, given)) != {str} or len(set(given)) < len(given):
        raise ValueError("the categories of a column must be a list of different strings")
    return tuple(given)


def _one_hot(cells: np.ndarray, known: Sequence[str], title: str) -> np.ndarray:
    """A column for each of the `known` categories."""
    places = places_among(cells, known)
    if (places < 0).any():
        row = places.argmin()
        raise InputError(
            f"row {row + 1} has {quoted(str(cells[row]))} in {title}, whose categories are {listed(known)}. "
            "Mend the cell, or leave the row out."
        )
    return places[:, None] == np.arange(len(known))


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
