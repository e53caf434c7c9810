"""Labels that are kept in a file of their own, one for each row of the data."""

from __future__ import annotations

from dataclasses import replace

from mhtl_cvx.data.cells import COMMENT, is_number, is_word, numbered, quoted
from mhtl_cvx.data.inference import interpret, labels, names
from mhtl_cvx.data.inference.fields import from_fields
from mhtl_cvx.data.inference.frame import Column, Frame
from mhtl_cvx.data.inference.numbers import read_columns
from mhtl_cvx.data.inference.variables import label_variable
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Fields, Grid, Row, Table
from mhtl_cvx.errors import InputError


def find_labels(table: Table, data: Frame, reading: Reading) -> tuple[Frame, Column]:
    """The content of a file of labels for the rows of `data`, and its column that holds them."""
    content, wanted = table.content, reading.label
    if isinstance(content, Grid) and (rows := _single_cells(content)):
        frame = _from_cells(rows, len(data.lines), table.format, reading)
    elif isinstance(content, dict) and (field := label_variable(content, reading)):
        frame = from_fields(Fields([field], range(1, len(field.values) + 1)), table.format, reading)
    else:
        frame = interpret(table, replace(reading, label=None, labelled=False))
    frame.line_word = table.line_word
    if len(frame.lines) != len(data.lines):
        raise InputError(
            f"there are {len(frame.lines):,} labels, but the data have {len(data.lines):,} rows. "
            "Give one label for each row, in the same order; a header must be a word, such as label."
        )
    column = _choose(frame) if wanted is None else frame.find(wanted, "--label")
    if wanted is None:
        labels.check_declared(frame, column)
    for other in frame.columns:
        if other is not column and _names_rows(frame, other):
            _check_order(frame, other, data)
    return frame, column


def _single_cells(grid: Grid) -> list[Row]:
    """A row for each label, if `grid` is one column or one row of them."""
    if all(row.length == 1 for row in grid.rows):
        return grid.rows
    if len(grid.rows) == 1:
        return [Row(grid.rows[0].line, [cell]) for cell in grid.rows[0].cells[: grid.rows[0].length]]
    lines = [Row(row.line, [" ".join(row.cells)]) for row in grid.rows]
    # Labels such as "class 1" are split at their spaces. With an identifier beside them no line would recur.
    recur = len({row.cells[0] for row in lines}) < len(lines)
    several = len(grid.rows[-1].cells) > 1 and all(map(is_number, grid.rows[-1].cells))
    return lines if grid.separator == " " and recur and not several else []


def _from_cells(rows: list[Row], count: int, kind: str, reading: Reading) -> Frame:
    prose = {row.line for row in rows if COMMENT.match(row.cells[0]) and " " in row.cells[0]}
    skipped = prose if len(rows) != count and len(prose) < len(rows) else set()
    rows = [row for row in rows if row.line not in skipped]
    first, *rest = cells = [row.cells[0] for row in rows]
    unique = first not in rest
    over_numbers = is_word(first) and all(map(is_number, rest))
    likely = (
        names.is_heading(first) or over_numbers or (len(rest) == count and is_word(first) != is_word(rest[0]))
    )
    header = bool(rest) and unique and (likely or (len(rest) == count and is_word(first)))
    columns, doubts = read_columns([(1, first * header, cells[header:])], decimal=reading.decimal)
    columns[0].mark_missing(reading.missing)
    frame = Frame(columns, [row.line for row in rows[header:]], kind, doubts=doubts)
    frame.remarks += [f"{numbered(sorted(skipped))} skipped as comments"] * bool(skipped)
    if header and not likely:
        frame.doubts.append(f"{quoted(first)} is taken as a header. If it is a label, there is one too many.")
    return frame


def _names_rows(frame: Frame, column: Column) -> bool:
    return column is frame.index or names.is_identifier(column.name)


def _choose(frame: Frame) -> Column:
    columns = [column for column in frame.columns if not _names_rows(frame, column)]
    found = frame.labels or [column for column in columns if names.is_label(column.name)] or columns
    if len(found) != 1:
        raise InputError("which column holds the classes? Name it with --label.")
    return found[0]


def _check_order(frame: Frame, ours: Column, data: Frame) -> None:
    """Labels go with rows by their order, so an identifier that both files have must agree."""
    for theirs in data.columns:
        if _names_rows(data, theirs) and theirs.name.casefold() == ours.name.casefold():
            for row in range(len(frame.lines)):
                if ours.key(row) != theirs.key(row):
                    raise InputError(
                        f"{frame.place(row, ours)} has {quoted(ours.cell(row))} where the data have "
                        f"{quoted(theirs.cell(row))}. Put the rows of both files in the same order."
                    )
