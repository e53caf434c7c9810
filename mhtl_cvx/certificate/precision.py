"""Arb's working precision. It is one value for the whole process, so one lock guards it."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator

from flint import ctx

_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A fork waits for the lock. Otherwise the child would have it held by a thread that is not there.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextlib.contextmanager
def arb_precision(bits: int) -> Iterator[None]:
    """Work with so many bits, and then put back the caller's precision.

    All arithmetic on Arb's numbers belongs in such a block. A generator must not yield inside one, since
    every other thread would wait for it.
    """
    with _lock, ctx.workprec(bits):
        yield
