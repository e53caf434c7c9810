"""Sending calls to joblib's processes or to a Dask cluster."""

from __future__ import annotations

import contextlib
import importlib.metadata
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import joblib

from mhtl_cvx._version import __version__
from mhtl_cvx.errors import InputError, MhtlError

CONNECT_SECONDS = 10
"""How long to wait for a scheduler, and then for its first worker."""

Mapper = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]


@contextlib.contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Mapper]:
    """Yields `map(function, argument tuples)`, whose results come in the order in which they finish."""
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(joblib.parallel_config(backend="dask", client=_connect(scheduler, stack)))
        parallel = joblib.Parallel(
            n_jobs=jobs if scheduler is None else -1, return_as="generator_unordered", batch_size=1
        )

        def run(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
            results = parallel(joblib.delayed(function)(*arguments) for arguments in calls)
            stack.callback(_abandon, results)
            return results

        try:
            yield run
        except BrokenExecutor as error:
            raise MhtlError("a worker process died, perhaps for want of memory. Use fewer jobs.") from error


def _abandon(results: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # joblib remarks on the tasks that an interrupt cancels.
        results.close()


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
    # joblib waits for ever on a task that a worker cannot unpickle, so ask first.
    found = client.run(importlib.metadata.version, "mhtl-cvx", on_error="return")
    for worker, version in found.items():
        if version != __version__:
            has = f"version {version}" if isinstance(version, str) else "no mhtl-cvx"
            raise InputError(f"the Dask worker {worker} has {has}. Install mhtl-cvx {__version__} on it.")
    return client
