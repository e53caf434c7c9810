"""The model of `sdp.py` in a conic solver: on every pair, or on the few whose signs are the most open.

Each budget counts the iterations of SCS.
"""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.problem.penalties import NewtonPenalty, Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver import backends
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation, Whole
from mhtl_cvx.solver.screening.working_set import narrowed
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.stages import dual, guess
from mhtl_cvx.solver.task import Events, Note, Reached, Task

MOST_COLUMNS = 24
"""Above this the model on few terms is slower than the dual method that polishes it."""

MANY_ROWS = 10_000
"""A band this large makes the loss nearly smooth: few pairs tie, so a smaller and briefer SDP will do."""

FEWEST_SLACKS = 60
"""A model with fewer is no quicker."""

FEW_TERMS_ACCURACY = 1e-4
"""The polish converges quickly from there, and SCS is slow to give more."""

ROUGH_ACCURACY = 1e-6
"""For the full model, where a Newton method can take over."""

FINAL_ACCURACY = 1e-9
"""For the full model, where none can."""


@stage(Needs(penalty=NewtonPenalty, whole_cone=False), Reached.CONIC_ANSWER)
def rough(task: Task) -> Events:
    return _on_every_term(task, ROUGH_ACCURACY)


@stage(rough.needs, Reached.CONIC_ANSWER)
def rough_by_other(task: Task) -> Events:
    return _on_every_term(_with_other_solver(task), ROUGH_ACCURACY)


@stage(Needs(whole_cone=False), Reached.CONIC_ANSWER)
def accurate(task: Task) -> Events:
    return _on_every_term(task, FINAL_ACCURACY)


@stage(accurate.needs, Reached.CONIC_ANSWER)
def accurate_by_other(task: Task) -> Events:
    return _on_every_term(_with_other_solver(task), FINAL_ACCURACY)


def _with_other_solver(task: Task) -> Task:
    """With whichever of SCS and Clarabel has not been tried."""
    return replace(task, solver="SCS" if task.solver == "CLARABEL" else "CLARABEL")


def _on_every_term(task: Task, accuracy: float) -> Events:
    point = yield from solve_model(task, Whole.term_by_term(task.choices), accuracy, task.budget)
    yield replace(point, final=True)


@stage(Needs(terms=PairTerms, loss=Hinge, penalty=Squared, most_columns=MOST_COLUMNS), Reached.CONIC_ANSWER)
def on_few_terms(task: Task) -> Events:
    band = task.point.relaxation
    L = task.point.L
    d = task.problem.d
    W = task.choices.coordinates.W
    brief = len(band) >= MANY_ROWS
    slacks = max(FEWEST_SLACKS, d * (d + 3) // (4 if brief else 2))
    working = narrowed(band, band.nearest(L, W, dual.working_size(d)), band.slopes(L))
    if len(working) > slacks:  # A better guess chooses the slacks better.
        improved = guess.improve(task, working, L, width=0.02, steps=25)
        L = min(L, improved, key=lambda factor: working.at(factor).value)
    relaxation = narrowed(working, working.nearest(L, W, slacks), working.slopes(L))
    if len(relaxation) == 0:
        return
    steps = task.budget // 3 if brief else task.budget
    answer = yield from solve_model(task, relaxation, FEW_TERMS_ACCURACY, steps)
    yield min(answer.lifted(), replace(answer, L=L).lifted(), key=lambda point: point.gap)


def solve_model(
    task: Task, relaxation: Relaxation, accuracy: float, steps: int
) -> Generator[Note, None, Point]:
    """The solver's proposal. Its variable is N, where M = W N Wᵀ, and a typical term has size 1."""
    assert task.solver is not None
    problem = task.problem
    coordinates = task.choices.coordinates
    W = coordinates.W
    rows, loss = relaxation.normalised(W)
    typical = rows.weight.mean()
    rows = replace(rows, weight=rows.weight / typical)
    G = W.T @ relaxation.G @ W / problem.scale / typical
    penalty = replace(problem.penalty_function, lam=problem.lam / problem.scale / typical)
    penalty = penalty.in_coordinates(coordinates.V, coordinates.scale)
    feasible = problem.feasible.mapped(W)
    sizes = (rows.differences.sizes() + rows.weight + 1) / (loss.h or 1)
    of_penalty = [number for number in vars(penalty).values() if number is not None]
    if not all(np.isfinite(part).all() for part in (sizes, G, feasible.A, *of_penalty)):
        raise FloatingPointError("the model's data overflow")

    yield Note(f"{task.solver} on {len(rows):,} slacks", solver=task.solver, slacks=len(rows))
    call = backends.ConicCall(
        (rows, loss, penalty, G, feasible), task.solver, accuracy, steps, task.seconds_left()
    )
    answer = backends.solve(call)
    yield Note(status=answer.status)
    if answer.values is None:
        task.check_time()
        raise ArithmeticError(f"{task.solver} gave no answer: {answer.status}")
    N, Z, pull, nu = answer.values
    L = psd_factor(N) @ W.T
    R = psd_factor(Z * typical * problem.scale) @ coordinates.W_inverse
    point = replace(relaxation.at(L), R=R, nu=nu * typical * problem.scale)
    if pull is None:
        return point
    return point.with_alpha(
        loss.in_range(np.nan_to_num(pull / rows.weight, posinf=0)) * relaxation.alpha_unit
    )
