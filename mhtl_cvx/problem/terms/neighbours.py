"""Choosing target pairs from the labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError

HELD_DISTANCES = 2**21
"""How many distances within a class are sorted at once."""


def nearest_of_class(X: Floats, codes: Indices, classes: tuple[Any, ...], k: int) -> Indices:
    """The rows (i, j), where j is one of the k rows of i's class that are nearest to it, the nearest first.

    The distance is Euclidean, in doubles, and the first row wins a tie.
    """
    from scipy.spatial.distance import cdist

    sizes = np.bincount(codes)
    if sizes.min() <= k:
        least = int(sizes.min())
        fewer = f"Ask for targets={least - 1} (--targets {least - 1})" if least > 1 else "Give targets='all'"
        raise InputError(
            f"The class {classes[sizes.argmin()]!r} has {least} row(s), and {k} target(s) for each row need "
            f"{k + 1}. {fewer}, list the pairs yourself, or leave the class out."
        )
    limits.check_triplets(k * int(sizes @ (len(X) - sizes)))
    nearest = np.empty((len(X), k), dtype=np.intp)
    for members in _members(codes):
        for part in np.array_split(np.arange(len(members)), len(members) ** 2 // HELD_DISTANCES + 1):
            distances = cdist(X[members[part]], X[members], "sqeuclidean")
            distances[np.arange(len(part)), part] = -1  # A row comes first, even among its copies.
            nearest[members[part]] = members[np.argsort(distances, axis=1, kind="stable")[:, 1 : k + 1]]
    return np.column_stack([np.repeat(np.arange(len(X)), k), nearest.ravel()])


def all_of_class(codes: Indices) -> Indices:
    """The rows (i, j) for every two rows of one class, both ways round, in order."""
    sizes = np.bincount(codes)
    if sizes.max() < 2:
        raise InputError("Each class has one row, so there is no target pair. Give a class two rows or more.")
    limits.check_triplets(int((sizes * (sizes - 1)) @ (len(codes) - sizes)))
    grids = [np.meshgrid(members, members, indexing="ij") for members in _members(codes)]
    pairs = np.vstack([np.column_stack([i[i != j], j[i != j]]) for i, j in grids])
    return pairs[np.argsort(pairs[:, 0], kind="stable")]


def _members(codes: Indices) -> list[Indices]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
