"""Rows of cells, and what tells a row of data from the others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from mhtl_cvx.data.cells import is_missing, is_number, is_word
from mhtl_cvx.errors import InputError

COMMENT = re.compile(r"(#+|%+|//)\s*")

SAMPLED_ROWS = 200
SAMPLED_CELLS = 10_000
FEWEST_SAMPLED_ROWS = 12
"""The shape of a table is judged from its last rows, far from any title."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def length(self) -> int:
        """The number of cells, trailing empty ones aside."""
        length = len(self.cells)
        while length and not self.cells[length - 1]:
            length -= 1
        return length

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class RaggedError(InputError):
    """The rows differ in length, so perhaps they were split at the wrong separator."""


@dataclass
class Layout:
    """`body` holds the data. `names` is empty where there is no header."""

    body: list[Row]
    names: list[str] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(row.length for row in [Row(0, self.names), *self.body])


def sample_size(width: int) -> int:
    return max(FEWEST_SAMPLED_ROWS, min(SAMPLED_ROWS, SAMPLED_CELLS // max(width, 1)))


class Shape:
    """What the rows of data look like."""

    def __init__(self, rows: list[Row]) -> None:
        plain = [row for row in rows if not COMMENT.match(row.cells[0])]
        sample = _with_numbers(plain) or _with_numbers(rows)
        if not sample:
            raise InputError(
                "no table of numbers was found. Features must be plain numbers; "
                "if the separator is unusual, give --delimiter."
            )
        self.cells = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        self.width = Counter(row.length for row in sample).most_common(1)[0][0]
        numbers = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_number(cell))
        words = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_word(cell))
        self.numeric = {k for k in numbers if numbers[k] > words[k] and k < self.cells}
        self.rows = rows
        self._by_cell: dict[int, dict[str, list[Row]]] = {}

    def tally(self, row: Row) -> tuple[int, int]:
        """How many numbers `row` has where numbers belong, and how many words."""
        whole = self.width <= len(row.cells) and row.length <= self.cells
        cells = [row.cells[k] for k in self.numeric if k < len(row.cells)] if whole else row.cells
        return sum(map(is_number, cells)), sum(map(is_word, cells))

    def is_clean(self, row: Row) -> bool:
        numbers, words = self.tally(row)
        return len(row.cells) >= self.width and not words and 2 * numbers > len(self.numeric)

    def is_data(self, row: Row) -> bool:
        """Whether `row` is data, though perhaps damaged. Such a row is never skipped in silence."""
        numbers, words = self.tally(row)
        if numbers > words or (
            numbers == words and (len(row.filled) == self.width or is_number(row.cells[0]))
        ):
            return True
        labels = [k for k in range(min(row.length, self.width)) if k not in self.numeric and row.cells[k]]
        return (
            len(row.filled) > 1
            and (numbers > 0 or self.fits(row))
            and any(self.recurs(row, k) for k in labels)
        )

    def recurs(self, row: Row, k: int) -> bool:
        """Whether cell `k` of `row` is also in a row of data, as a label would be."""
        if k not in self._by_cell:
            self._by_cell[k] = defaultdict(list)
            for other in self.rows:
                self._by_cell[k]["".join(other.cells[k : k + 1])].append(other)
        same = self._by_cell[k][row.cells[k]][-FEWEST_SAMPLED_ROWS:]
        return any(other.cells != row.cells and self.is_clean(other) for other in same)

    def is_comment(self, row: Row) -> bool:
        mark = COMMENT.match(row.cells[0])
        if mark is None or is_missing(row.cells[0]):
            return False
        # "#7" may be a name and "#ff0000" a label, but not where the first column holds numbers.
        glued = mark.end() == len(mark[1]) < len(row.cells[0])
        return not (glued and 0 not in self.numeric and self.is_clean(row))

    def fits(self, row: Row) -> bool:
        """Whether `row` has a name for most columns, and none to spare."""
        enough = 2 * len(row.filled) > max(len(self.numeric), min(self.width, 2))
        return enough and self.width <= len(row.cells) and row.length <= self.cells


def _with_numbers(rows: list[Row]) -> list[Row]:
    """The last rows that hold a number, last first."""
    found: list[Row] = []
    for row in reversed(rows):
        if any(map(is_number, row.cells)):
            found.append(row)
            if len(found) >= sample_size(len(row.cells)):
                break
    return found
