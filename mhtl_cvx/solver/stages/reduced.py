"""Solve the problem in the span of its data, and carry the witness back to all the columns."""

from __future__ import annotations

from dataclasses import replace

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.solver import completion
from mhtl_cvx.solver.linalg import exact_factor
from mhtl_cvx.solver.relaxation import with_ties_broken
from mhtl_cvx.solver.stages.newton import DOUBLE_RANGE
from mhtl_cvx.solver.task import Events, Note, Request, Task


def run(task: Task) -> Events:
    problem, span = task.problem, task.span()
    yield Note(f"{len(span.inside)} of {problem.d} dimensions")
    start = None if task.start is None else task.start @ span.inside.T
    method = "certify" if task.method == "certify" else "reduced"
    inner = task.subsolve(
        Request(span.reduced(problem), max(task.tol / 2, DOUBLE_RANGE), method, start=start)
    )
    L = with_ties_broken(problem, exact_factor(span.lifted(inner.witness.L.floats())))
    witness = None if problem.loss_function.smooth else completion.with_multipliers_of(problem, L, inner)
    witness = witness or inner.witness
    alpha = Dyadic.of(witness.alpha.floats())
    yield replace(witness, L=L, R=exact_factor(witness.R.floats() @ span.inside), alpha=alpha)
