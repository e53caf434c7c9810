"""Finding, in a new file, the feature columns that an earlier one had."""

from __future__ import annotations

import re

import numpy as np

from mhtl_cvx.data.cells import listed, numbered, places_among, quoted, same_number
from mhtl_cvx.data.inference import features, lists, names
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.selection import (
    NO_LABELS,
    Selection,
    choose_label,
    one_hot_columns,
    refuse_identifier,
)
from mhtl_cvx.data.options import Options
from mhtl_cvx.data.preprocessing import Preprocessing
from mhtl_cvx.errors import InputError

INDEXED = re.compile(r"feature \d+")
"""The name of a column that a sparse format knows by its index."""


def match(frame: Frame, steps: Preprocessing, options: Options) -> Selection:
    """Like `select`, with the features that `steps` records, in its order. The other columns are left out."""
    features_only = options.features_only
    dropped = [frame.find(name, "--drop") for name in options.dropped]
    chosen, reason = _known_label(frame, steps, dropped, options)
    sought = chosen is None and options.labels_in_data
    _expand_lists(frame, steps, {chosen, *frame.unused, *dropped})

    if _both_named(frame, steps):
        columns = _by_name(frame, steps)
        for column in columns:
            if column is chosen or column in dropped:
                raise InputError(
                    f"{column.title} is one of the metric's features, so it cannot be "
                    f"{'the label' if column is chosen else 'dropped'}. Check --label and --drop."
                )
        if sought and not features_only:
            chosen, reason = _spare_label(frame, columns, dropped)
    else:
        aside = {chosen, frame.index, *frame.labels, *frame.unused, *dropped}
        free = [column for column in frame.columns if column not in aside]
        if sought and not frame.labels:
            chosen, reason = _placed_label(frame, steps, free, dropped, needed=not features_only)
        columns = _by_position(frame, steps, [column for column in free if column is not chosen], chosen)

    refuse_identifier(frame, columns, "one of the metric's features")
    refuse_identifier(frame, [chosen], "the label")
    for column, known in zip(columns, steps.categories, strict=False):
        column.encoded = bool(known)
        column.verbatim |= same_number(known) is not None
    for column in one_hot_columns(frame, options.encoded)[0]:
        if column in columns and not column.encoded:
            raise InputError(f"the metric takes {column.title} as numbers. Leave its --one-hot out.")
    features.check_numbers(frame, columns, droppable=False)
    chosen = None if features_only else chosen
    used = {chosen, *columns}
    unused = [column for column in frame.columns if column not in used and not column.item]
    left_out = tuple(column.title + ", the identifier" * (column is frame.identifier) for column in unused)
    return Selection(columns, chosen, reason, left_out)


def _known_label(
    frame: Frame, steps: Preprocessing, dropped: list[Column], options: Options
) -> tuple[Column | None, str]:
    """The label, if the user, the earlier file or this one says which column it is."""
    wanted = options.reading.label
    if wanted is not None:
        return choose_label(frame, wanted, dropped, [])
    if not options.labels_in_data:
        return None, ""
    same = [c for c in frame.columns if c.name and c.name == steps.layout.label_name and c not in dropped]
    if len(same) == 1:
        return same[0], "as before"
    if frame.labels and not options.features_only:
        return choose_label(frame, None, dropped, [])
    return None, ""


def _expand_lists(frame: Frame, steps: Preprocessing, aside: set[Column | None]) -> None:
    """Make columns of the lists that may be the metric's features. By name, only those that are."""
    if _both_named(frame, steps):
        wanted = [column for column in frame.columns if f"{column.name}[0]" in steps.names]
    else:
        wanted = [c for c in frame.columns if c.kind == "list" or (c.holds_lists and not steps.categories)]
    items = lists.expand(frame, [column for column in wanted if column not in aside])
    # A list that could not be split would otherwise be reported as columns that are missing.
    faulty = [column for column, parts in items.items() if parts == [column] and column.fault]
    if _both_named(frame, steps) or len(frame.columns) < len(steps.positions):
        features.check_numbers(frame, faulty, droppable=False)


def check_categories(frame: Frame, columns: list[Column], steps: Preprocessing, kept: np.ndarray) -> None:
    """Refuse a category that `steps` has no column for."""
    rows = np.flatnonzero(kept).tolist()
    for column, known in zip(columns, steps.categories, strict=False):
        if known and (unknown := places_among([column.key(row) for row in rows], known) < 0).any():
            row = rows[unknown.argmax()]
            raise InputError(
                f"{frame.place(row, column)}: {quoted(column.cell(row))} is none of the metric's "
                f"categories, {listed(known)}. Mend the cell, or leave the row out."
            )


def _both_named(frame: Frame, steps: Preprocessing) -> bool:
    if frame.trimmed:
        return all(map(INDEXED.fullmatch, steps.names))
    return any(steps.names) and any(column.name for column in frame.columns)


