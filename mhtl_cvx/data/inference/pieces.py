"""A long file, a piece at a time. Its first piece settles the header, the columns and the decimal mark."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mhtl_cvx.data.inference import interpret, lists
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.grid import continue_grid
from mhtl_cvx.data.inference.numbers import ASK
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Grid, Table
from mhtl_cvx.errors import InputError


def interpret_pieces(tables: Iterable[Table], reading: Reading) -> Iterator[Frame]:
    """A frame for each piece that has rows. Their lines count through the whole file."""
    first = None
    rows = 0
    for table in tables:
        if first is None:
            frame = first = interpret(table, reading)
        elif isinstance(table.content, Grid):
            frame = continue_grid(table.content, first, replace(reading, decimal=first.decimal))
            if frame.decimal == "comma" != first.decimal:
                raise InputError(
                    f"a decimal comma occurs after line {frame.lines[0] - 1}, too late to settle how the "
                    f"numbers before it are read. {ASK}."
                )
        else:
            frame = interpret(table, reading)
            frame.lines = range(rows + 1, rows + 1 + len(frame.lines))
        rows += len(frame.lines)
        if frame.lines:
            yield frame


def counterparts(piece: Frame, columns: Sequence[Column]) -> list[Column]:
    """What `piece` has in the place of these columns of the first piece."""
    by_position = {column.position: column for column in piece.columns}
    lengths = Counter(column.position for column in columns if column.item is not None)
    items = {position: lists.split(by_position[position], length) for position, length in lengths.items()}
    found = []
    for column in columns:
        own = by_position[column.position]
        found.append(own if column.item is None or own.fault else items[column.position][column.item])
    return found


def joined(column: Column, parts: Sequence[Column]) -> Column:
    """`column` of the first piece, with the rows of all its `parts`."""
    cells = None
    if any(part.cells is not None for part in parts):
        cells = [part.cell(row) for part in parts for row in range(len(part.values))]
    starts = np.cumsum([0, *(len(part.values) for part in parts)]).tolist()
    faults = [(start + p.fault[0], p.fault[1]) for start, p in zip(starts, parts, strict=False) if p.fault]
    return replace(
        column,
        values=np.concatenate([part.values for part in parts]),
        cells=cells,
        marked=None if column.marked is None else np.concatenate([part.missing for part in parts]),
        fault=faults[0] if faults else None,
    )
