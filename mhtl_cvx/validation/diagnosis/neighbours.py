"""Solving the convex problems next door, and telling whether a candidate is the optimum of one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.estimate import estimate
from mhtl_cvx.validation.diagnosis.descent import Descent
from mhtl_cvx.validation.diagnosis.suspect import Suspect


def optimum_with(suspect: Suspect, **changes: Any) -> np.ndarray | None:
    """The optimum of the problem with these changes. None if they make no problem, or the time runs out."""
    neighbour = _changed(suspect, changes)
    return None if neighbour is None else _optimum(suspect, neighbour)


def miss_with(suspect: Suspect, **changes: Any) -> float:
    """`Suspect.miss` for that optimum. Infinite, without a solve, if a few steps downhill lead far from M."""
    neighbour = _changed(suspect, changes)
    if neighbour is None:
        return math.inf
    if not neighbour.constraints and Descent.on(suspect, neighbour).leads_away():
        return math.inf
    return suspect.miss(_optimum(suspect, neighbour))


def _changed(suspect: Suspect, changes: dict[str, Any]) -> Problem | None:
    if suspect.budget.is_spent():
        return None
    try:
        return suspect.problem.with_changes(**changes)
    except InputError:  # Such as swapped margins, where near is 0.
        return None


def _optimum(suspect: Suspect, neighbour: Problem) -> np.ndarray | None:
    start = suspect.reference.L
    try:
        found = estimate(neighbour, start[start.any(axis=1)], suspect.budget.left)
    except InputError:  # The neighbour is past a limit that the problem itself is within.
        return None
    return None if found is None and suspect.budget.is_spent() else found
