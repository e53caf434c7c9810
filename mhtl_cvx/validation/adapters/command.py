"""Running a program in any language on one problem, through the files of docs/protocol.md."""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mhtl_cvx.data import read_matrix
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.problem import Problem
from mhtl_cvx.processes import Child
from mhtl_cvx.validation.adapters.attempt import BAD_OUTPUT, CRASHED, KEPT_CHARACTERS, Attempt, timed_out
from mhtl_cvx.validation.candidate import as_matrix
from mhtl_cvx.validation.exchange import ENCODERS, problem_fields

PLACEHOLDER = "{folder}"
ANSWER_FILES = ("M.txt", "M.csv", "M.npy", "M.mat")
SECONDS_FILE = "seconds.txt"

LARGEST_ANSWER_BYTES = 10_000_000
"""Forty times the largest M with all its digits. A bigger file is not read."""

SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}


class Command:
    """A program to give to `conform`: a list of arguments, or a string split at spaces outside quotes.

    No shell runs. The folder of a case replaces each "{folder}", or else becomes the last argument.
    """

    def __init__(self, command: str | Sequence[PathLike]) -> None:
        self.arguments = _split(command) if isinstance(command, str) else [os.fspath(a) for a in command]
        if not self.arguments:
            raise InputError("the command is empty. Give the program to run, with its arguments.")
        if shutil.which(self.arguments[0]) is None:
            raise InputError(
                f"cannot run {self.arguments[0]!r}: no such program, or it is not executable. "
                "Give its path (./name in this folder), or put its interpreter first."
            )

    def __repr__(self) -> str:
        return f"Command({shlex.join(self.arguments)!r})"

    def run(self, problem: Problem, *, time_limit: float) -> Attempt:
        """Write `problem` to a new folder, run the program on it, and read the answer."""
        with tempfile.TemporaryDirectory(prefix="mhtl-case-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            fields = problem_fields(problem)
            for suffix, encode in ENCODERS.items():
                (folder / f"problem{suffix}").write_bytes(encode(fields))
            started = time.perf_counter()
            try:
                child = Child(self._arguments_for(folder), kept_bytes=KEPT_CHARACTERS)
            except OSError as error:
                return Attempt(0.0, failure=CRASHED, reason=f"the program did not start: {error.strerror}")
            try:
                in_time = child.wait(time_limit)
                seconds = time.perf_counter() - started
            finally:
                child.stop()
            attempt = _collect(child, folder, seconds) if in_time else timed_out(seconds, time_limit)
            if attempt.failure == CRASHED and fields["version"] > 1:
                reason = f"{attempt.reason}, on version {fields['version']} of the file protocol"
                attempt = replace(attempt, reason=reason)
            return replace(attempt, output=child.take_output())

    def _arguments_for(self, folder: Path) -> list[str]:
        if any(PLACEHOLDER in argument for argument in self.arguments):
            return [argument.replace(PLACEHOLDER, str(folder)) for argument in self.arguments]
        return [*self.arguments, str(folder)]


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"cannot split the command into words: {error}. Check its quotes.") from error
    if operators := SHELL_OPERATORS.intersection(words):
        raise InputError(
            f"the command runs without a shell, so {min(operators)} has no effect. Use a script."
        )
    return words


def _collect(child: Child, folder: Path, seconds: float) -> Attempt:
    if child.status != 0:
        return Attempt(seconds, failure=CRASHED, reason=f"the program {child.ending()}")
    try:
        return Attempt(_own_seconds(folder / SECONDS_FILE, seconds), _read_answer(folder))
    except (InputError, OSError) as error:
        return Attempt(seconds, failure=BAD_OUTPUT, reason=str(error).replace(f"{folder}{os.sep}", ""))


def _read_answer(folder: Path) -> np.ndarray:
    written = [name for name in ANSWER_FILES if (folder / name).exists()]
    if len(written) != 1:
        raise InputError(
            f"the program wrote {' and '.join(written) or 'no answer'}. "
            f"It must write exactly one of {', '.join(ANSWER_FILES)} into the folder that it is given."
        )
    return as_matrix(read_matrix(_checked(folder / written[0]), square=False))


def _own_seconds(path: Path, measured: float) -> float:
    """The time that the program reports, without its start-up, or else the `measured` time."""
    if not path.exists():
        return measured
    text = _checked(path).read_bytes()
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise InputError(f"{SECONDS_FILE} must hold one number of seconds, or be left out.")


def _checked(path: Path) -> Path:
    if not path.is_file() or path.stat().st_size > LARGEST_ANSWER_BYTES:
        raise InputError(f"{path.name} is not a regular file of at most {LARGEST_ANSWER_BYTES:,} bytes.")
    return path
