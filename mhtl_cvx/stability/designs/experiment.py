"""What every design does: solve on samples, measure the changes, and collect them in a `Batch`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Batch, Optimum, RiskDraw, Rows, Tally, Tightened, Trial
from mhtl_cvx.stability.plan import Setting


@dataclass(frozen=True)
class Context:
    """What every chunk of a sweep shares."""

    domain: Domain
    seed: int
    options: dict[str, Any]
    """For `solve`."""


class Experiment:
    """The solves of one chunk in `setting`, and what they have shown so far."""

    def __init__(self, context: Context, setting: Setting) -> None:
        self.context = context
        self.domain = context.domain
        self.setting = setting
        self.trials: list[Trial] = []
        self.optima: list[Optimum] = []
        self.tallies: list[Tally] = []
        self.tightened: list[Tightened] = []
        self.risks: list[RiskDraw] = []

    def batch(self) -> Batch:
        """All that was recorded."""
        tally = Tally.of(self.tallies)
        return Batch(tuple(self.trials), tuple(self.optima), tally, tuple(self.tightened), tuple(self.risks))

    def generator(self, draw: int) -> np.random.Generator:
        """The random numbers of one draw. Every λ gets the same ones, which steadies the slope against λ."""
        return np.random.default_rng([self.context.seed, self.setting.n, draw + 1])

    def solve(self, sample: Rows, start: Solution | None) -> Solution:
        """Solve on those rows of the pool, and count the solve."""
        problem = measure.subsample(self.domain.pool, sample, self.setting.lam)
        solution, certified = measure.solve_or_widen(problem, start=start, **self.context.options)
        self.count(solution, certified=certified)
        return solution

    def count(self, solution: Solution, *, certified: bool) -> None:
        """Tally one solve."""
        self.tallies.append(tally_of(self.domain, solution, certified))

    def try_replacing(self, before: Solution, places: Rows, rows: Rows, drawn: Rows | None = None) -> Trial:
        """Put `rows` of the pool in `places` of the sample that `before` solves, and record what changes.

        That sample is `drawn`, or by default the fixed one of the setting.
        """
        after = self.solve(replaced(drawn or self.setting.sample, places, rows), before)
        return self.record_change(before, after, places, rows, drawn)

    def record_change(
        self, before: Solution, after: Solution, places: Rows, rows: Rows, drawn: Rows | None = None
    ) -> Trial:
        """The same, where `after` already solves the new sample."""
        sample = drawn or self.setting.sample
        if len(places) == 1:
            loss = measure.loss_change(self.domain, before, after)
        else:
            pair = [(sample[places[0]], sample[places[1]])]
            (new,) = measure.pair_losses(self.domain, after, pair)
            (old,) = measure.pair_losses(self.domain, before, pair)
            loss = new - old
        trial = Trial(drawn, places, rows, measure.shift(before, after).floats(), loss.floats())
        self.trials.append(trial)
        return trial


def tally_of(domain: Domain, solution: Solution, certified: bool) -> Tally:
    """The tally of one solve."""
    M = solution.M
    singular = len(solution.witness.L) < len(M) or solution.rank < len(M)
    return Tally(1, int(not certified), int(singular), domain.largest_loss(M), frobenius(M))
