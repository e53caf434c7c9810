"""Solve in the principal axes of the data, where nearly collinear columns have become short ones.

A metric that stretches a thin direction has large entries that cancel in every distance, and doubles then
lose most of their digits. With V those axes, X V is formed exactly and rounded once, so it loses none. A
rotation leaves the penalty as it is, and the witness is turned back exactly.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.borrowing import with_multipliers_of
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Note, Request, Task

FELT = 1e-6
"""The terms do not stretch an axis that adds less than this share of a margin to the distances."""


def cancellation(choices: Choices) -> float:
    """About how many times larger than a margin the products in a distance are.

    That is under the source, or under the largest metric that the penalty lets the terms ask for.
    """
    problem = choices.problem
    margin = problem.terms.margin_unit
    spreads = problem.X.std(axis=0)
    under_source = spreads @ np.abs(problem.source) @ spreads
    W = choices.coordinates.W
    felt = np.var(problem.terms.centred @ W, axis=0) > FELT * margin
    under_largest = np.max(spreads @ np.abs(W[:, felt]), initial=0.0) ** 2
    return float(max(under_source, under_largest) / margin)


@stage(Needs(penalty=Squared))
def run(task: Task) -> Events:
    problem = task.problem
    yield Note(f"{np.log10(cancellation(task.choices)):.0f} digits cancel")
    V, V_inverse = task.choices.coordinates.exact_rotation
    X = (Dyadic.of(problem.X) - Dyadic.of(problem.X.mean(axis=0))) @ V
    source = V_inverse @ Dyadic.of(problem.source) @ V_inverse.T
    request = Request(
        problem.with_changes(X=X.floats(), source=source.floats()),
        task.tol / 2,
        solver=task.solver,
        start=None if task.start is None else (Dyadic.of(task.start) @ V_inverse.T).floats(),
        may_reduce=False,
        may_raise_precision=task.may_raise_precision,
    )
    inner = task.subsolve(request)
    L = task.choices.system.long_witness_factor(inner.witness.L @ V.T)
    R = task.choices.system.long_witness_factor(inner.witness.R @ V_inverse)
    yield replace(inner.witness, L=L, R=R)
    # The rounding of X V can turn the sign of a tie.
    if task.choices.policy.settles_terms and (witness := with_multipliers_of(task.choices, L, inner)):
        yield replace(witness, R=R)
