"""Some terms held in memory, with the operators that a solver needs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms.contrasts import Contrasts
from mhtl_cvx.problem.terms.differences import Differences

Operator = Differences | Contrasts
"""The map from M to one value for each term. Both classes have the methods that the solvers use."""


@dataclass(frozen=True, eq=False)
class HeldTerms(ABC):
    """Each has a weight w_t, and r_t(M) = s_t (v_t(M) − γ_t), where `differences` gives v_t.

    The linear part of r_t is written ⟨A_t, M⟩.
    """

    differences: Operator
    sign: Floats
    margin: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.sign)

    @property
    def d(self) -> int:
        return self.differences.d

    def take(self, which: Any) -> Self:
        differences = self.differences.take(which)
        return type(self)(differences, self.sign[which], self.margin[which], self.weight[which])

    def mapped(self, W: Floats) -> Self:
        """The same terms in the coordinates M = W N Wᵀ."""
        return replace(self, differences=self.differences.mapped(W))

    def with_rows(self) -> Self:
        """The same, worked out from the rows d_p, which is the most accurate."""
        return replace(self, differences=self.differences.with_rows())

    def residuals(self, M: Floats) -> Floats:
        """r_t(M) for a symmetric M."""
        return self.sign * (self.differences.distances(M) - self.margin)

    def residuals_at(self, L: Floats) -> Floats:
        """r_t(LᵀL)."""
        return self.sign * (self.differences.lengths(L) - self.margin)

    def residuals_in_cvxpy(self, M: Any) -> Any:
        """r_t(M) for a CVXPY variable."""
        import cvxpy as cp

        rows = [(sign, part.rows()) for sign, part in self.differences.parts()]
        outer_products = sum(sign * D[:, :, None] * D[:, None, :] for sign, D in rows)
        values = np.reshape(outer_products, (len(self), M.size)) @ cp.vec(M, order="C")
        return cp.multiply(self.sign, values - self.margin)

    def changes(self, T: Floats) -> Floats:
        """⟨A_t, T⟩: how each residual changes when the symmetric T is added to M."""
        return self.sign * self.differences.distances(T)

    def combination(self, v: Floats) -> Floats:
        """Σ v_t A_t."""
        return self.differences.scatter(self.sign * v)

    def newton_matrix(self, v: Floats) -> Floats:
        """Σ v_t A_t ⊗ A_t for v ≥ 0, as `Differences.newton_matrix` lays it out."""
        return self.differences.newton_matrix(v)

    def linear(self, alpha: Floats) -> tuple[Floats, float]:
        """G and c with Σ w_t α_t r_t(M) = ⟨G, M⟩ − c."""
        pull = self.weight * alpha * self.sign
        return self.differences.scatter(pull), float(pull @ self.margin)

    @abstractmethod
    def way_to_bend(self, loss: Loss, L: Floats, W: Floats) -> Floats:
        """About how far the factor L W must move for each loss to bend. Infinite where it never does."""

    @abstractmethod
    def sum_over_ends(self, of_points: Floats) -> Floats:
        """For each term, the sum of a value of each point that it is about."""


@dataclass(frozen=True, eq=False)
class HeldPairs(HeldTerms):
    """v_p is the squared distance d_pᵀ M d_p."""

    differences: Differences

    def way_to_bend(self, loss: Loss, L: Floats, W: Floats) -> Floats:
        low, high = loss.curved
        shortest = self.margin + np.where(self.sign > 0, low, -high)  # The distances at which the loss bends.
        longest = self.margin + np.where(self.sign > 0, high, -low)
        root = np.sqrt(self.differences.lengths(L))
        way = np.maximum(np.sqrt(shortest.clip(0)) - root, root - np.sqrt(longest.clip(0)))
        way = np.nan_to_num(way / np.sqrt(self.differences.lengths(W.T)))
        return np.where(longest > 0, way, np.inf)

    def sum_over_ends(self, of_points: Floats) -> Floats:
        return of_points[self.differences.i] + of_points[self.differences.j]


@dataclass(frozen=True, eq=False)
class HeldComparisons(HeldTerms):
    """v_t is one squared distance less another, s_t = 1, and γ_t is minus the problem's margin."""

    differences: Contrasts

    def way_to_bend(self, loss: Loss, L: Floats, W: Floats) -> Floats:
        """A squared distance moves at twice its root, times the length of its difference under W."""
        contrasts = self.differences
        lengths = contrasts.pairs.lengths(L)
        speeds = 2 * np.sqrt(lengths * contrasts.pairs.lengths(W.T))
        r = lengths[contrasts.first] - lengths[contrasts.second] - self.margin
        return np.nan_to_num(loss.beyond(r) / (speeds[contrasts.first] + speeds[contrasts.second]))

    def sum_over_ends(self, of_points: Floats) -> Floats:
        contrasts = self.differences
        of_pairs = of_points[contrasts.pairs.i] + of_points[contrasts.pairs.j]
        return of_pairs[contrasts.first] + of_pairs[contrasts.second]
