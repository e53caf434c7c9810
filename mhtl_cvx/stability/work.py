"""Doing one task of a sweep, in whichever process it lands."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver import threads
from mhtl_cvx.stability import measure
from mhtl_cvx.stability.domain import Domain
from mhtl_cvx.stability.enumeration import multisets, replaced
from mhtl_cvx.stability.plan import Task
from mhtl_cvx.stability.records import Batch, Optimum, Rows, Tally, Trial


@dataclass(frozen=True)
class Job:
    """What every task of a sweep shares."""

    domain: Domain
    seed: int
    options: dict[str, Any]


def run_task(job: Job, task: Task, base: tuple[Solution, bool] | None) -> tuple[str, Batch]:
    """The task's name and outcome. `base` is the solve on the setting's fixed sample, if it has one."""
    # One BLAS thread: sums are then taken in the same order, whatever the number of workers.
    with threads.alone():
        worker = _Worker(job, task)
        if task.kind == "exact":
            worker.enumerate()
        elif base is None:
            worker.draw_samples()
        elif task.kind == "every":
            worker.replace_each(*base)
        else:
            worker.draw_pairs(base[0])
        return task.name, Batch(tuple(worker.trials), tuple(worker.optima), Tally.of(worker.tallies))


class _Worker:
    def __init__(self, job: Job, task: Task) -> None:
        self.job, self.task, self.domain, self.setting = job, task, job.domain, task.setting
        self.trials: list[Trial] = []
        self.optima: list[Optimum] = []
        self.tallies: list[Tally] = []

    def enumerate(self) -> None:
        solution = None
        for sample in itertools.islice(
            multisets(self.domain, self.setting.n), self.task.start, self.task.stop
        ):
            solution = self._solve(sample, solution)
            self.optima.append(Optimum(sample, tuple(map(tuple, solution.M.tolist())), solution.radius))

    def draw_samples(self) -> None:
        n, size = self.setting.n, self.domain.pool.n
        for draw in range(self.task.start, self.task.stop):
            rng = self._generator(draw)
            sample = tuple(rng.integers(size, size=n).tolist())
            places = tuple(rng.choice(n, size=2, replace=False).tolist())
            rows = tuple(rng.integers(size, size=2).tolist())
            before = self._solve(sample, None)
            self._try(sample, before, places[:1], rows[:1])
            self._try(sample, before, places, rows)

    def replace_each(self, before: Solution, certified: bool) -> None:
        if self.task.start == 0:
            self._count(before, certified)
        for item in range(self.task.start, self.task.stop):
            place, choice = divmod(item, len(self.setting.replacements))
            self._try(None, before, (place,), (self.setting.replacements[choice],))

    def draw_pairs(self, before: Solution) -> None:
        for draw in range(self.task.start, self.task.stop):
            rng = self._generator(draw)
            places = tuple(rng.choice(self.setting.n, size=2, replace=False).tolist())
            self._try(None, before, places, tuple(rng.choice(self.setting.replacements, size=2).tolist()))

    def _generator(self, draw: int) -> np.random.Generator:
        """λ is not in the seed: every λ sees the same samples, which steadies the slope against λ."""
        return np.random.default_rng([self.job.seed, self.setting.n, draw + 1])

    def _try(self, drawn: Rows | None, before: Solution, places: Rows, rows: Rows) -> None:
        sample = drawn or self.setting.sample
        after = self._solve(replaced(sample, places, rows), before)
        if len(places) == 1:
            loss = measure.loss_change(self.domain, before, after)
        else:
            pair = [(sample[places[0]], sample[places[1]])]
            new, old = (measure.pair_losses(self.domain, optimum, pair)[0] for optimum in (after, before))
            loss = new - old
        self.trials.append(Trial(drawn, places, rows, measure.shift(before, after).floats(), loss.floats()))

    def _solve(self, sample: Rows, start: Solution | None) -> Solution:
        problem = measure.subsample(self.domain.pool, sample, self.setting.lam)
        solution, certified = measure.solve_or_widen(problem, start=start, **self.job.options)
        self._count(solution, certified)
        return solution

    def _count(self, solution: Solution, certified: bool) -> None:
        M = solution.M
        singular = solution.rank < len(M)
        norm = math.hypot(*M.ravel().tolist())
        self.tallies.append(Tally(1, int(not certified), int(singular), self.domain.largest_loss(M), norm))
