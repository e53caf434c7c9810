"""Every pair of an explanation as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator

from mhtl_cvx.explanation import Explanation
from mhtl_cvx.report.tables import no_formula


def pairs_csv(explanation: Explanation, progress: Callable[[str], None]) -> Iterator[str]:
    """The file's text, a block of pairs at a time."""
    problem = explanation.solution.problem
    done = 0
    labels = None if problem.y is None else [_cell(str(label)) for label in problem.y.tolist()]
    for pairs in explanation.blocks():
        progress(f"writing the pairs, {10 * (10 * done // len(problem.terms))}%")
        columns = pairs.columns() | {"similar": pairs.similar.astype(int).tolist()}
        if labels is not None:
            columns |= {f"label_{end}": [labels[row] for row in columns[end]] for end in "ij"}
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerows([] if done else [columns])
        writer.writerows(zip(*columns.values(), strict=True))
        done += len(pairs)
        yield stream.getvalue()


def _cell(label: str) -> str:
    """A label such as -1 is a number to a spreadsheet, and stays as it is."""
    if re.fullmatch(r"[+-][0-9]+(\.[0-9]+)?", label):
        return label
    return no_formula(label.encode(errors="replace").decode())
