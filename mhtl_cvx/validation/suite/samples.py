"""The data of the cases. `RandomState` is used because NumPy promises never to change its streams."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from mhtl_cvx.data import load_dataset
from mhtl_cvx.problem import Problem

Sample = tuple[np.ndarray, np.ndarray]


def pose(
    sample: tuple[ArrayLike, ArrayLike],
    *,
    source: ArrayLike | None = None,
    lam: float = 1.0,
    margins: tuple[float, float] = (1.0, 2.0),
) -> Problem:
    """The problem on `sample`; by default with the identity source, λ = 1 and margins (1, 2)."""
    X, y = sample
    return Problem(
        X, y, source=np.eye(np.shape(X)[1]) if source is None else source, lam=lam, margins=margins
    )


def bundled(name: str, *, every: int = 1, standardize: bool = False) -> Sample:
    dataset = load_dataset(name, standardize=standardize)
    return dataset.X[::every], dataset.y[::every]


def iris30() -> Sample:
    return bundled("iris", every=5)


def blobs(seed: int, n: int, d: int, *, classes: int = 3, spread: float = 0.7) -> Sample:
    """Gaussian classes of standard deviation `spread` around standard normal centres."""
    random = RandomState(seed)
    y = np.arange(n) % classes
    return random.normal(size=(classes, d))[y] + spread * random.normal(size=(n, d)), y


def noisy(seed: int, n: int, d: int) -> Sample:
    """Two classes told apart by the first column. The rest are loud noise, which M would weigh negatively."""
    X = RandomState(seed).normal(size=(n, d))
    y = np.arange(n) % 2
    X[:, 0] = 0.4 * X[:, 0] + y
    return X, y


def grid(side: int, d: int, *, step: float = 1.0) -> Sample:
    """A full grid, labelled by how the first coordinate compares with the sum of the others."""
    points = np.array(list(itertools.product(range(side), repeat=d)))
    return step * points, np.sign((d - 1) * points[:, 0] - points[:, 1:].sum(axis=1))


def binary(seed: int, n: int, d: int) -> Sample:
    """Random bits, labelled by the sum of the first two."""
    X = RandomState(seed).randint(2, size=(n, d))
    return X.astype(float), X[:, 0] + X[:, 1]


def drawn(seed: int, n: int, m: int) -> np.ndarray:
    """m pairs of n rows, with replacement."""
    return RandomState(seed).randint(n, size=(m, 2))


def drawn_triplets(seed: int, y: np.ndarray, m: int) -> np.ndarray:
    """m rows (anchor, another row of its class, a row of another class), with replacement."""
    same = y[:, None] == y
    others = same & ~np.eye(len(y), dtype=bool)
    every = np.argwhere(others[:, :, None] & ~same[:, None, :])
    return every[RandomState(seed).randint(len(every), size=m)]


def spectrum(seed: int, eigenvalues: ArrayLike) -> np.ndarray:
    """A dense symmetric matrix with these eigenvalues, up to rounding."""
    values = np.asarray(eigenvalues, dtype=float)
    v = RandomState(seed).normal(size=len(values))
    reflection = np.eye(len(v)) - 2 * np.outer(v, v) / np.sum(v * v)
    S = np.sum(values * reflection[:, None, :] * reflection[None, :, :], axis=2)
    return (S + S.T) / 2
