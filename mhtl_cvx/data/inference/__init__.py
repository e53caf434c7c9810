"""From cells to features and labels. Nothing here knows a file format."""

from __future__ import annotations

from mhtl_cvx.data.inference.fields import from_fields
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.grid import from_grid
from mhtl_cvx.data.inference.variables import from_variables
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Fields, Grid, Table
from mhtl_cvx.errors import InputError


def interpret(table: Table, reading: Reading) -> Frame:
    """The columns that `table` holds."""
    if isinstance(table.content, Grid):
        frame = from_grid(table.content, table.format, reading)
    elif isinstance(table.content, Fields):
        if reading.transpose:
            raise InputError(f"each row of {table.format} data is an example. Leave --transpose out.")
        frame = from_fields(table.content, table.format, reading)
    else:
        frame = from_variables(table.content, table.format, reading)
    frame.line_word = "row" if reading.transpose else table.line_word
    if reading.transpose:
        frame.remarks.append("transposed")
    frame.remarks += table.remarks
    return frame
