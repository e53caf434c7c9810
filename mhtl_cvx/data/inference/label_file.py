"""Labels that are kept in a file of their own, one for each row of the data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.data.cells import COMMENT, is_number, numbered
from mhtl_cvx.data.inference import interpret, joining, labels, names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.fields import from_fields
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.header import take_header_of_labels
from mhtl_cvx.data.inference.identifiers import mark_known
from mhtl_cvx.data.inference.numbers import read_column, read_columns
from mhtl_cvx.data.inference.rows import Layout
from mhtl_cvx.data.inference.variables import label_variable
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Fields, Grid, Row, Table
from mhtl_cvx.errors import InputError


def find_labels(table: Table, data: Frame, reading: Reading) -> tuple[Frame, Column]:
    """The content of a file of labels, and a column with the label of each row of `data`."""
    if data.identifier is not None:
        return _by_identifier(table, data, reading)
    n = len(data.lines)
    frame = _frame(table, n, reading)
    columns = [column for column in frame.columns if not joining.names_rows(frame, column)]
    if len(frame.lines) != n == len(columns) and (one_hot := _one_hot_in_columns(columns)):
        return frame, one_hot
    if len(frame.lines) != n:
        raise InputError(
            f"there are {len(frame.lines):,} labels, but the data have {n:,} rows. "
            "Give one label for each row, in the same order; a header must be a word, such as label."
        )
    column = _choose(frame, columns, reading.label)
    joining.check_order(frame, [other for other in frame.columns if other is not column], data)
    return frame, column


def _by_identifier(table: Table, data: Frame, reading: Reading) -> tuple[Frame, Column]:
    frame = _frame(mark_known(table, reading), len(data.lines), reading)
    identifier = joining.find_identifier(frame, data)
    order = joining.rows_for(data, frame, identifier)
    columns = [c for c in frame.columns if c is not identifier and not joining.names_rows(frame, c)]
    column = _choose(frame, columns, reading.label)
    if column is identifier:
        raise InputError(f"{column.title} is both the --label and the --id. Name another label.")
    frame.remarks.append(f"rows joined by {identifier.title}")
    return frame, replace(column.take(order), lines=[frame.lines[row] for row in order.tolist()])


def _frame(table: Table, n: int, reading: Reading) -> Frame:
    content = table.content
    if isinstance(content, Grid) and (rows := _single_cells(content, reading)):
        frame = _from_cells(rows, n, table.format, reading)
    elif isinstance(content, dict) and (fields := label_variable(content, reading)):
        frame = from_fields(Fields(fields, range(1, len(fields[0].values) + 1)), table.format, reading)
    else:
        frame = interpret(table, replace(reading, label=None, labelled=False))
    frame.line_word = table.line_word
    return frame


def _single_cells(grid: Grid, reading: Reading) -> list[Row]:
    """A row for each label, if `grid` is one column or one row of them."""
    if all(row.length == 1 for row in grid.rows):
        return grid.rows
    if reading.identifier is not None:
        return []
    if len(grid.rows) == 1:
        return [Row(grid.rows[0].line, [cell]) for cell in grid.rows[0].cells[: grid.rows[0].length]]
    lines = [Row(row.line, [" ".join(row.cells)]) for row in grid.rows]
    # Labels such as "class 1" are split at their spaces. With an identifier beside them no line would recur.
    recur = len({row.cells[0] for row in lines}) < len(lines)
    several = len(grid.rows[-1].cells) > 1 and all(map(is_number, grid.rows[-1].cells))
    return lines if grid.separator == " " and recur and not several else []


def _from_cells(rows: list[Row], n: int, kind: str, reading: Reading) -> Frame:
    prose = {row.line for row in rows if COMMENT.match(row.cells[0]) and " " in row.cells[0]}
    skipped = prose if len(rows) != n and len(prose) < len(rows) else set()
    layout = Layout([row for row in rows if row.line not in skipped])
    take_header_of_labels(layout, n)
    name = layout.names[0] if layout.names else ""
    cells = [row.cells[0] for row in layout.body]
    columns, doubts, _ = read_columns([(1, name, cells)], decimal=reading.decimal)
    columns[0].mark_missing(reading.missing)
    frame = Frame(columns, [row.line for row in layout.body], kind, doubts=doubts + layout.doubts)
    if skipped:
        frame.remarks.append(f"{numbered(sorted(skipped))} skipped as comments")
    return frame


def _choose(frame: Frame, columns: list[Column], wanted: str | None) -> Column:
    """The labels among `columns`, which are those that are no identifiers."""
    # A column stays among them with one damaged cell, so that the cell is named.
    flags = [c for c in columns if (~np.isin(c.values, (0, 1))).sum() <= 1 and (c.values == 0).any()]
    counts = np.sum([column.values for column in flags], axis=0)
    one_hot = len(flags) > 1 and all(np.isin(c.values, (0, 1)).all() for c in flags) and (counts == 1).all()
    if wanted is not None:
        column = frame.find(wanted, "--label")
        if one_hot and len(flags) > 2 and column in flags:
            frame.doubts.append(
                f"{column.title} is one of {len(flags)} one-hot columns, so the other classes are merged. "
                "To keep them apart, leave --label out."
            )
        return column
    found = frame.labels or [column for column in columns if names.is_label(column.name)] or columns
    if len(found) == 1:
        labels.check_declared(frame, found[0])
        return found[0]
    # One more column may name the rows, as a file's name does.
    spare = [column for column in columns if column not in flags]
    if len(flags) > 1 and len(spare) <= 1 and all(column.distinct == len(frame.lines) for column in spare):
        if one_hot:
            return _from_one_hot(flags)
        row = int((counts != 1).argmax())
        raise InputError(
            f"{frame.line_word} {frame.lines[row]} is not one 1 among zeros, as a one-hot label is. Mend it. "
            "If one column alone holds the classes, name it with --label."
        )
    raise InputError("which column holds the classes? Name it with --label.")


def _from_one_hot(flags: list[Column]) -> Column:
    """The classes that the columns mark: their names if they have some, or else their numbers from 0."""
    codes = np.argmax([column.values for column in flags], axis=0)
    classes = [column.name for column in flags]
    if all(classes) and len(set(classes)) == len(classes):
        column = read_column(0, "", classes)
        column.mark_missing(())
        return replace(column.take(codes), declared="text", described="the one-hot columns")
    return Column(0, "", codes.astype(float), described="the one-hot columns")


def _one_hot_in_columns(columns: list[Column]) -> Column | None:
    """The classes, if there is a row for each class and each column marks one."""
    flags = np.array([column.values for column in columns])
    if flags.shape[1] > 1 and np.isin(flags, (0, 1)).all() and (flags.sum(axis=1) == 1).all():
        return Column(0, "", flags.argmax(axis=1).astype(float), described="the one-hot rows")
    return None
