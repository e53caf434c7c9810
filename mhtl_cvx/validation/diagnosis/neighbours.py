"""Solving the problems next door, and telling whether a candidate is the optimum of one."""

from __future__ import annotations

import math
import time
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

WIDE_SECONDS = 60.0
"""For all the neighbours of a wide problem together. A diagnosis says what that left untried."""


def neighbour_of(reference: Solution, seconds: float = math.inf, **changes: Any) -> np.ndarray | None:
    """The optimum of the problem with these changes, or None if they do not make a problem."""
    try:
        changed = reference.problem.with_changes(**changes)
        return best_solution(changed, start=reference.M, time_limit=min(seconds, NEIGHBOUR_SECONDS)).M
    except InputError:
        return None


@dataclass(eq=False)
class Suspect:
    """A failed candidate `M`. Its `yardstick` is short if it lies near where a correct solver may pause."""

    reference: Solution
    M: np.ndarray
    yardstick: float
    deadline: float = math.inf
    """By `time.monotonic`."""
    skipped: int = 0
    """How often something was left undone because of the deadline."""

    @property
    def problem(self) -> Problem:
        return self.reference.problem

    def neighbour(self, **changes: Any) -> np.ndarray | None:
        left = self.deadline - time.monotonic()
        found = neighbour_of(self.reference, left, **changes) if left > 0 else None
        return None if self.gives_up() else found

    def gives_up(self) -> bool:
        late = time.monotonic() >= self.deadline
        self.skipped += late
        return late

    def miss(self, N: np.ndarray | None) -> float:
        """The distance from M to `N`, as a share of the yardstick."""
        return np.inf if N is None else float(np.linalg.norm(self.M - N)) / self.yardstick

    def matches(self, N: np.ndarray | None) -> bool:
        return self.miss(N) <= CLOSE
