"""What the commands print, and where. Results go to standard output; everything else to standard error."""

from __future__ import annotations

import contextlib
import json
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.report.symbols import spell_out_symbols

if TYPE_CHECKING:
    from rich.console import Console

YES, NO, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

QUIET_SECONDS = 2.0
"""Away from a terminal, progress is logged at most this often, so a short run logs nothing."""

LISTED_FAILURES = 10
"""On a full disk every batch of a sweep fails alike."""


@dataclass
class Session:
    """What one run of the command line has printed so far."""

    printed_json: bool = False


_session = Session()


@contextlib.contextmanager
def session() -> Iterator[Session]:
    """Begin a run of the command line."""
    _session.printed_json = False
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    spell_out_symbols()
    yield _session


def console(*, stderr: bool = False) -> Console:
    """A Rich console on which strings are text, never markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a file's content cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def show(text: str) -> None:
    """Print a result on standard output."""
    _write(sys.stdout, text)


def note(text: str) -> None:
    """Print a remark on standard error."""
    _write(sys.stderr, text)


def warn(text: str) -> None:
    note(f"warning: {text}")


def error(text: str) -> None:
    note(f"error: {text}")


def finish(passed: bool, failed_writes: Mapping[str, str]) -> NoReturn:
    """End a command that has printed its result, with an error for each file that it could not write."""
    for message in list(failed_writes.values())[:LISTED_FAILURES]:
        error(message)
    if len(failed_writes) > LISTED_FAILURES:
        error(f"{len(failed_writes) - LISTED_FAILURES:,} more files were not written.")
    raise SystemExit(BAD_INPUT if failed_writes else YES if passed else NO)


def _write(stream: TextIO, text: str) -> None:
    print(printable(text), file=stream, flush=True)


def json_text(result: Mapping[str, Any]) -> str:
    """One strict JSON object. Arrays become lists; infinities and NaN become null."""
    return json.dumps(_strict(result), allow_nan=False)


def print_json(result: Mapping[str, Any]) -> None:
    text = json_text(result)
    _session.printed_json = True  # Even if the write fails: a second object must not follow.
    show(text)


def _strict(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@contextlib.contextmanager
def guarded_stdout() -> Iterator[None]:
    """Send to standard error whatever is printed meanwhile, by Python, a C library or a child process."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _flush_c_streams()
        os.dup2(kept, 1)
        os.close(kept)


def _flush_c_streams() -> None:
    import ctypes

    with contextlib.suppress(OSError, TypeError, AttributeError):
        ctypes.CDLL(None).fflush(None)


@contextlib.contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Show long work on standard error. Yields a function to call with a phrase for each stage.

    A terminal gets a spinner that disappears afterwards; a log gets a line now and then. Standard output is
    guarded meanwhile, so print the result after the block.
    """
    with guarded_stdout(), (_spinner if sys.stderr.isatty() else _log)(title) as report:
        yield report


@contextlib.contextmanager
def _spinner(title: str) -> Iterator[Callable[[str], None]]:
    from rich.text import Text

    with console(stderr=True).status(Text(title)) as status:
        yield lambda stage: status.update(Text(printable(f"{title}: {stage}")))


@contextlib.contextmanager
def _log(title: str) -> Iterator[Callable[[str], None]]:
    """Log from a thread, so that a stage which begins early and lasts long is seen too."""
    started, finished = time.monotonic(), threading.Event()
    current = [title]

    def keep_logging() -> None:
        logged = None
        while not finished.wait(QUIET_SECONDS):
            if (stage := current[0]) != logged:
                note(f"{stage} ({time.monotonic() - started:.0f} s)")
                logged = stage

    def report(stage: str) -> None:
        current[0] = f"{title}: {stage}"

    logger = threading.Thread(target=keep_logging, daemon=True)
    logger.start()
    try:
        yield report
    finally:
        finished.set()
        logger.join()


def check_outputs(outputs: Mapping[str, PathLike | None], *, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, files that cannot be written or that would replace an input or each other.

    `outputs` maps each option, such as "--out", to its path or to None.
    """
    taken = {Path(path): "an input of this command" for path in inputs}
    for option, given in outputs.items():
        if given is None:
            continue
        path = Path(given)
        if os.fspath(given).endswith(("/", os.sep)):
            raise InputError(f"{option} {given} names a folder. Give the name of a file.")
        for other, role in taken.items():
            if _same_file(path, other):
                raise InputError(f"{option} {given} would overwrite {role}. Choose another path.")
        _check_writable(option, path)
        taken[path] = f"the file of {option}"


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _check_writable(option: str, path: Path) -> None:
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            reason = "it is a folder" if target.is_dir() else "it is not a regular file"
        elif target.exists() and any(os.path.samestat(target.stat(), os.fstat(fd)) for fd in (1, 2)):
            reason = "this command's own output goes there"
        elif not target.parent.is_dir():
            reason = f"there is no folder {path.parent}"
        elif target.exists() and not os.access(target, os.W_OK):
            reason = "the file is read-only"
        else:
            tempfile.TemporaryFile(dir=target.parent).close()
            return
    except OSError as failure:
        reason = failure.strerror or str(failure)
    raise InputError(f"cannot write {option} {path}: {reason}. Choose another path.")
