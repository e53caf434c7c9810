"""The loss ℓ(r) of one pair, where r = s_p (d_pᵀ M d_p − γ_p)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats


@dataclass(frozen=True)
class Hinge:
    """ℓ(r) = [r]₊, which is the largest αr − ℓ*(α) for α in [0, 1]."""

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0)

    def slope(self, r: Floats) -> Floats:
        """ℓ′(r), and 0 at the kink. It is the α of a pair that a witness does not list."""
        return (r > 0).astype(np.float64)

    def conjugate(self, alpha: Floats) -> Floats:
        return np.zeros_like(alpha)

    def in_cvxpy(self, r: Any) -> tuple[Any, Any, Any]:
        """ℓ(r) for a CVXPY vector r: the expression, its slack variable, and the constraint that binds it."""
        import cvxpy as cp

        slack = cp.Variable(r.shape, nonneg=True, name="slack")
        return slack, slack, slack >= r


Loss = Hinge
