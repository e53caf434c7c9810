"""What every kind of terms can be asked. Each kind has an exact twin in `certificate/terms.py`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.losses import Loss


@dataclass(frozen=True, eq=False)
class Terms(ABC):
    """Residuals r_t(M), each a constant plus a signed sum of squared distances between rows of X.

    A term is named by its *key*, which is `key_width` integers. `*key` is one array for each of them, and
    `keys` is one array with a row for each term. w_t is `weight` times the term's *factor*. A factor is a
    double, so that sums of them stay dyadic.
    """

    X: Floats
    weight: Fraction

    description: ClassVar[str]
    """What a message calls these terms."""
    key_width: ClassVar[int]
    merges_alike: ClassVar[bool] = False
    """Whether one listed α may stand for all the terms that are alike."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def check_size(self, columns: int) -> None:
        """Refuse terms that are past the limits, if X has so many columns."""

    @property
    def listed_counts(self) -> dict[str, int]:
        """The length of each list that the caller gave, by its keyword."""
        return {}

    @property
    @abstractmethod
    def margin_unit(self) -> float:
        """The size of the constants in the residuals. It is above 0."""

    @property
    @abstractmethod
    def key_form(self) -> str:
        """What a row of α looks like, for a message."""

    @abstractmethod
    def exist(self, *key: Indices) -> Mask:
        """Which of these keys name a term."""

    @abstractmethod
    def indices(self) -> tuple[Indices, ...]:
        """The key of every term."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, ...]:
        """The key of random terms, drawn with replacement."""

    @abstractmethod
    def serials(self, *key: Indices, alike: bool = False) -> Indices:
        """A number for each term. With `alike`, terms that `distinct` merges share theirs."""

    @abstractmethod
    def factors(self, *key: Indices) -> Floats: ...

    @property
    @abstractmethod
    def total_weight(self) -> float: ...

    @abstractmethod
    def take(self, *key: Indices) -> Any:
        """These terms held in memory, for a solver: see `HeldPairs`."""

    @abstractmethod
    def total_loss(self, loss: Loss, M: Floats, *, rough: bool = False) -> float:
        """Σ w_t ℓ(r_t(M)).

        `rough` is quicker, but its rounding is relative to the spread of the points, not to each difference.
        """

    @abstractmethod
    def loss_gradient(self, loss: Loss, M: Floats) -> Floats:
        """A subgradient of `total_loss` at a symmetric M."""

    @property
    def distinct(self) -> Terms:
        """The same problem with fewer terms, where rows repeat."""
        return self

    def original(self, keys: Indices) -> tuple[Indices, bool]:
        """For `distinct`: these keys in the whole set, and whether each stands for all that are alike."""
        return keys, False

    @cached
    def centred(self) -> Floats:
        """X less the median of each column."""
        ordered = np.sort(self.X, axis=0)
        n = len(ordered)
        return frozen(self.X - (ordered[(n - 1) // 2] + ordered[n // 2]) / 2)

    @cached
    def places(self) -> Indices:
        """For each row, the first row that has the same values."""
        return frozen(first_equal_rows(self.X))


def first_equal_rows(A: NDArray[Any]) -> Indices:
    """For each row, the place of the first that equals it."""
    A = np.ascontiguousarray(A + 0)  # Adding 0 makes −0 and 0 the same bytes.
    rows = A.view(np.dtype((np.void, A.shape[1] * A.itemsize))).ravel()
    return first_equal(rows.tolist())


def first_equal(items: Iterable[Hashable]) -> Indices:
    """For each item, the place of the first that equals it."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(item, k) for k, item in enumerate(items)], dtype=np.intp)
