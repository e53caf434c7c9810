"""The residuals of pairs at one matrix: the sign of each, and the values of some, both exactly.

Floating point decides the sign of r_p wherever |r_p| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of pairs.
"""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.distances import Distances
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.blocks import Block, distance_factors

UNIT_ROUNDOFF = 2.0**-53

UNDERFLOW = 2.0**-900
"""With all inputs scaled below 1, this exceeds every error from underflow, even if it flushes to zero."""


class Signs:
    """Decides r_p > 0, where d_pᵀ M d_p = (U_i − U_j)·(V_i − V_j) for exact U and V with k columns.

    The error bound. Round U and V to doubles, and let N_i = ‖U_i‖² + ‖V_i‖². The computed distance is a dot
    product of at most 2k + 2 terms, two of which are dot products of k terms. Written out, its products
    sum in size to at most (‖U_i‖ + ‖U_j‖)(‖V_i‖ + ‖V_j‖) ≤ N_i + N_j, and each meets at most 3k + 4
    roundings, those of the inputs included. So in any order of summation, fused or not, the error is below
    (3k + 5) u (N_i + N_j). The margins are scaled by a power of two, and a rounded subtraction has a
    relative error of u. Doubling the bound covers that, and the rounding of the bound itself.
    """

    def __init__(self, pairs: PairTerms, U: Dyadic, V: Dyadic) -> None:
        self.pairs = pairs
        self.margins = Dyadic.of(self.pairs.margins)
        size = U.magnitude()
        top = max(size + (size if U is V else V.magnitude()), self.margins.magnitude()) + 1
        if U is V:
            top += top % 2
            left = right = U.scaled(-top // 2).floats()
        else:
            left, right = U.scaled(-size).floats(), V.scaled(size - top).floats()
        self.exponent = top  # `near`, `far`, `error` and the products of A and B are in units of 2 to this.
        self.near, self.far = self.margins.scaled(-top).floats()
        self.A, self.B = distance_factors(left, right)
        sizes = (left**2).sum(axis=1) + (right**2).sum(axis=1)
        self.error = 2 * (3 * U.shape[1] + 5) * UNIT_ROUNDOFF * sizes + UNDERFLOW
        self.distances = Distances(U, V)

    def of_block(self, block: Block, similar: Mask) -> Mask:
        """Which of the block's pairs are active."""
        excess, (one, other) = block.products(self.A, self.B), block.ends(self.error)
        excess -= np.where(similar, self.near, self.far)
        active = (excess > 0) == similar
        np.abs(excess, out=excess)
        excess -= other
        doubtful = block.unpad(excess <= one)
        if doubtful.any():
            active[doubtful] = self._exactly(*self.pairs.ends(*block.keys(doubtful)), similar[doubtful])
        return block.unpad(active)

    def exact_distances(self, i: Indices, j: Indices, similar: Mask) -> tuple[Dyadic, Indices, Indices]:
        """Rows that coincide under M tie in bulk, so each kind of pair is worked out once.

        For each kind, this gives its distance and its place in `margins`; then the kind of each pair.
        """
        twins = self.distances.twins
        distinct, kind_of = np.unique((twins[i] * len(twins) + twins[j]) * 2 + ~similar, return_inverse=True)
        pair, different = np.divmod(distinct, 2)
        return self.distances.between(*np.divmod(pair, len(twins))), different, kind_of

    def _exactly(self, i: Indices, j: Indices, similar: Mask) -> Mask:
        distances, different, kind_of = self.exact_distances(i, j, similar)
        excess = (distances - self.margins[different]).ints
        return np.where(different, excess < 0, excess > 0)[kind_of]

    def residuals(self, keys: Indices) -> Dyadic:
        """r_p for these pairs."""
        key = tuple(keys.T)
        margins = self.margins[np.where(self.pairs.similar(*key), 0, 1)]
        return (self.distances.between(*self.pairs.ends(*key)) - margins) * self.pairs.signs(*key)
