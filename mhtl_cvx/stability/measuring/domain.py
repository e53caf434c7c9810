"""The pool as the domain of the theorems."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.enclosures.diameter import squared_diameter
from mhtl_cvx.certificate.enclosures.pool_losses import PoolLosses
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.measuring.requirements import require_all_pairs


class Domain(PoolLosses):
    """The distinct labelled points of `pool`, their proven losses, and the constants of the theorems."""

    def __init__(self, pool: Problem) -> None:
        require_all_pairs(pool)
        super().__init__(pool)
        self.lipschitz = pool.loss_function.max_slope == 1
        """Whether the loss is k-Lipschitz in M, as the theorems assume. The squared hinge is not."""
        self.counts = np.bincount(pool.all_pairs.kinds)[self.rows]
        """How often each of `rows` occurs in the pool."""

    @cached
    def k(self) -> Fraction:
        """max ‖x − x′‖² over the pool, exactly."""
        return squared_diameter(self.pool.all_pairs.distinct)

    def largest_loss(self, M: Floats) -> float:
        """Roughly the largest loss of `M` on any pair, (z, z) too. It only serves to call a bound vacuous."""
        return self._rough_loss(self.estimated_residuals(M).highest)

    def least_loss(self, norm: float) -> float:
        """Roughly, a floor under the losses of all M ⪰ 0 with ‖M‖ ≤ `norm`: 0, but for the logistic loss."""
        near, far = self.pool.margins
        least_dissimilar = far - float(self.k) * norm if len(self.pool.classes) > 1 else math.inf
        return self._rough_loss(min(-near, least_dissimilar))

    def _rough_loss(self, r: float) -> float:
        return float(self.pool.loss_function.value(np.array(r)))
