"""What a solve needs of its process: its turn, and one BLAS thread. Both survive a fork."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

UNFORKED = threading.RLock()
"""Held while CVXPY is imported or runs. A fork waits for it, since the child could finish neither."""

_turn = threading.RLock()
_limits: list[tuple[int, Any]] = []
"""The limits on the BLAS that are in force, each with its thread."""

_thread_pools = functools.cache(ThreadpoolController)


@contextlib.contextmanager
def alone(seconds: float = threading.TIMEOUT_MAX) -> Iterator[bool]:
    """Wait this long for the turn, and say whether it came.

    Solves take turns because CVXPY is not thread-safe. On one BLAS thread, sums are
    always taken in the same order, so the bits repeat.
    """
    turn = _turn
    if not turn.acquire(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX)):
        yield False
        return
    with contextlib.ExitStack() as undo:
        undo.callback(turn.release)
        if not _limits:  # Any that is in force is this thread's own, from further out.
            with UNFORKED:
                _limits.append((threading.get_ident(), undo.enter_context(_thread_pools().limit(limits=1))))
            undo.callback(_limits.pop)
        yield True


def _in_child() -> None:
    """Only the thread that forked lives on, so undo what another had taken."""
    global _turn
    UNFORKED.release()
    if _limits and _limits[0][0] == threading.get_ident():
        return
    _turn = threading.RLock()
    while _limits:
        _limits.pop()[1].restore_original_limits()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=UNFORKED.acquire, after_in_parent=UNFORKED.release, after_in_child=_in_child)
