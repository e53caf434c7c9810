"""Without a penalty, solve for the columns X T, which are independent, and map the metric back exactly.

That changes no residual, since M = T N Tᵀ. Columns that the others give exactly are left out. Where they give
one only nearly, T is exact and long, and X T is rounded once.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import NoPenalty
from mhtl_cvx.solver.borrowing import with_multipliers_of
from mhtl_cvx.solver.dependence import Dependence, power_of_two
from mhtl_cvx.solver.inside import moved_inside
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Note, Request, Task

WELL_CONDITIONED = 1e3
"""Columns of about unit length are whitened until their condition number is below this."""

LEAST_PIVOT = 1e-14
"""One round of whitening stretches by at most the inverse of this, since doubles see no further."""

MOST_ROUNDS = 50
"""They cover the whole range of doubles."""


@stage(Needs(penalty=NoPenalty, whole_cone=False))
def run(task: Task) -> Events:
    problem = task.problem
    T = _basis(task.choices.dependence)
    yield Note(f"{T.shape[1]} of {problem.d} columns")
    request = Request(
        _recoded(task.choices.dependence, T),
        task.tol / 2,
        solver=task.solver,
        full_model=task.full_model,
        may_reduce=False,
        may_raise_precision=task.may_raise_precision,
    )
    inner = task.subsolve(request)
    # The rounding of TᵀAT can leave the answer just outside a constraint.
    for K in itertools.chain([inner.witness.L], moved_inside(inner.problem.feasible, inner.witness.L)):
        L = K @ T.T
        witness = inner.witness
        if task.choices.policy.settles_terms:  # That of X T can turn the sign of a tie.
            witness = with_multipliers_of(task.choices, L, inner) or witness
        yield replace(witness, L=L, R=witness.R[:0] @ T.T)


def _recoded(dependence: Dependence, T: Dyadic) -> Problem:
    problem = dependence.problem
    X = Dyadic.of(problem.X)
    if len(dependence.nearly_dependent):
        X -= X[:1]
    A = [(T.T @ Dyadic.of(A) @ T).floats() for A in problem.feasible.visible_matrices]
    return problem.with_changes(X=(X @ T).floats(), constraints=list(zip(A, problem.feasible.b, strict=True)))


def _basis(dependence: Dependence) -> Dyadic:
    """T has at least one column."""
    kept = dependence.independent if len(dependence.independent) else [0]
    T = Dyadic.of(np.diag(power_of_two(1 / dependence.lengths))[:, kept])
    return _whitened(dependence.exact_rows, T) if len(dependence.nearly_dependent) else T


def _whitened(rows: Dyadic, T: Dyadic) -> Dyadic:
    for _ in range(MOST_ROUNDS):
        R = np.linalg.qr((rows @ T).floats() / np.sqrt(len(rows))).R
        if np.linalg.cond(R) < WELL_CONDITIONED:
            break
        least = LEAST_PIVOT * np.linalg.norm(R, axis=0)
        np.fill_diagonal(R, np.where(np.abs(R.diagonal()) > least, R.diagonal(), least))
        T = T @ Dyadic.of(solve_triangular(R, np.eye(len(R)), check_finite=False))
    return T
