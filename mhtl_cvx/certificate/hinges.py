"""Which hinges are active at a matrix, and the sum of their d_p d_pᵀ, both exactly.

Floating point decides the sign of r_p wherever |r_p| exceeds a proven bound on its rounding error, and
integers decide the rest. Nothing here holds more than one block of pairs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.pairs import Block, LaplacianProduct, blocks, distance_factors

UNIT_ROUNDOFF = 2.0**-53

UNDERFLOW = 2.0**-900
"""With all inputs scaled below 1, this exceeds every error from underflow, even if it flushes to zero."""

EXACT_PAIRS = 4096
"""How many pairs go through integer arithmetic at once."""


@dataclass(frozen=True)
class ActiveHinges:
    """Sums over the pairs with r_p > 0."""

    scatter: Dyadic
    """Σ s_p d_p d_pᵀ, (d, d)."""
    margin: Dyadic
    """Σ s_p γ_p, (1,)."""
    listed: NDArray[np.bool_]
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
        self.codes, self.U, self.V = problem.codes, U, V
        self.margins = Dyadic.of(problem.margins)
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

    def of_block(self, block: Block) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Masks of the block's active pairs: those within a class, and those between classes."""
        same = block.same_class(self.codes)
        excess = self.A[block.rows] @ self.B[block.columns].T
        excess -= np.where(same, self.near, self.far)
        active = (excess > 0) == same
        np.abs(excess, out=excess)
        excess -= self.error[block.columns]
        i, j = block.pairs(block.unpad(excess <= self.error[block.rows, None]))
        if len(i):
            active[i - block.start, j - block.start] = self._exactly(i, j)
        block.unpad(active)
        return active & same, active & ~same

    def _exactly(self, i: Indices, j: Indices) -> NDArray[np.bool_]:
        if self._twins is None:  # Rows that coincide under M tie in bulk; each kind is worked out once.
            first: dict[tuple[int, ...], int] = {}
            rows = np.hstack([self.U.ints, self.V.ints]).tolist()
            self._twins = np.array([first.setdefault(tuple(row), k) for k, row in enumerate(rows)])
        n = len(self.codes)
        kinds = (self._twins[i] * n + self._twins[j]) * 2 + (self.codes[i] != self.codes[j])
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
    """Integers cut into pieces so short that Λ times them is exact in doubles, for entries of Λ in {0, ±1}.

    A row of Λ sums in size to less than 2n, so every partial sum is an integer below 2n · 2^width ≤ 2^53.
    """

    def __init__(self, X: Dyadic) -> None:
        self.exponent, self.width = X.exponent, 53 - (2 * len(X)).bit_length()
        self.count = (X.magnitude() - X.exponent) // self.width + 1
        mask, top = (1 << self.width) - 1, self.count - 1
        pieces = [(X.ints >> k * self.width) & mask for k in range(top)] + [X.ints >> top * self.width]
        self.floats = np.hstack(pieces).astype(np.float64)

    def join(self, floats: Floats) -> Dyadic:
        pieces = np.hsplit(floats.astype(np.int64).astype(object), self.count)
        total = pieces.pop()
        while pieces:
            total = (total << self.width) + pieces.pop()
        return Dyadic(total, self.exponent)


def centred_data(problem: Problem) -> Dyadic:
    """X less a central value of each column, exactly. Differences stay, and the error bounds shrink."""
    middle = np.partition(problem.X, problem.n // 2, axis=0)[problem.n // 2]
    exact = Dyadic.of(np.vstack([problem.X, middle]))
    return exact[:-1] - exact[-1:]


def active_hinges(problem: Problem, X: Dyadic, U: Dyadic, V: Dyadic, pairs: Indices) -> ActiveHinges:
    """Go through all pairs. X is `centred_data`, U and V are as in `Signs`, and `pairs` is (p, 2), i < j."""
    signs, limbs = Signs(problem, U, V), _Limbs(X)
    product = LaplacianProduct(limbs.floats)
    listed = np.zeros(len(pairs), dtype=bool)
    i, j = pairs.T
    within = between = 0
    for block in blocks(problem.n):
        same, different = signs.of_block(block)
        within += int(np.count_nonzero(same))
        between += int(np.count_nonzero(different))
        weights = (same.view(np.int8) - different.view(np.int8)).astype(np.float64)
        product.add(block, weights)
        here = np.flatnonzero((i >= block.start) & (i < block.stop))
        listed[here] = weights[i[here] - block.start, j[here] - block.start] != 0
    margin = signs.margins[:1] * within - signs.margins[1:] * between
    return ActiveHinges(X.T @ limbs.join(product.result()), margin, listed)


def weighted_sums(problem: Problem, X: Dyadic, pairs: Indices, weights: Dyadic) -> tuple[Dyadic, Dyadic]:
    """Σ c_p s_p d_p d_pᵀ and Σ c_p s_p γ_p over the given pairs, with c = `weights`."""
    scatter, margin = Dyadic.of(np.zeros((problem.d, problem.d))), Dyadic.of(0.0)
    used = np.flatnonzero(weights.ints != 0)
    for start in range(0, len(used), EXACT_PAIRS):
        part = used[start : start + EXACT_PAIRS]
        i, j = pairs[part].T
        different = (problem.codes[i] != problem.codes[j]).astype(np.intp)
        signed, D = weights[part] * (1 - 2 * different), X[i] - X[j]
        scatter += D.T @ (D * signed[:, None])
        margin += (signed * Dyadic.of(problem.margins)[different])[None].row_sums()
    return scatter, margin
