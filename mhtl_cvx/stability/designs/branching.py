"""Branch and bound over the replacements of one example, for one quantity.

The replacements are taken in the order of their bounds, until the next bound is below a value that has been
found. The work goes in rounds. A round's chunks depend only on the rounds before it, so the number of workers
changes nothing.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.errors import CertificateError
from mhtl_cvx.stability.measuring.records import Batch, Trial
from mhtl_cvx.stability.plan import Budget
from mhtl_cvx.stability.running.folder import Folder
from mhtl_cvx.stability.running.workers import Mapper, Progress

LONGEST_ROUND = 4096
"""Up to this many replacements, a round is as long as all before it: a change found early spares the most."""

ITEMS_A_CHUNK = 64
"""A round is cut into chunks of about so many replacements."""

FEWEST_CHUNKS = 8
"""A short round is cut into so many smaller chunks, so that the workers do not lack work."""


class Named(Protocol):
    @property
    def name(self) -> str: ...


Chunk = TypeVar("Chunk", bound=Named)
Work = Callable[[Chunk], tuple[str, Batch]]


@dataclass(frozen=True)
class Candidates:
    """A chunk of a round."""

    name: str
    items: tuple[tuple[int, int, float], ...]
    """Each a place, a row of the pool, and a bound on the quantity."""
    floor: float
    """A replacement whose quantity is no more than this is of no interest."""
    deadline: float


@dataclass
class Rounds:
    """What the searches of one call share: the workers, the folder, the limits and the counts."""

    run: Mapper
    store: Folder | None
    budget: Budget
    progress: Progress
    solved: int = 0
    done: int = 0
    stopped: str | None = None

    @property
    def solves_left(self) -> float:
        """Asked when there is more to do. With none left, the search has stopped."""
        if self.solved >= self.budget.solves:
            self.stopped = "solves"
        return self.budget.solves - self.solved

    def is_late(self) -> bool:
        """Likewise for the time."""
        if time.time() >= self.budget.deadline:
            self.stopped = "time"
        return self.stopped == "time"

    def outcomes(
        self, chunks: Sequence[Chunk], work: Work[Chunk], trim: Callable[[Chunk], Chunk] = lambda chunk: chunk
    ) -> Iterator[tuple[str, Batch]]:
        """The saved ones first. `trim` then takes out of each other chunk what those have settled."""
        missing = []
        for chunk in chunks:
            if self.store and (batch := self.store.read(chunk.name)):
                self.solved += len(batch.trials)
                yield chunk.name, batch
            else:
                missing.append(chunk)
        if not missing:
            return
        in_time = itertools.takewhile(lambda _: not self.is_late(), list(map(trim, missing)))
        for name, batch in self.run(work, ((chunk,) for chunk in in_time)):
            if self.store is not None:
                self.store.write(name, batch)
            self.solved += len(batch.trials)
            yield name, batch


class Branching:
    """The search for the largest value of one quantity. `kind` is part of its batches' names.

    `bounds[a, b]` is at least the quantity when `rows[b]` of the pool is put in `places[a]`.
    """

    def __init__(
        self,
        kind: str,
        places: Indices,
        rows: Indices,
        bounds: Floats,
        floor: float,
        measured: Callable[[Trial], Span],
    ) -> None:
        self._kind = kind
        self._places = places
        self._rows = rows
        self._place_index = {place: a for a, place in enumerate(places.tolist())}
        self._row_index = {row: b for b, row in enumerate(rows.tolist())}
        self._bounds = bounds
        self._measured = measured
        self._floor = floor
        """Bounds up to this are settled. It rises to the largest value that is proven."""
        self._examined = np.zeros(bounds.shape, dtype=bool)
        self._done = 0
        self._batches: dict[str, Batch] = {}

    def run(self, rounds: Rounds, work: Work[Candidates]) -> None:
        """Until every bound is settled, or `rounds` has stopped.

        A saved batch names its replacements, so it is true even if another run had another order.
        """
        bounds = self._bounds.ravel()
        rivals = np.flatnonzero(bounds > self._floor)
        order = rivals[np.argsort(-bounds[rivals], kind="stable")]
        rising = bounds[order][::-1].copy()
        before = rounds.done

        def count_rivals() -> int:
            return len(order) - int(np.searchsorted(rising, self._floor, side="right"))

        rounds.progress(before, before + count_rivals())
        while not rounds.stopped:
            first = order[: count_rivals()]
            waiting = first[~self._examined.ravel()[first]]
            if len(waiting) == 0 or (solves_left := rounds.solves_left) <= 0:
                return
            length = int(min(max(self._done, 1), LONGEST_ROUND, solves_left))
            for name, batch in rounds.outcomes(self._round(waiting[:length], rounds), work, self._trimmed):
                self._add(name, batch)
                rounds.done = before + self._done
                rounds.progress(rounds.done, before + max(self._done, count_rivals()))

    @property
    def batches(self) -> list[Batch]:
        return [self._batches[name] for name in sorted(self._batches)]

    @property
    def trials(self) -> list[Trial]:
        return [trial for batch in self.batches for trial in batch.trials]

    def unsolved(self) -> Floats:
        """The best bound on each replacement, and 0 for those that were solved.

        It reads only the batches, which an interrupt cannot leave half changed.
        """
        bounds = self._bounds.copy()
        for one in (one for batch in self.batches for one in batch.tightened):
            at = self._at(one.place, one.row)
            bounds[at] = min(bounds[at], one.bound)
        for trial in self.trials:
            bounds[self._at(*trial.places, *trial.rows)] = 0
        return bounds

    def _at(self, place: int, row: int, *_: Any) -> tuple[int, int]:
        return self._place_index[place], self._row_index[row]

    def _round(self, chosen: Indices, rounds: Rounds) -> list[Candidates]:
        a, b = np.unravel_index(chosen, self._bounds.shape)
        columns = self._places[a].tolist(), self._rows[b].tolist(), self._bounds[a, b].tolist()
        items = list(zip(*columns, strict=True))
        count = min(max(len(items) // ITEMS_A_CHUNK, FEWEST_CHUNKS), len(items))
        names = (f"000-{self._kind}-{len(self._batches) + k:07d}" for k in range(count))
        return [
            Candidates(name, tuple(items[k::count]), self._floor, rounds.budget.deadline)
            for k, name in enumerate(names)
        ]

    def _trimmed(self, chunk: Candidates) -> Candidates:
        return replace(
            chunk, items=tuple(item for item in chunk.items if not self._examined[self._at(*item)])
        )

    def _add(self, name: str, batch: Batch) -> None:
        solved = [self._at(*trial.places, *trial.rows) for trial in batch.trials]
        lows = [self._measured(trial)[0] for trial in batch.trials]
        # A bound of 0 may stand for a replacement that an earlier search has solved.
        if any(0 < self._bounds[at] < low for at, low in zip(solved, lows, strict=True)):
            raise CertificateError("a solved change is above its own bound. Do not trust this installation.")
        self._batches[name] = batch
        self._floor = max([self._floor, *lows])
        for at in [*solved, *(self._at(one.place, one.row) for one in batch.tightened)]:
            self._done += not self._examined[at]
            self._examined[at] = True
