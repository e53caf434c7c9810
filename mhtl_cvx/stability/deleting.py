"""Leaving out each example in turn: how far the metric moves, and which predictions change."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.designs.leave_one_out import delete_each
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.predictions import Predictions, Queries
from mhtl_cvx.stability.measuring.records import Batch, Rows, Tally
from mhtl_cvx.stability.measuring.requirements import check_pool, check_solution
from mhtl_cvx.stability.plan import Chunk, Setting
from mhtl_cvx.stability.running.folder import Folder, describe, fingerprint
from mhtl_cvx.stability.running.workers import Progress, checked_options, workers

DESIGN = "leave-one-out"

DELETIONS_A_CHUNK = 10
"""This number is part of the folder format."""


@dataclass(frozen=True, eq=False)
class LeaveOneOut(ShownAsTable):
    """What deleting each of n examples does. M′* is the optimum of the other rows, as a problem of its own.

    The predictions are those of the true optima. Where neighbours tie, the first rows are taken.
    """

    distances: Floats
    """(n, 2): proven intervals round ‖M* − M′*‖_F."""
    predictions: NDArray[Any]
    """(n,): the label that the other rows give each row, under the metric learned without it."""
    correct: Mask
    """(n,): whether that is its own label."""
    tied: Mask
    """(n,): whether that prediction rests on a tie between neighbours."""
    flips: Indices
    """For each test row, how many deletions change its prediction. Empty without test rows."""
    test_ties: Indices
    """For each test row, in how many deletions its prediction, before or after, rests on a tie."""
    flips_by_example: Indices
    """(n,): how many test rows each deletion changes."""
    n_neighbors: int
    solves: int
    uncertified: int
    """How many of those missed the tolerance. Their intervals are true, but wider."""
    solution: Solution = field(repr=False)
    """The optimum M* on all the rows."""

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def order(self) -> Indices:
        """The examples, counted from 0, from the largest change of the metric to the smallest."""
        return np.argsort(-self.distances[:, 0], kind="stable")

    def to_dict(self) -> dict[str, Any]:
        """All but the solution, for JSON."""
        own = {key: value for key, value in vars(self).items() if key != "solution"}
        plain = {
            key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in own.items()
        }
        return {"design": DESIGN, "accuracy": self.accuracy, **plain}


def leave_one_out(
    solution: Solution,
    X_test: ArrayLike | None = None,
    n_neighbors: int = 1,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    folder: PathLike | None = None,
    progress: Progress | None = None,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
) -> LeaveOneOut:
    """Solve without each example in turn, and classify it and `X_test` by `n_neighbors` nearest neighbours.

    The source, λ and the margins stay. A deleted example is no longer a neighbour, and no longer shapes the
    metric. Where a radius leaves a vote open, that problem is solved more tightly. A `solution` that misses
    the tolerance is solved again first. The other arguments are those of `sweep`.
    """
    problem = check_solution(solution).problem
    check_pool(problem)
    if problem.n < 3:
        raise InputError(f"leaving one of {problem.n} examples out leaves no pair. Give at least 3.")
    queries = Queries.of(X_test, n_neighbors, d=problem.d, voters=problem.n - 1)
    options = checked_options(jobs, progress, solver=solver, method=method, tol=tol, time_limit=time_limit)
    setting = Setting(problem.n, problem.lam, DESIGN, 0, tuple(range(problem.n)))
    store = None
    if folder is not None:
        asked = {
            "test": fingerprint(queries.X),
            "n_neighbors": queries.n_neighbors,
            "classes": _order(problem.codes),
        }
        store = Folder(folder, describe(problem, (setting,), 0, options | asked), ())

    if not solution.meets(tol or problem.penalty_function.default_tolerance):
        solution, _ = measure.solve_or_widen(problem, start=solution, **options)
    with threads.alone():
        before, solution = queries.predict(solution, problem.codes, **options)
    planned = [
        Chunk(0, setting, DESIGN, start, min(start + DELETIONS_A_CHUNK, problem.n))
        for start in range(0, problem.n, DELETIONS_A_CHUNK)
    ]
    work = functools.partial(delete_each, solution, queries, before.codes, options)
    report = progress or (lambda done, total: None)

    batches = {chunk.name: batch for chunk in planned if store and (batch := store.read(chunk.name))}
    missing = [(chunk,) for chunk in planned if chunk.name not in batches]
    with (
        store or contextlib.nullcontext(),
        workers(jobs if missing else 1, scheduler if missing else None) as run,
    ):
        if store is not None:
            store.begin()
        report(sum(len(batch.deletions) for batch in batches.values()), problem.n)
        for name, batch in run(work, missing):
            if store is not None:
                store.write(name, batch)
            batches[name] = batch
            report(sum(len(batch.deletions) for batch in batches.values()), problem.n)
    return _summed_up(solution, queries, before, [batches[chunk.name] for chunk in planned])


def _order(codes: Indices) -> list[int]:
    """The classes' codes as they first occur. A saved prediction is a code, and a level vote goes by them."""
    return list(dict.fromkeys(codes.tolist()))


def _summed_up(
    solution: Solution, queries: Queries, before: Predictions, batches: list[Batch]
) -> LeaveOneOut:
    problem = solution.problem
    deletions = [deletion for batch in batches for deletion in batch.deletions]
    tally = Tally.of(batch.tally for batch in batches)
    codes = np.array([deletion.prediction for deletion in deletions])
    first_of_class = np.unique(problem.codes, return_index=True)[1]

    def counted(lists: Iterable[Rows]) -> Indices:
        rows = np.array([row for rows in lists for row in rows], dtype=np.intp)
        return np.bincount(rows, minlength=len(queries.X))

    return LeaveOneOut(
        distances=frozen(np.array([deletion.shift for deletion in deletions])),
        predictions=frozen(problem.y[first_of_class[codes]]),
        correct=frozen(codes == problem.codes),
        tied=frozen(np.array([deletion.tied for deletion in deletions])),
        flips=frozen(counted(deletion.flipped for deletion in deletions)),
        test_ties=frozen(np.where(before.tied, problem.n, counted(one.tied_rows for one in deletions))),
        flips_by_example=frozen(np.array([len(deletion.flipped) for deletion in deletions])),
        n_neighbors=queries.n_neighbors,
        solves=tally.solves,
        uncertified=tally.uncertified,
        solution=solution,
    )
