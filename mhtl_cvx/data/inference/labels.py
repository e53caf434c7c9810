"""Which column holds the labels, and what they are."""

from __future__ import annotations

import difflib
import unicodedata
from collections import Counter

import numpy as np

from mhtl_cvx.arguments import FEW_CLASSES, MANY_CLASSES
from mhtl_cvx.data.cells import TRUTH_VALUES, canonical, quoted
from mhtl_cvx.data.inference import names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.fields import refuse_unusable
from mhtl_cvx.data.inference.frame import LISTED_COLUMNS, Frame
from mhtl_cvx.data.inference.header import check_first_label
from mhtl_cvx.errors import InputError

LISTED_RIVALS = 3

COMPARED_LENGTHS = range(4, 100)
"""Shorter labels resemble each other by chance. Longer ones are prose, and too wide for a string array."""

SLIP_SIMILARITY = 0.85
"""One wrong letter in seven."""


def guess_label(frame: Frame, columns: list[Column], set_aside: list[Column]) -> tuple[Column, str]:
    """The label column among `columns`, and why. Stops rather than follow a guess that looks wrong.

    `set_aside` are the columns that the user dropped or encoded.
    """
    column, reason = _first_guess(frame, columns)
    others = [other for other in columns if other is not column and _could_be_classes(other)]
    likely = min(others, key=lambda other: _unlikeliness(other, columns), default=None)
    if looks_wrong(column) and (likely or column.kind in ("real", "date", "empty")) and not _is_sure(column):
        raise InputError(_wrong_guess(frame, column, reason, likely))
    # Being text says little for a column if others were text too.
    by_default = column.kind == "text" and any(
        other.kind == "text" and _could_be_classes(other) for other in others + set_aside
    )
    if column.categories and not by_default:
        others = [other for other in others if other.declared != "number" or _is_named(other)]
    rivals = [other for other in others if by_default or _is_rival(other, column, columns)]
    rivals.sort(
        key=lambda other: (not _is_named(other), other not in (columns[0], columns[-1]), other.distinct)
    )
    if looks_wrong(column):
        _doubt_count(frame, column)
    elif rivals and not _is_named(column):
        options = " or ".join(f"--label {frame.handle(other)}" for other in rivals[:LISTED_RIVALS])
        titles = " or ".join(other.title for other in rivals[:LISTED_RIVALS])
        frame.doubts.append(
            f"the label is taken from {column.title}, {reason}. If it is {titles}, give {options}."
        )
    return column, reason


def check_declared(frame: Frame, column: Column) -> None:
    """Refuse labels that are a measurement, though the file calls them labels."""
    many = column.distinct > min(MANY_CLASSES, len(column.values) / 2)
    if column.kind == "real" and many and looks_wrong(column):
        raise InputError(
            f"the label, {column.title}, has {column.distinct} different values in {len(frame.lines)} rows, "
            "so it looks like a measurement. Group the values into classes, or give "
            f"--label {frame.handle(column)} to make each a class."
        )
    if many and not column.categories and looks_wrong(column):
        _doubt_count(frame, column)


def _doubt_count(frame: Frame, column: Column) -> None:
    frame.doubts.append(
        f"the label, {column.title}, has {column.distinct} classes in {len(frame.lines)} rows. "
        "If that is wrong, give --label."
    )


