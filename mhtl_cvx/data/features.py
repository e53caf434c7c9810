"""Checking that the feature columns hold finite numbers, and that they are measurements."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.data import names
from mhtl_cvx.data.cells import quoted
from mhtl_cvx.data.table import LISTED_COLUMNS, Column, Table
from mhtl_cvx.errors import InputError

SHORTEST_COUNT = 5
"""Fewer consecutive whole numbers than this may be a measurement by chance."""

SERIAL_ROWS, SERIAL_FLOOR, SERIAL_SHARE = 10, 10_000, 0.9
"""Serial numbers are large, whole and nearly all different. A patient may come twice."""

SUMMARY_WORDS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
SUMMARY_ROUNDING = 0.01
"""How far a printed total may be from the true one, relatively."""


def check_numbers(table: Table, columns: list[Column], *, droppable: bool = True) -> None:
    """Refuse text, dates, infinities and numbers that could be read two ways. Missing values pass."""
    unfit = [column for column in columns if column.kind in ("text", "date") and not column.fault]
    if unfit and droppable:
        column, row = unfit[0], int(unfit[0].words.argmax())
        drops = " ".join(f"--drop {table.handle(column)}" for column in unfit[:LISTED_COLUMNS])
        raise InputError(
            f"{column.title} holds {'dates' if column.kind == 'date' else 'text'}, such as "
            f"{quoted(column.cell(row))} in {table.line_word} {table.lines[row]}, and features must be "
            f"numbers. Give {drops}, or --label if it is the class."
        )
    for column in columns:
        remedy = f", or give --drop {table.handle(column)}" if droppable and _is_faulty(column) else ""
        if column.fault:
            row, reason = column.fault
        elif column.words.any():
            row, reason = int(column.words.argmax()), f"is not a number. Mend the cell{remedy}"
            reason += ". If this is a header, give --header" * (droppable and not row and table.header_unsure)
        elif np.isinf(column.values).any():
            row, reason = int(np.isinf(column.values).argmax()), f"is infinite. Mend the cell{remedy}"
        else:
            continue
        raise InputError(f"{table.place(row, column)}: {quoted(column.cell(row))} {reason}.")


def _is_faulty(column: Column) -> bool:
    return bool(column.words.any() or np.isinf(column.values).any())


def complete_rows(table: Table, missing: dict[Column, np.ndarray], *, drop_missing: bool) -> np.ndarray:
    """Which rows have every value. Unless `drop_missing` is set, all must."""
    for column, absent in missing.items():
        if absent.all():
            formulas = " A formula has no value until a spreadsheet saves it." * table.format.startswith(
                "xlsx"
            )
            raise InputError(f"{column.title} has no values. Give --drop {table.handle(column)}.{formulas}")
    incomplete = np.any(list(missing.values()), axis=0)
    count = f"{incomplete.sum()} of {len(incomplete)} rows"
    if incomplete.any() and not drop_missing:
        row = int(incomplete.argmax())
        column = next(column for column, absent in missing.items() if absent[row])
        shown = quoted(column.cell(row)) if column.cell(row) else "an empty cell"
        raise InputError(
            f"{table.place(row, column)}: the value is missing ({shown}). "
            f"Give --drop-missing to leave out the {count} that lack a value."
        )
    if incomplete.all():
        raise InputError("every row lacks a value. Leave out the emptiest columns with --drop.")
    if incomplete.any():
        table.doubts.append(f"{count} lack a value and were dropped.")
    return ~incomplete


def doubt_identifiers(table: Table, columns: list[Column]) -> None:
    """Warn about features that only number the rows."""
    found = [column for column in columns if column.kind == "whole" and _is_identifier(column)]
    for column in found[:LISTED_COLUMNS]:
        table.doubts.append(
            f"{column.title} looks like an identifier, but is used as a feature. "
            f"To leave it out, give --drop {table.handle(column)}."
        )


def _is_identifier(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    if names.is_identifier(column.name) or (column.name and names.is_index(column.name)):
        return 2 * column.distinct > len(values)
    if len(values) >= SHORTEST_COUNT and np.ptp(values) == len(values) - 1 == column.distinct - 1:
        return column.position == 1 or bool((np.diff(values) == 1).all())
    serial = len(values) >= SERIAL_ROWS and values.min() >= SERIAL_FLOOR
    return bool(serial and column.distinct >= SERIAL_SHARE * len(values))


def refuse_totals(table: Table, X: np.ndarray, last: int) -> None:
    """Refuse a row of totals or means under the data. `last` is the table's row for the last of `X`."""
    for column in table.columns:
        word = column.cell(last)
        if (
            len(X) > 2
            and word.lower().rstrip(":") in SUMMARY_WORDS
            and list(column.cells or ()).count(word) == 1
        ):
            with np.errstate(all="ignore"):
                summaries = X[:-1].sum(axis=0), X[:-1].mean(axis=0)
                if any(np.allclose(X[-1], summary, rtol=SUMMARY_ROUNDING) for summary in summaries):
                    raise InputError(
                        f"{table.place(last, column)}: {quoted(word)} sums up the rows above. Delete it."
                    )
