"""The tables and the figures of a stability report as files, for a paper."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator, Sequence

import matplotlib
from matplotlib.figure import Figure

from mhtl_cvx.report.stability.parts import Report, Table
from mhtl_cvx.report.stability.pictures import Picture
from mhtl_cvx.report.tables import NUMBER, as_latex, as_markdown, no_formula, numeric_columns

FORMULAS = {r"L\_D": "$L_D$", r"L\_T": "$L_T$", r"M\_S": "$M_S$", "M{*}": "$M^*$"}
"""The report's own symbols, as `as_latex` escapes them and as a paper sets them."""


def files(report: Report, drawn: Sequence[Picture], kind: str) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each. `kind` is a key of `KINDS`."""
    suffix, write = KINDS[kind]
    for table in report.tables:
        # A file name can hold bytes that are not text.
        yield f"table-{table.name}{suffix}", write(table).encode(errors="replace")
    for picture in drawn:
        yield f"figure-{picture.name}.pdf", _pdf(picture.figure)


def _csv(table: Table) -> str:
    stream = io.StringIO()
    rows = ([cell if NUMBER.fullmatch(cell) else no_formula(cell) for cell in row] for row in table.rows)
    csv.writer(stream, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def _latex(table: Table) -> str:
    def typeset(cell: str) -> str:
        return f"−{cell[1:]}" if cell.startswith("-") and NUMBER.fullmatch(cell) else cell

    rows = [[*map(typeset, row)] for row in table.rows]
    latex = as_latex(rows, numeric_columns(table.rows))
    if not table.has_users_text:
        for escaped, formula in FORMULAS.items():
            latex = latex.replace(escaped, formula)
    return latex + "\n"


def _markdown(table: Table) -> str:
    return as_markdown(table.rows, numeric_columns(table.rows)) + "\n"


def _pdf(figure: Figure) -> bytes:
    stream = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Many publishers refuse the default, Type 3.
        figure.savefig(stream, format="pdf", metadata={"CreationDate": None})
    return stream.getvalue()


KINDS: dict[str, tuple[str, Callable[[Table], str]]] = {
    "csv": (".csv", _csv),
    "latex": (".tex", _latex),
    "markdown": (".md", _markdown),
}
"""The suffix and the writer for each value of --tables."""
