"""A table as text, CSV, LaTeX or Markdown. Its first row is the header; its first column, users' text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence

from mhtl_cvx.report.validation import columns

Rows = Sequence[Sequence[str]]

FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that begins with one of these, unless an apostrophe comes first."""

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
GREEK += " pi rho sigma tau upsilon phi chi psi omega"

LATEX = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # At the start of a row, they would belong to the \\ before it.
    | {mark: f"${mark}$" for mark in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$", "−": "$-$"}
    | {mark: rf"$\{name}$" for mark, name in zip("αβγδεζηθικλμνξπρστυφχψω", GREEK.split(), strict=True)}
)


def as_text(rows: Rows) -> str:
    return columns([[one_line(cell) for cell in row] for row in rows])


def as_csv(rows: Rows) -> str:
    stream = io.StringIO()
    for name, *cells in rows:
        csv.writer(stream, lineterminator="\n").writerow([no_formula(name), *cells])
    return stream.getvalue().removesuffix("\n")


def no_formula(text: str) -> str:
    """Users' text, as a cell that a spreadsheet will not run."""
    return "'" * text.startswith(FORMULA_MARKS) + text.replace("\r", "\n")


def as_latex(rows: Rows) -> str:
    """A `tabular` that needs no package."""
    header, *body = (" & ".join(one_line(cell).translate(LATEX) for cell in row) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def as_markdown(rows: Rows) -> str:
    header, *body = (
        [re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(cell)) for cell in row] for row in rows
    )
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


TABLES: dict[str, Callable[[Rows], str]] = {
    "text": as_text,
    "csv": as_csv,
    "latex": as_latex,
    "markdown": as_markdown,
}
