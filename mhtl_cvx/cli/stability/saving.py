"""Writing a stability report into the folder of its run."""

from __future__ import annotations

from pathlib import Path

from mhtl_cvx.cli import output
from mhtl_cvx.cli.stability.runs import Outcome
from mhtl_cvx.files import write_atomically
from mhtl_cvx.report.stability import files, page
from mhtl_cvx.stability.running.folder import locked

PAGE = "report.html"
SUMMARY = "report.json"


def save(outcome: Outcome, folder: Path, *, title: str, tables: str | None) -> str:
    """Write the reports, and with `tables` each table and figure. Returns what to say if that succeeds."""
    with locked(folder):  # Another run's reports, say for other test rows, must not be mixed with these.
        write_atomically(folder / SUMMARY, output.json_text(outcome.record) + "\n")
        drawn = outcome.draw()
        write_atomically(folder / PAGE, page.render(outcome.report, drawn, title=title))
        if tables is None:
            return f"Wrote {folder / PAGE} and {SUMMARY}."
        for name, content in files.files(outcome.report, drawn, tables):
            write_atomically(folder / name, content)
    return f"Wrote {folder / PAGE} and {SUMMARY}, and beside them table-* and figure-*."
