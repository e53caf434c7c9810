"""The residuals of terms at one matrix: the sign of each, and the values of some, both exactly.

Floating point decides the sign of r_t wherever |r_t| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of terms.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.distances import Distances
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.problem.terms import ComparisonTerms, PairTerms
from mhtl_cvx.problem.terms.blocks import Block, Run


class Residuals(ABC):
    """At the matrix with d(i, j) = (U_i − U_j)·(V_i − V_j), for exact U and V.

    U, V and the margins are scaled below 1 by powers of two, which is exact. Then U and V are rounded once.
    """

    def __init__(self, margins: Dyadic, U: Dyadic, V: Dyadic) -> None:
        self.margins = margins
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
        """`rounded`, and the margins in doubles, are in units of 2 to this."""
        self.rounded = RoundedDistances.of_rows(left, right)

    @abstractmethod
    def residuals(self, keys: Indices) -> Dyadic:
        """r_t for these terms."""


class Signs(Residuals):
    """Decides r_p > 0 for pairs."""

    def __init__(self, terms: PairTerms, U: Dyadic, V: Dyadic) -> None:
        super().__init__(Dyadic.of(terms.margins), U, V)
        self.terms = terms
        self.near, self.far = self.margins.scaled(-self.exponent).floats()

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
        key = tuple(keys.T)
        margins = self.margins[np.where(self.terms.similar(*key), 0, 1)]
        return (self.distances.between(*self.terms.ends(*key)) - margins) * self.terms.signs(*key)


class ComparisonSigns(Residuals):
    """Decides r_t = margin + d(i, j) − d(k, l) > 0.

    A sign is in doubt if |r_t| is at most the sum of the `error` of its four rows. Half of that sum covers
    the two distances, and the other half the rounding of their difference. The margin is added last, and
    rounding that sum changes it only by a share of itself.
    """

    def __init__(self, terms: ComparisonTerms, U: Dyadic, V: Dyadic) -> None:
        super().__init__(Dyadic.of(terms.margin), U, V)
        self.terms = terms
        (self.margin,) = self.margins.scaled(-self.exponent).floats()

    def of_keys(self, keys: Indices) -> Mask:
        """Which of these terms are active."""
        ends = self.terms.ends(*keys.T)
        first, first_error = self._rounded(*ends[:2])
        second, second_error = self._rounded(*ends[2:])
        r = (first - second) + self.margin
        active = r > 0
        doubtful = np.abs(r) <= first_error + second_error
        if doubtful.any():
            active[doubtful] = self._exactly(*(end[doubtful] for end in ends))
        return active

    def of_grid(self, pairs: Indices, others: Indices) -> Mask:
        """Which triplets (i, j, l) are active, with a row for each pair (i, j) and a column for each l."""
        i, j = pairs.T
        first, first_error = self._rounded(i, j)
        r = self.rounded.between(i, others)
        np.subtract(first[:, None], r, out=r)
        r += self.margin
        active = r > 0

        # This is done in place, as it is the longest pass of a proof.
        np.abs(r, out=r)
        r -= self.rounded.error[others]
        doubtful = r <= (first_error + self.rounded.error[i])[:, None]
        if doubtful.any():
            rows, columns = np.nonzero(doubtful)
            active[doubtful] = self._exactly(i[rows], j[rows], i[rows], others[columns])
        return active

    def _rounded(self, i: Indices, j: Indices) -> tuple[Floats, Floats]:
        """The distances of these pairs, and twice a bound on the error of each."""
        return self.rounded.in_block(Run(0, len(i), i, j)), self.rounded.error[i] + self.rounded.error[j]

    def _of_kinds(self, *ends: Indices) -> tuple[Dyadic, Indices, Indices]:
        """Some exact distances, and the places among them of d(i, j) and of d(k, l)."""
        distances, kind_of = self.distances.of_kinds(np.concatenate(ends[::2]), np.concatenate(ends[1::2]))
        first, second = np.split(kind_of, 2)
        return distances, first, second

    def _exactly(self, *ends: Indices) -> Mask:
        """Rows that coincide under M tie in bulk, so each kind of term is worked out once."""
        distances, first, second = self._of_kinds(*ends)
        distinct, kind_of = np.unique(first * len(distances) + second, return_inverse=True)
        first, second = np.divmod(distinct, len(distances))
        return ((distances[first] - distances[second] + self.margins).ints > 0)[kind_of]

    def residuals(self, keys: Indices) -> Dyadic:
        distances, first, second = self._of_kinds(*self.terms.ends(*keys.T))
        return distances[first] - distances[second] + self.margins
