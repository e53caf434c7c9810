"""The model of `sdp.py` in a conic solver: on every pair, or on the few whose signs are the most open."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from mhtl_cvx.solver import backends
from mhtl_cvx.solver.linalg import psd_factor
from mhtl_cvx.solver.relaxation import Point, Relaxation
from mhtl_cvx.solver.stages import dual, guess
from mhtl_cvx.solver.task import Events, Note, Task

MANY_ROWS = 10_000
"""A band this large makes the loss nearly smooth: few pairs tie, so a smaller and briefer SDP will do."""


def full(task: Task) -> Events:
    """The budget counts the iterations of SCS. No polish follows for the norm, so it gets more digits."""
    accuracy = 1e-6 if task.problem.penalty == "squared" else 1e-9
    point = yield from solve_model(task, Relaxation.whole(task.problem), accuracy, task.budget)
    yield replace(point, final=True)


def reduced(task: Task) -> Events:
    """To four digits: the polish converges quickly from there, and SCS is slow to give more."""
    band, L, d, W = task.point.relaxation, task.point.L, task.problem.d, task.coordinates().W
    brief = len(band) >= MANY_ROWS
    slacks = max(60, d * (d + 3) // (4 if brief else 2))
    working = band.narrowed(band.nearest(L, W, dual.working_size(d)), band.slopes(L))
    if len(working) > slacks:
        L = min(L, guess.improve(task, working, L, 0.02, 25), key=lambda K: working.at(K).value)
    relaxation = working.narrowed(working.nearest(L, W, slacks), working.slopes(L))
    if len(relaxation):
        point = yield from solve_model(task, relaxation, 1e-4, task.budget // 3 if brief else task.budget)
        yield min(point.lifted(), replace(point, L=L).lifted(), key=lambda point: point.gap)


def other_solver(task: Task) -> Events:
    """The full model again, in whichever of SCS and Clarabel has not been tried."""
    return full(replace(task, solver="SCS" if task.solver == "CLARABEL" else "CLARABEL"))


def solve_model(
    task: Task, relaxation: Relaxation, accuracy: float, steps: int
) -> Generator[Note, None, Point]:
    """The solver's proposal. Its variable is N, where M = W N Wᵀ, and a typical hinge has size 1."""
    problem, coordinates, unit = task.problem, task.coordinates(), task.problem.scale
    W, (rows, loss) = coordinates.W, relaxation.normalised(coordinates.W)
    typical = rows.weight.mean()
    rows = replace(rows, weight=rows.weight / typical)
    G = W.T @ relaxation.G @ W / unit / typical
    penalty = replace(problem.penalty_function, lam=problem.lam / unit / typical)
    penalty = penalty.in_coordinates(coordinates.V, coordinates.scale)
    sizes = (rows.differences.lengths() + rows.weight + 1) / (loss.h or 1)
    if not all(np.isfinite(part).all() for part in (sizes, G, *vars(penalty).values())):
        raise FloatingPointError("the model's data overflow")

    yield Note(f"{task.solver} on {len(rows):,} slacks", solver=task.solver, slacks=len(rows))
    data = rows, loss, penalty, G
    answer = backends.solve(backends.ConicCall(data, task.solver, accuracy, steps, task.seconds_left()))
    yield Note(status=answer.status)
    if answer.values is None:
        task.check_time()
        raise ArithmeticError(f"{task.solver} gave no answer: {answer.status}")
    N, Z, pull = answer.values
    L, R = psd_factor(N) @ W.T, psd_factor(Z * typical * unit) @ coordinates.W_inverse
    if pull is None:
        return replace(relaxation.at(L), R=R)
    alpha = np.nan_to_num(pull / rows.weight, posinf=0).clip(0, loss.max_slope)
    return Point(relaxation, L, R, alpha * relaxation.alpha_unit)
