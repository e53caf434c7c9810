"""Which labels go with which features, by the variables' names: Xtest with ytest, train.X with train.y."""

from __future__ import annotations

import re
from collections.abc import Collection

from mhtl_cvx.data.inference.names import FEATURE_VARIABLES, LABEL_VARIABLES

SPLIT = re.compile(r"tr(ain(ing)?|n)?|te(st(ing)?)?|tst|val(id(ation)?)?|dev|cv|source|src|tgt|s|t|\d+")
"""What is left of the name of one part of a data set, such as Xtrain or y2, without the X or the y."""


def are_partners(features: str, labels: str) -> bool:
    """Whether the names differ only in that one says "features" and the other "labels"."""
    return bool((_tags(features, FEATURE_VARIABLES) | {_plain(features)}) & _tags(labels, LABEL_VARIABLES))


def part_of_features(name: str) -> str:
    """Such as "test" for Xtest; empty if the name says no part."""
    return _part(_tags(name, FEATURE_VARIABLES) | {_plain(name)})


def part_of_labels(name: str) -> str:
    return _part(_tags(name, LABEL_VARIABLES))


def _part(tags: set[str]) -> str:
    part = min(filter(SPLIT.fullmatch, tags), default="")
    return {"trn": "tr", "tst": "te"}.get(part, part if part.isdigit() else part[:2])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _tags(name: str, usual: Collection[str]) -> set[str]:
    """What is left of `name` without one of the `usual` words, at its start or at its end."""
    struct, _, last = name.rpartition(".")
    plain = _plain(last)
    starts = sorted((plain.removeprefix(word) for word in usual if plain.startswith(word)), key=len)
    ends = sorted((plain.removesuffix(word) for word in usual if plain.endswith(word)), key=len)
    return {_plain(struct) + rest for rest in starts[:1] + ends[:1]}
