"""A random sample of the rows that keeps the share of each class."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.errors import InputError


def stratified_rows(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """The indices, in order, of `size` rows or of all. Every class keeps at least one row."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    for option, value, least in (("--subsample", size, max(2, len(counts))), ("--seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
            why = " to keep a pair of rows and every class" * bool(least)
            raise InputError(f"{option} must be a whole number from {least}{why}, not {value!r}.")
    size = min(size, len(y))
    shares = counts * size / len(y)
    taken = np.maximum(np.floor(shares).astype(int), 1)
    while excess := np.sign(taken.sum() - size):  # Move the class that is farthest from its share.
        movable = taken > 1 if excess > 0 else taken < counts
        taken[np.where(movable, excess * (taken - shares), -np.inf).argmax()] -= excess
    shuffled = np.random.default_rng(seed).permutation(len(y))
    return np.sort(np.concatenate([shuffled[codes[shuffled] == k][:count] for k, count in enumerate(taken)]))
