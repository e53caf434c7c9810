"""The process in which a Python solver runs.

The parent writes REQUEST into a private folder and sends one byte; this process answers with REPLY. Both are
pickles that this package has just made. The first request holds the solver, and each later one a problem.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import importlib
import os
import pickle
import sys
import threading
from pathlib import Path

from mhtl_cvx.errors import InputError
from mhtl_cvx.processes import end_now
from mhtl_cvx.validation.adapters.attempt import Solver, call, summarize

REQUEST = "request"
REPLY = "reply"


def import_solver(name: str) -> Solver:
    """The function named by "module:function" or "path/file.py:function"."""
    module, _, function = name.rpartition(":")
    if not module or not function:
        raise InputError("write it as MODULE:FUNCTION or FILE.py:FUNCTION")
    path = Path(module).resolve()
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise InputError(f"there is no file {module}")
    sys.path.insert(0, str(path.parent if is_file else Path.cwd()))
    imported = importlib.import_module(path.stem if is_file else module)
    if is_file and Path(getattr(imported, "__file__", None) or "").resolve() != path:
        raise InputError(f"another module is already named {path.stem}. Rename the file")
    solver = functools.reduce(getattr, function.split("."), imported)
    if not callable(solver):
        raise InputError(f"{function} is not a function")
    return solver


def serve(folder_name: str) -> None:
    """Load the solver, and then answer problems until the parent goes away."""
    folder = Path(folder_name)
    faulthandler.enable()
    requests = _listen()
    try:
        given = pickle.loads((folder / REQUEST).read_bytes())
        solver = import_solver(given) if isinstance(given, str) else given
    except BaseException as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        _reply(folder, (str(error) if isinstance(error, InputError) else summarize(error), missing))
        return
    _reply(folder, ("", None))
    while requests.acquire():
        _reply(folder, call(solver, pickle.loads((folder / REQUEST).read_bytes())))


def _listen() -> threading.Semaphore:
    """Count the parent's bytes in a thread, and leave the solver an empty standard input.

    The pipe closes when the parent is killed. On Windows that is the only sign of it.
    """
    requests = threading.Semaphore(0)
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        while os.read(channel, 1):
            requests.release()
        end_now()

    threading.Thread(target=watch, daemon=True).start()
    return requests


def _reply(folder: Path, answer: object) -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
    draft = folder / f"{REPLY}.draft"
    draft.write_bytes(pickle.dumps(answer))
    draft.replace(folder / REPLY)
