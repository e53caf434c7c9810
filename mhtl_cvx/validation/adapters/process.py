"""A child process that can be waited for under a time limit, and ended with all that it started."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence

from mhtl_cvx.validation.adapters.attempt import KEPT_CHARACTERS

POLL_SECONDS = 0.002
DRAIN_SECONDS = 1.0
"""How long to wait for the last output. A process that left the group could hold the pipe open for ever."""


class Child:
    """Runs `arguments` without a shell, in a process group of its own. Only the end of its output is kept."""

    def __init__(self, arguments: Sequence[str], *, listens: bool = False) -> None:
        self.process = subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=subprocess.PIPE if listens else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as stream:
            while chunk := stream.read(65536):
                self._tail = (self._tail + chunk)[-KEPT_CHARACTERS:]

    def take_output(self) -> str:
        """The end of what was printed since the last call."""
        tail, self._tail = self._tail, b""
        return tail.decode(errors="replace")

    def nudge(self) -> None:
        """Send one byte to a child that listens. If it has died, `wait` finds out."""
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):
            self.process.stdin.write(b"\n")

    def wait(self, seconds: float, *, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for the child to end, or for `until()`. False if the time runs out first."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and not until():
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def stop(self) -> None:
        """Kill the child and its process group."""
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        if self.process.stdin is not None:
            self.process.stdin.close()
        self._reader.join(DRAIN_SECONDS)

    def ending(self) -> str:
        """How the child ended, as a phrase."""
        status = self.process.returncode
        if status >= 0:
            return f"exited with status {status}"
        try:
            return f"was killed by {signal.Signals(-status).name}"
        except ValueError:
            return f"was killed by signal {-status}"
