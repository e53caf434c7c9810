"""Running a Python solver where its hangs and crashes cannot reach the caller.

The worker serves case after case, so that imports and compilation are paid for once. It is replaced when it
dies or hangs.
"""

from __future__ import annotations

import pickle
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.processes import Child, python_command
from mhtl_cvx.validation.adapters.attempt import (
    CRASHED,
    KEPT_CHARACTERS,
    Attempt,
    Solver,
    summarize,
    timed_out,
)
from mhtl_cvx.validation.adapters.worker import REPLY, REQUEST, serve

LOAD_SECONDS = 60.0
"""The least time allowed for the solver's imports. They do not count against the time limit of a case."""


class Worker:
    """Runs `solver`, a callable or "module:function", in another process. `folder` is scratch space."""

    def __init__(self, solver: Solver | str, folder: Path, time_limit: float) -> None:
        self.solver = solver
        self.folder = folder
        self.time_limit = time_limit
        self.child: Child | None = None
        self.by_value: list[ModuleType] = []

    def start(self) -> Child:
        """Start the process and load the solver into it, or raise InputError."""
        reason, missing = self._load()
        while reason:
            self.stop()
            if not self._send_by_value(missing):
                name = self.solver if isinstance(self.solver, str) else "the solver in another process"
                raise InputError(f"cannot load {name}: {reason}.")
            reason, missing = self._load()
        assert self.child is not None
        return self.child

    def stop(self) -> None:
        if self.child is not None:
            self.child.stop()
            self.child = None

    def __call__(self, problem: Problem) -> Attempt:
        try:
            child = self.child or self.start()
        except InputError as error:
            return Attempt(0.0, failure=CRASHED, reason=str(error))
        self._post(pickle.dumps(problem))
        child.take_output()
        started = time.perf_counter()
        child.nudge()
        in_time, attempt = self._await(child, self.time_limit)
        if attempt is None:
            seconds = time.perf_counter() - started
            self.stop()
            died = Attempt(seconds, failure=CRASHED, reason=f"its process {child.ending()}")
            attempt = died if in_time else timed_out(seconds, self.time_limit)
        return replace(attempt, output=child.take_output() + attempt.output)

    def _load(self) -> tuple[str, str | None]:
        """Why the solver did not load, or "", and the name of the module that was missing, if any."""
        self._post(self._pickled_solver())
        command = python_command(serve.__module__, serve.__name__, str(self.folder))
        self.child = Child(command, kept_bytes=KEPT_CHARACTERS, listens=True)
        seconds = max(LOAD_SECONDS, self.time_limit)
        in_time, reply = self._await(self.child, seconds)
        if reply is not None:
            return reply
        return f"its process {self.child.ending()}" if in_time else f"it took over {seconds:g} s", None

    def _post(self, request: bytes) -> None:
        (self.folder / REPLY).unlink(missing_ok=True)
        (self.folder / REQUEST).write_bytes(request)

    def _await(self, child: Child, seconds: float) -> tuple[bool, Any]:
        """Whether the child replied or ended within `seconds`, and its reply, or None."""
        reply = self.folder / REPLY
        in_time = child.wait(seconds, until=reply.exists)
        return in_time, pickle.loads(reply.read_bytes()) if reply.exists() else None

    def _send_by_value(self, package: str | None) -> bool:
        """Send the code of a package that is loaded here but cannot be imported there, like a test file."""
        if package is None or isinstance(self.solver, str):
            return False
        found = [module for name, module in list(sys.modules.items()) if f"{name}.".startswith(f"{package}.")]
        new = [module for module in found if isinstance(module, ModuleType) and module not in self.by_value]
        self.by_value += new
        return bool(new)

    def _pickled_solver(self) -> bytes:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in self.by_value if module.__name__ not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self.solver)
        except Exception as error:
            raise InputError(
                f"cannot send the solver to another process ({summarize(error)}). Name it as "
                "'module:function', or pass isolate=False to run it here, with no guard against hangs."
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
