"""The true error of a solver's iterates."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx.arguments import number
from mhtl_cvx.certificate.solution import Solution, distance_to_optimum
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation import measures
from mhtl_cvx.validation.candidate import as_array, as_candidate
from mhtl_cvx.validation.feasibility import as_allowance, check_feasibility
from mhtl_cvx.validation.reference import as_reference, is_wide, tight_enough, tightest

GROWTH = 1.02
"""A recorder keeps an iterate each time their count has grown by this factor: about 115 a decade."""

KEPT_BYTES = 2**29
"""Past this, a recorder drops every other iterate, and keeps half as many from then on."""


class Recorder:
    """A callback that keeps a solver's iterates: call it with M once an iteration.

    The clock starts when it is made, and stops while it copies. It keeps the early iterates, ever fewer of
    the later ones, and the last, in at most 512 MiB; or all of them, with `keep_all`.
    """

    def __init__(self, *, keep_all: bool = False) -> None:
        self.iterates: list[np.ndarray] = []
        self.iterations: list[int] = []
        self.seconds: list[float] = []
        self._growth = 1.0 if keep_all else GROWTH
        self._calls = 0
        self._origin = time.perf_counter()

    def __call__(self, M: ArrayLike) -> None:
        now = time.perf_counter()
        copy = as_array(M).copy()
        if self._calls > 1 and self.iterations[-1] < self._growth * self.iterations[-2]:
            del self.iterates[-1], self.iterations[-1], self.seconds[-1]
        self.iterates.append(copy)
        self.iterations.append(self._calls)
        self.seconds.append(now - self._origin)
        self._calls += 1
        if self._growth > 1 and len(self.iterates) * self.iterates[-1].nbytes > KEPT_BYTES:
            del self.iterates[1:-1:2], self.iterations[1:-1:2], self.seconds[1:-1:2]
            self._growth = min(self._growth**2, 2)
        self._origin += time.perf_counter() - now


@dataclass(frozen=True, eq=False)
class Trace:
    """One run of a solver, with a row for each of k iterates.

    `suboptimality`, `error` and `distance` are (k, 2) arrays of proven intervals, as in `Assessment`.
    `iterations`, `feasible` and `seconds` (None if unknown) have shape (k,).
    """

    name: str
    iterations: np.ndarray
    seconds: np.ndarray | None
    suboptimality: np.ndarray
    error: np.ndarray
    distance: np.ndarray
    feasible: np.ndarray

    def first_within(self, tol: float) -> int | None:
        """The row of the first iterate that is proven to pass at `tol`, or None."""
        rows = np.flatnonzero(self.feasible & (self.error[:, 1] <= number("tol", tol, positive=True)))
        return int(rows[0]) if rows.size else None


def trace(
    solution: Solution | Problem,
    iterates: Recorder | Iterable[ArrayLike],
    *,
    name: str = "solver",
    iterations: Sequence[int] | None = None,
    seconds: Sequence[float] | None = None,
    feasibility: float | None = None,
) -> Trace:
    """Measure each d × d iterate against the optimum. A `Recorder` brings its own iterations and seconds.

    Traces with the same `name` are seeds of one method. `feasibility` is as in `assess`.
    """
    share = as_allowance(feasibility)
    if isinstance(iterates, Recorder):
        iterations = iterates.iterations if iterations is None else iterations
        seconds = iterates.seconds if seconds is None else seconds
        iterates = iterates.iterates
    reference = as_reference(solution)
    rest = (_candidate(M, reference.problem.d, number) for number, M in enumerate(iterates))
    # Wide iterates are too large to hold twice.
    held = list(itertools.islice(rest, 1 if is_wide(reference.problem) else None))
    if not held:
        raise InputError("there are no iterates. Have the solver call the recorder with M at each iteration.")
    reference = tightest(reference) if is_wide(reference.problem) else tight_enough(reference, held)
    rows = [_measure(reference, M, share) for M in itertools.chain(held, rest)]
    return Trace(
        str(name),
        _axis("iterations", range(len(rows)) if iterations is None else iterations, len(rows)),
        None if seconds is None else _axis("seconds", seconds, len(rows)),
        *(_read_only(np.array(column)) for column in zip(*rows, strict=True)),
    )


def _candidate(iterate: ArrayLike, d: int, number: int) -> np.ndarray:
    try:
        return as_candidate(iterate, d)
    except InputError as error:
        raise InputError(f"iterate {number}: {error}") from None


def _measure(reference: Solution, M: np.ndarray, allowance: float | None) -> tuple[object, ...]:
    problem = reference.problem
    errors = measures.errors(reference, measures.objective_at(problem, M))
    feasible = check_feasibility(M, allowance, problem.feasible).feasible
    return errors.suboptimality, errors.error, distance_to_optimum(reference, M), feasible


def _axis(name: str, values: Sequence[float], count: int) -> np.ndarray:
    axis = np.array(values)
    numeric = axis.shape == (count,) and axis.dtype.kind in "iuf" and np.isfinite(axis).all()
    if not numeric or axis[0] < 0 or np.any(axis[1:] < axis[:-1]):
        raise InputError(f"{name} must hold {count} running totals from 0 or more: one for each iterate.")
    return _read_only(axis)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
