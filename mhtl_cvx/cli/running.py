"""Running a Typer application: errors become exit statuses, and warnings become lines on standard error."""

from __future__ import annotations

import contextlib
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import typer

from mhtl_cvx.cli import output
from mhtl_cvx.errors import InputError, MhtlError, MhtlWarning


def run(app: typer.Typer, argv: Sequence[str], *, program: str) -> int:
    """Run `app` and return its exit status.

    With `--json`, a run that ends before it has printed its object prints `{"error": ...}` instead.
    """
    with warnings.catch_warnings(), output.session() as session:
        warnings.simplefilter("default", MhtlWarning)
        warnings.showwarning = _show_warning
        status, error = _outcome(app, argv, program)
        if error:
            output.error(error)
        if status != output.YES and "--json" in argv and not session.printed_json:
            with contextlib.suppress(OSError):
                output.print_json({"error": error or "the command did not run: see standard error"})
    return status


def _outcome(app: typer.Typer, argv: Sequence[str], program: str) -> tuple[int, str]:
    try:
        typer.main.get_command(app).main(list(argv), prog_name=program)
    except SystemExit as stop:
        status = int(stop.code or output.YES)
        return status, "interrupted" if status == output.INTERRUPTED else ""
    except KeyboardInterrupt:
        return output.INTERRUPTED, "interrupted"
    except InputError as error:
        return output.BAD_INPUT, str(error)
    except MhtlError as error:
        return output.NO, str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return output.BAD_INPUT, f"{place}{error.strerror or error}"
    except MemoryError:
        return output.BAD_INPUT, "out of memory. Use fewer rows, or fewer columns (--pca)."
    return output.YES, ""


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    output.warn(str(message))


@contextlib.contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Let a signal that ends us run the clean-up first, such as ending a child or deleting a partial file."""
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in signals if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
