"""Rows that lack a value, and the advice about them that loses least."""

from __future__ import annotations

import shlex

import numpy as np

from mhtl_cvx.data.cells import Missing, quoted
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import LISTED_COLUMNS, Frame
from mhtl_cvx.data.options import Options
from mhtl_cvx.errors import InputError


def complete_rows(
    frame: Frame, features: list[Column], label: Column | None, options: Options, *, droppable: bool
) -> np.ndarray:
    """Which rows have every value. Without `--drop-missing`, all must.

    The advice names features to leave out only if they are `droppable`.
    """
    list_option = options.list_option
    gaps = {column: column.unnamed if column.encoded else column.missing for column in features}
    gaps |= {label: label.unnamed} if label else {}
    for column, absent in gaps.items():
        if absent.all() and (droppable or column is label):
            remedy = (
                "Name other labels with --label" if column is label else f"Give --drop {frame.handle(column)}"
            )
            raise InputError(f"{column.title} has no values. {remedy}.{_why(column, 0)}")
    incomplete = np.any(list(gaps.values()), axis=0)
    if not incomplete.any():
        return ~incomplete
    count = f"{incomplete.sum()} of {len(incomplete)} rows"
    lost = _lost_classes(label, incomplete)
    loss = f", and with them every row of class {', '.join(map(quoted, lost[:LISTED_COLUMNS]))}" * bool(lost)
    advice = _advise_marks(gaps, label) + _advise_drops(frame, gaps, label) * droppable
    if not options.drop_missing:
        row = int(incomplete.argmax())
        column = next(column for column, absent in gaps.items() if absent[row])
        remedy = (
            f"{_advise_marks(gaps, label)} No row can be dropped with {list_option}, so fill the value in."
            if list_option
            else f"{advice} {'Or give' if advice else 'Give'} --drop-missing to leave out the {count} that "
            f"lack a value{loss}."
        )
        raise InputError(_gap(frame, row, column) + remedy)
    if incomplete.all():
        remedy = " Leave out the emptiest columns with --drop." if droppable else " Fill the values in."
        raise InputError(f"every row lacks a value.{advice or remedy}")
    frame.doubts.append(f"{count} lack a value and were dropped{loss}.{advice}")
    return ~incomplete


def lacking_rows(piece: Frame, columns: list[Column], *, drop_missing: bool) -> np.ndarray:
    """Which rows of a piece of a long file lack a number. Unless `drop_missing` is set, none may."""
    lacking = np.zeros(len(piece.lines), dtype=bool)
    for column in columns:
        lacking |= column.missing
    if lacking.any() and not drop_missing:
        row = int(lacking.argmax())
        column = next(column for column in columns if column.missing[row])
        raise InputError(f"{_gap(piece, row, column)} Give --drop-missing to leave out such rows.")
    return lacking


def _gap(frame: Frame, row: int, column: Column) -> str:
    shown = quoted(column.cell(row)) if column.cell(row) else "an empty cell"
    return f"{frame.place(row, column)}: the value is missing ({shown}).{_why(column, row)}"


def _why(column: Column, row: int) -> str:
    cell = column.cell(row)
    return cell.why if isinstance(cell, Missing) else ""


def _lost_classes(label: Column | None, dropped: np.ndarray) -> list[str]:
    """The classes that have a row only among those `dropped`."""
    if label is None:
        return []
    named = np.flatnonzero(~label.unnamed).tolist()
    return sorted({label.key(row) for row in named} - {label.key(row) for row in named if not dropped[row]})


def _advise_marks(gaps: dict[Column, np.ndarray], label: Column | None) -> str:
    """A word such as NA may be sodium or North America, unless the file or the user has said."""

    def marks(column: Column) -> set[str]:
        cells = (column.cell(row) for row in np.flatnonzero(gaps[column]).tolist() if column.cells)
        return {cell for cell in cells if cell and not isinstance(cell, Missing)}

    named = [column for column in gaps if (column is label or column.encoded) and column.marked is None]
    words = {mark for column in named for mark in marks(column) if mark[0].isalpha()}
    if not words:
        return ""
    others = sorted({mark for column in gaps for mark in marks(column)} - words) or ["?"]
    options = " ".join(f"--missing {shlex.quote(mark)}" for mark in others)
    kind = "class" if label and words & marks(label) else "category"
    return f" If {quoted(min(words))} is a {kind}, give {options}."


def _advise_drops(frame: Frame, gaps: dict[Column, np.ndarray], label: Column | None) -> str:
    """The emptiest features, if they alone cost most of the rows or a whole class."""
    gappy = sorted((c for c in gaps if c is not label and gaps[c].any()), key=lambda c: -gaps[c].sum())
    unnamed = gaps[label] if label else np.zeros(len(frame.lines), bool)
    for count in range(min(len(gappy), len(gaps) - 1 - bool(label), LISTED_COLUMNS) + 1):
        left = np.any([unnamed, *(gaps[column] for column in gappy[count:])], axis=0)
        if 2 * (~left).sum() > (~unnamed).sum() and not _lost_classes(label, left):
            drops = " ".join(f"--drop {frame.handle(column)}" for column in gappy[:count])
            kept = f"{' --drop-missing' * bool(left.any())} to keep {(~left).sum()} of {len(left)} rows"
            return f" Give {drops}{kept}." if count else ""
    return ""
