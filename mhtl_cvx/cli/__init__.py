"""The command line: `mhtl-cvx` and `python -m mhtl_cvx`."""

from __future__ import annotations

import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line on `argv` (by default the process's arguments) and return the exit status."""
    try:
        # Imported here, so that Ctrl-C during start-up leaves no traceback either.
        from mhtl_cvx.cli.app import PROGRAM, build_app
        from mhtl_cvx.cli.running import run

        arguments = list(sys.argv[1:] if argv is None else argv)
        return run(build_app(*arguments[:1]), arguments, program=PROGRAM)
    except KeyboardInterrupt:
        return 130
