"""What every kind of terms can be asked. Each kind has an exact twin in `certificate/`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask, frozen
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms.blocks import LaplacianProduct, distance_factors

if TYPE_CHECKING:
    from mhtl_cvx.problem.terms.batches import Batch
    from mhtl_cvx.problem.terms.held import HeldTerms

DIRECT_ENTRIES = 2**19
"""Up to this many entries of x_i − x_j, the loss is summed from the differences, which rounds least."""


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

    def yardstick(self, margin: Floats) -> Floats | float:
        """What the residuals of terms with these γ_t are measured against. With 0, one is never negative."""
        return self.margin_unit

    @property
    @abstractmethod
    def key_form(self) -> str:
        """What a row of α looks like, for a message."""

    @abstractmethod
    def exist(self, *key: Indices) -> Mask:
        """Which of these keys name a term."""

    @abstractmethod
    def ends(self, *key: Indices) -> tuple[Indices, ...]:
        """Two rows of X for each distance that these terms have."""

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
    def is_constant(self, *key: Indices) -> Mask:
        """The terms whose residuals do not depend on M, because rows of X coincide."""

    @abstractmethod
    def take(self, *key: Indices) -> HeldTerms:
        """These terms held in memory, for a solver."""

    @abstractmethod
    def batches(self, A: Floats, B: Floats) -> Iterator[Batch]:
        """Every term once, where A_i · B_j is a squared distance: see `distance_factors`."""

    @cached
    def linear_part(self) -> Floats:
        """P, where F has ⟨P, M⟩ besides the losses. It is PSD, and 0 but for the pull of target pairs."""
        return frozen(np.zeros((self.X.shape[1],) * 2))

    def at(self, M: Floats) -> Iterator[Batch]:
        """The `batches` at any (d, d) matrix."""
        return self.batches(*distance_factors(self.centred, self.centred @ M))

    def total_loss(self, loss: Loss, M: Floats, *, rough: bool = False) -> float:
        """Σ w_t ℓ(r_t(M)) + ⟨P, M⟩.

        `rough` is quicker, but its rounding is relative to the spread of the points, not to each difference.
        """
        if rough or len(self) * len(M) > DIRECT_ENTRIES:
            total = sum(batch.weighed(loss.of(batch).value(batch.r)).sum() for batch in self.at(M))
        else:
            key = self.indices()
            held = self.take(*key).with_rows()
            total = (self.factors(*key) * loss.of(held).value(held.residuals(M))).sum()
        return float(self.weight) * float(total) + float(np.vdot(self.linear_part, M))

    def loss_gradient(self, loss: Loss, M: Floats) -> Floats:
        """A subgradient of `total_loss` at a symmetric M."""
        product = LaplacianProduct(self.centred)
        for batch in self.at(M):
            batch.add_tangents(product, loss.of(batch).slope(batch.r))
        return float(self.weight) * symmetric_part(self.centred.T @ product.result()) + self.linear_part

    def loss_and_gradient(self, loss: Loss, M: Floats) -> tuple[float, Floats]:
        """The rough `total_loss` and `loss_gradient`, in one pass."""
        total = 0.0
        product = LaplacianProduct(self.centred)
        for batch in self.at(M):
            own = loss.of(batch)
            total += batch.weighed(own.value(batch.r)).sum()
            batch.add_tangents(product, own.slope(batch.r))
        gradient = float(self.weight) * symmetric_part(self.centred.T @ product.result()) + self.linear_part
        return float(self.weight) * float(total) + float(np.vdot(self.linear_part, M)), gradient

    @property
    def distinct(self) -> Terms:
        """The same problem with fewer terms, where rows repeat."""
        return self

    def original(self, keys: Indices) -> tuple[Indices, bool]:
        """For `distinct`: these keys in the whole set, and whether each stands for all that are alike."""
        return keys, False

    def within_kinds(self) -> Indices:
        """Keys for the constant terms that `distinct` has lost. Each stands for all that are alike."""
        return np.zeros((0, self.key_width), dtype=np.intp)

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
