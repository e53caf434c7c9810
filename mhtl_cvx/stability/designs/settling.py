"""Settling the candidates of the design "worst", in whichever process they land.

The solver is started on each replacement, and stops as soon as it shows that the change is below the largest
found: that replacement is *tightened*. Where it cannot, it runs to its tolerance, and it is *solved*.
"""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.enclosures.loss_changes import LossChanges
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver import Ball, Target, threads
from mhtl_cvx.stability.designs.branching import Candidates
from mhtl_cvx.stability.designs.experiment import Context, Experiment
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Batch, Tightened, Trial
from mhtl_cvx.stability.plan import Setting

TARGET_SHARE = 0.95
"""The solver aims at this share of the largest change found, so that its proof is sure to be below that."""


class Change(Protocol):
    """A measure of how far a replacement has moved the optimum from `base`."""

    @property
    def base(self) -> Solution: ...

    def of_trial(self, trial: Trial) -> Span: ...

    def target(self, most: float) -> Target:
        """The optima for which the change is at most this."""

    def bound(self, after: Solution, floor: float) -> float:
        """At least the change. Below `floor`, it need not be sharp."""


@dataclass(frozen=True)
class Shift:
    """‖M* − Mⁱ*‖_F."""

    base: Solution

    def of_trial(self, trial: Trial) -> Span:
        return trial.shift

    def target(self, most: float) -> Target:
        return Ball(self.base.M, most - self.base.radius)

    def bound(self, after: Solution, floor: float) -> float:
        return round_up(measure.shift(self.base, after).high)


@dataclass(frozen=True)
class LossChange:
    """Definition 4: the largest change of the loss of a pair."""

    base: Solution
    changes: LossChanges

    def of_trial(self, trial: Trial) -> Span:
        return trial.loss

    def target(self, most: float) -> Target:
        return _SmallLossChange(self, most)

    def bound(self, after: Solution, floor: float) -> float:
        radius = round_up(measure.joint_radius(self.base, after))
        return self.changes.around(after.M - self.base.M, radius, TARGET_SHARE * floor)


class _SmallLossChange(NamedTuple):
    change: LossChange
    most: float

    def room_at(self, M: Floats) -> float:
        base = self.change.base
        return self.change.changes.room(M - base.M, self.most) - base.radius


def settle(context: Context, setting: Setting, change: Change, chunk: Candidates) -> tuple[str, Batch]:
    """The chunk's name and outcome: each candidate that is still of interest is tightened, or solved."""
    floor = chunk.floor
    # One BLAS thread: sums are then taken in the same order, whatever the number of workers.
    with threads.alone():
        experiment = Experiment(context, setting)
        for place, row, bound in chunk.items:
            if bound <= floor:
                continue
            sample = replaced(setting.sample, (place,), (row,))
            problem = measure.subsample(context.domain.pool, sample, setting.lam)
            aim = TARGET_SHARE * floor
            target = change.target(aim)
            after, certified = measure.solve_until_inside(problem, change.base, target, **context.options)
            most = change.bound(after, floor)
            # A run to the tolerance is a solve, unless its change is below the aim after all.
            if most <= (aim if certified else floor):
                experiment.tightened.append(Tightened(place, row, most))
            else:
                if not certified and after.radius <= target.room_at(after.M):  # The target was too wide.
                    after, certified = measure.solve_or_widen(problem, start=after, **context.options)
                experiment.count(after, certified=certified)
                trial = experiment.record_change(change.base, after, (place,), (row,))
                floor = max(floor, change.of_trial(trial)[0])
            if time.time() >= chunk.deadline:
                break
        return chunk.name, experiment.batch()
