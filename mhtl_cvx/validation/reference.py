"""The reference solutions that candidates are measured against."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError, NotCertifiedError
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import best_effort
from mhtl_cvx.solver.systems import system_for

TIGHTER_TOLERANCES = (1e-9, 1e-13, 1e-20, 1e-40, 1e-100, 1e-300)
"""Tried in turn while the reference's own interval leaves a verdict open."""

LAST_BIT_TOL = 1e-40
"""Tight enough that the radius is little more than the rounding of M to doubles."""

SHARE_OF_DISTANCE = 1e-4
"""A radius that no plot or table of a distance shows."""

REFINING_SECONDS = 120.0
"""For tightening the reference of a wide problem, or of a neighbour. What is proven by then has to do."""


def is_wide(problem: Problem) -> bool:
    """Whether `solve` works in doubles only, and takes seconds."""
    return not system_for(problem).beyond_doubles


def as_reference(given: Solution | Problem) -> Solution:
    """`given` if it is a solution, else its solution."""
    if not isinstance(given, Solution | Problem):
        raise InputError(
            f"the first argument must be a Solution or a Problem, not a {type(given).__name__}. "
            "To read a certificate, use mhtl_cvx.load."
        )
    return given if isinstance(given, Solution) else best_solution(given)


def best_solution(
    problem: Problem,
    *,
    tol: float | None = None,
    start: Solution | np.ndarray | None = None,
    time_limit: float | None = None,
) -> Solution:
    """Solve. Where `tol` is out of reach, the bounds are wider but still true."""
    return best_effort(mc.solve, problem, tol=tol, start=start, time_limit=time_limit).solution


def tightest(solution: Solution) -> Solution:
    """`solution`, refined until M is right to its last bit, or if wide, as far as doubles go.

    Without a radius, no gap says how near M is to an optimum, so it is left as it is.
    """
    if math.isinf(solution.radius) or solution.meets(LAST_BIT_TOL):
        return solution
    return _narrower(solution, LAST_BIT_TOL)


def tight_enough(solution: Solution, candidates: list[np.ndarray]) -> Solution:
    """`solution`, refined until its radius is negligible beside its distance from each of these matrices."""
    problem = solution.problem
    if math.isinf(solution.radius):
        return solution
    if not problem.loss_function.smooth and not problem.extension:  # Then the last bit is quick to reach.
        return tightest(solution)
    for found in ever_tighter(solution):
        nearest = min(np.abs(M - found.M).max() for M in candidates)
        if found.radius <= SHARE_OF_DISTANCE * nearest or found.meets(LAST_BIT_TOL):
            break
    return found


def ever_tighter(solution: Solution) -> Iterator[Solution]:
    """`solution`, and then solutions of its problem with ever narrower bounds, until the solver gives up."""
    yield solution
    for tol in TIGHTER_TOLERANCES:
        if solution.meets(tol):
            continue
        solution = _narrower(solution, tol)
        yield solution
        if not solution.meets(tol):
            return


def _narrower(solution: Solution, tol: float) -> Solution:
    problem = solution.problem
    seconds = REFINING_SECONDS if is_wide(problem) or problem.extension else None
    try:
        again = best_solution(problem, tol=tol, start=solution, time_limit=seconds)
    except NotCertifiedError:  # It found no M that meets the constraints, and `solution` has one.
        return solution
    return min(solution, again, key=lambda found: found.exact_gap)
