"""Where a correct solver may stand before it has converged. A match in such a place proves no mistake."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np
from scipy.optimize import brentq

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.validation.diagnosis.budget import Budget
from mhtl_cvx.validation.feasibility import project

LONGEST_STEP = 1e6
"""Projection shortens a step. One that it would shorten by more than this factor is not followed."""

ROOMY_ROWS = 10
ROOMY_COLUMNS = 3
"""On problems at least this large, iterates seldom pass a neighbour's optimum by chance. On smaller ones,
correct iterates were seen within 3% of the clearance; on these, within 20%."""

ROOMY_GAIN = 5.0
"""So on these a match may be this much looser."""

SAME_GRADIENT = 0.05
"""A gradient of the losses that has changed by less than this share is as good as constant."""


def yardstick(reference: Solution, M: np.ndarray, starts: Iterable[np.ndarray], budget: Budget) -> float:
    """The length against which a miss is measured. It is never more than the distance to the optimum."""
    problem = reference.problem
    gain = ROOMY_GAIN if problem.n >= ROOMY_ROWS and problem.d >= ROOMY_COLUMNS else 1.0
    return min(gain * _clearance(reference, M, starts, budget), float(np.linalg.norm(M - reference.M)))


def starting_points(problem: Problem) -> dict[str, np.ndarray]:
    """The matrices that solvers start from, by name."""
    source = problem.source
    own = {} if source is None else {"the source": source, "the PSD part of the source": project(source)}
    return own | {"the zero matrix": np.zeros((problem.d, problem.d)), "the identity": np.eye(problem.d)}


def _clearance(reference: Solution, M: np.ndarray, starts: Iterable[np.ndarray], budget: Budget) -> float:
    """The distance from `M` to the nearest innocent place. If the time runs out, no cause will be tried.

    Those are the straight lines from the starting points to the optimum, and the first gradient steps from
    the starting points, of any length, projected or not. Such a step from the source is the exact optimum
    for some other λ whenever no pair crosses its margin.
    """
    problem = reference.problem
    distances = []
    for start in {start.tobytes(): start for start in starts}.values():
        distances.append(to_line(M, start, reference.M - start, longest=1.0))
        if budget.is_spent() or not np.isfinite(problem.penalty_function.value(start)):
            continue
        descent = -problem.feasible.visible(subgradient(problem, start, problem.loss_function))
        distances.append(to_line(M, start, descent, longest=np.inf))
        distances.append(_to_projected_step(M, start, descent, budget))
    return min(distances)


def may_be_first_step(problem: Problem, M: np.ndarray) -> bool:
    """Whether the losses have at `M` the gradient that they have at the source.

    The optimum for another λ is then a first step from the source, in the geometry of the penalty and the
    feasible set. `yardstick` follows such steps for Problem (1) alone.
    """
    loss = problem.loss_function
    first = problem.terms.loss_gradient(loss, problem.penalty_function.source)
    change = problem.terms.loss_gradient(loss, (M + M.T) / 2) - first
    return bool(np.linalg.norm(change) <= SAME_GRADIENT * np.linalg.norm(first))


def to_line(M: np.ndarray, start: np.ndarray, direction: np.ndarray, *, longest: float) -> float:
    squared_length = np.vdot(direction, direction)
    t = np.clip(np.vdot(M - start, direction) / squared_length, 0, longest) if squared_length > 0 else 0.0
    return float(np.linalg.norm(start + t * direction - M))


def _to_projected_step(M: np.ndarray, start: np.ndarray, descent: np.ndarray, budget: Budget) -> float:
    """The distance from `M` to the projected step that ends as far from `start` as `M` is."""
    reach = np.linalg.norm(M - start)
    slope = np.linalg.norm(descent)
    if not (reach > 0 and 0 < slope < np.inf):
        return np.inf

    def step(length: float) -> np.ndarray:
        return project(start + (length * reach) * (descent / slope))

    @functools.cache  # Each costs an eigendecomposition.
    def excess(length: float) -> float:
        return 0.0 if budget.is_spent() else float(np.linalg.norm(step(length) - start) - reach)

    if not excess(0) < 0 < excess(LONGEST_STEP):
        return float(np.linalg.norm(step(LONGEST_STEP) - M))
    end = next(length for length in (2, 10, 1000, LONGEST_STEP) if excess(length) >= 0)
    return float(np.linalg.norm(step(brentq(excess, 0, end, xtol=1e-9, disp=False)) - M))


def subgradient(problem: Problem, M: np.ndarray, loss: Loss) -> np.ndarray:
    """A subgradient of F, with this loss, at the symmetric matrix `M`."""
    return problem.terms.loss_gradient(loss, M) + problem.penalty_function.subgradient(M)
