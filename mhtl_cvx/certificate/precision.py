"""Arb's working precision. It is one value for the whole process, so one lock guards it."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator

from flint import ctx

_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    # A fork waits for the lock, so that the child has the caller's precision. Ctrl-C can cut that wait short,
    # and leave the lock with a thread that the child lacks. So the child takes a new one.
    os.register_at_fork(
        before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_renew_lock
    )


@contextlib.contextmanager
def arb_precision(bits: int) -> Iterator[None]:
    """Work with so many bits, and then put back the caller's precision.

    All arithmetic on Arb's numbers belongs in such a block. A generator must not yield inside one, since
    every other thread would wait for it.
    """
    with _lock, ctx.workprec(bits):
        yield
