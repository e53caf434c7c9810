"""The worst replacement, by branch and bound.

The replacements are taken in the order of their bounds from one solve, until the next bound is below a change
that has been found. The solver is started on each, and stops as soon as it shows that the change is smaller:
that replacement is *tightened*. Where it cannot, it runs to its tolerance, and the replacement is *solved*.

The work goes in rounds. A round's chunks depend only on the rounds before it, so the number of workers
changes nothing.
"""

from __future__ import annotations

import itertools
import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import CertificateError, InputError, MhtlWarning
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.bounds.one_solve import loss_change_bound, replacement_bounds
from mhtl_cvx.stability.designs.experiment import Context, Experiment
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Batch, Rows, Tally, Tightened, Trial
from mhtl_cvx.stability.plan import Budget, Setting
from mhtl_cvx.stability.running.folder import Folder
from mhtl_cvx.stability.running.workers import Mapper, Progress, workers
from mhtl_cvx.stability.summaries.results import Result, WorstReplacement
from mhtl_cvx.stability.summaries.summary import summarise

LONGEST_ROUND = 4096
"""Up to this many replacements, a round is as long as all before it: a change found early spares the most."""

ITEMS_A_CHUNK = 64
"""A round is cut into chunks of about so many replacements."""

FEWEST_CHUNKS = 8
"""A short round is cut into so many smaller chunks, so that the workers do not lack work."""

TARGET_SHARE = 0.95
"""A change is tightened to this share of the largest that has been found. One that is nearer is solved,
since the bound on the change of the loss grows with the largest unsolved change."""

RESOLUTION = 1e-12
"""A bound is not pursued within this share of the matrices' size, or three radii: solves are no sharper."""

CAUSES = {"interrupt": "was interrupted", "solves": "reached its limit on solves", "time": "ran out of time"}


@dataclass(frozen=True)
class Candidates:
    """A chunk of the design "worst"."""

    name: str
    setting: Setting
    items: tuple[tuple[int, int, float], ...]
    """Each a place, a row of the pool, and the bound from one solve."""
    floor: float
    """A replacement that moves the optimum by no more than this is of no interest."""
    deadline: float


def settle(context: Context, chunk: Candidates, before: Solution) -> tuple[str, Batch]:
    """The chunk's name and outcome: each candidate that is still of interest is tightened, or solved."""
    setting = chunk.setting
    floor = chunk.floor
    # One BLAS thread: sums are then taken in the same order, whatever the number of workers.
    with threads.alone():
        experiment = Experiment(context, setting)
        for place, row, bound in chunk.items:
            if bound <= floor:
                continue
            sample = replaced(setting.sample, (place,), (row,))
            problem = measure.subsample(context.domain.pool, sample, setting.lam)
            target = TARGET_SHARE * floor
            after, certified = measure.solve_until_near(problem, before, target, **context.options)
            _, most = measure.shift(before, after).floats()
            # A run to the tolerance is a solve, unless its change is below the target after all.
            if most <= (target if certified else floor):
                experiment.tightened.append(Tightened(place, row, most))
            else:
                experiment.count(after, certified=certified)
                trial = experiment.record_change(before, after, (place,), (row,))
                floor = max(floor, trial.shift[0])
            if time.time() >= chunk.deadline:
                break
        return chunk.name, experiment.batch()


