"""Columns of text as numbers. The file as a whole says whether 1,234 is about one or about a thousand."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mhtl_cvx.data.cells import quoted, read_number
from mhtl_cvx.data.inference.column import Column

SYMBOLS = {"point": ".", "comma": ","}
NOT_PLAIN = re.compile(r"[^0-9eE+\-.]")
LOCAL_DELIMITERS = (";", "\t", "")
"""Where a spreadsheet may have written 1.200 for 1200. The empty one stands for a workbook."""

ASK = "Give --decimal point or --decimal comma"
ASK_TO_REWRITE = "Write it so that it reads one way only, such as 1200 or 1.2000"


class Columns(NamedTuple):
    columns: list[Column]
    doubts: list[str]
    """Warnings about the decimal mark."""
    decimal: str | None
    """The mark, if the user or a number settles it."""


def read_column(position: int, name: str, cells: Sequence[str]) -> Column:
    """A column of a format whose decimal mark is always the point."""
    return read_columns([(position, name, cells)], decimal="point").columns[0]


def read_columns(
    texts: Sequence[tuple[int, str, Sequence[str]]],
    *,
    decimal: str | None,
    delimiter: str = "",
    takes_options: bool = True,
) -> Columns:
    """A column for each (position, name, cells)."""
    proofs = [{} if decimal else _proofs(cells) for _, _, cells in texts]
    in_file = {mark for proof in proofs for mark in proof}
    ask = ASK if takes_options else ASK_TO_REWRITE
    columns, doubts = [], []
    for (position, name, cells), proof in zip(texts, proofs, strict=True):
        mark, fault = decimal or _only(in_file), None
        if mark is None:
            mark, fault, doubt = _choose_mark(cells, proof, mixed=bool(in_file), delimiter=delimiter, ask=ask)
            doubts += doubt
        elif not decimal and not proof and _all_grouped(cells, mark):
            doubts.append(
                f"{quoted(cells[0])} in column {position} is read with a thousands separator, because "
                f"another column has a decimal {mark}. {ask}."
            )
        values, clash = _values(cells, mark)
        columns.append(Column(position, name, values, cells, fault or clash))
    return Columns(columns, doubts[:1], decimal or _only(in_file))


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _proofs(cells: Sequence[str]) -> dict[str, int]:
    """For each decimal mark, the first row that cannot be read with the other."""
    joined = "".join(cells)
    possible = 2 if NOT_PLAIN.search(joined) or _has_two_points(cells) else int("." in joined)
    proofs: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if len(proofs) == possible:
            break
        number = read_number(cell)
        if number and None in number:
            proofs.setdefault("comma" if number.point is None else "point", row)
    return proofs


def _has_two_points(cells: Sequence[str]) -> bool:
    return re.search(r"\.\d{3}\.", " ".join(cells)) is not None


def _choose_mark(
    cells: Sequence[str], proofs: dict[str, int], *, mixed: bool, delimiter: str, ask: str
) -> tuple[str, tuple[int, str] | None, list[str]]:
    """A column's mark when the file shows both or neither; a fault if unsafe; warnings if likely."""
    if len(proofs) == 2:
        other = quoted(cells[proofs["point"]])
        return "point", (proofs["comma"], f"has a decimal comma, but {other} has a point. Use one mark"), []
    own = _only(set(proofs))
    joined = "".join(cells)
    open_rows = [row for row, cell in enumerate(cells) if _is_open(cell)] if re.search("[.,]", joined) else []
    unsafe = [row for row in open_rows if own is None or SYMBOLS[own] not in cells[row]]
    if not unsafe:
        return own or "point", None, []
    seen = "comma" if any("," in cells[row] for row in unsafe) else "point"
    row = next(row for row in unsafe if SYMBOLS[seen] in cells[row])
    if mixed or _may_be_thousands([cells[row] for row in unsafe], cells, seen, delimiter):
        return seen, (row, f"may have a decimal {seen} or a thousands separator. {ask}"), []
    doubt = f"{quoted(cells[row])} is read with a decimal {seen}, not a thousands separator. {ask}."
    return seen, None, [doubt] if delimiter in LOCAL_DELIMITERS else []


def _is_open(cell: str) -> bool:
    number = read_number(cell)
    return number is not None and None not in number and number.point != number.comma


def _all_grouped(cells: Sequence[str], mark: str) -> bool:
    """Whether every cell could as well have three decimals after the other mark."""
    return all(_is_open(cell) and SYMBOLS[mark] not in cell for cell in cells)


def _may_be_thousands(unsure: list[str], cells: Sequence[str], seen: str, delimiter: str) -> bool:
    if seen == "comma":
        # Semicolons separate the fields where the comma is the decimal mark.
        return delimiter != ";" or any("." in cell for cell in unsure)
    # A writer that keeps the zeros of 1.200 as decimals would not write 980 bare.
    bare = any(cell.lstrip("-").isdigit() and cell != "0" for cell in cells)
    return delimiter in LOCAL_DELIMITERS and bare and any(cell.endswith("0") for cell in unsure)


def _values(cells: Sequence[str], mark: str) -> tuple[np.ndarray, tuple[int, str] | None]:
    """The numbers, NaN where there is none, and a fault if their units differ."""
    joined = "".join(cells)
    if not NOT_PLAIN.search(joined) and (mark == "point" or "." not in joined):
        try:
            return np.array([float(cell or "nan") for cell in cells]), None
        except ValueError:
            pass  # A date such as 2015-07-06 has only the characters of a number.
    values = np.full(len(cells), math.nan)
    units: dict[str, int] = {}
    fault = None
    for row, cell in enumerate(cells):
        if (number := read_number(cell)) is None:
            continue
        value = getattr(number, mark)
        if value is None:
            fault = fault or (row, f"is not a number with a decimal {mark}. Check --decimal")
        values[row] = math.nan if value is None else value
        units.setdefault(number.unit, row)
    if len(units) > 1 and fault is None:
        first, second = list(units.values())[:2]
        fault = second, f"is not in the same unit as {quoted(cells[first])}. Write the column one way"
    return values, fault
