"""From cells to features and labels. Nothing here knows a file format."""

from __future__ import annotations

from mhtl_cvx.data.inference.fields import from_fields
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.grid import from_grid
from mhtl_cvx.data.inference.variables import from_variables
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Fields, Grid, Table


def interpret(table: Table, reading: Reading) -> Frame:
    """The columns that `table` holds."""
    if isinstance(table.content, Grid):
        frame = from_grid(table.content, table.format, reading)
    elif isinstance(table.content, Fields):
        frame = from_fields(table.content, table.format, reading)
    else:
        frame = from_variables(table.content, table.format, reading)
    frame.line_word = table.line_word
    frame.remarks += table.remarks
    return frame
