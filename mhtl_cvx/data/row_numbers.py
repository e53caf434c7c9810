"""The rows of DATA that a list of pairs or triplets names, by number or by identifier."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.data.inference import identifiers
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import check_numbers
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.row_lists import refuse
from mhtl_cvx.errors import InputError

IF_IDENTIFIERS = "If they are identifiers, name DATA's column of them with --id"


def named_rows(
    frame: Frame, ends: list[Column], n: int, given: int | None, data: Frame | None
) -> tuple[np.ndarray, int | None]:
    """The rows that the columns `ends` name, counted from 0, and the number that the file counts from.

    That is None if `data`, which has `n` rows, has an identifier.
    """
    if data is not None and data.identifier is not None:
        return np.column_stack([identifiers.rows_named(frame, column, data) for column in ends]), None
    for column in ends:
        if column.kind == "text":
            refuse(
                frame, column, column.words, f"is not a number. Give the numbers of rows. {IF_IDENTIFIERS}"
            )
    check_numbers(frame, ends, droppable=False)
    numbers = np.column_stack([column.values for column in ends])
    if data is not None:
        _doubt_columns(frame, numbers, data)
    first = _first_row(frame, ends, n, given)
    return numbers.astype(np.intp) - first, first


def _doubt_columns(frame: Frame, numbers: np.ndarray, data: Frame) -> None:
    """MATLAB code often keeps one example in each column, and then its lists count columns."""
    low = numbers.min()
    high = numbers.max()
    width = sum(column is not data.index and column.kind != "text" for column in data.columns)
    if low in (0, 1) and high - low + 1 == width != len(data.lines):
        frame.doubts.append(
            f"its numbers run from {low:.0f} to {high:.0f}, and DATA has {width:,} columns but "
            f"{len(data.lines):,} rows. If each column is an example, give --transpose."
        )


def _first_row(frame: Frame, ends: list[Column], n: int, given: int | None) -> int:
    """Whether the rows count from 0 or from 1, once every index is known to be one of them."""
    low, high = (0, n) if given is None else (given, n - 1 + given)
    span = f"0 to {n - 1}, or 1 to {n}" if given is None else f"{low} to {high} with --pairs-from {given}"
    for column in ends:
        rows = column.values
        unfit = (rows != np.round(rows)) | (column.kind == "truth")
        refuse(frame, column, unfit, "is not the number of a row. Give a whole number")
        outside = (rows < low) | (rows > high)
        reason = f"is no row of DATA, whose rows are {span}. Give one of those. {IF_IDENTIFIERS}"
        refuse(frame, column, outside, reason)
    if given is not None:
        return int(given)
    zero = _place_of(0, frame, ends)
    last = _place_of(n, frame, ends)
    if zero and last:
        raise InputError(
            f"{zero} is 0 and {last} is {n}, but the rows of DATA are {span}. Mend the file, or check that "
            f"DATA should have {n:,} rows."
        )
    if not zero and not last:
        raise InputError(
            f"neither 0 nor {n} occurs, so the rows of DATA may be counted from 0 or from 1. Give "
            "--pairs-from 0 or --pairs-from 1."
        )
    return 0 if zero else 1


def _place_of(number: int, frame: Frame, ends: list[Column]) -> str | None:
    for column in ends:
        if (found := column.values == number).any():
            return frame.place(int(found.argmax()), column)
    return None
