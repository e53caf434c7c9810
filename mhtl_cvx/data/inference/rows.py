"""Rows of cells, and what tells a row of data from the others."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mhtl_cvx.data.cells import FEWEST_SAMPLED_ROWS, HEADER_ROWS, is_value, is_word, sample_size
from mhtl_cvx.data.table import Row
from mhtl_cvx.errors import InputError


class RaggedError(InputError):
    """The rows differ in length, so perhaps they were split at the wrong separator."""


@dataclass
class Layout:
    """`body` holds the data. `names` is empty where there is no header."""

    body: list[Row]
    shape: Shape | None = None
    names: list[str] = field(default_factory=list)
    skipped: list[Row] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(row.length for row in [Row(0, self.names), *self.body])

    def skip(self, message: str) -> None:
        """Record and warn that a line is left out."""
        self.remarks.append(message)
        self.doubts.append(f"{message}.")


class Shape:
    """What the rows of data look like. In a table of words, no column is `numeric`."""

    def __init__(self, rows: list[Row]) -> None:
        plain = [row for row in rows if not row.is_marked]
        worded = _of_words(plain)
        sample = worded or _with_numbers(plain) or _with_numbers(rows)
        if not sample:
            raise InputError(
                "no table of numbers was found. Features must be plain numbers; "
                "if the separator is unusual, give --delimiter."
            )
        self.cells = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        self.width = Counter(row.length for row in sample).most_common(1)[0][0]
        numbers = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_value(cell))
        words = Counter(k for row in sample for k, cell in enumerate(row.cells) if is_word(cell))
        self.numeric = {k for k in numbers if numbers[k] > words[k] and k < self.cells and not worded}
        self.rows = rows
        self._by_cell: dict[int, dict[str, list[Row]]] = {}

    def tally(self, row: Row) -> tuple[int, int]:
        """How many numbers `row` has where numbers belong, and how many words."""
        cells = (
            [row.cells[k] for k in self.numeric if k < len(row.cells)] if self.is_whole(row) else row.cells
        )
        return sum(map(is_value, cells)), sum(map(is_word, cells))

    def is_whole(self, row: Row) -> bool:
        return self.width <= len(row.cells) and row.length <= self.cells

    def is_clean(self, row: Row) -> bool:
        if not self.numeric:
            return self.is_whole(row) and len(row.filled) > 1
        numbers, words = self.tally(row)
        return len(row.cells) >= self.width and not words and 2 * numbers > len(self.numeric)

    def is_data(self, row: Row) -> bool:
        """Whether `row` is data, though perhaps damaged. Such a row is never skipped in silence."""
        numbers, words = self.tally(row)
        if numbers > words or (
            numbers == words and (len(row.filled) == self.width or is_value(row.cells[0]))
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

    def fits(self, row: Row) -> bool:
        """Whether `row` has a name for most columns, and none to spare."""
        enough = 2 * len(row.filled) > max(len(self.numeric), min(self.width, 2))
        corner = (
            row.cells[:1] == [""] and len(row.filled) == self.width - 1 > 0
        )  # Row names, then one column.
        return (enough or corner) and self.is_whole(row)


def _of_words(rows: list[Row]) -> list[Row]:
    """The last rows of the usual length, if they are most of the rows and mostly have no number."""
    last = rows[-sample_size(len(rows[-1].cells)) :] if rows else []
    usual = Counter(len(row.cells) for row in last).most_common(1)
    alike = [row for row in last if len(row.cells) == usual[0][0] and len(row.filled) > 1]
    worded = sum(any(map(is_word, row.cells)) and not any(map(is_value, row.cells)) for row in alike)
    enough = worded > HEADER_ROWS or worded == len(last) > 1
    return alike if enough and 2 * worded > len(last) else []


def _with_numbers(rows: list[Row]) -> list[Row]:
    """The last rows that hold a number, last first."""
    found: list[Row] = []
    for row in reversed(rows):
        if any(map(is_value, row.cells)):
            found.append(row)
            if len(found) >= sample_size(len(row.cells)):
                break
    return found
