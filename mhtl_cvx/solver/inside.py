"""Moving a metric to inside the constraints: a start from anywhere, and an answer from just outside."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import psd
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.problem.terms.differences import triangle
from mhtl_cvx.solver.echelon import Echelon

FIRST_SHARE, LAST_SHARE = 0.3, 1e-12
"""The room that a start should leave each constraint, as a share of its size."""

SMALL_CHANGE = 0.1
"""A step that changes M by less than this share shows that the constraints cannot all have that room."""

MOST_SHRINKAGE = 0.6
"""One step takes at most this share off M in any direction."""

MOST_STEPS = 150
"""Constraints that no positive definite M meets take them all."""

DEPTHS = (4e-16, 1e-14, 1e-12)
"""How far inside it is put, each in turn, as a share of the size of a constraint's terms."""

FURTHEST = 1e-8
"""A metric that is further outside than this share is left where it is."""

ROUNDS = 4
"""A move may take it across other constraints, so it is repeated."""


def within_constraints(feasible: Feasible, W: Floats, W_inverse: Floats) -> tuple[Floats, Floats]:
    """W and its inverse, changed so that W Wᵀ is well inside the constraints. As they were, if that fails.

    Each step is the least relative change of M, and of the rooms, that would give each constraint a share of
    its size as room. The share falls until they can all have it.
    """
    d = len(W)
    V, V_inverse = W, W_inverse
    share = FIRST_SHARE
    for _ in range(MOST_STEPS):
        mapped = feasible.mapped(V)
        room = -mapped.excess(np.eye(d))
        wanted = np.maximum(room, share * np.linalg.norm(mapped.A, axis=(1, 2)))
        if np.all(room >= wanted / 2):
            return V, V_inverse
        rows = np.hstack([mapped.A.reshape(len(room), -1), np.diag(np.where(wanted > 0, wanted, 1))])
        Q, R = np.linalg.qr(rows.T)
        change = (Q[: d * d] @ solve_triangular(R, room - wanted, trans="T", check_finite=False)).reshape(
            d, d
        )
        if share < LAST_SHARE or not np.isfinite(change).all():
            break
        values, vectors = (change.diagonal(), np.eye(d)) if feasible.diagonal else np.linalg.eigh(change)
        if np.abs(values).max() < SMALL_CHANGE:
            share /= 2
        roots = np.sqrt(1 + values * MOST_SHRINKAGE / max(-values.min(), MOST_SHRINKAGE))
        V, V_inverse = V @ (vectors * roots), (vectors / roots).T @ V_inverse
    return W, W_inverse


def on_forced_face(feasible: Feasible, L: Dyadic) -> Dyadic:
    """A factor near L that is exactly 0 wherever a constraint with A ⪰ 0 and b = 0 allows nothing else."""
    matrices = [Dyadic.of(A) for A in feasible.visible_matrices[feasible.b == 0]]
    forcing = [A for A in matrices if psd.is_psd(A[triangle(len(A))])]
    if not forcing:
        return L
    echelon = Echelon.of(Dyadic.stack(forcing), np.arange(L.shape[1]))
    if len(echelon.others) == 0:
        return L * 0
    vectors = [Dyadic(echelon.null_vector(column)[None], 0) for column in echelon.others]
    basis = Dyadic.stack([vector.scaled(-vector.magnitude()) for vector in vectors])
    # Each vector is alone in one column, and there the new factor has L's entries.
    return Dyadic.of(L.floats()[:, echelon.others] / basis.floats()[:, echelon.others].diagonal()) @ basis


def moved_inside(feasible: Feasible, L: Dyadic) -> Iterator[Dyadic]:
    """Factors near L, each by the least relative change of its columns. A proof says which is feasible."""
    first = L.floats()
    A = feasible.visible_matrices
    lengths = np.linalg.norm(first, axis=0)
    sizes = np.abs(feasible.b) + np.abs(A) @ lengths @ lengths
    if len(sizes) == 0 or len(first) == 0 or not np.all(feasible.excess(first.T @ first) <= FURTHEST * sizes):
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
