"""What the worst replacement does to the predictions for test rows."""

from __future__ import annotations

from mhtl_cvx.report.stability.examples import row_name
from mhtl_cvx.report.stability.parts import COUNTING, PREDICTIONS, Lesson, Note, Section, Table, sentences
from mhtl_cvx.report.summary import counted
from mhtl_cvx.stability import Sweep
from mhtl_cvx.stability.findings import Findings
from mhtl_cvx.stability.summaries.results import Flips

TIES = (
    "A prediction rests on a tie if neighbours that cannot be told apart decide its vote, even after the "
    "tightest solve that could be had. The first rows of T were then taken."
)

LISTED = 12
"""So many test rows are named in a sentence."""


def lesson(sweep: Sweep) -> Lesson:
    worst = sweep.replacement
    if worst is None:
        words = "To see which predictions change, give --test FILE with --design worst or leave-one-out."
    elif worst.flips is not None:
        flips = worst.flips
        which = "The worst replacement found so far" if worst.stopped else "The worst replacement"
        words = (
            f"{which} changes the {flips.n_neighbors}-NN prediction for {len(flips.rows):,} of "
            f"{counted(flips.tested, 'test row')}. {on_ties(len(flips.tied))}"
        )
    elif worst.stopped == "interrupt":
        words = "No prediction was compared, since the search was interrupted."
    else:
        words = "To count the predictions that the worst replacement changes, give --test FILE."
    return Lesson(PREDICTIONS, words)


def on_ties(count: int) -> str:
    if count == 0:
        return "No prediction rests on a tie."
    return f"{counted(count, 'prediction')} rest{'s' * (count == 1)} on a tie."


def sections(sweep: Sweep, found: Findings) -> list[Section]:
    """One, if there were test rows."""
    worst = sweep.replacement
    if worst is None or worst.flips is None:
        return []
    flips = worst.flips
    old = row_name(sweep.results[0].setting.sample[worst.place], found)
    words = (
        f"With {row_name(worst.row, found)} in the place of {old}, both the metric and that neighbour "
        "change. A replacement that moves the metric less may change more predictions."
    )
    rows = [
        ["Test rows", "Count"],
        ["All", str(flips.tested)],
        ["The prediction changes", str(len(flips.rows))],
        ["It rests on a tie, before or after", str(len(flips.tied))],
    ]
    note = sentences(_changed(flips), TIES if flips.tied else "")
    return [Section(PREDICTIONS, [words, Table("predictions", rows), *([Note(note)] if note else [])])]


def appendix(sweep: Sweep) -> list[Table]:
    """A row for each test row, if there were any."""
    flips = sweep.replacement and sweep.replacement.flips
    if not flips:
        return []
    changed = set(flips.rows)
    tied = set(flips.tied)
    rows = [[str(row + 1), str(int(row in changed)), str(int(row in tied))] for row in range(flips.tested)]
    return [Table("test-rows", [["Test row", "Changes", "Ties"], *rows])]


def _changed(flips: Flips) -> str:
    if not flips.rows:
        return ""
    named = ", ".join(str(row + 1) for row in flips.rows[:LISTED])
    others = len(flips.rows) - LISTED
    return f"The test rows that change: {named}{f' and {others:,} more' * (others > 0)}. {COUNTING}"