def _first_guess(frame: Frame, columns: list[Column]) -> tuple[Column, str]:
    texts = [column for column in columns if column.kind == "text"]
    nominal = [column for column in columns if column.categories]
    named = [column for column in columns if names.is_label(column.name)]
    if len(nominal) == 1 and not named:
        return nominal[0], "the only nominal column"
    if len(named) > 1:
        options = " or ".join(f"--label {frame.handle(column)}" for column in named[:LISTED_COLUMNS])
        raise InputError(f"several columns are named like a label. Give {options}, and --drop for any copy.")
    # Beside an x, a y is a coordinate unless it is the best label there is.
    has_x = any(column.name.lower() == "x" for column in columns)
    for column in columns:
        coordinate = has_x and column.kind != "text" and (texts or not _is_best(column, columns))
        if not named and column.name.lower() == "y" and not coordinate:
            named = [column]
    if not named and not texts:
        named = [
            column for column in columns if names.mentions_label(column.name) and _could_be_classes(column)
        ]
    if len(named) == 1:
        return named[0], "by its name"
    if len(texts) == 1:
        return texts[0], "the only text column"
    if columns[-1] in texts or (texts and not _could_be_classes(columns[-1])):
        # The others must be dropped, so the advice should spare the one that is most like a label.
        best = max(texts, key=lambda c: (_could_be_classes(c), names.is_heading(c.name), c.position))
        return best, "the likeliest text column"
    truths = [column for column in columns if column.kind == "truth"]
    if not texts and len(truths) == 1 and not _could_be_classes(columns[-1]):
        return truths[0], "the only text column"
    return columns[-1], "the last column"


def _is_best(column: Column, columns: list[Column]) -> bool:
    return column is columns[-1] or (_could_be_classes(column) and not _could_be_classes(columns[-1]))


def _is_named(column: Column) -> bool:
    return names.mentions_label(column.name) or column.name.lower() == "y"


def _is_sure(column: Column) -> bool:
    """A column called "label" may give every row a class of its own, but it is no measurement."""
    return bool(column.categories) or (names.is_label(column.name) and column.kind in ("whole", "text"))


def _could_be_classes(column: Column) -> bool:
    repeats = 2 <= column.distinct <= max(2, len(column.values) / 2)
    return repeats and column.kind in ("whole", "text", "truth") and not looks_wrong(column)


def looks_wrong(column: Column) -> bool:
    """Whether `column` looks like a measurement, a date or an identifier."""
    rows, distinct = len(column.values), column.distinct
    if column.kind in ("date", "empty"):
        return column.kind == "date" or not column.unnamed.sum() < rows
    if column.kind == "real" and distinct == rows > 2:
        return True
    if distinct <= FEW_CLASSES:
        return False
    if column.kind == "text":
        return distinct == rows or (distinct > MANY_CLASSES and 2 * distinct > rows)
    numbers = column.values[~np.isnan(column.values)]
    in_order = column.kind == "whole" and numbers.min() in (0, 1) and numbers.max() <= distinct < rows
    return not in_order and (distinct > MANY_CLASSES or 2 * distinct > rows or column.kind == "real")


def _unlikeliness(column: Column, columns: list[Column]) -> tuple[bool, bool, bool, int]:
    at_an_end = column is columns[0] or column is columns[-1]
    return not _is_named(column), column.kind != "text", not at_an_end, column.distinct


def _is_rival(other: Column, chosen: Column, columns: list[Column]) -> bool:
    if other.distinct == len(other.values):
        return False
    if _is_named(other) or chosen.distinct == 1 or other.kind == "truth":
        return True
    if chosen is columns[-1]:
        headed = chosen.kind == "text" and names.is_heading(chosen.name)
        fitter = other.distinct < chosen.distinct or (
            other.kind == "text" and not names.is_heading(chosen.name)
        )
        return not headed and other is columns[0] and fitter
    return other is columns[-1] and other.distinct <= chosen.distinct


def _wrong_guess(frame: Frame, column: Column, reason: str, likely: Column | None) -> str:
    if column.kind == "empty":
        return f"the label would be {column.title}, {reason}, but it has no values. Give --label and --drop."
    seems = {"text": "an identifier", "date": "a date"}.get(column.kind, "a measurement")
    found = (
        f"the label would be {column.title}, {reason}, but with {column.distinct} different values in "
        f"{len(frame.lines)} rows it looks like {seems}."
    )
    insist = f"--label {frame.handle(column)}"
    if likely is None:
        return f"{found} Name the column of classes with --label, or give {insist} to use this one."
    drop = f" --drop {frame.handle(column)}" if column.kind in ("text", "date") else ""
    return (
        f"{found} The likely label is {likely.title}, with {likely.distinct} classes: "
        f"give --label {frame.handle(likely)}{drop}."
    )


