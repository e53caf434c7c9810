"""The problem with only some of its terms left open."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms import Terms
from mhtl_cvx.problem.terms.held import HeldTerms
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.ties import group_equal_pairs

SLOPE_ROUNDING = 1e-15
"""A slope that differs from the assumed one by less than this has not turned."""


@dataclass(frozen=True, eq=False)
class Relaxation:
    """Minimise over the feasible M:  Σ_t w_t ℓ(r_t(M)) + ⟨G, M⟩ − offset + the penalty, with t over `rows`.

    A row stands for the terms that have the same residual. Every other term's loss is replaced by a tangent,
    and summed into G and `offset`. Tangents lie below the loss, so the optimum is that of the whole problem
    as soon as it gives those terms the slopes that were assumed. G also has the pull of target pairs.
    """

    choices: Choices
    terms: Terms
    rows: HeldTerms
    G: Floats
    offset: float
    keys: Indices
    """Those, in `terms`, of the terms behind the rows."""
    row_of: Indices
    """The row of each of `keys`."""

    holds_every_term: ClassVar[bool] = False

    @classmethod
    def of_keys(cls, choices: Choices, key: tuple[Indices, ...], stands_for: float = 1.0) -> Self:
        """These of the distinct terms, if they have any weight. Each weight is times `stands_for`."""
        terms = choices.problem.terms.distinct
        factors = terms.factors(*key) * ~choices.policy.is_rowless(*key)
        if not factors.all():
            key = tuple(part[factors > 0] for part in key)
            factors = factors[factors > 0]
        keys = np.column_stack(key)
        row_of = np.arange(len(keys))
        if groups := group_equal_pairs(terms, *key):
            members, row_of = groups
            key = tuple(part[members] for part in key)
            factors = np.bincount(row_of, factors, len(members)).astype(np.float64)
        rows = replace(terms.take(*key), weight=float(terms.weight) * factors * stands_for)
        return cls(choices, terms, rows, terms.linear_part, 0.0, keys, row_of)

    @property
    def problem(self) -> Problem:
        return self.choices.problem

    @cached
    def loss(self) -> Loss:
        """That of the rows."""
        return self.problem.loss_function.of(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def slopes(self, L: Floats) -> Floats:
        """The α that each row would be assumed to have at LᵀL."""
        slopes = self.choices.policy.slopes(self.rows.residuals_at(L), self.rows)
        return np.asarray(slopes, dtype=np.float64)

    def turned(self, L: Floats, assumed: Floats) -> Mask:
        """The rows whose slopes at LᵀL are not as assumed."""
        return np.abs(self.slopes(L) - assumed) > SLOPE_ROUNDING * self.alpha_unit

    def misjudged(self, L: Floats) -> Mask | bool:
        """Of the terms that are held but not open, those that have turned."""
        return False

    def tangents(self, alpha: Floats) -> tuple[Floats, float]:
        """G and c with Σ w_p (α_p r_p(M) − ℓ*(α_p)) = ⟨G, M⟩ − c, over the rows."""
        G, offset = self.rows.linear(alpha)
        return G, offset + float(self.rows.weight @ self.loss.conjugate(alpha))

    def nearest(self, L: Floats, W: Floats, count: int) -> Mask:
        """Of the rows whose slopes can change, the `count` that need the least move of the factor L W."""
        way = self.rows.way_to_bend(self.loss, L, W)
        keep = np.isfinite(way) & self.varies
        if count < keep.sum():
            keep[np.argpartition(np.where(keep, way, np.inf), count)[count:]] = False
        return keep

    @cached
    def varies(self) -> Mask:
        """The rows whose share of the objective depends on M."""
        varies = self.rows.weight > 0
        varies[self.row_of[self.terms.is_constant(*self.keys.T)]] = False
        return varies

    def normalised(self, W: Floats) -> tuple[HeldTerms, Loss]:
        """The rows and the loss for M = W N Wᵀ, with the larger margin 1 and F over the problem's scale."""
        unit = self.terms.margin_unit
        loss = self.loss
        rows = self.rows.mapped(W / np.sqrt(unit))
        factor = unit**loss.degree / self.problem.scale
        return replace(rows, margin=rows.margin / unit, weight=rows.weight * factor), loss.in_units(unit)

    @property
    def alpha_unit(self) -> float:
        """What a normalised α is multiplied by."""
        return self.terms.margin_unit ** (self.problem.loss_function.degree - 1)

    def at(self, L: Floats) -> Point:
        """The point LᵀL, with Z = 0, ν = 0 and each α at the slope of its loss."""
        return Point(self, L, L[:0], self.slopes(L), np.zeros(len(self.problem.feasible.b)))

    def lift(self, point: Point) -> Point:
        """A point of this relaxation, on all the terms that are held."""
        return point

    def witness(self, point: Point, listed: Mask) -> Witness:
        """With the α of the `listed` rows given to each of the terms behind them."""
        choices = self.choices
        members = (listed & (self.rows.weight > 0))[self.row_of]
        keys, alike = self.terms.original(self.keys[members])
        rowless_keys, rowless_alpha = choices.policy.rowless
        keys = np.concatenate([keys, rowless_keys])
        alpha = np.r_[self.loss.in_range(point.alpha)[self.row_of[members]], rowless_alpha]
        L = choices.policy.with_ties_broken(choices.witness_factor(point.L))
        R = choices.witness_factor(
            point.R if self.problem.penalty_function.takes_cone_multiplier else point.R[:0]
        )
        return Witness(L, R, keys, Dyadic.of(alpha), alike, Dyadic.of(point.nu.clip(0)))


class Whole(Relaxation):
    """Every term is open, so this is the problem itself."""

    holds_every_term = True

    @staticmethod
    def of(choices: Choices) -> Whole:
        return Whole.of_keys(choices, choices.problem.terms.distinct.indices())

    @staticmethod
    def term_by_term(choices: Choices) -> Whole:
        """With a row for every term, even where terms are equal."""
        terms = choices.problem.terms
        if choices.problem.lists_every_alpha:  # Its rowless terms go with the distinct ones.
            return Whole.of(choices)
        key = terms.indices()
        rows = terms.take(*key)
        return Whole(choices, terms, rows, terms.linear_part, 0.0, np.column_stack(key), np.arange(len(rows)))
