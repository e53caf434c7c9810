"""Sending calls to joblib's processes or to a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import itertools
import os
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import joblib

from mhtl_cvx._version import __version__
from mhtl_cvx.arguments import whole
from mhtl_cvx.errors import InputError, MhtlError
from mhtl_cvx.problem import Problem
from mhtl_cvx.processes import end_with
from mhtl_cvx.stability.measuring import measure

CONNECT_SECONDS = 10
"""How long to wait for a scheduler, and then for its first worker."""

CALLS_A_THREAD = 4
"""So many calls wait in a cluster for each of its threads: none idles, and a new worker finds some."""

Calls = Iterable[tuple[Any, ...]]
Progress = Callable[[int, int], None]
"""Called with how much work is done, and how much there is in all."""

Mapper = Callable[[Callable[..., Any], Calls], Iterator[Any]]


def checked_options(jobs: int, progress: Progress | None, **options: Any) -> dict[str, Any]:
    """The options for `solve`, which refuses bad ones now, before a folder records them."""
    if whole("jobs", jobs, -1) == 0:
        raise InputError("jobs must be at least 1, or -1 for one process a core.")
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of two counts, done and total, not {progress!r}.")
    measure.solve_or_widen(Problem([[0.0], [1.0]], [0, 0], source=[[1.0]], lam=1, margins=(2, 2)), **options)
    return {**options, "solver": options["solver"].upper()}


@contextlib.contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Mapper]:
    """Yields `run(function, argument tuples)`, whose results come in the order in which they finish.

    `run` may be called again once its results have been read. It draws on the tuples as workers fall free.
    """
    with contextlib.ExitStack() as stack:
        client = None if scheduler is None else _connect(scheduler, stack)

        def run(function: Callable[..., Any], calls: Calls) -> Iterator[Any]:
            results = (
                _locally(jobs, function, calls) if client is None else _remotely(client, function, calls)
            )
            stack.callback(_abandon, results)
            return results

        try:
            yield run
        except BrokenExecutor as error:
            raise MhtlError("a worker process died, perhaps for want of memory. Use fewer jobs.") from error


def _abandon(results: Generator[Any]) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib remarks on the tasks that an interrupt cancels.
        results.close()


def _locally(jobs: int, function: Callable[..., Any], calls: Calls) -> Generator[Any]:
    parallel = joblib.Parallel(
        jobs, return_as="generator_unordered", batch_size=1, initializer=end_with, initargs=(os.getpid(),)
    )
    return parallel(joblib.delayed(function)(*arguments) for arguments in calls)


def _remotely(client: Any, function: Callable[..., Any], calls: Calls) -> Generator[Any]:
    """Send the calls to Dask directly. joblib would run them here if the cluster began with one thread."""
    from distributed import KilledWorker, as_completed

    unsent = iter(calls)
    sent = as_completed(loop=client.loop)
    name = getattr(function, "__name__", "call")
    try:
        while True:
            threads = max(sum(client.nthreads().values()), 1)
            room = CALLS_A_THREAD * threads - sent.count()
            for arguments in itertools.islice(unsent, max(room, 0)):
                # Dask would search plain arguments for tasks of its own. It does not look inside a partial.
                call = functools.partial(_call, __version__, function, arguments)
                sent.add(client.submit(call, key=f"{name}-{uuid.uuid4().hex}"))
            if sent.is_empty():
                return
            yield next(sent).result()
    except KilledWorker as error:
        raise MhtlError("Dask workers died, perhaps for want of memory. Give each more.") from error
    except (CancelledError, OSError) as error:
        raise MhtlError(f"the Dask cluster stopped working: {error}") from error


def _call(version: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Make one call on a Dask worker. One that joined late has missed `_connect`'s check of its version."""
    if version != __version__:
        raise InputError(f"a Dask worker has version {__version__}. Install mhtl-cvx {version} on it.")
    return function(*arguments)


def _connect(address: str, stack: contextlib.ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("the scheduler's address is empty. Give one such as tcp://127.0.0.1:8786.")
    try:
        client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot use the Dask scheduler at {address}: {error}. Check that it runs there and has a worker."
        ) from error
    found = client.run(importlib.metadata.version, "mhtl-cvx", on_error="return")
    for worker, version in found.items():
        if version != __version__:
            has = f"version {version}" if isinstance(version, str) else "no mhtl-cvx"
            raise InputError(f"the Dask worker {worker} has {has}. Install mhtl-cvx {__version__} on it.")
    return client
