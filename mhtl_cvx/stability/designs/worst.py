"""The worst replacement of one example, proven, and an interval for the worst two.

There are three searches, each of which uses what the ones before it found:

1. the largest ‖M* − Mⁱ*‖_F, by branch and bound on the bounds from one solve;
2. the largest change of a loss, likewise, on the balls from that solve;
3. a large change by two replacements, with the bounds from one solve as its ceiling.
"""

from __future__ import annotations

import functools
import math
import warnings
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.loss_changes import LossChanges
from mhtl_cvx.certificate.enclosures.one_solve import Moves
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import CertificateError, InputError, MhtlWarning
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.bounds.one_solve import replacement_bounds, two_replacement_bound
from mhtl_cvx.stability.designs import two
from mhtl_cvx.stability.designs.branching import Branching, Rounds
from mhtl_cvx.stability.designs.experiment import Context
from mhtl_cvx.stability.designs.settling import TARGET_SHARE, LossChange, Shift, settle
from mhtl_cvx.stability.measuring.records import Batch, Rows, Tally, Trial
from mhtl_cvx.stability.plan import Budget, Setting
from mhtl_cvx.stability.running.folder import Folder
from mhtl_cvx.stability.running.workers import Progress, workers
from mhtl_cvx.stability.summaries.results import Result, WorstReplacement
from mhtl_cvx.stability.summaries.summary import summarise

RESOLUTION = 1e-12
"""A bound is not pursued within this share of the matrices' size, or three radii: solves are no sharper."""

CAUSES = {"interrupt": "was interrupted", "solves": "reached its limit on solves", "time": "ran out of time"}


