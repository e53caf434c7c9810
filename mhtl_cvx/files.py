"""Writing files so that a crash leaves the old file or the new one, never a part."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from mhtl_cvx.errors import InputError

PathLike = str | os.PathLike[str]

Content = bytes | str | Iterable[str] | Callable[[BinaryIO], None]
"""Long text may come in pieces, and a function may write to the open file itself."""

TEMPORARY_SUFFIX = ".partial"
"""Ends the name of a file that is still being written. Only a killed process leaves one behind."""

_failures: ContextVar[dict[str, str] | None] = ContextVar("failures", default=None)


def file_name(path: PathLike) -> PathLike:
    """The argument itself, if it can name a file."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path must be a file name, not {path!r}.")
    return path


@contextlib.contextmanager
def collecting_failures() -> Iterator[dict[str, str]]:
    """Let the work in this block go on when a write fails. Yields the message of each failure, by path."""
    failures: dict[str, str] = {}
    token = _failures.set(failures)
    try:
        yield failures
    finally:
        _failures.reset(token)


def write_atomically(path: PathLike, content: Content) -> None:
    """Write `content` (text as UTF-8) to `path`, keeping the permissions of a file that it replaces.

    A failure is an `InputError`, except within `collecting_failures`.
    """
    try:
        _write(path, content)
    except InputError as error:
        if (failures := _failures.get()) is None:
            raise
        failures[str(path)] = str(error)


def _write(path: PathLike, content: Content) -> None:
    target = Path(os.path.realpath(file_name(path)))
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"cannot write {path}: it is not a regular file. Give the name of a file.")
    temporary = target.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb") as stream:
            if callable(content):
                content(stream)
            else:
                for piece in [content] if isinstance(content, bytes | str) else content:
                    stream.write(piece.encode() if isinstance(piece, str) else piece)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
