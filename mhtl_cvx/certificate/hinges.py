"""Which hinges are active at a matrix, and the sum of their d_p d_pᵀ, both exactly.

Floating point decides the sign of r_p wherever |r_p| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of pairs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.pairs import Block, LaplacianProduct, Mask, distance_factors

UNIT_ROUNDOFF = 2.0**-53

UNDERFLOW = 2.0**-900
"""With all inputs scaled below 1, this exceeds every error from underflow, even if it flushes to zero."""

EXACT_PAIRS = 4096
"""How many pairs go through integer arithmetic at once."""

PAIRS_PER_ROW = 10
"""With more listed pairs than this for each row of X, they are summed quicker from X than one by one."""


@dataclass(frozen=True)
class ActiveHinges:
    """Sums over the pairs with r_p > 0."""

    scatter: Dyadic
    """Σ s_p d_p d_pᵀ, (d, d)."""
    margin: Dyadic
    """Σ s_p γ_p, (1,)."""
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
        self.pairs, self.U, self.V = problem.pair_set, U, V
        self.margins = Dyadic.of(self.pairs.margins)
        top = max(U.magnitude() + V.magnitude(), self.margins.magnitude()) + 1
        if U is V:
            top += top % 2
            left = right = U.scaled(-top // 2).floats()
        else:
            left, right = U.scaled(-U.magnitude()).floats(), V.scaled(U.magnitude() - top).floats()
        self.near, self.far = self.margins.scaled(-top).floats()
        self.A, self.B = distance_factors(left, right)
        sizes = (left**2).sum(axis=1) + (right**2).sum(axis=1)
        self.error = 2 * (3 * U.shape[1] + 5) * UNIT_ROUNDOFF * sizes + UNDERFLOW
        self._twins: Indices | None = None

    def of_block(self, block: Block, similar: Mask) -> Mask:
        """Which of the block's pairs are active."""
        excess = self.A[block.rows] @ self.B[block.columns].T
        excess -= np.where(similar, self.near, self.far)
        active = (excess > 0) == similar
        np.abs(excess, out=excess)
        excess -= self.error[block.columns]
        i, j = block.pairs(block.unpad(excess <= self.error[block.rows, None]))
        if len(i):
            active[i - block.start, j - block.start] = self._exactly(i, j)
        return block.unpad(active)

    def _exactly(self, i: Indices, j: Indices) -> Mask:
        if self._twins is None:  # Rows that coincide under M tie in bulk; each kind is worked out once.
            first: dict[tuple[int, ...], int] = {}
            rows = np.hstack([self.U.ints, self.V.ints]).tolist()
            self._twins = np.array([first.setdefault(tuple(row), k) for k, row in enumerate(rows)])
        n = len(self.U)
        kinds = (self._twins[i] * n + self._twins[j]) * 2 + ~self.pairs.similar(i, j)
        distinct, kind_of = np.unique(kinds, return_inverse=True)
        active = []
        for start in range(0, len(distinct), EXACT_PAIRS):
            pair, different = np.divmod(distinct[start : start + EXACT_PAIRS], 2)
            a, b = np.divmod(pair, n)
            left = self.U[a] - self.U[b]
            right = left if self.U is self.V else self.V[a] - self.V[b]
            excess = ((left * right).row_sums() - self.margins[different]).ints
            active.append(np.where(different, excess < 0, excess > 0))
        return np.concatenate(active)[kind_of]


class _Limbs:
    """Integers cut into pieces of at most 2^width in size, so that sums of products are exact in doubles."""

    def __init__(self, X: Dyadic, width: int) -> None:
        self.exponent, self.width = X.exponent, width
        self.count = (X.magnitude() - X.exponent) // width + 1
        mask, top = (1 << width) - 1, self.count - 1
        pieces = [(X.ints >> k * width) & mask for k in range(top)] + [X.ints >> top * width]
        self.floats = np.hstack(pieces).astype(np.float64)

    def join(self, floats: Floats) -> Dyadic:
        pieces = np.hsplit(floats.astype(np.int64).astype(object), self.count)
        total = pieces.pop()
        while pieces:
            total = (total << self.width) + pieces.pop()
        return Dyadic(total, self.exponent)


def _free_bits(n: int) -> int:
    """The bits that an edge's weight and an entry of X may have together, for Λ X to be exact.

    A row of Λ sums in size to less than 2n weights, so each partial sum is an integer below 2^53.
    """
    return 53 - (2 * n).bit_length()


def centred_data(problem: Problem) -> Dyadic:
    """X less a central value of each column, exactly. Differences stay, and the error bounds shrink."""
    middle = np.partition(problem.X, problem.n // 2, axis=0)[problem.n // 2]
    exact = Dyadic.of(np.vstack([problem.X, middle]))
    return exact[:-1] - exact[-1:]


def active_hinges(problem: Problem, X: Dyadic, U: Dyadic, V: Dyadic, pairs: Indices) -> ActiveHinges:
    """Go through all pairs. X is `centred_data`, U and V are as in `Signs`, and `pairs` is (p, 2), i < j."""
    signs, limbs = Signs(problem, U, V), _Limbs(X, _free_bits(problem.n))
    product = LaplacianProduct(limbs.floats)
    listed = np.zeros(len(pairs), dtype=bool)
    i, j = pairs.T
    within = between = 0
    for block, similar in problem.pair_set.blocks():
        active = signs.of_block(block, similar)
        within += int(np.count_nonzero(active & similar))
        between += int(np.count_nonzero(active & ~similar))
        product.add(block, problem.pair_set.pulls(block, similar, active))
        here = np.flatnonzero((i >= block.start) & (i < block.stop))
        listed[here] = active[i[here] - block.start, j[here] - block.start]
    margin = signs.margins[:1] * within - signs.margins[1:] * between
    return ActiveHinges(X.T @ limbs.join(product.result()), margin, listed)


def weighted_sums(problem: Problem, X: Dyadic, pairs: Indices, weights: Dyadic) -> tuple[Dyadic, Dyadic]:
    """Σ c_p s_p d_p d_pᵀ and Σ c_p s_p γ_p over the given pairs, with c = `weights`. None comes twice."""
    used = np.flatnonzero(weights.ints != 0)
    (i, j), pair_set = pairs[used].T, problem.pair_set
    signed = weights[used] * pair_set.signs(i, j)
    margin = (signed * Dyadic.of(pair_set.margins)[np.where(pair_set.similar(i, j), 0, 1)])[None].row_sums()
    scatter = Dyadic.of(np.zeros((problem.d, problem.d)))
    if len(used) > PAIRS_PER_ROW * problem.n:
        return X.T @ _laplacian_times(X, i, j, signed), margin
    for start in range(0, len(used), EXACT_PAIRS):
        part = slice(start, start + EXACT_PAIRS)
        D = X[i[part]] - X[j[part]]
        scatter += D.T @ (D * signed[part, None])
    return scatter, margin


def _laplacian_times(X: Dyadic, i: Indices, j: Indices, weights: Dyadic) -> Dyadic:
    """Λ X for the graph with these edges, one piece of the weights at a time."""
    n, total = len(X), X * 0
    limbs, pieces = _Limbs(X, _free_bits(n) // 2), _Limbs(weights[:, None], _free_bits(n) // 2)
    for k, piece in enumerate(pieces.floats.T):
        product = LaplacianProduct(limbs.floats)
        product.add(Block(0, n), csr_array((piece, (i, j)), shape=(n, n)))
        total += limbs.join(product.result()).scaled(pieces.exponent + k * pieces.width)
    return total
