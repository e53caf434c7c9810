"""Running and watching a child process.

`python_command` makes the command that calls one of this package's functions in a fresh interpreter. `run`
gives a command one request and collects its answer; a `Child` keeps running while its parent watches it.

Every child has a session of its own. So Ctrl-C reaches only the parent, which decides what follows, and the
child can be killed together with all that it started.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

FAILED = 70
"""The status that a child of `python_command` chooses when it fails, with the reason on standard error.

Python's usual 1 would not do: a C library that gives up ends with it, and so does a kill on Windows.
"""

POLL_SECONDS = 0.002
"""How often a parent looks at its child. Solvers are timed by this wait, so it is short."""

WATCH_SECONDS = 0.2
"""How often a child looks whether its parent still lives."""

DRAIN_SECONDS = 1.0
"""How long to wait for the last output. A process that left the group could hold the pipe open for ever."""

LONGEST_TIME_LIMIT = 1e6
"""Seconds. A longer limit counts as none, since the system takes it as milliseconds in 32 bits."""

PIPE_BYTES = 65536
"""What a pipe holds on Linux, and so the most that one read gives."""

_BOOTSTRAP = f"""
import importlib, json, sys
sys.path[:], parent, module, function, arguments = json.loads(sys.argv.pop())
try:
    from {__name__} import end_with
    end_with(parent)
    getattr(importlib.import_module(module), function)(*arguments)
except Exception:
    sys.excepthook(*sys.exc_info())
    sys.exit({FAILED})
"""


def python_command(module: str, function: str, *arguments: str | float) -> list[str]:
    """The command that calls `module.function(*arguments)` with this process's import path.

    The child ends when this process does. It is a fresh interpreter, since a fork can deadlock once OpenMP
    has run.
    """
    import_path = [entry for entry in sys.path if isinstance(entry, str)]  # Imports skip any other entry.
    orders = json.dumps([import_path, os.getpid(), module, function, arguments])
    # -P keeps the working folder from shadowing the bootstrap's imports. -u keeps what precedes a crash.
    return [sys.executable, "-Pu", "-c", _BOOTSTRAP, orders]


class Finished(NamedTuple):
    """What a child of `python_command` left behind."""

    status: int
    output: bytes
    errors: str

    @property
    def crashed(self) -> bool:
        """Whether the child did not choose its status. Only on POSIX is a crash's status negative."""
        return self.status not in (0, FAILED)


def run(command: Sequence[str], request: bytes, seconds: float) -> Finished:
    """Run `command` with `request` as its standard input. After `seconds`, kill it and raise TimeoutError."""
    time_limit = seconds if seconds < LONGEST_TIME_LIMIT else None
    with _start(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(request, time_limit)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"the child process did not end in {seconds:g} s") from None
        finally:
            _kill(process)
    return Finished(process.returncode, output, errors.decode(errors="replace"))


class Child:
    """A running `command`, which the caller must `stop`. The last `kept_bytes` of its output are kept.

    If it `listens`, its standard input is a pipe for `nudge`; otherwise that is empty.
    """

    def __init__(self, command: Sequence[str], *, kept_bytes: int, listens: bool = False) -> None:
        stdin = subprocess.PIPE if listens else subprocess.DEVNULL
        self._process = _start(command, stdin=stdin, stderr=subprocess.STDOUT, bufsize=0)
        self._kept_bytes = kept_bytes
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream:
            while chunk := stream.read(PIPE_BYTES):
                self._tail = (self._tail + chunk)[-self._kept_bytes :]

    def take_output(self) -> str:
        """The end of what was printed, on either stream, since the last call."""
        tail = self._tail
        self._tail = b""
        return tail.decode(errors="replace")

    def nudge(self) -> None:
        """Send one byte to a child that listens. If it has died, `wait` finds out."""
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.write(b"\n")

    def wait(self, seconds: float, *, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for the child to end, or for `until()`. False if the time runs out first."""
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and not until():
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def stop(self) -> None:
        """Kill the child and all that it started, and read the last of its output."""
        _kill(self._process)
        if self._process.stdin is not None:
            self._process.stdin.close()
        self._reader.join(DRAIN_SECONDS)

    @property
    def status(self) -> int:
        """The exit status of a child that has ended. On POSIX, a signal's number is negated."""
        return self._process.returncode

    def ending(self) -> str:
        """How the child ended, as a phrase."""
        if self.status >= 0:
            return f"exited with status {self.status}"
        try:
            return f"was killed by {signal.Signals(-self.status).name}"
        except ValueError:
            return f"was killed by signal {-self.status}"


def _start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill `process` and its process group. One that has already ended keeps its status."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def end_with(parent: int) -> None:
    """In a child: end when the process `parent` does. A parent that is killed cannot stop its children."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        end_now()

    if os.name == "posix":  # Only there does an orphan get another parent.
        threading.Thread(target=watch, daemon=True).start()


def end_now() -> NoReturn:
    """In a child, from any thread: end at once, and with it the process group if the child leads one.

    A worker of joblib leads none. It shares its parent's group, which may hold the user's other programs.
    """
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)
