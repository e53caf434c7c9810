"""What `formats` hands to `inference`: the content of a file, and all that the file declares about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mhtl_cvx.data.cells import COMMENT, Identifier

Declared = Literal["", "number", "text", "date", "list", "other"]
"""A list is one of numbers. The cells of a column of another type hold only the name of that type."""


class Field(NamedTuple):
    """A column that the file itself sets apart."""

    name: str
    values: np.ndarray | Sequence[str]
    declared: Declared = ""
    categories: tuple[str, ...] = ()
    """The values that it may take, if the file lists them."""
    role: Literal["", "label", "unused", "index"] = ""
    verbatim: bool = False
    """Whether its text is never a number, even as a label."""
    lists: Sequence[np.ndarray] | None = None
    """The numbers of each row, if it is declared to hold lists."""


class Fields(NamedTuple):
    columns: list[Field]
    lines: Sequence[int]
    """Where each row is in the file, from 1."""
    trimmed: bool = False
    """Whether the format loses columns of zeros at either end."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    quoted: bool = False
    """Whether the first cell was in quotation marks."""

    @property
    def length(self) -> int:
        """The number of cells, trailing empty ones aside."""
        length = len(self.cells)
        while length and not self.cells[length - 1]:
            length -= 1
        return length

    @property
    def is_marked(self) -> bool:
        """Whether it begins as a comment does."""
        return bool(COMMENT.match(self.cells[0])) and not isinstance(self.cells[0], Identifier)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Grid(NamedTuple):
    """Rows of cells, none of them empty, with nothing to say which are titles, names or data."""

    rows: list[Row]
    separator: str = ""
    """What was between the cells of a text. A space stands for any run of blanks."""
    margin: int = 0
    """How many empty columns come before the first cell."""
    others: Callable[[], Iterable[Table]] = tuple
    """Other ways to split the same lines."""


@dataclass(frozen=True)
class Unreadable:
    """A variable that is an error only if it is needed."""

    reason: str


Variables = dict[str, np.ndarray | Unreadable]
"""Named arrays. A file that is one array gives it the empty name."""


class Table(NamedTuple):
    format: str
    """As the summary shows it."""
    content: Fields | Grid | Variables
    line_word: str = "line"
    remarks: tuple[str, ...] = ()
    """What the reader passed over."""
