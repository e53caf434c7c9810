"""Rows of a pool, as their owner would recognise them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mhtl_cvx.problem import Problem

if TYPE_CHECKING:
    from mhtl_cvx.data import Dataset

COLUMNS = 4
"""So many values of a row are kept."""

BLOCK_ROWS = 512

UNDONE_ROUNDING = 1e-13
"""Undoing a standardisation turns a 0 into less than this share of its column's mean."""


@dataclass(frozen=True)
class Example:
    """One row of the pool."""

    row: int
    """Counted from 0."""
    name: str
    """Where to find it, counted from 1."""
    label: str
    values: tuple[tuple[str, float], ...]
    """Names and values of the columns in which it is furthest from the pool's mean, the furthest first."""


def example(pool: Problem, row: int, dataset: Dataset | None) -> Example:
    """`dataset` has the first rows of the pool. It gives the names, and the units before standardising."""
    x = pool.X[row]
    name = f"row {row + 1}"
    names = [f"x{column + 1}" for column in range(pool.d)]
    columns = np.argsort(-np.abs(x - pool.X.mean(axis=0)), kind="stable")[:COLUMNS]
    if dataset is not None:
        steps = dataset.preprocessing
        names = list(dataset.feature_names)
        if steps.mean is not None and steps.scale is not None and steps.components is None:
            x = x * steps.scale + steps.mean
            x = np.where(np.abs(x) < UNDONE_ROUNDING * np.abs(steps.mean), 0.0, x)
        if row >= len(dataset.X):
            name = f"new row {row - len(dataset.X) + 1}"
        elif dataset.subsample:
            name += f" (line {dataset.subsample['rows'][row]})"
    return Example(row, name, str(pool.y[row]), tuple((names[at], float(x[at])) for at in columns))


def furthest_rows(pool: Problem) -> tuple[int, ...]:
    """Two rows whose squared distance is k, to within rounding."""
    X = pool.X - pool.X.mean(axis=0)
    squares = np.square(X).sum(axis=1)
    found = []
    for start in range(0, pool.n, BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        distances = squares[block, None] + squares - 2 * X[block] @ X.T
        np.fill_diagonal(distances[:, start:], -np.inf)
        a, b = divmod(int(distances.argmax()), pool.n)
        found.append((distances[a, b], *sorted((start + a, b))))
    return max(found, key=lambda one: one[0])[1:]
