"""The keywords `pairs`, `similar` and `weights`: checking them, and the terms that they ask for."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.terms.all_pairs import AllPairs
from mhtl_cvx.problem.terms.listed_pairs import ListedPairs
from mhtl_cvx.problem.terms.pairs import PairTerms


def checked_keywords(n: int, y: Any, pairs: Any, similar: Any, weights: Any) -> dict[str, Any]:
    """The three keywords as arrays, or None where they were not given, for data of n rows."""
    if pairs is None:
        if similar is not None:
            raise InputError("similar has one value for each listed pair. Give pairs too, or leave it out.")
        count = None
    else:
        if similar is None and y is None:
            raise InputError("y is missing, so nothing says which pairs are similar. Give y, or similar.")
        pairs = _pair_rows(pairs, n)
        count = len(pairs)
        similar = None if similar is None else _similar_flags(similar, count)
    weights = None if weights is None else _pair_weights(weights, count)
    return {"pairs": pairs, "similar": similar, "weights": weights}


def terms_of(
    X: Floats,
    codes: Indices,
    margins: tuple[float, float],
    pairs: Indices | None,
    similar: Mask | None,
    weights: Floats | None,
) -> PairTerms:
    """The terms that checked keywords ask for. `codes` numbers the labels."""
    if pairs is None:
        if weights is None:  # The paper's mean over n² ordered pairs, in which each i < j comes twice.
            return AllPairs(X, Fraction(2, len(X) ** 2), margins, codes)
        within, between = weights.tolist()
        return AllPairs(X, Fraction(1), margins, codes, (within, between))
    if similar is None:
        similar = arguments.frozen(np.equal(*codes[pairs.T]))
    if weights is None:
        factors = arguments.frozen(np.ones(len(pairs)))
        return ListedPairs(X, Fraction(1, len(pairs)), margins, pairs, similar, factors)
    return ListedPairs(X, Fraction(1), margins, pairs, similar, weights)


def _pair_rows(value: Any, n: int) -> Indices:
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


def _similar_flags(value: Any, m: int) -> Mask:
    flags = _one_a_pair("similar", arguments.real_array("similar", value), m)
    is_bool = all(isinstance(item, bool | np.bool_) for item in np.asarray(value, dtype=object)[flags == 0])
    wrong = (np.abs(flags) != 1) & ~((flags == 0) & is_bool)
    arguments.refuse(
        "similar", wrong, flags, "give True or 1 for a similar pair, and False or -1 for another."
    )
    return flags > 0


def _pair_weights(value: Any, m: int | None) -> Floats:
    """One for each of m listed pairs, or without a list, (within, between)."""
    weights = arguments.real_array("weights", value)
    if weights.ndim == 0:
        weights = np.full(m or 2, arguments.number("weights", value, positive=True))
    if m is None and weights.shape != (2,):
        raise InputError(
            f"weights has shape {weights.shape}. Without pairs, give one number or (within, between)."
        )
    negative = _one_a_pair("weights", weights, m or 2) < 0
    arguments.refuse("weights", negative, weights, "a weight must be 0 or more.")
    if not weights.any():
        raise InputError("every weight is 0. Give at least one pair a weight above 0.")
    return weights


def _one_a_pair(name: str, values: Floats, m: int) -> Floats:
    if values.shape != (m,):
        raise InputError(
            f"{name} has shape {values.shape}, but there are {m:,} pairs. Give one value for each."
        )
    return values
