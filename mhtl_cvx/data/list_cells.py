"""A cell of text that is a list of numbers, as JSON, Python, NumPy and PostgreSQL write one."""

from __future__ import annotations

import re

BRACKETED = re.compile(
    r"(?:array\(|tensor\(|c(?=\())?[\[({]\[?(?P<items>[^\[\](){}]*+)\]?[\])}](?:(?:,[^()]*+)?\))?"
)
"""Such as [1, 2], [[1 2]], {1,2}, c(1, 2) or array([1., 2.], dtype=float32)."""

NUMPY_SCALAR = re.compile(r"np\.\w++\(([^()]*+)\)")
"""Since NumPy 2, `list(array)` prints each item as np.float32(0.5)."""

ACCOUNTING = re.compile(r"\(\d{1,3}(,\d{3})+(\.\d+)?\)")
"""(1,234) is a negative amount."""

ABSENT = ("None", "null", "NULL", "NA")
ELLIPSIS = "..."
NUMBER = r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|(?i:nan|inf(?:inity)?))"
ITEM = re.compile("|".join([NUMBER, *ABSENT, re.escape(ELLIPSIS)]), re.ASCII)

FEWEST_BRACKETED = 2
"""R prints [1] in front of a row, and (5) is a negative amount."""

FEWEST_BARE = 3
"""Two numbers without brackets are as likely to be a range, or feet and inches."""


def _brackets(cell: str) -> re.Match[str] | None:
    if not cell.endswith(("]", ")", "}")) or ACCOUNTING.fullmatch(cell):
        return None
    return BRACKETED.fullmatch(NUMPY_SCALAR.sub(r"\1", cell))


def items(cell: str) -> list[str]:
    """What is between the semicolons, commas or blanks of `cell`, within any brackets."""
    match = _brackets(cell)
    inside = match["items"] if match else cell
    for mark in ";,":
        if mark in inside:
            return [item.strip() for item in inside.split(mark)]
    return inside.split()


def are_numbers(found: list[str]) -> bool:
    return all(map(ITEM.fullmatch, found))


def is_bracketed(cell: str) -> bool:
    """Whether `cell` is a list of numbers in brackets."""
    return _brackets(cell) is not None and is_list(cell)


def is_list(cell: str) -> bool:
    """Whether `cell`, which is no number, is a list of them, with brackets or without."""
    found = items(cell)
    return len(found) >= (FEWEST_BRACKETED if _brackets(cell) else FEWEST_BARE) and are_numbers(found)
