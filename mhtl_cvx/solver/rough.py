"""Rough optima of one problem at many settings, with no proof. They serve cross-validation."""

from __future__ import annotations

import contextlib

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.clock import Clock
from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import with_spread
from mhtl_cvx.solver import threads
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.estimate import estimated_factor
from mhtl_cvx.solver.rough_ascent import RoughAscent
from mhtl_cvx.solver.task import BREAKDOWNS

TOLERANCE = 1e-6
"""The relative gap at which the plan is stopped. At 1e-4, a few predictions on raw data still change."""


class RoughOptima:
    """The ascent finds them where it can, each from the nearest so far. Otherwise the plan does.

    The plan gets no start: a metric without its multipliers saves it nothing, and on wide problems costs.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        choices = Choices(problem)
        self.ascent = RoughAscent(choices) if RoughAscent.takes(choices) else None
        self.multipliers: dict[tuple[float, float], Floats] = {}
        """The ascent's, by λ and spread."""

    def factor(self, lam: float, spread: float, clock: Clock) -> Floats | None:
        """L, with no rows of zeros. None if no metric is found in time."""
        posed = with_spread(self.problem.with_changes(lam=lam), spread)
        if self.ascent is not None:
            # As in the plan, a breakdown gives the next method its turn.
            with (
                threads.alone(clock.seconds_left()),
                np.errstate(all="ignore"),
                contextlib.suppress(*BREAKDOWNS),
            ):
                if found := self.ascent.optimum(posed, self._nearest(lam, spread), clock):
                    L, self.multipliers[lam, spread] = found
                    return L
        return estimated_factor(posed, None, clock, TOLERANCE)

    def _nearest(self, lam: float, spread: float) -> Floats | None:
        """Those with the same spread are nearer than any others, since below some λ they stay as they are."""

        def distance(setting: tuple[float, float]) -> tuple[float, float]:
            return abs(np.log(setting[1] / spread)), abs(np.log(setting[0]) - np.log(lam))

        return self.multipliers[min(self.multipliers, key=distance)] if self.multipliers else None
