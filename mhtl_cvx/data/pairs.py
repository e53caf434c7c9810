"""A file of pairs: the columns i and j, and perhaps similar and weight."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.data import row_lists
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.row_lists import refuse
from mhtl_cvx.data.row_numbers import named_rows
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

ROLES = ("i", "j", "similar", "weight")

ANSWERS = {"yes": 1.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class PairList:
    """`pairs`, `similar` and `weights` for `from_rules`, and how they came from the file."""

    name: str
    format: str
    pairs: np.ndarray
    """(m, 2), counted from 0."""
    similar: np.ndarray | None
    weights: np.ndarray | None
    counted_from: int | None
    """The number that the file gives the first row of the data. None if it names rows by identifier."""
    remarks: tuple[str, ...]


def _roles_by_place(frame: Frame) -> tuple[str, ...]:
    """i, j, and then similar and weight if the third column can only be signs."""
    if len(frame.columns) > 2:
        third = frame.columns[2]
        signs = (np.abs(third.values) == 1).all() and (third.values < 0).any()
        if signs or third.kind == "truth":
            if len(frame.columns) == len(ROLES):
                frame.doubts.append(
                    "column 4 has no name, and is taken as the weights. Give --pairs-columns 1,2,3,4 if it "
                    "is, or --pairs-columns 1,2,3 if it holds something else, such as ITML's bounds."
                )
            return ROLES
    return "i", "j"


def _roles_as_given(columns: Sequence[str]) -> tuple[str, ...]:
    if not 2 <= len(columns) <= len(ROLES) or not all(columns[:2]):
        raise InputError(
            f"--pairs-columns must be I,J[,SIMILAR[,WEIGHT]], such as 1,2,3, not {','.join(columns)!r}."
        )
    return ROLES


PAIRS = row_lists.ListKind(
    item="pair",
    ends=("i", "j"),
    extras="similar or weight",
    roles={"i": "i", "j": "j", "similar": "similar", "weight": "weight", "weights": "weight"},
    tables=("pairs",),
    roles_by_place=_roles_by_place,
    roles_as_given=_roles_as_given,
    examples="1,2,3 for i, j and similar, or 1,2,,3 for i, j and weight, or 1,2",
    advice="Name the columns i and j, and perhaps similar and weight",
)


def read_pairs(
    path: PathLike,
    n: int,
    *,
    counted_from: int | None = None,
    columns: Sequence[str] = (),
    data: Frame | None = None,
) -> PairList:
    """The pairs of the `n` rows of `data`. "FILE:PART" picks a variable or a sheet."""
    with row_lists.opened(path, PAIRS, n, counted_from, columns, data) as (frame, found):
        for role in PAIRS.ends:
            if role not in found:
                raise InputError(f"there is no column {role}. {PAIRS.advice}.")
        pairs, first = named_rows(frame, [found["i"], found["j"]], n, counted_from, data)
        similar = _similar(frame, found["similar"]) if "similar" in found else None
        weights = row_lists.weights_of(frame, found.get("weight"), PAIRS)
    return PairList(os.fspath(path), frame.format, pairs, similar, weights, first, tuple(frame.remarks))


def _similar(frame: Frame, column: Column) -> np.ndarray:
    values = column.values.copy()
    for row in np.flatnonzero(column.words).tolist():
        values[row] = ANSWERS.get(column.cell(row).lower(), np.nan)
    wanted = "Give 1 or true for a similar pair, and -1, 0 or false for another"
    refuse(frame, column, ~np.isin(values, (-1, 0, 1)), f"does not say whether it is similar. {wanted}")
    if (values < 0).any():
        refuse(frame, column, values == 0, "may mean unknown, since -1 occurs too. Use one of the two")
    return values > 0
