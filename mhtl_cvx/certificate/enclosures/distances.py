"""The squared distances of pairs in doubles, and the one bound on their error."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.terms.blocks import Block, Grid, distance_factors


class RoundedDistances:
    """(U_i − U_j)·(V_i − V_j), for U and V with k columns. With V = U M that is d_pᵀ M d_p.

    The error of the pair (i, j) is at most *half* of `error[i] + error[j]`. The other half is room for a
    caller to round a few sums and differences of these numbers.

    The bound. Written out in the exact inputs, a distance is a sum of products. Whoever makes U and V vouches
    for two facts about those products:

    - their absolute values sum to at most `sizes[i] + sizes[j]`;
    - each has met at most `input_roundings` roundings on the way to U and V.

    `distance_factors` makes the distance one dot product of at most 2k + 2 terms, two of which are dot
    products of k terms. So a product meets at most 3k + 2 more roundings, and c in all. In any order of
    summation, fused or not, the error is then at most cu/(1 − cu) times the sum of the sizes. The bound takes
    (c + 1)u for that factor. While c is below 2²⁵, that also covers rounding the sizes and the bound.
    """

    def __init__(self, U: Floats, V: Floats, sizes: Floats, input_roundings: int) -> None:
        roundings = input_roundings + 3 * U.shape[1] + 2
        self.sizes = sizes
        self.error = 2 * ((roundings + 1) * UNIT_ROUNDOFF * sizes) + UNDERFLOW
        self._left, self._right = distance_factors(U, V)

    @classmethod
    def of_rows(cls, U: Floats, V: Floats) -> RoundedDistances:
        """For exact U and V whose entries are at most 1 in size, and have each been rounded once.

        The products sum in size to at most (‖U_i‖ + ‖U_j‖)(‖V_i‖ + ‖V_j‖), which is at most the sum of the
        four squared norms.
        """
        sizes = np.square(U).sum(axis=1) + np.square(V).sum(axis=1)
        return cls(U, V, sizes, input_roundings=2)

    @classmethod
    def under_matrix(cls, X: Floats, M: Floats) -> RoundedDistances:
        """(x_i − x_j)ᵀ M (x_i − x_j), for exact X and M whose entries have each been rounded at most once.

        M need not be symmetric. Neither is scaled, so the caller must rule out overflow.

        A product x_ia M_ab x_jb meets three roundings in its factors, one in M + Mᵀ, and d in the product
        with X. The products sum in size to at most ‖M‖_F (‖x_i‖ + ‖x_j‖)² ≤ 2‖M‖_F (‖x_i‖² + ‖x_j‖²).

        What an underflow loses is later multiplied by entries of X or M, which may be large. Adding
        `UNDERFLOW` to both factors of the size covers that, and an underflow in those factors themselves.
        """
        squares = np.einsum("ia,ia->i", X, X)
        sizes = 2 * (frobenius(M) + UNDERFLOW) * (squares + UNDERFLOW)
        return cls(X, X @ ((M + M.T) / 2), sizes, input_roundings=len(M) + 4)

    def in_block(self, block: Block | Grid) -> Floats:
        """The distances of a block's pairs, with its padding."""
        return block.products(self._left, self._right)

    def between(self, rows: Indices, others: Indices) -> Floats:
        """The distance from each of `rows` to each of `others`, (rows, others)."""
        return self._left[rows] @ self._right[others].T

    def error_between(self, rows: Indices, others: Indices) -> Floats:
        """Twice a bound on the error of each of those."""
        return self.error[rows, None] + self.error[others]
