"""A table as text, CSV, LaTeX or Markdown. Its first row is the header; its first column, users' text."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence

from mhtl_cvx.report.validation import columns

Rows = Sequence[Sequence[str]]

FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that begins with one of these, unless an apostrophe comes first."""

NUMBER = re.compile(r"-?([0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?|inf)")

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
GREEK += " pi rho sigma tau upsilon phi chi psi omega"

CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"

LATEX = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # At the start of a row, they would belong to the \\ before it.
    | {mark: f"${mark}$" for mark in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$", "−": "$-$"}
    | {"‖": r"$\|$", "√": r"$\surd$", "′": "$'$", "…": r"\ldots{}", "⪰": r"$\succeq$"}
    | {mark: f"$^{plain}$" for mark, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹ⁱʲ", "0123456789ij", strict=True)}
    | {mark: f"$_{plain}$" for mark, plain in zip("₀₁₂₃₄₅₆₇₈₉ᵢⱼ", "0123456789ij", strict=True)}
    | {mark: rf"$\{name}$" for mark, name in zip("ΓΔΘΛΞΠΣΥΦΨΩ", CAPITAL_GREEK.split(), strict=True)}
    | {mark: rf"$\{name}$" for mark, name in zip("αβγδεζηθικλμνξπρστυφχψω", GREEK.split(), strict=True)}
)

PLAIN_LETTERS = "ßæÆøØœŒłŁ–—‘’“”°µ£€±·§"
"""Beyond ASCII and the accented letters, pdflatex sets these with no package."""

PLAIN_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
"""And these accents, on the Latin letters up to `LAST_ACCENTED`. The ogonek needs another font encoding."""

LAST_ACCENTED = "ž"


def numeric_columns(rows: Rows) -> list[bool]:
    """Whether each column holds only numbers and empty cells, below its header."""
    return [all(NUMBER.fullmatch(cell) for cell in cells if cell) for _, *cells in zip(*rows, strict=True)]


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


def as_latex(rows: Rows, right: Sequence[bool] | None = None) -> str:
    """A `tabular` that needs no package. `right` flags the right-aligned columns: all but the first."""
    header, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in rows)
    alignment = "".join("r" if flag else "l" for flag in right or _all_but_first(rows))
    begin = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _latex_cell(text: str) -> str:
    """A character that would stop pdflatex is written as its code point."""

    def is_known(character: str) -> bool:
        if character.isascii() or ord(character) in LATEX or character in PLAIN_LETTERS:
            return True
        parts = unicodedata.normalize("NFD", character)
        return character <= LAST_ACCENTED and parts[0].isascii() and set(parts[1:]) <= set(PLAIN_ACCENTS)

    composed = unicodedata.normalize("NFC", one_line(text))
    known = (character if is_known(character) else f"<U+{ord(character):04X}>" for character in composed)
    return "".join(known).translate(LATEX)


def as_markdown(rows: Rows, right: Sequence[bool] | None = None) -> str:
    header, *body = (
        [re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(cell)) for cell in row] for row in rows
    )
    rule = ["---:" if flag else "---" for flag in right or _all_but_first(rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def _all_but_first(rows: Rows) -> list[bool]:
    return [column > 0 for column in range(len(rows[0]))]


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


TABLES: dict[str, Callable[[Rows], str]] = {
    "text": as_text,
    "csv": as_csv,
    "latex": as_latex,
    "markdown": as_markdown,
}
