"""The form that every format is read into: columns that know their place in the file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mhtl_cvx.data import cells as cell_text
from mhtl_cvx.data.cells import canonical, quoted, spell
from mhtl_cvx.errors import InputError

LISTED_COLUMNS = 15
"""How many names an error lists."""


@dataclass(frozen=True)
class Reading:
    """How to read a file. None means "work it out"."""

    label: str | None = None
    features: str | None = None
    sheet: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    matrix: bool = False
    """Whether the file holds a matrix, not labelled data."""
    check_size: Callable[[int, int], None] | None = None
    """Told roughly how many rows and features there are, before the slow work of reading them."""


@dataclass(eq=False)
class Column:
    """One column. `values` is NaN where a cell is missing or not a number."""

    position: int
    """Among the file's own columns, from 1."""
    name: str
    values: np.ndarray
    cells: Sequence[str] | None = None
    """The text of each cell, unless the file stores numbers."""
    fault: tuple[int, str] | None = None
    """A row, and why the numbers cannot be trusted there. It matters only if the column is used."""

    @property
    def title(self) -> str:
        """The column as a message names it."""
        if not self.position:
            return f"variable {quoted(self.name)}"
        return f"column {self.position}" + (f" ({quoted(self.name)})" if self.name else "")

    def cell(self, row: int) -> str:
        return spell(float(self.values[row])) if self.cells is None else self.cells[row]

    @cached_property
    def words(self) -> np.ndarray:
        """Which cells hold something other than a number or a missing value."""
        found = np.zeros(len(self.values), dtype=bool)
        if self.cells is not None:
            for row in np.flatnonzero(np.isnan(self.values)).tolist():
                found[row] = not cell_text.is_missing(self.cells[row])
        return found

    @cached_property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values) & ~self.words

    @cached_property
    def distinct(self) -> int:
        """How many different values there are, missing ones aside."""
        if self.cells is not None and self.words.any():
            return len(set(self.cells) - {self.cells[row] for row in np.flatnonzero(self.missing).tolist()})
        return len(np.unique(self.values[~self.missing]))

    @cached_property
    def kind(self) -> str:
        """What most cells hold: "whole" or "real" numbers, "truth" values, "date", "text", or "empty"."""
        numbers = self.values[~np.isnan(self.values)]
        if self.words.sum() > len(numbers):
            return "date" if cell_text.DATE.fullmatch(self.cell(int(self.words.argmax()))) else "text"
        if not len(numbers):
            return "empty"
        if self.cell(int((~np.isnan(self.values)).argmax())).lower() in cell_text.TRUTH_VALUES:
            return "truth"
        return "whole" if (numbers == np.round(numbers)).all() else "real"


@dataclass
class Table:
    """The columns of a file, and what the reader has to say about them."""

    columns: list[Column]
    lines: Sequence[int]
    """Where each row is in the file, from 1."""
    format: str
    line_word: str = "line"
    label: Column | None = None
    """The labels, where the format itself says which they are."""
    index: Column | None = None
    """The column of row names that pandas and R write."""
    header_unsure: bool = False
    """Whether the first row was taken as data only for want of a sign that it is a header."""
    remarks: list[str] = field(default_factory=list)
    """Choices to record."""
    doubts: list[str] = field(default_factory=list)
    """Choices to warn about."""

    def place(self, row: int, column: Column) -> str:
        return f"{self.line_word} {self.lines[row]}, {column.title}"

    def find(self, wanted: str, option: str) -> Column:
        """The column that a user means by a name, "first", "last" or a position."""
        named = self._named(wanted)
        if len(named) > 1:
            positions = " and ".join(str(column.position) for column in named)
            raise InputError(f"{option} {wanted}: columns {positions} have that name. Give a position.")
        placed = self._placed(wanted)
        if named and placed not in (None, named[0]):
            self.doubts.append(f"{option} {wanted} is taken as a name, not a position: {named[0].title}.")
        if named:
            return named[0]
        if placed:
            return placed
        names = [column.name for column in self.columns if column.name]
        more = ", …" * (len(names) > LISTED_COLUMNS)
        choices = f"one of {', '.join(map(quoted, names[:LISTED_COLUMNS]))}{more}, or " if names else ""
        raise InputError(
            f"{option} {wanted}: there is no such column. Give {choices}first, last, "
            f"or a position from 1 to {self.columns[-1].position}."
        )

    def handle(self, column: Column) -> str:
        """What to type after `--label` or `--drop` to mean `column`."""
        if re.fullmatch(r"\w[\w.-]*", column.name) and self._named(column.name) == [column]:
            return column.name
        if self._named(str(column.position)) and column.name:
            return quoted(column.name)
        return str(column.position)

    def _named(self, wanted: str) -> list[Column]:
        name = canonical(wanted.strip())
        exact = [column for column in self.columns if column.name and column.name == name]
        return exact or [c for c in self.columns if c.name and c.name.casefold() == name.casefold()]

    def _placed(self, wanted: str) -> Column | None:
        ends = {"first": self.columns[0], "last": self.columns[-1]}
        return ends.get(wanted) or next((c for c in self.columns if str(c.position) == wanted), None)
