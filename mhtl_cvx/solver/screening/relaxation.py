"""The problem with only some of its terms left open."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.held import HeldPairs
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.ties import group_equal_pairs

SLOPE_ROUNDING = 1e-15
"""A slope that differs from the assumed one by less than this has not turned."""


@dataclass(frozen=True, eq=False)
class Relaxation:
    """Minimise over M ⪰ 0:  Σ_p w_p ℓ(r_p(M)) + ⟨G, M⟩ − offset + the penalty, with p over `rows`.

    A row stands for the pairs that share its d_p and s_p. Every other pair's loss is replaced by a tangent,
    and summed into G and `offset`. Tangents lie below the loss, so the optimum is that of the whole problem
    as soon as it gives those pairs the slopes that were assumed.
    """

    choices: Choices
    terms: PairTerms
    rows: HeldPairs
    G: Floats
    offset: float
    keys: Indices
    """Those, in `terms`, of the pairs behind the rows."""
    row_of: Indices
    """The row of each of `keys`."""

    holds_every_term: ClassVar[bool] = False

    @classmethod
    def of_keys(cls, choices: Choices, key: tuple[Indices, ...], stands_for: float = 1.0) -> Self:
        """These of the distinct pairs, if they have any weight. Each weight is times `stands_for`."""
        terms = choices.problem.terms.distinct
        factors = terms.factors(*key)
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
        return cls(choices, terms, rows, np.zeros((rows.d, rows.d)), 0.0, keys, row_of)

    @property
    def problem(self) -> Problem:
        return self.choices.problem

    def __len__(self) -> int:
        return len(self.rows)

    def slopes(self, L: Floats) -> Floats:
        """The α that each row would be assumed to have at LᵀL."""
        slopes = self.choices.policy.slopes(self.rows.residuals_at(L), self.rows.margin)
        return np.asarray(slopes, dtype=np.float64)

    def turned(self, L: Floats, assumed: Floats) -> Mask:
        """The rows whose slopes at LᵀL are not as assumed."""
        return np.abs(self.slopes(L) - assumed) > SLOPE_ROUNDING * self.alpha_unit

    def tangents(self, alpha: Floats) -> tuple[Floats, float]:
        """G and c with Σ w_p (α_p r_p(M) − ℓ*(α_p)) = ⟨G, M⟩ − c, over the rows."""
        G, offset = self.rows.linear(alpha)
        return G, offset + float(self.rows.weight @ self.problem.loss_function.conjugate(alpha))

    def nearest(self, L: Floats, W: Floats, count: int) -> Mask:
        """Of the rows whose slopes can change, the `count` that need the least move of the factor L W."""
        rows = self.rows
        differences = rows.differences
        low, high = self.problem.loss_function.curved
        shortest = rows.margin + np.where(rows.sign > 0, low, -high)  # The distances at which the loss bends.
        longest = rows.margin + np.where(rows.sign > 0, high, -low)
        apart = self.terms.places[differences.i] != self.terms.places[differences.j]
        keep = (longest > 0) & (rows.weight > 0) & apart
        if count < keep.sum():
            root = np.sqrt(differences.lengths(L))
            way = np.maximum(np.sqrt(shortest.clip(0)) - root, root - np.sqrt(longest))
            way = np.nan_to_num(way / np.sqrt(differences.lengths(W.T)))
            keep[np.argpartition(np.where(keep, way, np.inf), count)[count:]] = False
        return keep

    def normalised(self, W: Floats) -> tuple[HeldPairs, Loss]:
        """The rows and the loss for M = W N Wᵀ, with the larger margin 1 and F over the problem's scale."""
        unit = self.terms.margin_unit
        loss = self.problem.loss_function
        rows = self.rows.mapped(W / np.sqrt(unit))
        factor = unit**loss.degree / self.problem.scale
        return replace(rows, margin=rows.margin / unit, weight=rows.weight * factor), loss.in_units(unit)

    @property
    def alpha_unit(self) -> float:
        """What a normalised α is multiplied by."""
        return self.terms.margin_unit ** (self.problem.loss_function.degree - 1)

    def at(self, L: Floats) -> Point:
        """The point LᵀL, with Z = 0 and each α at its default."""
        return Point(self, L, L[:0], self.slopes(L))

    def lift(self, point: Point) -> Point:
        """A point of this relaxation, on all the terms that are held."""
        return point

    def witness(self, point: Point, listed: Mask) -> Witness:
        """With the α of the `listed` rows given to each of the pairs behind them."""
        members = (listed & (self.rows.weight > 0))[self.row_of]
        keys, alike = self.terms.original(self.keys[members])
        alpha = point.alpha[self.row_of[members]].clip(0, self.problem.loss_function.max_slope)
        system = self.choices.system
        L = self.choices.policy.with_ties_broken(system.witness_factor(point.L))
        return Witness(L, system.witness_factor(point.R), keys, Dyadic.of(alpha), alike)


class Whole(Relaxation):
    """Every term is open, so this is the problem itself."""

    holds_every_term = True

    @staticmethod
    def of(choices: Choices) -> Whole:
        return Whole.of_keys(choices, choices.problem.terms.distinct.indices())

    @staticmethod
    def term_by_term(choices: Choices) -> Whole:
        """With a row for every pair, even where pairs are equal."""
        terms = choices.problem.terms
        key = terms.indices()
        rows = terms.take(*key)
        G = np.zeros((rows.d, rows.d))
        return Whole(choices, terms, rows, G, 0.0, np.column_stack(key), np.arange(len(rows)))
