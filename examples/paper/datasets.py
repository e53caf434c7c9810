"""The public data of both tables, read from a folder and cut into training and test rows."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, normalize, scale

from mhtl_cvx import InputError

UCI_ORIGIN = """\
FOLDER/uci/ holds breast-cancer-wisconsin.data, pima-indians-diabetes.data,
balance-scale.data and wine.data: comma-separated, with no header, as the UCI
Machine Learning Repository gave them out. examples/paper/README.md lists copies."""

OFFICE_ORIGIN = """\
FOLDER/office-caltech/ holds the SURF features of Gong et al. (2012), the four
files *_SURF_L10.mat of data/ in github.com/Jiaolong/DA-SVMs.
FOLDER/office-caltech/splits/ holds the splits of Hoffman et al. (2013), the twelve
files SameCategory_*_20RandomTrials_10Categories.mat of DataSplitsOfficeCaltech/
in github.com/jhoffman/MaxMarginDomainTransforms."""

TRAINING_SHARE = 0.2
"""Of each class, in Table 1."""

DIMENSIONS = 20
"""Kept by PCA, in Table 2."""

SURF_BINS = 800


@dataclass(frozen=True)
class Rows:
    """Features X (n, d) and labels y (n,)."""

    X: np.ndarray
    y: np.ndarray

    def take(self, which: np.ndarray) -> Rows:
        return Rows(self.X[which], self.y[which])


@dataclass(frozen=True)
class Split:
    """One run. Source metrics are learned on `source`, which in Table 1 is `train` itself."""

    source: Rows
    train: Rows
    test: Rows


@dataclass(frozen=True)
class UciFile:
    name: str
    shape: tuple[int, int]
    label: int
    features: slice
    incomplete: int = 0


UCI = {
    "Breast": UciFile("breast-cancer-wisconsin.data", (699, 11), -1, slice(1, -1), incomplete=16),
    "Pima": UciFile("pima-indians-diabetes.data", (768, 9), -1, slice(0, -1)),
    "Scale": UciFile("balance-scale.data", (625, 5), 0, slice(1, None)),
    "Wine": UciFile("wine.data", (178, 14), 0, slice(1, None)),
}

DOMAINS = {
    "A": ("amazon", "amazon_SURF_L10.mat", 958),
    "C": ("caltech", "Caltech10_SURF_L10.mat", 1123),
    "D": ("dslr", "dslr_SURF_L10.mat", 157),
    "W": ("webcam", "webcam_SURF_L10.mat", 295),
}
"""For each initial: the name in the split files, the feature file, and its rows."""

TASKS = tuple(f"{source}->{target}" for source, target in itertools.permutations(DOMAINS, 2))

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, MatReadError)


def read_uci(folder: Path, name: str) -> Rows:
    """A UCI set without its incomplete rows, every feature scaled to [−1, 1]."""
    rows = read_raw_uci(folder, name)
    return Rows(minmax_scale(rows.X, feature_range=(-1, 1)), rows.y)


def read_raw_uci(folder: Path, name: str) -> Rows:
    """A UCI set without its incomplete rows, in its own units."""
    layout = UCI[name]
    path = folder / "uci" / layout.name
    try:
        cells = np.char.strip(np.loadtxt(path, dtype=str, delimiter=",", encoding="utf-8-sig", ndmin=2))
        _expect_shape(cells, layout.shape)
        cells = cells[(cells != "?").all(axis=1)]
        _expect_shape(cells, (layout.shape[0] - layout.incomplete, layout.shape[1]))
        X = np.asarray_chkfinite(cells[:, layout.features].astype(float))
    except _UNREADABLE as error:
        raise _cannot_read(path, error, UCI_ORIGIN) from error
    return Rows(X, np.unique(cells[:, layout.label], return_inverse=True)[1])


def uci_split(rows: Rows, run: int) -> Split:
    """A random 20% of each class for training and the rest for testing. The run's number is the seed."""
    generator = np.random.default_rng(run)
    chosen = np.zeros(len(rows.y), dtype=bool)
    for label in np.unique(rows.y):
        members = np.flatnonzero(rows.y == label)
        chosen[generator.permutation(members)[: round(TRAINING_SHARE * len(members))]] = True
    return Split(rows.take(chosen), rows.take(chosen), rows.take(~chosen))


def read_domain(folder: Path, initial: str) -> Rows:
    """A domain's histograms, each scaled to unit length, then each bin standardised over the domain."""
    _, name, count = DOMAINS[initial]
    path = folder / "office-caltech" / name
    try:
        content = loadmat(str(path), simplify_cells=True)
        _expect_shape(content["fts"], (count, SURF_BINS))
        _expect_shape(content["labels"], (count,))
        return Rows(scale(normalize(content["fts"].astype(float))), content["labels"].astype(int))
    except _UNREADABLE as error:
        raise _cannot_read(path, error, OFFICE_ORIGIN) from error


def office_split(folder: Path, task: str, run: int, dimensions: int | None = DIMENSIONS) -> Split:
    """A published split. Any PCA is fitted on the source's training rows and all of the target's rows."""
    source_initial, target_initial = task.split("->")
    source, target = read_domain(folder, source_initial), read_domain(folder, target_initial)
    pair = f"{DOMAINS[source_initial][0]}-{DOMAINS[target_initial][0]}"
    path = folder / "office-caltech" / "splits" / f"SameCategory_{pair}_20RandomTrials_10Categories.mat"
    try:
        content = loadmat(str(path), simplify_cells=True)
        parts = [
            _take_numbered(source, content["train"]["source"][run]),
            _take_numbered(target, content["train"]["target"][run]),
            _take_numbered(target, content["test"]["target"][run]),
        ]
    except _UNREADABLE as error:
        raise _cannot_read(path, error, OFFICE_ORIGIN) from error
    if dimensions is None:
        return Split(*parts)
    pca = PCA(dimensions, svd_solver="covariance_eigh").fit(np.vstack([parts[0].X, target.X]))
    return Split(*(Rows(pca.transform(part.X), part.y) for part in parts))


def _take_numbered(rows: Rows, numbers: np.ndarray) -> Rows:
    """MATLAB counts from 1. A 0 would silently wrap round to the last row."""
    if numbers.min() < 1:
        raise ValueError("its row numbers do not start at 1")
    return rows.take(numbers.astype(int) - 1)


def _expect_shape(array: np.ndarray, shape: tuple[int, ...]) -> None:
    if np.shape(array) != shape:
        raise ValueError(f"it holds an array of shape {np.shape(array)}, and the public file's is {shape}")


def _cannot_read(path: Path, error: Exception, origin: str) -> InputError:
    reason = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
    return InputError(f"cannot read {path}: {reason if path.exists() else 'no such file'}.\n{origin}")
