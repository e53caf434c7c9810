"""Some pairs held in memory, with the operators that a solver needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.terms.differences import Differences


@dataclass(frozen=True, eq=False)
class HeldPairs:
    """Each has its d_p, s_p, γ_p and w_p, and r_p(M) = ⟨A_p, M⟩ − s_p γ_p, with A_p = s_p d_p d_pᵀ.

    The CVXPY model and the dense Newton system use only `weight` and the methods, none of which is
    particular to pairs.
    """

    differences: Differences
    sign: Floats
    margin: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.sign)

    @property
    def d(self) -> int:
        return self.differences.d

    def take(self, which: Any) -> HeldPairs:
        differences = self.differences.take(which)
        return HeldPairs(differences, self.sign[which], self.margin[which], self.weight[which])

    def mapped(self, W: Floats) -> HeldPairs:
        """The same pairs in the coordinates M = W N Wᵀ."""
        return replace(self, differences=self.differences.mapped(W))

    def with_rows(self) -> HeldPairs:
        """The same, worked out from the rows d_p, which is the most accurate."""
        return replace(self, differences=self.differences.with_rows())

    def residuals(self, M: Floats) -> Floats:
        """r_p(M) for a symmetric M."""
        return self.sign * (self.differences.distances(M) - self.margin)

    def residuals_at(self, L: Floats) -> Floats:
        """r_p(LᵀL)."""
        return self.sign * (self.differences.lengths(L) - self.margin)

    def residuals_in_cvxpy(self, M: Any) -> Any:
        """r_p(M) for a CVXPY variable."""
        import cvxpy as cp

        D = self.differences.rows()
        outer_products = (D[:, :, None] * D[:, None, :]).reshape(len(D), M.size)
        distances = outer_products @ cp.vec(M, order="C")
        return cp.multiply(self.sign, distances - self.margin)

    def changes(self, T: Floats) -> Floats:
        """⟨A_p, T⟩: how each residual changes when the symmetric T is added to M."""
        return self.sign * self.differences.distances(T)

    def combination(self, v: Floats) -> Floats:
        """Σ v_p A_p."""
        return self.differences.scatter(self.sign * v)

    def newton_matrix(self, v: Floats) -> Floats:
        """Σ v_p A_p ⊗ A_p for v ≥ 0, as `Differences.newton_matrix` lays it out."""
        return self.differences.newton_matrix(v)

    def linear(self, alpha: Floats) -> tuple[Floats, float]:
        """G and c with Σ w_p α_p r_p(M) = ⟨G, M⟩ − c."""
        pull = self.weight * alpha * self.sign
        return self.differences.scatter(pull), float(pull @ self.margin)
