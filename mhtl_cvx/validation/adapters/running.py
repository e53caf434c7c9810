"""One way to call someone's solver, whatever its language."""

from __future__ import annotations

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.adapters.attempt import Attempt, Solver, call, timed_out
from mhtl_cvx.validation.adapters.command import Command
from mhtl_cvx.validation.adapters.python import Worker
from mhtl_cvx.validation.adapters.worker import import_solver

AnySolver = Solver | str | Command


@contextlib.contextmanager
def running(solver: AnySolver, *, time_limit: float, isolate: bool) -> Iterator[Callable[[Problem], Attempt]]:
    """A function that tries `solver` on a problem. No process outlives the block."""
    if isinstance(solver, Command):
        yield functools.partial(solver.run, time_limit=time_limit)
    elif not (callable(solver) or isinstance(solver, str)):
        raise InputError(
            f"the solver must be a function, 'module:function' or a Command, not a {type(solver).__name__}."
        )
    elif not isolate:
        yield functools.partial(
            _call_here, import_solver(solver) if isinstance(solver, str) else solver, time_limit
        )
    else:
        with tempfile.TemporaryDirectory(prefix="mhtl-worker-") as folder:
            worker = Worker(solver, Path(folder), time_limit)
            try:
                worker.start()
                yield worker
            finally:
                worker.stop()


def _call_here(solver: Solver, time_limit: float, problem: Problem) -> Attempt:
    """A call in this process cannot be stopped, but a late answer still fails."""
    attempt = call(solver, problem)
    return attempt if attempt.seconds <= time_limit else timed_out(attempt.seconds, time_limit)
