"""What a table of pairs and a table of comparisons have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices

STATUSES = ("violated", "tight", "satisfied")
"""Where a term can lie: past its margin, on it or too near it to tell, or clear of it."""

VIOLATED, TIGHT, SATISFIED = range(3)
"""The places of those names."""


class TermTable(ABC):
    """A dataclass whose fields are arrays of one length, or None where the problem has no such column."""

    place: Indices
    weight: Floats
    residual: Floats
    alpha: Floats
    status_code: NDArray[np.int8]

    @property
    @abstractmethod
    def ends(self) -> dict[str, Indices]:
        """The columns that hold rows of X, by name."""

    @property
    def status(self) -> NDArray[np.str_]:
        """One of "violated", "tight" and "satisfied". `Explanation.status_of` says under which metric."""
        return np.array(STATUSES)[self.status_code]

    def __len__(self) -> int:
        return len(self.place)

    def take(self, which: Any) -> Self:
        """The terms that a mask, a slice or an array of places picks."""
        return type(self)(*(None if column is None else column[which] for column in vars(self).values()))

    @staticmethod
    def join(parts: Sequence[Any]) -> Any:
        """Tables of one class, one after the other."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return type(parts[0])(*(None if pieces[0] is None else np.concatenate(pieces) for pieces in columns))

    def columns(self) -> dict[str, list[Any]]:
        """Plain lists by name, for JSON or `pandas.DataFrame`."""
        named = vars(self) | {"status": self.status}
        del named["status_code"]
        absent = [None] * len(self)
        return {name: [*absent] if column is None else column.tolist() for name, column in named.items()}
