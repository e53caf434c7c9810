"""How terms are screened. The hinge settles nearly every term, and a smooth loss bends at most of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import HasMargins
from mhtl_cvx.problem.terms.batches import Batch
from mhtl_cvx.problem.terms.differences import squared_rows

if TYPE_CHECKING:
    from mhtl_cvx.solver.screening.point import Point

MOST_HELD = 1_000_000
"""A method keeps up to forty numbers a term, so no more terms than this are held."""

MOST_TIES = 3_000_000
"""Pairs that tie exactly cannot be told apart by any band, so it may hold this many more."""

CLEAR = 1e-10
"""A residual above this share of its terms has the same sign in exact arithmetic, barring bad luck."""

TIE_BREAKER = 2.0**-540
"""Its square is 0 as a double, and positive in the proof."""

STEEP = 2.0**200
"""Stands for an infinite α. The bound then misses a share of 1/STEEP of that term's loss."""

FEW_LISTED = 30_000
"""A certificate that lists this many pairs has about a megabyte."""


class Policy(ABC):
    settles_terms: ClassVar[bool]
    """Whether all but a few terms are linear near M*, so that a narrow band holds all that matter."""
    most_bands: ClassVar[int]
    """How many bands a method is given, one after the other."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.loss = problem.loss_function

    @abstractmethod
    def slopes(self, r: Floats, terms: HasMargins) -> Floats | Mask:
        """The α that terms with these residuals are assumed to have."""

    @abstractmethod
    def conjugates(self, batch: Batch, alpha: Floats | Mask) -> float:
        """Σ ℓ*(α_t) times the factor, over a batch."""

    @abstractmethod
    def yardstick(self, margin: Floats) -> Floats | float:
        """What a term's distance from its margin is measured against. With 0, it is never near."""

    @abstractmethod
    def band_capacity(self, size: int) -> int:
        """How many terms a band that is meant to have `size` may hold, before it is thinned."""

    @abstractmethod
    def next_band_size(self, held: int, working_size: int) -> int:
        """After a band of `held` terms has turned out too narrow."""

    @abstractmethod
    def working_size(self, wanted: int) -> int:
        """How many terms are open, for a method that would like to have `wanted`."""

    @abstractmethod
    def to_list(self, point: Point, tol: float) -> Mask:
        """The rows whose α a witness lists, since it might not be the default in exact arithmetic."""

    @abstractmethod
    def other_defaults(self, here: Mask, there: Mask) -> Mask:
        """The terms whose default α may differ between two metrics, given where r > 0 at each."""

    @abstractmethod
    def exact_defaults(self, r: Dyadic) -> Floats | Mask:
        """The doubles nearest to the default α that a proof gives terms with these residuals."""

    def with_ties_broken(self, L: Dyadic) -> Dyadic:
        """A factor of nearly the same metric, at which fewer α need listing."""
        return L

    def is_rowless(self, *key: Indices) -> Mask:
        """The distinct terms that no method is given."""
        return np.zeros(len(key[0]), dtype=bool)

    @cached
    def rowless(self) -> tuple[Indices, Floats]:
        """The keys and the α of the terms that have no row, but that a witness must list."""
        return np.zeros((0, self.problem.terms.key_width), dtype=np.intp), np.zeros(0)


