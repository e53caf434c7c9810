"""Finding the exact twin of the terms, the loss or the penalty."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

Twin = TypeVar("Twin")


def twin_of(owner: object, twins: Mapping[type, Twin]) -> Twin:
    """The twin of this very class. A subclass has other formulas, so it does not inherit one."""
    if type(owner) not in twins:
        raise NotImplementedError(f"{type(owner).__name__} has no exact twin, so nothing can be proven of it")
    return twins[type(owner)]
