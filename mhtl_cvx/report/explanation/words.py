"""Numbers, names and sections, as every part of an explanation writes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.report.tables import Rows, one_line

NAME_LENGTH = 28
"""A longer name or label loses its middle."""


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Rows]
    """Paragraphs and tables."""


def short(name: Any) -> str:
    """A name or a label, on one line and of modest length."""
    text = one_line(str(name))
    return text if len(text) <= NAME_LENGTH else f"{text[: NAME_LENGTH - 9]}…{text[-8:]}"


def number(value: float) -> str:
    return f"{value + 0.0:.6g}"


def noun(problem: Problem) -> str:
    """What one term of the problem is called."""
    if isinstance(problem.terms, PairTerms):
        return "pair"
    return "triplet" if problem.quadruplets is None else "quadruplet"


def other_distance(problem: Problem) -> str:
    """The symbol of the distance that a comparison wants to be the longer."""
    return "d(i, l)" if problem.quadruplets is None else "d(k, l)"


def rows_of(columns: Mapping[str, Sequence[str]]) -> Rows:
    """A table from its columns, by their headings. An empty column is left out."""
    return [*zip(*([name, *column] for name, column in columns.items() if column), strict=True)]
