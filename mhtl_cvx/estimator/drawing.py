"""Drawing pairs of rows by their labels, so that a seed gives the pairs that it gives in metric-learn."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Indices

ROUNDS = 10
"""Of drawing as many pairs as are still missing. metric-learn then makes do with those that it has."""


def draw_pairs(codes: Indices, count: int, random: np.random.RandomState, *, similar: bool) -> Indices:
    """Up to `count` different rows (i, j), in order: i is any row, and j any that can be its partner.

    `codes` numbers the classes. A pair can come both ways round. Small classes give fewer than `count`.
    """
    sizes = np.bincount(codes)[codes]
    choices = sizes - 1 if similar else len(codes) - sizes
    pairs = np.empty((0, 2), dtype=np.intp)
    for _ in range(ROUNDS):
        anchors = random.randint(len(codes), size=count - len(pairs))
        anchors = anchors[choices[anchors] > 0]
        partners = _partners(codes, anchors, random.randint(choices[anchors]), similar)
        pairs = np.unique(np.vstack([pairs, np.column_stack([anchors, partners])]), axis=0)
        if len(pairs) == count:
            break
    return pairs


def _partners(codes: Indices, anchors: Indices, places: Indices, similar: bool) -> Indices:
    """For each anchor, the row at that place among those that can be its partner."""
    partners = np.empty_like(anchors)
    for code in np.unique(codes[anchors]):
        here = codes[anchors] == code
        candidates = np.flatnonzero((codes == code) == similar)
        place = places[here]
        if similar:  # The anchor is among the candidates, and is stepped over.
            place = place + (candidates[place] >= anchors[here])
        partners[here] = candidates[place]
    return partners
