"""Checking the keywords `pairs`, `similar` and `weights`."""

from __future__ import annotations

from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.blocks import Mask


def pair_rows(value: Any, n: int) -> Indices:
    rows = arguments.real_array("pairs", list(value) if isinstance(value, zip) else value)
    if rows.size == 0:
        raise InputError("pairs is empty. List at least one pair (i, j), or leave it out to use all pairs.")
    if rows.ndim != 2 or rows.shape[1] != 2:
        raise InputError(f"pairs has shape {rows.shape}. Give one row (i, j) for each pair.")
    arguments.refuse("pairs", rows % 1 != 0, rows, "give a whole row number.")
    outside = (rows < 0) | (rows >= n)
    arguments.refuse(
        "pairs",
        outside,
        np.char.mod("%g", rows) if outside.any() else rows,
        f"the rows of X are 0 to {n - 1}.",
    )
    return rows.astype(np.intp)


def similar_flags(value: Any, m: int) -> Mask:
    flags = _one_a_pair("similar", arguments.real_array("similar", value), m)
    is_bool = all(isinstance(item, bool | np.bool_) for item in np.asarray(value, dtype=object)[flags == 0])
    wrong = (np.abs(flags) != 1) & ~((flags == 0) & is_bool)
    arguments.refuse(
        "similar", wrong, flags, "give True or 1 for a similar pair, and False or -1 for another."
    )
    return flags > 0


def pair_weights(value: Any, m: int | None) -> Floats:
    """One for each of m listed pairs, or without a list, (within, between)."""
    weights = arguments.real_array("weights", value)
    if weights.ndim == 0:
        weights = np.full(m or 2, arguments.number("weights", value, positive=True))
    if m is None and weights.shape != (2,):
        raise InputError(
            f"weights has shape {weights.shape}. Without pairs, give one number or (within, between)."
        )
    arguments.refuse(
        "weights", _one_a_pair("weights", weights, m or 2) < 0, weights, "a weight must be 0 or more."
    )
    if not weights.any():
        raise InputError("every weight is 0. Give at least one pair a weight above 0.")
    return weights


def _one_a_pair(name: str, values: Floats, m: int) -> Floats:
    if values.shape != (m,):
        raise InputError(
            f"{name} has shape {values.shape}, but there are {m:,} pairs. Give one value for each."
        )
    return values
