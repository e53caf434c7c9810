"""Finding the pairs that have the same difference and sign. Grids tie hundreds of pairs on each."""

from __future__ import annotations

import functools

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.problem.terms import PairTerms, Terms

SAME = 4e-15
"""Differences whose fingerprints agree to this share of the range are the same but for rounding."""


@functools.lru_cache(maxsize=8)
def _directions(d: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, (2, d))


def group_equal_pairs(terms: Terms, *key: Indices) -> tuple[Indices, Indices] | None:
    """A member of each group, and the group of each pair. None if no two are equal, or for other terms.

    A pair's fingerprints are two projections of ±d_p. A false match only costs a later stage its time.
    """
    if not isinstance(terms, PairTerms):
        return None
    i, j = terms.ends(*key)
    spread = np.abs(terms.centred).max(axis=0)
    directions = _directions(len(spread)) / np.where(spread > 0, spread, 1)
    positions = directions @ terms.centred.T
    one, other = positions / (np.abs(positions).max() or 1)
    first_print = (np.abs(one[i] - one[j]) + 1) * terms.signs(*key)
    if np.all(np.diff(np.sort(first_print)) > SAME):
        return None

    order = np.argsort(first_print)
    second_print = np.abs(other[i] - other[j])
    starts = np.ones(len(i), dtype=bool)
    starts[1:] = (np.diff(first_print[order]) > SAME) | (np.abs(np.diff(second_print[order])) > SAME)
    if starts.all():  # Among many pairs, one projection alone has chance ties.
        return None
    group_of = np.empty(len(i), dtype=np.intp)
    group_of[order] = np.cumsum(starts) - 1
    return order[starts], group_of
