"""Where a correct solver may stand before it has converged. A match in such a place proves no mistake."""

from __future__ import annotations

import functools

import numpy as np
from scipy.optimize import brentq

from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.validation.feasibility import project

LONGEST_STEP = 1e6
"""Projection shortens a step. One that it would shorten by more than this factor is not followed."""

ROOMY_ROWS = 10
ROOMY_COLUMNS = 3
"""On problems at least this large, iterates seldom pass a neighbour's optimum by chance. On smaller ones,
correct iterates were seen within 3% of the clearance; on these, within 20%."""

ROOMY_GAIN = 5.0
"""So on these a match may be this much looser."""


def yardstick(problem: Problem, optimum: np.ndarray, M: np.ndarray) -> float:
    """The length against which a miss is measured. It is never more than the distance to the optimum."""
    gain = ROOMY_GAIN if problem.n >= ROOMY_ROWS and problem.d >= ROOMY_COLUMNS else 1.0
    return min(gain * clearance(problem, optimum, M), float(np.linalg.norm(M - optimum)))


def starting_points(problem: Problem) -> dict[str, np.ndarray]:
    """The matrices that solvers start from, by name."""
    return {
        "the source": problem.source,
        "the PSD part of the source": project(problem.source),
        "the zero matrix": np.zeros_like(problem.source),
        "the identity": np.eye(problem.d),
    }


def clearance(problem: Problem, optimum: np.ndarray, M: np.ndarray) -> float:
    """The distance from `M` to the nearest innocent place.

    Those are the straight lines from the starting points to the optimum, and the first gradient steps from
    the starting points, of any length, projected or not. Such a step from the source is the exact optimum
    for some other λ whenever no pair crosses its margin.
    """
    distances = []
    for start in {start.tobytes(): start for start in starting_points(problem).values()}.values():
        distances.append(to_line(M, start, optimum - start, longest=1.0))
        descent = -subgradient(problem, start, problem.loss_function)
        distances.append(to_line(M, start, descent, longest=np.inf))
        distances.append(_to_projected_step(M, start, descent))
    return min(distances)


def to_line(M: np.ndarray, start: np.ndarray, direction: np.ndarray, *, longest: float) -> float:
    squared_length = np.vdot(direction, direction)
    t = np.clip(np.vdot(M - start, direction) / squared_length, 0, longest) if squared_length > 0 else 0.0
    return float(np.linalg.norm(start + t * direction - M))


def _to_projected_step(M: np.ndarray, start: np.ndarray, descent: np.ndarray) -> float:
    """The distance from `M` to the projected step that ends as far from `start` as `M` is."""
    reach = np.linalg.norm(M - start)
    slope = np.linalg.norm(descent)
    if not (reach > 0 and 0 < slope < np.inf):
        return np.inf

    def step(length: float) -> np.ndarray:
        return project(start + (length * reach) * (descent / slope))

    @functools.cache  # Each costs an eigendecomposition.
    def excess(length: float) -> float:
        return float(np.linalg.norm(step(length) - start) - reach)

    if not excess(0) < 0 < excess(LONGEST_STEP):
        return float(np.linalg.norm(step(LONGEST_STEP) - M))
    end = next(length for length in (2, 10, 1000, LONGEST_STEP) if excess(length) > 0)
    return float(np.linalg.norm(step(brentq(excess, 0, end, xtol=1e-9, disp=False)) - M))


def subgradient(problem: Problem, M: np.ndarray, loss: Loss) -> np.ndarray:
    """A subgradient of F, with this loss, at the symmetric matrix `M`."""
    return problem.terms.loss_gradient(loss, M) + problem.penalty_function.subgradient(M)
