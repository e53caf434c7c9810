"""Solving the problems next door, and telling whether a candidate is the optimum of one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.reference import best_solution

CLOSE = 0.01
"""The largest miss that is a match, as a share of the yardstick: room for a wrong solver's own inaccuracy."""

NEIGHBOUR_SECONDS = 60.0
"""A neighbour that takes longer is compared as it stands, so that a diagnosis always ends."""


def neighbour_of(reference: Solution, **changes: Any) -> np.ndarray | None:
    """The optimum of the problem with these changes, or None if they do not make a problem."""
    try:
        changed = reference.problem.with_changes(**changes)
        return best_solution(changed, start=reference.M, time_limit=NEIGHBOUR_SECONDS).M
    except InputError:
        return None


@dataclass(frozen=True, eq=False)
class Suspect:
    """A failed candidate `M`. Its `yardstick` is short if it lies near where a correct solver may pause."""

    reference: Solution
    M: np.ndarray
    yardstick: float

    @property
    def problem(self) -> Problem:
        return self.reference.problem

    def neighbour(self, **changes: Any) -> np.ndarray | None:
        return neighbour_of(self.reference, **changes)

    def miss(self, N: np.ndarray | None) -> float:
        """The distance from M to `N`, as a share of the yardstick."""
        return np.inf if N is None else float(np.linalg.norm(self.M - N)) / self.yardstick

    def matches(self, N: np.ndarray | None) -> bool:
        return self.miss(N) <= CLOSE
