"""What came of giving one problem to someone's solver."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.candidate import as_matrix

Solver = Callable[[Problem], object]

CRASHED, TIMED_OUT, BAD_OUTPUT = "crashed", "timed-out", "bad-output"

KEPT_CHARACTERS = 4000
"""How much of the end of a solver's printing is kept: enough for a traceback."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A finite matrix `M` of any shape, or a `failure` and its `reason`. `output` is what was printed."""

    seconds: float
    M: np.ndarray | None = None
    failure: str = ""
    reason: str = ""
    output: str = ""


def timed_out(seconds: float, time_limit: float) -> Attempt:
    return Attempt(seconds, failure=TIMED_OUT, reason=f"no answer within the time limit of {time_limit:g} s")


def call(solver: Solver, problem: Problem) -> Attempt:
    """Run `solver` in this process. Only Ctrl-C escapes."""
    started = time.perf_counter()
    try:
        answer = solver(problem)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # SystemExit and Rust panics are not Exceptions.
        trace = "".join(traceback.format_exception(error))[-KEPT_CHARACTERS:]
        return Attempt(time.perf_counter() - started, None, CRASHED, f"raised {summarize(error)}", trace)
    seconds = time.perf_counter() - started
    try:
        return Attempt(seconds, as_matrix(answer))
    except InputError as error:
        return Attempt(seconds, failure=BAD_OUTPUT, reason=str(error))


def summarize(error: BaseException) -> str:
    """The type and message of `error`, on one short line."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    return text if len(text) <= 300 else text[:300] + "..."
