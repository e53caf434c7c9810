"""Doing one task of a sweep, in whichever process it lands."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.solver import threads
from mhtl_cvx.stability import measure
from mhtl_cvx.stability.domain import Domain
from mhtl_cvx.stability.enumeration import multisets, replaced
from mhtl_cvx.stability.plan import Candidates, Setting, Task
from mhtl_cvx.stability.records import Batch, Optimum, Rows, Tally, Tightened, Trial
from mhtl_cvx.stability.tightening import Tightener

Progress = Callable[[int, int], None]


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
        worker = _Worker(job, task.setting)
        if task.kind == "exact":
            worker.enumerate(task)
        elif base is None:
            worker.draw_samples(task)
        elif task.kind == "every":
            worker.replace_each(task, *base)
        else:
            worker.draw_pairs(task, base[0])
        return task.name, worker.batch()


def settle(job: Job, task: Candidates, base: Solution) -> tuple[str, Batch]:
    """The same for a task of the design "worst"."""
    with threads.alone():
        worker = _Worker(job, task.setting)
        worker.settle(task, base)
        return task.name, worker.batch()


def tally_of(domain: Domain, solution: Solution, certified: bool) -> Tally:
    """One solve."""
    M = solution.M
    singular = len(solution.witness.L) < len(M) or solution.rank < len(M)
    return Tally(1, int(not certified), int(singular), domain.largest_loss(M), frobenius(M))


class _Worker:
    def __init__(self, job: Job, setting: Setting) -> None:
        self.job, self.domain, self.setting = job, job.domain, setting
        self.trials: list[Trial] = []
        self.optima: list[Optimum] = []
        self.tallies: list[Tally] = []
        self.tightened: list[Tightened] = []

    def batch(self) -> Batch:
        return Batch(tuple(self.trials), tuple(self.optima), Tally.of(self.tallies), tuple(self.tightened))

    def enumerate(self, task: Task) -> None:
        solution = None
        for sample in itertools.islice(multisets(self.domain, self.setting.n), task.start, task.stop):
            solution = self._solve(sample, solution)
            self.optima.append(Optimum(sample, tuple(map(tuple, solution.M.tolist())), solution.radius))

    def draw_samples(self, task: Task) -> None:
        n, size = self.setting.n, self.domain.pool.n
        for draw in range(task.start, task.stop):
            rng = self._generator(draw)
            sample = tuple(rng.integers(size, size=n).tolist())
            places = tuple(rng.choice(n, size=2, replace=False).tolist())
            rows = tuple(rng.integers(size, size=2).tolist())
            before = self._solve(sample, None)
            self._try(sample, before, places[:1], rows[:1])
            self._try(sample, before, places, rows)

    def replace_each(self, task: Task, before: Solution, certified: bool) -> None:
        if task.start == 0:
            self.tallies.append(tally_of(self.domain, before, certified))
        for item in range(task.start, task.stop):
            place, choice = divmod(item, len(self.setting.replacements))
            self._try(None, before, (place,), (self.setting.replacements[choice],))

    def draw_pairs(self, task: Task, before: Solution) -> None:
        for draw in range(task.start, task.stop):
            rng = self._generator(draw)
            places = tuple(rng.choice(self.setting.n, size=2, replace=False).tolist())
            self._try(None, before, places, tuple(rng.choice(self.setting.replacements, size=2).tolist()))

    def settle(self, task: Candidates, before: Solution) -> None:
        floor, tightener = task.floor, Tightener(before) if Tightener.suits(before.problem) else None
        for place, row, bound in task.items:
            if bound <= floor:
                continue
            sample = replaced(self.setting.sample, (place,), (row,))
            problem = measure.subsample(self.domain.pool, sample, self.setting.lam)
            if tightener and (witness := tightener.witness(problem, place, floor)):
                bound = measure.shift(before, Solution.prove(problem, witness)).floats()[1]
            if bound <= floor:
                self.tightened.append(Tightened(place, row, bound))
            else:
                self._try(None, before, (place,), (row,))
                floor = max(floor, self.trials[-1].shift[0])
            if time.time() >= task.deadline:
                break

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
        self.tallies.append(tally_of(self.domain, solution, certified))
        return solution
