"""Solve the problem in the span of its data, and carry the witness back to all the columns."""

from __future__ import annotations

from dataclasses import replace

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.penalties import Norm, Squared
from mhtl_cvx.solver.borrowing import with_multipliers_of
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.stages.newton import DOUBLE_RANGE
from mhtl_cvx.solver.task import Events, Note, Request, Task


@stage(Needs(penalty=(Squared, Norm)))
def run(task: Task) -> Events:
    choices = task.choices
    span = choices.data_span
    yield Note(f"{len(span.inside)} of {task.problem.d} dimensions")
    request = Request(
        span.reduced(task.problem),
        max(task.tol / 2, DOUBLE_RANGE),
        solver=None,
        start=None if task.start is None else task.start @ span.inside.T,
        may_reduce=False,
        may_raise_precision=task.may_raise_precision,
    )
    inner = task.subsolve(request)
    L = choices.system.witness_factor(span.lifted(inner.witness.L.floats()))
    L = choices.policy.with_ties_broken(L)
    witness = inner.witness
    if choices.policy.settles_terms:  # The rounding on the way back can turn the sign of a tie.
        witness = with_multipliers_of(choices, L, inner) or witness
    R = choices.system.witness_factor(witness.R.floats() @ span.inside)
    yield replace(witness, L=L, R=R, alpha=Dyadic.of(witness.alpha.floats()))
