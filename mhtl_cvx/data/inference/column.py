"""One column of a table: its values, its text, and what kind of thing they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mhtl_cvx.data import cells as cell_text
from mhtl_cvx.data.cells import MISSING_LABELS, Missing, Text, canonical, quoted, read_number, spell
from mhtl_cvx.data.list_cells import is_list
from mhtl_cvx.data.table import Declared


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
    declared: Declared = ""
    categories: tuple[str, ...] = ()
    """Those that the file declares."""
    marked: np.ndarray | None = None
    """Which cells are missing, if the file or the user says how that is marked."""
    encoded: bool = False
    """Whether each of its categories is to become a column."""
    verbatim: bool = False
    """Whether its classes or categories are compared as text, even if they read as numbers."""
    lists: Sequence[np.ndarray] | None = None
    """The numbers of each row, if the file stores lists."""
    item: int | None = None
    """Its place from 0, if it is made of one item of each list in the file's column."""
    offset: int = 0
    """How many more columns come before it than in the file, now that lists are columns."""
    file: str = ""
    """The name of its file, if that is not the data's."""
    lines: Sequence[int] | None = None
    """Where each row is in that file, if they were put in the data's order."""
    described: str = ""
    """What messages call it, if it is made from several of the file's columns."""

    @property
    def title(self) -> str:
        """The column as a message names it."""
        of_file = f" of {self.file}" * bool(self.file)
        if self.described:
            return self.described + of_file
        if not self.position:
            return f"variable {quoted(self.name)}"
        if self.name:
            return f"column {self.position} ({quoted(self.name)}){of_file}"
        return f"column {self.position}{'' if self.item is None else f'[{self.item}]'}{of_file}"

    @property
    def flat_position(self) -> int:
        """From 1, where a list counts as its items. Certificates record this."""
        return self.position + self.offset

    def cell(self, row: int) -> str:
        return spell(float(self.values[row])) if self.cells is None else self.cells[row]

    def key(self, row: int) -> str:
        """The cell as a class or a category. In a column of numbers, 1 and 1.0 are the same."""
        return spell(float(self.values[row])) if self._is_numeric else canonical(self.cell(row))

    def take(self, rows: np.ndarray) -> Column:
        """The column with these rows, in this order."""
        order = rows.tolist()
        fault = None
        if self.fault and self.fault[0] in order:
            fault = order.index(self.fault[0]), self.fault[1]
        return replace(
            self,
            values=self.values[rows],
            cells=None if self.cells is None else [self.cells[row] for row in order],
            marked=None if self.marked is None else self.marked[rows],
            fault=fault,
        )

    def mark_missing(self, marks: Sequence[str] | None) -> None:
        """Take only `marks` and empty cells as missing. None keeps the usual marks."""
        if marks is None:
            return
        numbers = [number.point for number in map(read_number, marks) if number and number.point is not None]
        self.marked = np.isin(self.values, [] if self.declared == "text" else numbers)
        if self.cells is None:
            self.cells = [spell(value) for value in self.values.tolist()] if self.marked.any() else None
            self.marked |= np.isnan(self.values)
        else:
            self.marked |= np.array([isinstance(c, Missing) or not c or c in marks for c in self.cells])
        self.values = np.where(self.marked, np.nan, self.values)

    @cached_property
    def missing(self) -> np.ndarray:
        """Which cells have no value, if the column is one of numbers."""
        found = np.isnan(self.values) if self.marked is None else self.marked
        if self.cells is not None and self.marked is None:
            for row in np.flatnonzero(found).tolist():
                found[row] = cell_text.is_missing(self.cells[row])
        return found

    @cached_property
    def unnamed(self) -> np.ndarray:
        """Which cells have no value, if the column is one of classes, where none and - are values."""
        if self.cells is None or self.marked is not None:
            return self.missing
        return np.array([isinstance(cell, Missing) or cell.lower() in MISSING_LABELS for cell in self.cells])

    @cached_property
    def words(self) -> np.ndarray:
        """Which cells hold something other than a number or a missing value."""
        return np.isnan(self.values) & ~self.missing

    @cached_property
    def _is_numeric(self) -> bool:
        plain = self.kind in ("whole", "real") and self.fault is None and not self.verbatim
        return plain and not self.has_codes and bool((np.abs(self.values[~self.unnamed]) < 2**53).all())

    @cached_property
    def has_codes(self) -> bool:
        """Whether a cell that the file marks as text is the same number as another, as "0117" is 117."""
        marked = {cell for cell in self.cells or () if isinstance(cell, Text)}
        first: dict[float, str] = {}
        for cell, value in zip(self.cells or (), self.values.tolist(), strict=True) if marked else ():
            other = first.setdefault(value, cell)
            if other != cell and (cell in marked or other in marked):
                return True
        return False

    @cached_property
    def holds_lists(self) -> bool:
        """Whether it is declared to hold lists of numbers, or is mostly words of which the first is one."""
        if self.declared or 2 * self.words.sum() <= (~self.missing).sum():
            return self.declared == "list"
        return is_list(self.cell(int(self.words.argmax())))

    @cached_property
    def distinct(self) -> int:
        """How many different values there are, missing ones aside."""
        if self.cells is not None and (self.words.any() or self.declared == "text"):
            return len(set(self.cells) - {self.cells[row] for row in np.flatnonzero(self.missing).tolist()})
        return len(np.unique(self.values[~self.missing]))

    @cached_property
    def kind(self) -> str:
        """As declared, or as most cells are: "whole", "real", "truth", "date", "text" or "empty".

        It is "list" if the cells are lists of numbers, and too different to be classes.
        """
        if self.declared not in ("", "number") and not self.missing.all():
            return self.declared
        if self.holds_lists and 2 * self.distinct > (~self.missing).sum():
            return "list"
        numbers = self.values[~np.isnan(self.values)]
        if self.words.sum() > len(numbers) and not self.declared:
            return "date" if cell_text.DATE.fullmatch(self.cell(int(self.words.argmax()))) else "text"
        if not len(numbers):
            return "empty"
        if self.cell(int((~np.isnan(self.values)).argmax())).lower() in cell_text.TRUTH_VALUES:
            return "truth"
        return "whole" if (numbers == np.round(numbers)).all() else "real"
