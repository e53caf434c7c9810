"""The residuals of pairs at one matrix: the sign of each, and the values of some, both exactly.

Floating point decides the sign of r_p wherever |r_p| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of pairs.
"""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Indices, Mask
from mhtl_cvx.certificate.distances import Distances
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.blocks import Block


class Signs:
    """Decides r_p > 0, where d_pᵀ M d_p = (U_i − U_j)·(V_i − V_j) for exact U and V.

    U, V and the margins are scaled below 1 by powers of two, which is exact. Then U and V are rounded once.
    """

    def __init__(self, terms: PairTerms, U: Dyadic, V: Dyadic) -> None:
        self.terms = terms
        self.margins = Dyadic.of(terms.margins)
        self.distances = Distances(U, V)

        U_magnitude = U.magnitude()
        V_magnitude = U_magnitude if U is V else V.magnitude()
        exponent = max(U_magnitude + V_magnitude, self.margins.magnitude()) + 1
        if U is V:
            exponent += exponent % 2
            left = right = U.scaled(-exponent // 2).floats()
        else:
            left = U.scaled(-U_magnitude).floats()
            right = V.scaled(U_magnitude - exponent).floats()
        self.exponent = exponent
        """`rounded`, `near` and `far` are in units of 2 to this."""
        self.rounded = RoundedDistances.of_rows(left, right)
        self.near, self.far = self.margins.scaled(-exponent).floats()

    def of_block(self, block: Block, similar: Mask) -> Mask:
        """Which of the block's pairs are active."""
        excess = self.rounded.in_block(block)
        excess -= np.where(similar, self.near, self.far)
        active = (excess > 0) == similar

        # A sign is in doubt if |excess| ≤ error_i + error_j. The room in those errors covers the rounding of
        # both subtractions. They are done in place, as this is the longest pass of a proof.
        error_i, error_j = block.ends(self.rounded.error)
        np.abs(excess, out=excess)
        excess -= error_j
        doubtful = block.unpad(excess <= error_i)
        if doubtful.any():
            active[doubtful] = self._exactly(*self.terms.ends(*block.keys(doubtful)), similar[doubtful])
        return block.unpad(active)

    def exact_distances(self, i: Indices, j: Indices, similar: Mask) -> tuple[Dyadic, Indices, Indices]:
        """The distance of each kind of pair, the place of its margin in `margins`, and each pair's kind.

        Rows that coincide under M tie in bulk, so each kind of pair is worked out once.
        """
        firsts = self.distances.first_equal_rows
        serials = (firsts[i] * len(firsts) + firsts[j]) * 2 + ~similar
        distinct, kind_of = np.unique(serials, return_inverse=True)
        pair, dissimilar = np.divmod(distinct, 2)
        return self.distances.between(*np.divmod(pair, len(firsts))), dissimilar, kind_of

    def _exactly(self, i: Indices, j: Indices, similar: Mask) -> Mask:
        distances, dissimilar, kind_of = self.exact_distances(i, j, similar)
        excess = (distances - self.margins[dissimilar]).ints
        return np.where(dissimilar, excess < 0, excess > 0)[kind_of]

    def residuals(self, keys: Indices) -> Dyadic:
        """r_p for these pairs."""
        key = tuple(keys.T)
        margins = self.margins[np.where(self.terms.similar(*key), 0, 1)]
        return (self.distances.between(*self.terms.ends(*key)) - margins) * self.terms.signs(*key)