class Search:
    """The search on the sample of `setting`, which `base` solves. `tally` counts the solve for `base`."""

    def __init__(self, context: Context, setting: Setting, base: Solution, tally: Tally) -> None:
        self._context = context
        self._setting = setting
        self._base = base
        self._tally = tally
        pool = context.domain.pool
        sample = setting.sample
        places = _distinct(pool, sample)
        rows = np.array(setting.replacements)[_distinct(pool, setting.replacements)]
        bounds = replacement_bounds(base, pool, np.array(sample), rows)[places].ravel()
        order = np.argsort(-bounds, kind="stable")
        self._bounds = bounds[order]
        """From the largest down. A replacement's *rank* is its place here, and in the arrays below."""
        self._places = places[order // len(rows)]
        self._rows = rows[order % len(rows)]
        self._ranks = np.zeros((setting.n, pool.n), dtype=np.int32)
        self._ranks[self._places, self._rows] = np.arange(len(order))
        self._examined = np.zeros(len(order), dtype=bool)
        size = max(np.abs(base.M).max(), np.abs(pool.source).max())
        self._floor = 3 * base.radius + RESOLUTION * float(size)
        """Bounds up to this are settled. It rises to the largest change that is proven."""
        self._batches: dict[str, Batch] = {}
        self._solved = 0
        self._done = 0
        self._stopped: str | None = None

    def run(
        self,
        store: Folder | None,
        jobs: int,
        scheduler: str | None,
        progress: Progress | None,
        budget: Budget,
    ) -> WorstReplacement:
        """Until every bound is settled, the budget is spent or Ctrl-C is pressed."""
        report = progress or (lambda done, total: None)
        try:
            with workers(jobs, scheduler) as run:
                if store is not None:
                    store.begin()
                report(0, self._rivals())
                for name, batch in self._outcomes(run, store, budget):
                    self._add(name, batch)
                    report(self._done, max(self._done, self._rivals()))
        except KeyboardInterrupt:
            self._stopped = "interrupt"
        if self._stopped:
            message = f"the search {CAUSES[self._stopped]}. Its intervals are true, but may be wide."
            warnings.warn(message, MhtlWarning, stacklevel=3)
        return self._found()

    def _outcomes(self, run: Mapper, store: Folder | None, budget: Budget) -> Iterator[tuple[str, Batch]]:
        """A saved batch names its replacements, so it is true even if another run had another order."""
        while len(waiting := np.flatnonzero(~self._examined[: self._rivals()])):
            if self._solved >= budget.solves:
                self._stopped = "solves"
                return
            missing = []
            for chunk in self._round(waiting, budget):
                if store and (batch := store.read(chunk.name)):
                    yield chunk.name, batch
                else:
                    missing.append(chunk)
            if missing and time.time() >= budget.deadline:
                self._stopped = "time"
                return
            fresh = [replace(chunk, items=tuple(filter(self._is_new, chunk.items))) for chunk in missing]
            in_time = itertools.takewhile(lambda chunk: time.time() < budget.deadline, fresh)
            for name, batch in run(settle, ((self._context, chunk, self._base) for chunk in in_time)):
                if store is not None:
                    store.write(name, batch)
                yield name, batch

    def _round(self, waiting: Indices, budget: Budget) -> list[Candidates]:
        length = int(min(max(self._done, 1), LONGEST_ROUND, budget.solves - self._solved))
        items = [(int(self._places[k]), int(self._rows[k]), float(self._bounds[k])) for k in waiting[:length]]
        count = min(max(len(items) // ITEMS_A_CHUNK, FEWEST_CHUNKS), len(items))
        names = (f"000-worst-{len(self._batches) + k:07d}" for k in range(count))
        return [
            Candidates(name, self._setting, tuple(items[k::count]), self._floor, budget.deadline)
            for k, name in enumerate(names)
        ]

    def _is_new(self, item: tuple[int, int, float]) -> bool:
        return not self._examined[self._ranks[item[:2]]]

    def _rivals(self) -> int:
        """How many of the first bounds are not settled by the changes found."""
        return len(self._bounds) - int(np.searchsorted(self._bounds[::-1], self._floor, side="right"))

    def _add(self, name: str, batch: Batch) -> None:
        if any(trial.shift[0] > self._bounds[self._ranks[_where(trial)]] for trial in batch.trials):
            raise CertificateError("a solved change is above its own bound. Do not trust this installation.")
        self._batches[name] = batch
        self._floor = max([self._floor, *(trial.shift[0] for trial in batch.trials)])
        self._solved += len(batch.trials)
        for place, row in [*map(_where, batch.trials), *((one.place, one.row) for one in batch.tightened)]:
            self._done += not self._examined[self._ranks[place, row]]
            self._examined[self._ranks[place, row]] = True

    def _in_order(self) -> list[Batch]:
        return [Batch((), (), self._tally), *(self._batches[name] for name in sorted(self._batches))]

    def _found(self) -> WorstReplacement:
        """What is proven so far. It reads only the batches, which an interrupt cannot leave half changed."""
        batches = self._in_order()
        pool = self._context.domain.pool
        unsolved = self._bounds.copy()
        trials = [trial for batch in batches for trial in batch.trials]
        tightened = [one for batch in batches for one in batch.tightened]
        for one in tightened:
            rank = self._ranks[one.place, one.row]
            unsolved[rank] = min(unsolved[rank], one.bound)
        for trial in trials:
            unsolved[self._ranks[_where(trial)]] = 0
        rest = float(unsolved.max())
        rest_loss = loss_change_bound(self._base, pool, rest) if rest < math.inf else rest
        if rest_loss == math.inf:
            raise InputError("the bounds from one solve overflow. Rescale the data, or choose a larger λ.")
        worst = max(trials, key=lambda trial: trial.shift[0], default=None)
        place, row = _where(worst) if worst else (int(self._places[0]), int(self._rows[0]))
        low, high = _largest([(0.0, rest), *(trial.shift for trial in trials)])
        tally = Tally.of(batch.tally for batch in batches)
        return WorstReplacement(
            distance=(low, min(high, float(self._bounds[0]))),
            place=place,
            row=row,
            solves=tally.solves,
            loss_change=_largest([(0.0, rest_loss), *(trial.loss for trial in trials)]),
            one_solve_bound=float(self._bounds[0]),
            replacements=self._setting.n * len(self._setting.replacements),
            tightened=len(tightened),
            uncertified=tally.uncertified,
            stopped=self._stopped,
            solution=self._base,
        )

    def result(self, found: WorstReplacement) -> Result:
        """The checks, on the intervals for all replacements. A spread of those solved would mislead."""
        batches = self._in_order()
        tally = Tally.of(batch.tally for batch in batches)
        whole = (Trial(None, (found.place,), (found.row,), found.distance, found.loss_change),)
        every = summarise(
            self._context.domain, replace(self._setting, design="every"), [Batch(whole, (), tally)]
        )
        solved = tuple(trial for batch in batches for trial in batch.trials)
        return Result(self._setting, every.checks, {}, solved or whole, tally)


def _distinct(pool: Problem, rows: Rows) -> Indices:
    """Where in `rows` each labelled point first occurs. Its repeats give the same problems."""
    return np.sort(np.unique(pool.all_pairs.kinds[list(rows)], return_index=True)[1])


def _where(trial: Trial) -> tuple[int, int]:
    return trial.places[0], trial.rows[0]


def _largest(spans: list[Span]) -> Span:
    return max(low for low, _ in spans), max(high for _, high in spans)