def read_labels(frame: Frame, column: Column, kept: np.ndarray) -> np.ndarray:
    """The labels of the rows `kept`: numbers if all are, so that 1 and 1.0 are one class; else text."""
    refuse_unusable(column, "the label")
    values = column.values[kept]
    texts = [canonical(column.cell(row)) for row in np.flatnonzero(kept).tolist()]
    if column.categories and column.fault:
        row, reason = column.fault
        raise InputError(f"{frame.place(row, column)}: {quoted(column.cell(row))} {reason}.")
    merged = column.declared == "text" and len(set(texts)) > len(np.unique(values))
    as_text = merged or column.verbatim or column.has_codes
    doubt_same_numbers(frame, column, kept, "the labels", apart=as_text)
    if (np.abs(values) < 2**53).all() and column.fault is None and not as_text:
        if texts[0].lower() in TRUTH_VALUES:
            return values.astype(bool)
        return values.astype(np.int64) if (values == np.round(values)).all() else values
    if column.categories:
        return _text_array(texts)
    if frame.header_unsure and kept[0] and not column.file:
        check_first_label(frame, column, texts)
    doubt_variants(frame, texts)
    _doubt_slips(frame, texts)
    return _text_array(texts)


def doubt_same_numbers(frame: Frame, column: Column, kept: np.ndarray, what: str, *, apart: bool) -> None:
    """Warn about two spellings of one number in a column of numbers, unless the file declares it as text."""
    values = column.values[kept]
    if (
        column.cells is None
        or column.declared == "text"
        or column.fault
        or not (np.abs(values) < 2**53).all()
    ):
        return
    texts = [column.cell(row) for row in np.flatnonzero(kept).tolist()]
    if not apart:
        how = "are the same number, so they are one class. To keep them apart, put them in quotes"
    elif column.has_codes:
        how = "are the same number, but the file marks them as text, so they are kept apart"
    else:
        return
    _doubt_spellings(frame, what, texts, values.tolist(), how)


def doubt_variants(frame: Frame, texts: list[str], what: str = "the labels") -> None:
    """Warn about `texts` that are probably one value, written in two ways."""
    kept = "and are kept apart"
    _doubt_spellings(
        frame, what, texts, [text.casefold() for text in texts], f"differ only in letter case, {kept}"
    )
    lower = sorted({text.casefold(): text for text in texts}.values())
    _doubt_spellings(
        frame, what, lower, [_skeleton(text) for text in lower], f"differ only in spelling, {kept}"
    )


def _text_array(texts: list[str]) -> np.ndarray:
    return np.array(texts, dtype=object if max(map(len, texts)) > COMPARED_LENGTHS.stop else str)


def _skeleton(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).casefold()
    return (
        "".join(
            c for c in plain.strip(".#'\"") if not c.isspace() and c != "_" and not unicodedata.combining(c)
        )
        or text
    )


def _doubt_spellings(
    frame: Frame, what: str, texts: list[str], keys: list[str] | list[float], how: str
) -> None:
    first: dict[object, str] = {}
    for text, key in zip(texts, keys, strict=True):
        if first.setdefault(key, text) != text:
            frame.doubts.append(f"{what} {quoted(first[key])} and {quoted(text)} {how}.")
            return


def _doubt_slips(frame: Frame, texts: list[str]) -> None:
    """A class of one whose label is nearly that of a larger class is probably a slip."""
    counts = Counter(text.casefold() for text in texts)
    common = [text for text, count in counts.items() if count > 1 and len(text) in COMPARED_LENGTHS]
    for text in [text for text, count in counts.items() if count == 1] if len(counts) <= MANY_CLASSES else []:
        near = [other for other in common if other in text] or difflib.get_close_matches(
            text, common, 1, SLIP_SIMILARITY
        )
        if near and _skeleton(text) != _skeleton(near[0]):
            frame.doubts.append(f"the label {quoted(text)} is in one row only. Is it {quoted(near[0])}?")
            return
