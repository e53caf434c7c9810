"""A file of triplets or of quadruplets, perhaps with weights."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.data import row_lists
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.row_numbers import named_rows
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

TRIPLET = ("anchor", "positive", "negative")
QUADRUPLET = ("i", "j", "k", "l")
FORMS = (TRIPLET, QUADRUPLET, ("i", "j", "k"), ("i", "j", "l"))
"""The columns that a list may have, in the order that `Problem` takes. The last two are triplets."""

OTHER_NAMES = {
    "a": "anchor",
    "query": "anchor",
    "p": "positive",
    "pos": "positive",
    "n": "negative",
    "neg": "negative",
    "weights": "weight",
}


@dataclass(frozen=True, eq=False)
class TripletList:
    """`triplets` or `quadruplets`, and `weights`, for `from_rules`, and how they came from the file."""

    name: str
    format: str
    rows: np.ndarray
    """(m, 3) or (m, 4), counted from 0."""
    weights: np.ndarray | None
    counted_from: int | None
    """The number that the file gives the first row of the data. None if it names rows by identifier."""
    remarks: tuple[str, ...]

    @property
    def keyword(self) -> str:
        """The argument of `from_rules` that `rows` is."""
        return "triplets" if self.rows.shape[1] == len(TRIPLET) else "quadruplets"


def _roles_by_place(frame: Frame) -> tuple[str, ...]:
    return TRIPLET if len(frame.columns) <= len(TRIPLET) else QUADRUPLET


def _roles_as_given(columns: Sequence[str]) -> tuple[str, ...]:
    roles = (*QUADRUPLET, "weight")
    if not len(TRIPLET) <= len(columns) <= len(roles) or not all(columns[: len(TRIPLET)]):
        raise InputError(
            "with --triplets, --pairs-columns must be I,J,K[,L[,WEIGHT]], such as 1,2,3, "
            f"not {','.join(columns)!r}."
        )
    return roles


TRIPLETS = row_lists.ListKind(
    item="triplet",
    ends=TRIPLET,
    extras="weight",
    roles={name: name for name in (*TRIPLET, *QUADRUPLET, "weight")} | OTHER_NAMES,
    tables=("triplets", "quadruplets"),
    roles_by_place=_roles_by_place,
    roles_as_given=_roles_as_given,
    examples="1,2,3 for triplets, 1,2,3,,4 for triplets and weights, or 1,2,3,4 for quadruplets",
    advice="Name the columns anchor, positive and negative, or i, j, k and l, and perhaps weight",
)


def read_triplets(
    path: PathLike,
    n: int,
    *,
    counted_from: int | None = None,
    columns: Sequence[str] = (),
    data: Frame | None = None,
) -> TripletList:
    """The triplets or quadruplets of the `n` rows of `data`. "FILE:PART" picks a variable or a sheet."""
    with row_lists.opened(path, TRIPLETS, n, counted_from, columns, data) as (frame, found):
        ends = _ends(found)
        if not columns:
            _doubt_fourth_column(frame, ends)
        rows, first = named_rows(frame, ends, n, counted_from, data)
        weights = row_lists.weights_of(frame, found.get("weight"), TRIPLETS)
    return TripletList(os.fspath(path), frame.format, rows, weights, first, tuple(frame.remarks))


def _ends(found: dict[str, Column]) -> list[Column]:
    roles = [role for role in found if role != "weight"]
    for form in FORMS:
        if set(roles) == set(form):
            return [found[role] for role in form]
    raise InputError(
        f"the columns ({', '.join(found)}) make neither triplets nor quadruplets. {TRIPLETS.advice}. "
        "For a list of pairs, give --pairs."
    )


def _doubt_fourth_column(frame: Frame, ends: list[Column]) -> None:
    """A column of weights or of flags beside three of triplets would pass for quadruplets."""
    last = ends[-1]
    if len(ends) == len(QUADRUPLET) and (last.kind == "real" or last.distinct <= 2 < ends[-2].distinct):
        frame.doubts.append(
            f"{last.title} is taken as the last row of a quadruplet. If it holds weights, give "
            "--pairs-columns 1,2,3,,4."
        )
