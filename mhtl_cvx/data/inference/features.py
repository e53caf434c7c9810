"""Checking that the feature columns hold finite numbers, and that they are measurements."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.data.cells import quoted
from mhtl_cvx.data.inference import names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.fields import refuse_unusable
from mhtl_cvx.data.inference.frame import LISTED_COLUMNS, Frame
from mhtl_cvx.data.inference.labels import looks_wrong
from mhtl_cvx.errors import InputError

SHORTEST_COUNT = 5
"""Fewer consecutive whole numbers than this may be a measurement by chance."""

SERIAL_ROWS, SERIAL_FLOOR, SERIAL_SHARE = 10, 10_000, 0.9
"""Serial numbers are large, whole and nearly all different. A patient may come twice."""

SUMMARY_WORDS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
SUMMARY_ROUNDING = 0.01
"""How far a printed total may be from the true one, relatively."""


def check_numbers(frame: Frame, columns: list[Column], *, droppable: bool = True) -> None:
    """Refuse text, dates, infinities and numbers that could be read two ways. Missing values pass."""
    for column in columns:
        if column.declared == "other":
            raise InputError(
                f"{column.title} has the type {quoted(column.cell(0))}, and features must be numbers or "
                f"lists of numbers. Save it so{f', or give --drop {frame.handle(column)}' * droppable}."
            )
        if column.encoded:
            refuse_unusable(column, "a --one-hot")
    numeric = [column for column in columns if not column.encoded]
    unfit = [column for column in numeric if column.kind in ("text", "date") and not column.fault]
    if unfit and droppable:
        raise InputError(_not_numbers(frame, unfit, every=len(unfit) == len(columns)))
    for column in columns:
        handle = frame.handle(column) if droppable and _is_faulty(column) else ""
        remedy = f", or give --drop {handle}" * bool(handle)
        if column.fault and (column.categories or not column.encoded):
            row, reason = column.fault
        elif column.encoded:
            continue
        elif column.verbatim and column.declared and not column.missing.all():
            row, reason = int(column.missing.argmin()), "is declared as text. Save the column as numbers"
        elif column.words.any():
            row, reason = int(column.words.argmax()), f"is not a number. Mend the cell{remedy}"
            reason += f", or --one-hot {handle}" * (droppable and is_categorical(column))
            reason += ". If it marks a missing value, give it to --missing" * droppable
            reason += ". If this is a header, give --header" * (droppable and not row and frame.header_unsure)
        elif np.isinf(column.values).any():
            row, reason = int(np.isinf(column.values).argmax()), f"is infinite. Mend the cell{remedy}"
        else:
            continue
        raise InputError(f"{frame.place(row, column)}: {quoted(column.cell(row))} {reason}.")


def is_categorical(column: Column) -> bool:
    """Whether `column` is text, or has a few values among which words recur, such as 2, 4 and more."""
    words = int(column.words.sum())
    mixed = column.kind == "whole" and not column.declared and words >= max(2, len(column.values) / 10)
    return column.kind == "text" or (mixed and not looks_wrong(column))


def _not_numbers(frame: Frame, unfit: list[Column], *, every: bool) -> str:
    def each(option: str, columns: list[Column]) -> list[str]:
        return [f"{option} {frame.handle(column)}" for column in columns[:LISTED_COLUMNS]]

    column = unfit[0]
    row = int((~column.missing if column.declared else column.words).argmax())
    holds = "dates" if column.kind == "date" else "categories" if column.categories else "text"
    categorical = [c for c in unfit if c.categories or (c.kind == "text" and not looks_wrong(c))]
    advice = []
    if categorical:
        named = len(categorical) == 1 and not every
        encode = each("--one-hot", categorical) if named else ["--one-hot all"]
        drops = each("--drop", [other for other in unfit if other not in categorical])
        advice.append(f"{' '.join(encode + drops)} to make a column of each category")
    if not (every and categorical):
        advice.append(" ".join(each("--drop", unfit)))
    return (
        f"{column.title} holds {holds}, such as {quoted(column.cell(row))} in {frame.line_word} "
        f"{frame.lines[row]}, and features must be numbers. Give {', or '.join(advice)}, or --label if it "
        "is the class."
    )


def _is_faulty(column: Column) -> bool:
    return bool(column.words.any() or np.isinf(column.values).any())


def doubt_identifiers(frame: Frame, columns: list[Column]) -> None:
    """Warn about features that only number the rows."""
    found = [column for column in columns if is_identifier(column)]
    for column in found[:LISTED_COLUMNS]:
        frame.doubts.append(
            f"{column.title} looks like an identifier, but is used as a feature. "
            f"To leave it out, give --drop {frame.handle(column)}."
        )


def is_identifier(column: Column) -> bool:
    """Whether `column` seems only to number the rows."""
    if column.encoded:
        return column.distinct == len(column.values) >= SHORTEST_COUNT
    if column.kind != "whole" or column.item is not None:
        return False
    values = column.values[np.isfinite(column.values)]
    if names.is_identifier(column.name) or (column.name and names.is_index(column.name)):
        return 2 * column.distinct > len(values)
    if len(values) >= SHORTEST_COUNT and np.ptp(values) == len(values) - 1 == column.distinct - 1:
        return column.position == 1 or bool((np.diff(values) == 1).all())
    serial = len(values) >= SERIAL_ROWS and values.min() >= SERIAL_FLOOR
    return bool(serial and column.distinct >= SERIAL_SHARE * len(values))


def refuse_totals(frame: Frame, last: int, values: np.ndarray, total: np.ndarray, count: int) -> None:
    """Refuse a row of totals or means under the data.

    The row `last` has these `values`. With it there are `count` rows, whose sum is `total`.
    """
    for column in frame.columns:
        word = column.cell(last)
        if (
            count > 2
            and word.lower().rstrip(":") in SUMMARY_WORDS
            and list(column.cells or ()).count(word) == 1
        ):
            with np.errstate(all="ignore"):
                summaries = total - values, (total - values) / (count - 1)
                if any(np.allclose(values, summary, rtol=SUMMARY_ROUNDING) for summary in summaries):
                    raise InputError(
                        f"{frame.place(last, column)}: {quoted(word)} sums up the rows above. Delete it."
                    )