class Search:
    """The searches on the sample of `setting`, which `base` solves. `tally` counts the solve for `base`."""

    def __init__(self, context: Context, setting: Setting, base: Solution, tally: Tally) -> None:
        self._context = context
        self._setting = setting
        self._base = base
        self._tally = tally
        self._pool = context.domain.pool
        self._places = _distinct(self._pool, setting.sample)
        self._rows = np.array(setting.replacements)[_distinct(self._pool, setting.replacements)]
        self._bounds = replacement_bounds(base, self._pool, np.array(setting.sample), self._rows)
        """From one solve, for every place and each of `_rows`."""
        size = max(np.abs(base.M).max(), np.abs(self._pool.source).max())
        self._resolution = 3 * base.radius + RESOLUTION * float(size)
        self._shifts = Branching(
            "worst",
            self._places,
            self._rows,
            self._bounds[self._places],
            self._resolution,
            Shift(base).of_trial,
        )
        self._losses: Branching | None = None
        self._twos: dict[str, Batch] = {}

    def run(
        self,
        store: Folder | None,
        jobs: int,
        scheduler: str | None,
        progress: Progress | None,
        budget: Budget,
    ) -> WorstReplacement:
        """Until every bound is settled, the budget is spent or Ctrl-C is pressed."""
        try:
            with workers(jobs, scheduler) as run:
                if store is not None:
                    store.begin()
                rounds = Rounds(run, store, budget, progress or (lambda done, total: None))
                for search in (self._search_shifts, self._search_losses, self._search_two):
                    if not rounds.stopped:
                        search(rounds)
            stopped = rounds.stopped
        except KeyboardInterrupt:
            stopped = "interrupt"
        if stopped:
            message = f"the search {CAUSES[stopped]}. Its intervals are true, but may be wide."
            warnings.warn(message, MhtlWarning, stacklevel=3)
        return self._found(stopped)

    def _search_shifts(self, rounds: Rounds) -> None:
        self._shifts.run(rounds, functools.partial(settle, self._context, self._setting, Shift(self._base)))

    def _search_losses(self, rounds: Rounds) -> None:
        floor = max((trial.loss[0] for trial in self._shifts.trials), default=0.0)
        changes = self._loss_changes(TARGET_SHARE * floor)
        floor = max(floor, float(changes.within(np.array(self._resolution))))
        bounds = self._sharpened(self._shifts.unsolved(), changes, floor, rounds)
        change = LossChange(self._base, changes)
        self._losses = Branching("loss", self._places, self._rows, bounds, floor, change.of_trial)
        self._losses.run(rounds, functools.partial(settle, self._context, self._setting, change))

    def _sharpened(self, distances: Floats, changes: LossChanges, floor: float, rounds: Rounds) -> Floats:
        """Bounds on the change of the loss: from these distances, and if that is not enough, from a ball."""
        bounds = changes.within(distances)
        # A ball's radius is half the bound from one solve. It says nothing new where that has been halved.
        rivals = (bounds > floor) & (self._bounds[self._places] < 2 * distances)
        with threads.alone():
            for a, b in np.argwhere(rivals).tolist():
                if rounds.is_late():
                    break
                ball = self._moves.ball(int(self._places[a]), int(self._rows[b]))
                bounds[a, b] = min(bounds[a, b], changes.around(*ball, TARGET_SHARE * floor))
        return bounds

    def _search_two(self, rounds: Rounds) -> None:
        if not self._trials:
            return
        with threads.alone():
            chunks = two.promising(self._moves, self._bounds, self._rows, self._trials, self._pool.d)
        allowed = int(min(len(chunks), rounds.budget.solves - rounds.solved))
        work = functools.partial(two.solve_two, self._context, self._setting, self._base)
        for name, batch in rounds.outcomes(chunks[: max(allowed, 0)], work):
            self._twos[name] = batch
        if allowed < len(chunks):
            rounds.stopped = rounds.stopped or "solves"

    @cached
    def _moves(self) -> Moves:
        return Moves(self._base, self._pool, np.array(self._setting.sample))

    @property
    def _batches(self) -> list[Batch]:
        """Those that replace one example, after that of T itself."""
        return [
            Batch((), (), self._tally),
            *self._shifts.batches,
            *(self._losses.batches if self._losses else []),
        ]

    @property
    def _trials(self) -> list[Trial]:
        return [trial for batch in self._batches for trial in batch.trials]

    def _distance(self) -> Span:
        low, high = _largest(
            [(0.0, float(self._shifts.unsolved().max())), *(one.shift for one in self._shifts.trials)]
        )
        return low, min(high, float(self._bounds.max()))

    def _loss_changes(self, floor: float = math.inf) -> LossChanges:
        _, distance = self._distance()
        if distance < math.inf:
            with threads.alone():
                changes = LossChanges(self._base, self._pool, distance, floor)
            if changes.rate * distance < math.inf:
                return changes
        raise InputError("the bounds from one solve overflow. Rescale the data, or choose a larger λ.")

    def _found(self, stopped: str | None) -> WorstReplacement:
        """What is proven so far."""
        if self._losses is None:
            unsolved_losses = self._loss_changes().within(self._shifts.unsolved())
        else:
            unsolved_losses = self._losses.unsolved()
        worst = max(self._shifts.trials, key=lambda trial: trial.shift[0], default=None)
        if worst is None:
            place, column = divmod(int(self._bounds.argmax()), len(self._rows))
            worst = Trial(None, (place,), (int(self._rows[column]),), (0.0, 0.0), (0.0, 0.0))

        twos = [trial for name in sorted(self._twos) for trial in self._twos[name].trials]
        worst_two = max(twos, key=lambda trial: trial.shift[0], default=None)
        most_by_two = two_replacement_bound(self._base, self._context.domain, self._bounds.max(axis=1))
        if worst_two and worst_two.shift[0] > most_by_two:
            raise CertificateError("a solved change is above its own bound. Do not trust this installation.")

        tally = Tally.of(batch.tally for batch in self._batches)
        return WorstReplacement(
            distance=self._distance(),
            place=worst.places[0],
            row=worst.rows[0],
            solves=tally.solves,
            loss_change=_largest([(0.0, float(unsolved_losses.max())), *(one.loss for one in self._trials)]),
            one_solve_bound=float(self._bounds.max()),
            replacements=self._setting.n * len(self._setting.replacements),
            tightened=sum(len(batch.tightened) for batch in self._batches),
            uncertified=tally.uncertified,
            stopped=stopped,
            solution=self._base,
            distance_two=(worst_two.shift[0] if worst_two else 0.0, most_by_two),
            places_two=worst_two.places if worst_two else (),
            rows_two=worst_two.rows if worst_two else (),
            solves_two=len(twos),
        )

    def result(self, found: WorstReplacement) -> Result:
        """The checks, on the intervals for all replacements. A spread of those solved would mislead."""
        tally = Tally.of(batch.tally for batch in self._batches)
        whole = Trial(None, (found.place,), (found.row,), found.distance, found.loss_change)
        both = Trial(None, (0, 1), (found.row, found.row), found.distance_two, (0.0, 0.0))
        every = replace(self._setting, design="every")
        checks = summarise(self._context.domain, every, [Batch((whole, both), (), tally)]).checks
        return Result(
            self._setting,
            tuple(check for check in checks if check.quantity != "shift_two"),
            {},
            tuple(self._trials) or (whole,),
            tally,
            two_checks=tuple(check for check in checks if check.quantity == "shift_two"),
        )


def _distinct(pool: Problem, rows: Rows) -> Indices:
    """Where in `rows` each labelled point first occurs. Its repeats give the same problems."""
    return np.sort(np.unique(pool.all_pairs.kinds[list(rows)], return_index=True)[1])


def _largest(spans: list[Span]) -> Span:
    return max(low for low, _ in spans), max(high for _, high in spans)
