"""The clock and the record of a solve."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mhtl_cvx.solver.task import BREAKDOWNS, Note

LONG_PROOF = 100_000
"""A proof over so many terms can take a second or more, so it is announced."""


class ProgressFailed(Exception):
    """Carries an error of the caller's `progress` past the driver, which would take it for a breakdown."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class Run:
    """One stage's turn, as `info["trace"]` shows it."""

    stage: str
    seconds: float = 0.0
    gap: float | None = None
    """The least relative gap that was proven of what it found."""
    error: str | None = None
    """Its last breakdown."""

    def record(self, error: Exception) -> None:
        self.error = f"{type(error).__name__}: {error}"


@dataclass
class Log:
    """A solve shares this with the solves inside it."""

    limit: float = math.inf
    progress: Callable[[str], None] | None = None
    began: float = field(default_factory=time.perf_counter)
    runs: list[Run] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    def seconds_left(self) -> float:
        return self.limit - self.elapsed()

    def begin(self, stage: str) -> Run:
        self.runs.append(Run(stage))
        self._show(stage)
        return self.runs[-1]

    def add(self, run: Run, note: Note) -> None:
        if note.error:
            run.record(note.error)
            return
        self.notes.append(note)
        if note.text:
            self._show(f"{run.stage}: {note.text}")

    def show_proof(self, terms: int) -> None:
        if terms >= LONG_PROOF:
            self._show(f"proof: {terms:,} terms")

    def show_terms_proven(self, done: int) -> None:
        self._show(f"proof: {done:,} terms done")

    def _show(self, phrase: str) -> None:
        if self.progress is None:
            return
        try:
            self.progress(phrase)
        except BREAKDOWNS as error:
            raise ProgressFailed(error) from error

    def info(self, method: str, tol: float) -> dict[str, Any]:
        return {
            "method": method,
            "tol": tol,
            "stages": tuple(dict.fromkeys(run.stage for run in self.runs)),
            "solvers": tuple(note.solver for note in self.notes if note.solver),
            "statuses": tuple(note.status for note in self.notes if note.status),
            "rounds": sum(note.rounds for note in self.notes),
            "slacks": max((note.slacks for note in self.notes), default=0),
            "seconds": self.elapsed(),
            "trace": tuple(map(vars, self.runs)),
        }
