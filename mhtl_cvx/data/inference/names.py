"""What the name of a column or a variable suggests."""

from __future__ import annotations

import re

LABEL_WORDS = frozenset({"label", "labels", "class", "classes", "classlabel", "target", "targets"})
QUALIFIERS = frozenset({"id", "name", "true", "code", "variable"})
OTHER_HEADINGS = frozenset({"species", "category", "diagnosis", "outcome", "group", "type", "name", "y"})
IDENTIFIER_WORDS = frozenset({"id", "idx", "index", "identifier", "uid", "uuid", "rowid", "rownames"})

FEATURE_VARIABLES = frozenset({"x", "fts", "fea", "feas", "feature", "features", "data", "samples", "inputs"})
LABEL_VARIABLES = LABEL_WORDS | {"y", "gnd"}
MATRIX_VARIABLES = frozenset({"m", "m_s", "ms", "metric", "source", "matrix"})


def words(name: str) -> set[str]:
    """The words of "classLabel", "class_label" or "Class label", in lower case."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def plain(name: str) -> str:
    """`name` without what R changes in it."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


def is_label(name: str) -> bool:
    """Whether `name` says "label" and no more."""
    found = words(name)
    return bool(found & LABEL_WORDS) and found <= LABEL_WORDS | QUALIFIERS


def mentions_label(name: str) -> bool:
    return bool(words(name) & LABEL_WORDS)


def is_identifier(name: str) -> bool:
    return bool(words(name) & IDENTIFIER_WORDS) and not mentions_label(name)


def is_index(name: str) -> bool:
    """Whether `name` is what pandas, R or people put above row names, once or after reading them back."""
    return re.fullmatch(r"|Unnamed: 0(\.\d+)?|\.\.\.1|#", name) is not None


def is_heading(cell: str) -> bool:
    """Whether `cell` is far more likely to head a column than to be a value in it."""
    return is_label(cell) or cell.lower() in (OTHER_HEADINGS | IDENTIFIER_WORDS) - {"y"}
