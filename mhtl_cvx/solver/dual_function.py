"""The dual function of the hinge with the squared penalty, for methods of first order.

Divided by 2λ, the problem reads ½‖M − B‖² + Σ cap_p [r_p]₊. For multipliers a in [0, cap], the best M is
Π₊(B − Σ a_p s_p u_p u_pᵀ). The dual function is smooth, and its gradient is r at that M.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.terms.held import Operator


class Evaluation(NamedTuple):
    a: Floats
    M: Floats
    value: float
    """Minus the dual function, but for a constant, so that a method minimises it."""
    gradient: Floats


class DualFunction(NamedTuple):
    """The rows of U are the u_p."""

    B: Floats
    U: Operator
    sign: Floats
    margin: Floats

    def at(self, a: Floats) -> Evaluation:
        """It costs one eigendecomposition."""
        unprojected = self.B - self.U.scatter(self.sign * a)
        values, vectors = np.linalg.eigh(unprojected)
        negative = values < 0
        M = unprojected - (vectors[:, negative] * values[negative]) @ vectors[:, negative].T
        value = float(np.sum(values[~negative] ** 2) / 2 + (self.sign * a) @ self.margin)
        return Evaluation(a.copy(), M, value, self.sign * (self.margin - self.U.distances(M)))
