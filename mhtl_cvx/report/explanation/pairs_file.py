"""Every term of an explanation as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator

from mhtl_cvx.explanation import Explanation, Pairs
from mhtl_cvx.report.explanation.words import noun
from mhtl_cvx.report.tables import no_formula, printable


def pairs_csv(explanation: Explanation, progress: Callable[[str], None]) -> Iterator[str]:
    """The file's text, a block of terms at a time.

    Where the statuses are not proven of the optimum, a last column says so, since the file travels alone.
    """
    problem = explanation.solution.problem
    done = 0
    labels = None if problem.y is None else [_cell(str(label)) for label in problem.y.tolist()]
    for terms in explanation.blocks():
        progress(f"writing the {noun(problem)}s, {10 * (10 * done // len(problem.terms))}%")
        columns = terms.columns()
        if isinstance(terms, Pairs):
            columns["similar"] = terms.similar.astype(int).tolist()
        if labels is not None:
            columns |= {f"label_{end}": [labels[row] for row in columns[end]] for end in terms.ends}
        if explanation.status_of == "M":
            columns["status_of"] = ["M"] * len(terms)
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerows([] if done else [columns])
        writer.writerows(zip(*columns.values(), strict=True))
        done += len(terms)
        yield stream.getvalue()


def _cell(label: str) -> str:
    """A label such as -1 is a number to a spreadsheet, and stays as it is."""
    if re.fullmatch(r"[+-][0-9]+(\.[0-9]+)?", label):
        return label
    return no_formula(printable(label))