class BySigns(Policy):
    """For the hinge: only the signs of the residuals matter, and the band grows until none turns outside."""

    settles_terms = True
    most_bands = 5  # Each is twice the last, and memory sets the limit.

    def slopes(self, r: Floats, terms: HasMargins) -> Floats | Mask:
        """The hinge of a residual that is never negative is linear on the whole cone, with the slope 1."""
        return (r > 0) | (self.yardstick(terms.margin) == 0)

    def conjugates(self, batch: Batch, alpha: Floats | Mask) -> float:
        return 0.0

    def yardstick(self, margin: Floats) -> Floats | float:
        return self.problem.terms.yardstick(margin)

    def band_capacity(self, size: int) -> int:
        return size + MOST_TIES

    def next_band_size(self, held: int, working_size: int) -> int:
        return 2 * held + min(working_size, held)

    def working_size(self, wanted: int) -> int:
        return wanted

    def to_list(self, point: Point, tol: float) -> Mask:
        rows = point.relaxation.rows
        r = point.residuals
        point_sizes = squared_rows(np.abs(point.relaxation.terms.centred) @ np.abs(point.L.T))
        sizes = rows.sum_over_ends(point_sizes) + np.abs(rows.margin)
        return (point.alpha != self.loss.slope(r)) | (np.abs(r) <= CLEAR * sizes)

    def other_defaults(self, here: Mask, there: Mask) -> Mask:
        return here != there

    def exact_defaults(self, r: Dyadic) -> Floats | Mask:
        return r.ints > 0

    def with_ties_broken(self, L: Dyadic) -> Dyadic:
        """A hinge with a margin of 0 has α = 1. Vanishing extra rows make that the default."""
        problem = self.problem
        has_such = problem.margins is not None and problem.margins[0] == 0
        if not has_such or len(L) >= problem.d or len(problem.terms.distinct) <= FEW_LISTED:
            return L
        return Dyadic.stack([L, Dyadic.of(TIE_BREAKER * np.eye(problem.d))])


class BySamples(Policy):
    """For a smooth loss: every held term is open, and where not all fit, each band is a new sample."""

    settles_terms = False
    most_bands = 15  # Each gains about two digits.

    def slopes(self, r: Floats, terms: HasMargins) -> Floats | Mask:
        return self.loss.of(terms).slope(r)

    def conjugates(self, batch: Batch, alpha: Floats | Mask) -> float:
        values = self.loss.of(batch).conjugate(np.asarray(alpha, dtype=np.float64))
        return float(batch.weighed(values).sum())

    def yardstick(self, margin: Floats) -> Floats | float:
        return self.problem.terms.margin_unit

    def band_capacity(self, size: int) -> int:
        return size

    def next_band_size(self, held: int, working_size: int) -> int:
        return min(held * 3 // 2, MOST_HELD)

    def working_size(self, wanted: int) -> int:
        return 2 * MOST_HELD  # More than any band has.

    def to_list(self, point: Point, tol: float) -> Mask:
        """None if the defaults meet the tolerance. Otherwise even a default's rounding can be too much."""
        r = point.residuals
        defaults = self.loss.slope(r)
        if point.with_alpha(defaults).within(tol / 2):
            return np.zeros(len(r), dtype=bool)
        return (point.alpha != defaults) | (self.loss.beyond(r) == 0)

    def other_defaults(self, here: Mask, there: Mask) -> Mask:
        bends_when_met = self.loss.curved[0] < 0
        return here | there | bends_when_met

    def exact_defaults(self, r: Dyadic) -> Floats | Mask:
        return self.loss.slope(r.floats())


class ListingAll(BySamples):
    """Where a term that is not listed has α = 0. The limits leave so few terms that all are held."""

    def slopes(self, r: Floats, terms: HasMargins) -> Floats | Mask:
        """A slope that is 0 but for rounding is taken as 0, so that it need not be listed."""
        return super().slopes(r, terms) * (r > self.loss.curved[0])

    def to_list(self, point: Point, tol: float) -> Mask:
        return point.alpha > 0

    def is_rowless(self, *key: Indices) -> Mask:
        """The constant ones. Some have an infinite slope."""
        return self.problem.terms.distinct.is_constant(*key)

    @cached
    def rowless(self) -> tuple[Indices, Floats]:
        terms = self.problem.terms
        key = terms.distinct.indices()
        constant, _ = terms.distinct.original(np.column_stack(key)[self.is_rowless(*key)])
        keys = np.concatenate([constant, terms.within_kinds()])
        held = terms.take(*keys.T)
        loss = self.loss.of(held)
        alpha = np.where(loss.is_steep_at_no_distance(), STEEP, loss.slope(-held.sign * held.margin))
        return keys[alpha > 0], alpha[alpha > 0]


def policy_for(problem: Problem) -> Policy:
    if problem.lists_every_alpha:
        return ListingAll(problem)
    return BySamples(problem) if problem.loss_function.smooth else BySigns(problem)
