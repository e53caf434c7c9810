"""A failed candidate, and what counts as a match for it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.factors import graded_factor
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.diagnosis.budget import Budget
from mhtl_cvx.validation.feasibility import SINGLE_ALLOWANCE, Feasibility

CLOSE = 0.01
"""The largest miss that is a match, as a share of the yardstick: room for a wrong solver's own inaccuracy."""


@dataclass(eq=False)
class Suspect:
    """The `yardstick` is short if `M` lies near where a correct solver may pause."""

    reference: Solution
    M: np.ndarray
    feasibility: Feasibility
    yardstick: float
    budget: Budget

    @property
    def problem(self) -> Problem:
        return self.reference.problem

    @cached
    def factor(self) -> np.ndarray:
        """L, with LᵀL the PSD part of M. It has a row for each positive eigenvalue, the largest first."""
        return graded_factor(symmetric_part(self.M), SINGLE_ALLOWANCE)

    def miss(self, N: np.ndarray | None) -> float:
        """The distance from M to `N`, as a share of the yardstick."""
        return np.inf if N is None else float(np.linalg.norm(self.M - N)) / self.yardstick

    def matches(self, N: np.ndarray | None) -> bool:
        return self.miss(N) <= CLOSE
