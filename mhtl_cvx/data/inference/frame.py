"""A table once it is understood: columns of values that know their place in the file."""

from __future__ import annotations

import re
import shlex
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from mhtl_cvx.data.cells import canonical, quoted
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.rows import Layout
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import PathLike

LISTED_COLUMNS, MOST_WARNINGS = 15, 30
"""How many names an error lists."""


@dataclass
class Frame:
    """The columns of a file, and what the reader has to say about them."""

    columns: list[Column]
    lines: Sequence[int]
    """Where each row is in the file, from 1."""
    format: str
    line_word: str = "line"
    labels: list[Column] = field(default_factory=list)
    """The labels, where the file itself says which they are."""
    unused: dict[Column, str] = field(default_factory=dict)
    """The columns that the file declares to be no features, with the reason."""
    index: Column | None = None
    """The column of row names that pandas and R write."""
    identifier: Column | None = None
    """The column or the variable that `--id` names."""
    rows_by_id: dict[str, int] = field(default_factory=dict)
    trimmed: bool = False
    """Whether the format loses columns of zeros at either end."""
    header_unsure: bool = False
    """Whether the first row was taken as data only for want of a sign that it is a header."""
    layout: Layout | None = None
    """How rows of cells were sorted, for the later pieces of a long file."""
    decimal: str | None = None
    """The decimal mark, if the user or a number settles it."""
    remarks: list[str] = field(default_factory=list)
    """Choices to record."""
    doubts: list[str] = field(default_factory=list)
    """Choices to warn about."""

    def warn(self, path: PathLike) -> None:
        """Issue the warnings gathered so far."""
        if (more := len(self.doubts) - MOST_WARNINGS) > 1:  # Some come once for each column.
            self.doubts[MOST_WARNINGS:] = [f"{more:,} more warnings are not shown."]
        self.doubts[:] = dict.fromkeys(self.doubts)
        while self.doubts:
            warnings.warn(f"{path}: {self.doubts.pop(0)}", MhtlWarning, stacklevel=3)

    def place(self, row: int, column: Column) -> str:
        if column.lines is not None:
            where = f"line {column.lines[row]}"
        else:
            where = f"label {row + 1}" if column.file else f"{self.line_word} {self.lines[row]}"
        return f"{where}, {column.title}"

    def find(self, wanted: str, option: str) -> Column:
        """The column that a user means by a name, "first", "last" or a position."""
        named = self._named(wanted)
        if len(named) > 1:
            positions = " and ".join(str(column.position) for column in named[:LISTED_COLUMNS])
            positions += " and more" * (len(named) > LISTED_COLUMNS)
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
            f"or a position from 1 to {max(column.position for column in self.columns)}."
        )

    def handle(self, column: Column) -> str:
        """What to type after `--label` or `--drop` to mean `column`."""
        if not column.position:
            return shlex.quote(column.name)
        if column.item is not None:
            return str(column.position)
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
