"""A start for a wide problem whose source is of full rank: the optimum in a subspace that nearly holds it.

M* − M_S lies in the span of the differences and of Z's eigenvectors. Each of those is (M_S + μI)⁻¹ times a
vector of that span, for its own μ > 0, and a few values of μ serve roughly for all.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.band import widest_band
from mhtl_cvx.solver.linalg import psd_factor
from mhtl_cvx.solver.relaxation import Point
from mhtl_cvx.solver.span import Span, row_basis
from mhtl_cvx.solver.task import Events, Note, Request, Task

SHARE, MOST_SHIFTS = 0.3, 8
"""The subspace has about this share of the dimensions, so a step costs a few per cent, and so many μ."""

TOLERANCE = 1e-5
"""The subspace's own error is larger."""


def is_small(problem: Problem) -> bool:
    """Whether the differences, and one μ, need only half the dimensions."""
    return 4 * len(row_basis(problem.X - problem.X[0])[0]) <= problem.d


def run(task: Task) -> Events:
    problem, Q = task.problem, _basis(task.problem)
    yield Note(f"{len(Q)} of {problem.d} dimensions")
    inner = task.subsolve(Request(Span(Q, Q[:0], 0.0).reduced(problem), TOLERANCE, "reduced"))
    R = inner.witness.R.floats()
    A = problem.source + Q.T @ (inner.M - inner.problem.source - R.T @ R / (2 * problem.lam)) @ Q
    L = psd_factor(A)
    band = widest_band(problem, L, task.check_time)
    alpha = replace(band, rows=band.rows.mapped(Q.T)).slopes(inner.L)
    listed = dict(zip(map(tuple, inner.witness.keys.tolist()), inner.witness.alpha.floats(), strict=True))
    for key, row in zip(map(tuple, band.pair_set.original(band.pairs)[0].tolist()), band.row_of, strict=True):
        alpha[row] = listed.get(key, alpha[row])
    yield Point(band, L, psd_factor(-2 * problem.lam * A), alpha)


def _basis(problem: Problem) -> Floats:
    values, vectors = np.linalg.eigh(problem.source)
    differences = row_basis(problem.X - problem.X[0])[0] @ vectors
    count = int(np.clip(SHARE * problem.d / len(differences) - 1, 1, MOST_SHIFTS))
    values = (values / np.abs(values).max()).clip(1e-8)
    shifts = np.geomspace(values[0], values[-1], 2 * count + 1)[1::2]
    return (
        np.linalg.qr(np.vstack([differences, *(differences / (values + mu) for mu in shifts)]).T).Q.T
        @ vectors.T
    )
