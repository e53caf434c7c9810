"""Moving a metric that rounding has left just outside the constraints to just inside them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.feasible import Feasible

DEPTHS = (4e-16, 1e-14, 1e-12)
"""How far inside it is put, each in turn, as a share of the size of a constraint's terms."""

FURTHEST = 1e-8
"""A metric that is further outside than this share is left where it is."""

ROUNDS = 4
"""A move may take it across other constraints, so it is repeated."""


def moved_inside(feasible: Feasible, L: Dyadic) -> Iterator[Dyadic]:
    """Factors near L, each by the least relative change of its columns. A proof says which is feasible."""
    first = L.floats()
    A = feasible.visible_matrices
    lengths = np.linalg.norm(first, axis=0)
    sizes = np.abs(feasible.b) + np.abs(A) @ lengths @ lengths
    if len(sizes) == 0 or not np.all(feasible.excess(first.T @ first) <= FURTHEST * sizes):
        return
    sizes[sizes == 0] = 1
    for depth in DEPTHS:
        K = first
        held = np.zeros(len(sizes), dtype=bool)
        for _ in range(ROUNDS):
            missing = feasible.excess(K.T @ K) / sizes + depth
            held |= missing > 0
            slopes = (2 * K @ A[held] * lengths).reshape(-1, K.size) / sizes[held, None]
            move = np.linalg.lstsq(slopes, missing[held].clip(0))[0]
            K = K - move.reshape(K.shape) * lengths * (K != 0 if feasible.diagonal else 1)
        yield Dyadic.of(K)
