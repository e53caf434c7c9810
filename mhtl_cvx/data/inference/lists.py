"""A column whose cells are lists of numbers, as embeddings are kept, becomes a column for each item."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from mhtl_cvx.data import list_cells
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.limits import check_shape


def expand(frame: Frame, columns: Collection[Column]) -> dict[Column, list[Column]]:
    """In `frame`, replace each of these `columns` that holds lists with its items. Returns those of each."""
    items = {column: split(column) for column in columns if column.holds_lists}
    for column, parts in items.items():
        if parts == [column]:
            continue
        frame.remarks.append(f"{column.title} holds lists, read as {len(parts):,} columns")
        if column.lists is None and not list_cells.is_bracketed(column.cell(int(column.words.argmax()))):
            frame.doubts.append(
                f"{column.title} has several numbers in each cell, and is read as {len(parts):,} columns. "
                f"If it is no feature, give --drop {frame.handle(column)}."
            )
    expanded = []
    offset = 0
    for column in frame.columns:
        parts = items.get(column, [column])
        for k, part in enumerate(parts):
            part.offset = offset + k
        offset += len(parts) - 1
        expanded += parts
    check_shape(len(frame.lines), len(expanded), len(frame.lines))
    frame.columns = expanded
    return items


def split(column: Column, length: int | None = None) -> list[Column]:
    """A column for each item of the lists. If one is no list of `length` numbers, `column` with its fault."""
    rows = np.flatnonzero(~column.missing).tolist()
    lists = []
    for row in rows:
        values = column.lists[row] if column.lists is not None else _read(column.cell(row))
        if isinstance(values, str):
            column.fault = row, values
            return [column]
        length = len(values) if length is None else length
        if len(values) != length or not length:
            expected = f", and those above it have {length:,}" * bool(length)
            column.fault = row, f"has {len(values):,} numbers{expected}. Make the lists equally long"
            return [column]
        lists.append(values)
    if length is None:
        return [column]
    check_shape(len(column.values), length, len(column.values))
    table = np.full((length, len(column.values)), math.nan)
    if lists:
        table[:, rows] = np.transpose(lists)
    return [
        Column(column.position, column.name and f"{column.name}[{k}]", values, declared="number", item=k)
        for k, values in enumerate(table)
    ]


def _read(cell: str) -> np.ndarray | str:
    """The numbers of a list that is written as text, or why there are none."""
    items = list_cells.items(cell)
    if list_cells.ELLIPSIS in items:
        return "was cut short when it was printed. Save the lists with .tolist(), or as Parquet"
    if not list_cells.are_numbers(items):
        return "is not a list of numbers. Mend the cell"
    return np.array([math.nan if item in list_cells.ABSENT else float(item) for item in items])
