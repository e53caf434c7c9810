"""A start for a wide problem whose source is of full rank: the optimum in a subspace that nearly holds it.

M* − M_S lies in the span of the differences and of Z's eigenvectors. Each of those is (M_S + μI)⁻¹ times a
vector of that span, for its own μ > 0, and a few values of μ serve roughly for all.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.data_span import DataSpan, row_basis
from mhtl_cvx.solver.screening.band import widest_band
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.systems import Iterative
from mhtl_cvx.solver.task import Events, Note, Request, Task

SHARE = 0.3
"""The subspace has about this share of the dimensions, so that a step in it costs a few per cent."""

MOST_SHIFTS = 8
"""At most so many values of μ are used."""

TOLERANCE = 1e-5
"""The problem in the subspace is solved to this. The subspace's own error is larger."""


def is_small(problem: Problem) -> bool:
    """Whether the differences, and one μ, need only half the dimensions."""
    return 4 * len(_basis_of_differences(problem)) <= problem.d


@stage(Needs(penalty=Squared, system=Iterative))
def run(task: Task) -> Events:
    problem = task.problem
    Q = basis(problem)
    yield Note(f"{len(Q)} of {problem.d} dimensions")
    small = DataSpan(Q, Q[:0], 0.0).reduced(problem)
    inner = task.subsolve(Request(small, TOLERANCE, solver=None, may_reduce=False))

    # M is the PSD part of M_S − G/(2λ), and Z is 2λ times the negative part.
    R = inner.witness.R.floats()
    unprojected = problem.source + Q.T @ (inner.M - small.source - R.T @ R / (2 * problem.lam)) @ Q
    L = psd_factor(unprojected)
    band = widest_band(task.choices, L, task.check_time)
    alpha = replace(band, rows=band.rows.mapped(Q.T)).slopes(inner.L)
    keys, _ = band.terms.original(band.keys)
    is_listed, listed_alpha = ListedAlpha(small, inner.witness).find(*keys.T)
    alpha[band.row_of[is_listed]] = listed_alpha[is_listed]
    yield Point(band, L, psd_factor(-2 * problem.lam * unprojected), alpha)


def _basis_of_differences(problem: Problem) -> Floats:
    return row_basis(problem.X - problem.X[0])[0]


def basis(problem: Problem) -> Floats:
    """Orthonormal rows that span the subspace."""
    values, vectors = np.linalg.eigh(problem.source)
    differences = _basis_of_differences(problem) @ vectors
    count = int(np.clip(SHARE * problem.d / len(differences) - 1, 1, MOST_SHIFTS))
    values = (values / np.abs(values).max()).clip(1e-8)
    shifts = np.geomspace(values[0], values[-1], 2 * count + 1)[1::2]
    rows = np.vstack([differences, *(differences / (values + mu) for mu in shifts)])
    return np.linalg.qr(rows.T).Q.T @ vectors.T
