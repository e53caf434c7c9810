"""Which row of a file of labels goes with which row of the data."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.data.cells import quoted
from mhtl_cvx.data.inference import identifiers, names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.errors import InputError


def names_rows(frame: Frame, column: Column) -> bool:
    return column is frame.index or names.is_identifier(column.name)


def find_identifier(frame: Frame, data: Frame) -> Column:
    """The column that is named as the identifier of `data` is, or else the one with most of its values."""
    assert data.identifier is not None
    name = data.identifier.name
    named = [column for column in frame.columns if name and column.name.casefold() == name.casefold()]
    column = max(named or frame.columns, key=lambda column: identifiers.count_known(column, data))
    if len(frame.columns) < 2 or not (named or identifiers.count_known(column, data)):
        raise InputError(
            f"--id joins it to DATA, so it needs a column of labels and one of identifiers such as "
            f"{quoted(data.identifier.cell(0))}. If its labels are in the order of DATA's rows, give --drop "
            "in place of --id."
        )
    return column


def rows_for(data: Frame, frame: Frame, identifier: Column) -> np.ndarray:
    """For each row of `data`, the row of `frame` that has its identifier."""
    assert data.identifier is not None
    identifiers.index_rows(frame, identifier)
    order = np.full(len(data.lines), -1)
    order[identifiers.rows_named(frame, identifier, data)] = np.arange(len(frame.lines))
    if (order < 0).any():
        row = int(order.argmin())
        raise InputError(
            f"there is no label for the identifier {quoted(data.identifier.cell(row))}, in {data.line_word} "
            f"{data.lines[row]} of DATA. Add one, or delete that row."
        )
    return order


def check_order(frame: Frame, columns: list[Column], data: Frame) -> None:
    """Without `--id`, labels go with rows by their order, so what names the rows in both files must agree."""
    for ours in columns:
        unique = ours.distinct == len(frame.lines)
        if not unique and not names_rows(frame, ours):
            continue
        held = {ours.key(row) for row in range(len(frame.lines))}
        for theirs in data.columns:
            rows = range(len(theirs.values))
            row = next((row for row in rows if ours.key(row) != theirs.key(row)), None)
            if row is None:
                continue
            shuffled = unique and all(theirs.key(k) in held for k in rows) and theirs.distinct == len(rows)
            same_name = ours.name.casefold() == theirs.name.casefold()
            found = (
                f"{frame.place(row, ours)} has {quoted(ours.cell(row))} where the data have "
                f"{quoted(theirs.cell(row))}"
            )
            join = f"--id {data.handle(theirs)}"
            both_name_rows = names_rows(frame, ours) and names_rows(data, theirs)
            if same_name and (both_name_rows or (shuffled and ours.name)):
                raise InputError(f"{found}. Give {join} to join the files, or put them in the same order.")
            if shuffled or (same_name and ours.name):
                frame.doubts.append(f"{found}, but the labels are taken in order. To join them, give {join}.")
