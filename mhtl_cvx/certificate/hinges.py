"""Which hinges are active at a matrix, and the sum of their d_p d_pᵀ, both exactly.

Floating point decides the sign of r_p wherever |r_p| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of pairs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate import limbs
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.sums import Distances, weighted_sums
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.blocks import Block, LaplacianProduct, Mask, distance_factors
from mhtl_cvx.problem.pairs import AllPairs

UNIT_ROUNDOFF = 2.0**-53

UNDERFLOW = 2.0**-900
"""With all inputs scaled below 1, this exceeds every error from underflow, even if it flushes to zero."""


@dataclass(frozen=True)
class ActiveHinges:
    """Sums over the pairs with r_p > 0."""

    scatter: Dyadic
    """Σ f_p s_p d_p d_pᵀ as a triangle, where f_p is the factor of the pair's weight."""
    margin: Dyadic
    """Σ f_p s_p γ_p, (1,)."""
    listed: Mask
    """Whether r_p > 0, for each pair that the caller asked about."""


class Signs:
    """Decides r_p > 0, where d_pᵀ M d_p = (U_i − U_j)·(V_i − V_j) for exact U and V with k columns.

    The error bound. Round U and V to doubles, and let N_i = ‖U_i‖² + ‖V_i‖². The computed distance is a dot
    product of at most 2k + 2 terms, two of which are dot products of k terms. Written out, its products
    sum in size to at most (‖U_i‖ + ‖U_j‖)(‖V_i‖ + ‖V_j‖) ≤ N_i + N_j, and each meets at most 3k + 4
    roundings, those of the inputs included. So in any order of summation, fused or not, the error is below
    (3k + 5) u (N_i + N_j). The margins are scaled by a power of two, and a rounded subtraction has a
    relative error of u. Doubling the bound covers that, and the rounding of the bound itself.
    """

    def __init__(self, problem: Problem, U: Dyadic, V: Dyadic) -> None:
        self.pairs = problem.pair_set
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


def active_hinges(problem: Problem, X: Dyadic, U: Dyadic, V: Dyadic, keys: Indices) -> ActiveHinges:
    """Go through all pairs. X is `centred_data`, U and V are as in `Signs`, and `keys` names some pairs."""
    signs, pair_set = Signs(problem, U, V), problem.pair_set
    if isinstance(pair_set, AllPairs):
        return _of_all_pairs(pair_set, X, signs, keys)
    active = np.concatenate([signs.of_block(*block) for block in pair_set.blocks()])
    places = np.flatnonzero(active)[:, None]
    return ActiveHinges(
        *weighted_sums(problem, X, places, Dyadic.of(np.ones(len(places)))), active[keys[:, 0]]
    )


def _of_all_pairs(pair_set: AllPairs, X: Dyadic, signs: Signs, keys: Indices) -> ActiveHinges:
    """With edges of 0 and ±1, a row of Λ sums in size to less than 2n. That sets the limbs' width."""
    width, (within, between) = limbs.EXACT_BITS - (2 * len(X)).bit_length(), pair_set.factor
    pieces = limbs.split(X.ints, width)
    products = {factor: LaplacianProduct(np.hstack([*pieces.values()])) for factor in (within, between)}
    listed, (i, j), counts = np.zeros(len(keys), dtype=bool), keys.T, np.zeros(2, dtype=np.intp)
    for block, similar in pair_set.blocks():
        active = signs.of_block(block, similar)
        pulled, pushed = (active & similar).view(np.int8), (active & ~similar).view(np.int8)
        counts += np.count_nonzero(pulled), -np.count_nonzero(pushed)
        for factor, edges in (
            {within: pulled - pushed} if within == between else {within: pulled, between: -pushed}
        ).items():
            products[factor].add(block, edges.astype(np.float64))
        here = np.flatnonzero((i >= block.start) & (i < block.stop))
        listed[here] = active[i[here] - block.start, j[here] - block.start]

    pulls = []
    for factor, product in products.items():
        terms = zip(pieces, np.hsplit(product.result(), len(pieces)), strict=True)
        pull = Dyadic(limbs.join(terms, width), X.exponent)
        pulls.append(pull if factor == 1 else pull * Dyadic.of(factor))
    scatter = X.upper_product(sum(pulls[1:], pulls[0]))
    return ActiveHinges(
        scatter, (signs.margins * Dyadic.of(pair_set.factor) * counts)[None].row_sums(), listed
    )
