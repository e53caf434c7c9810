"""Going downhill from a candidate, in its factor L. That needs no convexity, and each step is one pass."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss, SmoothHinge
from mhtl_cvx.validation.diagnosis.suspect import CLOSE, Suspect

FAR = 20 * CLOSE
"""Going downhill from within `CLOSE` of a minimum does not lead this far, as a share of the yardstick."""

WIDTHS = (1e-2, 1e-3, 1e-4, 1e-5)
"""The hinge is rounded over these shares of the margin in turn, since L-BFGS stalls at a kink."""

FIRST_STEPS = 15
"""A wrong objective seldom needs more to lead away."""

STEPS = 300
"""For each width."""

LEAST_UNIT = 1e-4
"""A column that neither M nor the optimum uses is measured in this share of the largest unit."""

Slope = tuple[float, np.ndarray]
"""A value, and its gradient in L."""

Losses = Callable[[np.ndarray, Loss], Slope]
Penalty = Callable[[np.ndarray], Slope]


class _Stop(Exception):
    """Ends a run of L-BFGS at once."""


def losses_of(problem: Problem) -> Losses:
    def losses(L: np.ndarray, loss: Loss) -> Slope:
        value, gradient = problem.terms.loss_and_gradient(loss, L.T @ L)
        return value, 2 * L @ gradient

    return losses


def penalty_of(problem: Problem) -> Penalty:
    def penalty(L: np.ndarray) -> Slope:
        M = L.T @ L
        value = problem.penalty_function.value(M)
        if not math.isfinite(value):
            return math.inf, np.zeros_like(L)
        return value, 2 * L @ problem.penalty_function.subgradient(M)

    return penalty


@dataclass(frozen=True, eq=False)
class Descent:
    """On losses(L) + penalty(L), from the factor `start` of the suspect. It knows no linear constraints."""

    suspect: Suspect
    start: np.ndarray
    loss: Loss
    losses: Losses
    penalty: Penalty
    diagonal: bool

    @staticmethod
    def on(suspect: Suspect, problem: Problem) -> Descent:
        """On the objective of `problem`."""
        start = np.diag(np.sqrt(suspect.M.diagonal().clip(0))) if problem.diagonal else suspect.factor
        loss = problem.loss_function
        return Descent(suspect, start, loss, losses_of(problem), penalty_of(problem), problem.diagonal)

    def leads_away(self) -> bool:
        """Whether the first steps show that M is no minimum. If they do not, it may still be none."""
        if self._miss(self.start) > FAR:
            return True
        return self._miss(self._run(self.start, self._rounded()[-1], FIRST_STEPS, FAR)) > FAR

    def leads_back(self) -> bool:
        """Whether M is a local minimum: pushed aside at random, the descent returns to it.

        A descent that merely stays at M may have stalled, so that would be no evidence.
        """
        if self.suspect.budget.is_spent() or self.start.size == 0 or self.leads_away():
            return False
        push = np.random.default_rng(0).normal(size=self.start.shape)
        L = self.start + self._scaled_to(push * self._units(), FAR)
        for loss in self._rounded():
            L = self._run(L, loss, STEPS, math.inf)
            if self._miss(L) <= CLOSE and not self.suspect.budget.is_spent():
                return True
        return False

    def _miss(self, L: np.ndarray) -> float:
        return self.suspect.miss(L.T @ L)

    def _rounded(self) -> list[Loss]:
        if self.loss.smooth:
            return [self.loss]
        return [SmoothHinge(width * self.suspect.problem.terms.margin_unit) for width in WIDTHS]

    def _units(self) -> np.ndarray:
        """The size of each entry of L, so that the columns' own units do not slow the descent."""
        units = np.sqrt(np.abs(self.suspect.M.diagonal()) + self.suspect.reference.M.diagonal())
        units = np.broadcast_to(units.clip(LEAST_UNIT * units.max()), self.start.shape)
        return units * np.eye(len(units)) if self.diagonal else units

    def _scaled_to(self, move: np.ndarray, share: float) -> np.ndarray:
        """The multiple of `move` that changes LᵀL by about this share of the yardstick."""
        cross = self.start.T @ move
        length = share * self.suspect.yardstick
        linear = np.linalg.norm(cross + cross.T) / length
        quadratic = np.linalg.norm(move.T @ move) / length
        return move * 2 / (linear + np.sqrt(linear**2 + 4 * quadratic))

    def _run(self, L: np.ndarray, loss: Loss, steps: int, furthest: float) -> np.ndarray:
        """The lowest point that L-BFGS finds. It stops early once that misses M by `furthest`."""
        # L-BFGS first tries a step of length 1, and that is to be about one yardstick.
        units = self._scaled_to(self._units(), 1.0) * math.sqrt(L.size)
        lowest = math.inf
        best = L

        def objective(move: np.ndarray) -> tuple[float, Any]:
            nonlocal lowest, best
            if self.suspect.budget.is_spent():
                raise _Stop
            here = L + move.reshape(L.shape) * units
            of_losses = self.losses(here, loss)
            of_penalty = self.penalty(here)
            value = of_losses[0] + of_penalty[0]
            if value < lowest:
                lowest = value
                best = here
                if self._miss(here) > furthest:
                    raise _Stop
            return value, ((of_losses[1] + of_penalty[1]) * units).ravel()

        options = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": 30, "ftol": 0, "gtol": 0}
        try:
            if L.size:
                minimize(objective, np.zeros(L.size), jac=True, method="L-BFGS-B", options=options)
        except _Stop:
            pass
        return best