def _by_name(frame: Frame, steps: Preprocessing) -> list[Column]:
    if frame.trimmed:
        _restore_zeros(frame, steps)
    # Columns that share a name, or have none, can only go in their order.
    places: dict[str, list[int]] = {}
    for k in np.argsort(steps.positions).tolist():
        places.setdefault(steps.names[k], []).append(k)
    spare = [column for column in frame.columns if column.name not in places]
    found: dict[int, Column] = {}
    for name, wanted in places.items():
        same = [column for column in frame.columns if column.name == name]
        if not same and len(same := [c for c in spare if names.plain(c.name) == names.plain(name)]) == 1:
            frame.doubts.append(f"{same[0].title} is taken for the metric's {quoted(name)}.")
            spare.remove(same[0])
        if same and len(same) != len(wanted):
            raise InputError(
                f"{quoted(name)} names {numbered([column.position for column in same], 'column')} here, and "
                f"{len(wanted)} of the metric's features. Give each column a name of its own."
            )
        found |= dict(zip(wanted, same, strict=False))
    if lacking := [name for k, name in enumerate(steps.names) if k not in found]:
        others = [column.name for column in spare if column.name]
        raise InputError(
            f"the metric needs the column{'s' * (len(lacking) > 1)} {listed(lacking)}, which this file "
            f"lacks{f'; it also has {listed(others)}' * bool(others)}. Add or rename columns, so that both "
            "files name them alike."
        )
    return [found[k] for k in range(len(found))]


def _restore_zeros(frame: Frame, steps: Preprocessing) -> None:
    """Add the columns of zeros that a sparse format does not write."""
    present = {column.name for column in frame.columns if column not in frame.labels}
    beyond = present - set(steps.names)
    if "feature 0" in beyond:
        raise InputError("its indices count from 0, and the metric's do not. Number both files alike.")
    if beyond:
        frame.doubts.append(f"the metric has no {listed(sorted(beyond))}, so that is left out.")
    for name in steps.names:
        if name not in present:
            frame.columns.append(Column(len(frame.columns) + 1, name, np.zeros(len(frame.lines))))


def _spare_label(frame: Frame, columns: list[Column], dropped: list[Column]) -> tuple[Column, str]:
    taken = {frame.index, *frame.unused, *columns, *dropped}
    others = [column for column in frame.columns if column not in taken]
    if not others:
        raise InputError(NO_LABELS)
    return choose_label(frame, None, dropped, columns)


def _placed_label(
    frame: Frame, steps: Preprocessing, free: list[Column], dropped: list[Column], *, needed: bool
) -> tuple[Column | None, str]:
    """The label among the `free` columns, where no names tell the features. Unless `needed`, it may lack."""
    count, layout = len(steps.positions), steps.layout

    def holds_classes(column: Column) -> bool:
        cells = [column.key(row) for row in np.flatnonzero(~column.unnamed).tolist()]
        return bool(cells) and column.item is None and bool((places_among(cells, layout.classes) >= 0).all())

    ends = [column for column in free[:1] + free[1:][-1:] if column.distinct > 1 and holds_classes(column)]
    named = [column for column in free if names.is_label(column.name)]
    if len(free) > count:
        spare = [
            c for c in free if c.flat_position not in steps.positions and len(frame.columns) == layout.width
        ]
        placed = [c for c in spare if c.flat_position == layout.label_position]
        if layout.label_position < 0:
            placed = [column for column in spare if holds_classes(column)]
        if len(named) == 1:
            return named[0], "by its name"
        if len(placed) == 1 and (
            placed[0].kind == "text" or (holds_classes(placed[0]) and ends in ([], placed))
        ):
            return placed[0], "as before"
        # If the earlier file had columns to drop, the one too many may as well be one of those.
        one_spare = len(free) == count + 1 >= layout.width
        if one_spare and len(ends) == 1 and not (placed and holds_classes(placed[0])):
            return ends[0], "which holds the known classes"
    elif needed:
        raise InputError(
            f"the metric's {count} features and a label need {count + 1} columns, and there are "
            f"{len(free)}. Add what is missing, or give --label-file."
        )
    elif len(free) == count and (doubtful := named + ends):
        raise InputError(
            f"{doubtful[0].title} looks like the label, and then one of the metric's {count} features "
            "is missing. If every column is a feature, give --no-label."
        )
    return choose_label(frame, None, dropped, []) if needed else (None, "")


def _by_position(
    frame: Frame, steps: Preprocessing, free: list[Column], label: Column | None
) -> list[Column]:
    count = len(steps.positions)
    at = {column.flat_position: column for column in free}
    place = 0 if label is None else label.flat_position
    same_label = steps.layout.label_position in ((place, -1) if place else (0,))
    if len(frame.columns) == steps.layout.width and same_label and len(free) >= count:
        if lacking := sorted(set(steps.positions) - set(at)):
            raise InputError(
                f"the metric's features include {numbered(lacking, 'column')} of a file laid out like this "
                "one. Drop the same columns as before, or leave --drop out."
            )
        order = np.searchsorted(list(at), steps.positions)
    elif len(free) == count:
        order = np.argsort(np.argsort(steps.positions))
    else:
        remedy = "Name the label with --label, and any other with --drop" * (len(free) > count)
        raise InputError(
            f"the metric has {count} features, and there are {len(free)} columns to take them from, "
            f"with no names to match. {remedy or 'Add the missing columns'}."
        )
    frame.remarks.append("columns matched by position")
    if (np.diff(order) < 0).any():
        frame.doubts.append(
            "the columns are taken to be in the order of the file that the metric was learned on."
        )
    return [free[k] for k in order]
