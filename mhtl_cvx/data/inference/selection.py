"""Giving each column its part: the label, a feature, or left out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mhtl_cvx.data.inference import features, labels, lists, names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.options import Options
from mhtl_cvx.errors import InputError

SPLIT = "If the columns were not split, give --delimiter."
NO_LABELS = "there is no column of labels beside the features. Add one, or give --label-file."


class Selection(NamedTuple):
    features: list[Column]
    label: Column | None
    reason: str
    """Why the labels were taken from there."""
    left_out: tuple[str, ...]

    @property
    def measured(self) -> list[Column]:
        """The features that are numbers, not categories."""
        return [column for column in self.features if not column.encoded]


def select(frame: Frame, options: Options) -> Selection:
    """The columns of `frame` by the user's options. There is no label if it is to come from another file."""
    dropped = list(dict.fromkeys(frame.find(name, "--drop") for name in options.dropped))
    encoded, every = one_hot_columns(frame, options.encoded)
    chosen, reason = None, ""
    if options.labels_in_data:
        chosen, reason = choose_label(frame, options.reading.label, dropped, encoded)
    refuse_identifier(frame, [chosen], "the label")
    refuse_identifier(frame, encoded, "a --one-hot")
    for column in encoded:
        if column is chosen or column in dropped:
            other = "the --label" if column is chosen else "a --drop"
            raise InputError(f"{column.title} is both a --one-hot and {other}. Give only one of them.")
    unused = ({frame.index: "the row names"} if frame.index else {}) | frame.unused
    if chosen in frame.labels or chosen not in frame.columns:
        unused |= {
            column: "which the file declares to be a label" for column in frame.labels if column.position
        }
    unused = {column: why for column, why in unused.items() if column not in (chosen, *dropped, *encoded)}
    columns = [
        column for column in frame.columns if column not in unused and column not in (chosen, *dropped)
    ]
    if not columns:
        raise InputError(
            f"there is no feature column beside the label. {'Drop fewer.' if dropped else SPLIT}"
        )
    for column in columns:
        column.encoded = column in encoded or (every and features.is_categorical(column))
        if column in frame.labels or (not options.labels_in_data and names.is_label(column.name)):
            frame.doubts.append(
                f"{column.title} seems to be a label, but is used as a feature. "
                f"To leave it out, give --drop {frame.handle(column)}."
            )
    if every and not any(column.encoded for column in columns):
        frame.doubts.append("--one-hot all finds no column of text. To encode numbers, name their columns.")
    items = lists.expand(frame, [column for column in columns if not column.encoded])
    columns = [item for column in columns for item in items.get(column, [column])]
    features.doubt_identifiers(frame, columns)
    features.check_numbers(frame, columns)
    left_out = [column.title for column in dropped] + [
        f"{column.title}, {why}" for column, why in unused.items()
    ]
    return Selection(columns, chosen, reason, tuple(left_out))


def refuse_identifier(frame: Frame, columns: Sequence[Column | None], part: str) -> None:
    """Refuse an identifier that is among the `columns` which play another `part`."""
    if frame.identifier is not None and frame.identifier in columns:
        raise InputError(
            f"{frame.identifier.title} is {part}, so it cannot be the --id. Name another column."
        )


def shows_label(frame: Frame, options: Options) -> bool:
    """Whether a column is declared or named as the label, or is text and so cannot be a feature."""
    encoded, every = one_hot_columns(frame, options.encoded)
    dropped = [frame.find(name, "--drop") for name in options.dropped]
    set_aside = [frame.index, *frame.unused, *encoded, *dropped]
    return any(
        column in frame.labels or names.is_label(column.name) or (column.kind == "text" and not every)
        for column in (*frame.labels, *frame.columns)
        if column not in set_aside
    )


def one_hot_columns(frame: Frame, one_hot: Sequence[str]) -> tuple[list[Column], bool]:
    """The columns that `--one-hot` names, and whether it also says all."""
    every = "all" in one_hot and not any(column.name == "all" for column in frame.columns)
    return [frame.find(name, "--one-hot") for name in one_hot if name != "all" or not every], every


def categories(frame: Frame, column: Column, kept: np.ndarray) -> tuple[str, ...]:
    """Those that the file declares, or else those of the rows `kept` in order. None unless it is encoded."""
    if not column.encoded or column.categories:
        return column.categories
    found = {column.key(row): column.values[row] for row in np.flatnonzero(kept).tolist()}
    what = f"in {column.title}, the categories"
    labels.doubt_variants(frame, list(found), what)
    labels.doubt_same_numbers(frame, column, kept, what, apart=column.verbatim or column.has_codes)
    return tuple(sorted(found, key=lambda key: (np.nan_to_num(found[key], nan=np.inf), key)))


def choose_label(
    frame: Frame, wanted: str | None, dropped: list[Column], encoded: list[Column]
) -> tuple[Column, str]:
    """The column that is `wanted`, declared or else likely to be the label, and why."""
    declared = [column for column in frame.labels if column not in dropped]
    if len(declared) == 1 and wanted in (None, declared[0].name):
        if wanted is None:
            labels.check_declared(frame, declared[0])
        return declared[0], ""
    if wanted is not None:
        column = frame.find(wanted, "--label")
        if column in dropped:
            raise InputError(f"{column.title} is both the --label and a --drop. Give only one of them.")
        if column is frame.index:
            frame.doubts.append(f"--label {wanted} is {column.title}, which looks like the row names.")
        return column, "as given"
    if declared:
        options = " or ".join(
            f"--label {frame.handle(column)}" for column in declared[: labels.LISTED_RIVALS]
        )
        raise InputError(f"the file declares several labels for each row. Choose one, such as {options}.")
    columns = [column for column in frame.columns if column not in (frame.index, *frame.unused, *dropped)]
    free = [column for column in columns if column not in encoded]
    if any(column.kind == "list" or column.item is not None for column in free):
        # Embeddings often come with an identifier and no label.
        free = [c for c in free if c.kind != "list" and c.item is None and not features.is_identifier(c)]
        if not free:
            raise InputError(NO_LABELS)
    if len(columns) < 2 or not free:
        raise InputError(
            f"features and a label need two columns, and there {'is one' if free else 'are none'}. "
            f"{'Name the class with --label.' if dropped or encoded else SPLIT}"
        )
    return labels.guess_label(frame, free, dropped + encoded)
