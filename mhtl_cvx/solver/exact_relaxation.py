"""The relaxation in exact arithmetic, for the stages beyond double precision."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.bounds import Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import active_hinges, centred_data, weighted_sums
from mhtl_cvx.problem import Problem


@dataclass(frozen=True)
class ExactRelaxation:
    """Minimise over M ⪰ 0:  Σ_p count_p [r_p(M)]₊ + ⟨C, M⟩ + (curvature/2) ‖M‖².

    That is F times n²/2, which keeps every number dyadic, less a constant. Each hinge outside `pairs` is
    fixed to the sign that it has at a reference metric.
    """

    problem: Problem
    D: Dyadic
    sign: Indices
    margin: Dyadic
    count: Indices
    C: Dyadic
    curvature: Dyadic
    pairs: Indices
    row_of: Indices
    first: Indices
    """For each row, the place in `pairs` of a pair behind it."""

    @staticmethod
    def of(problem: Problem, L: Dyadic, pairs: Indices) -> ExactRelaxation:
        X = centred_data(problem)
        Y = X @ L.T
        active = active_hinges(problem, X, Y, Y, pairs)
        inside, _ = weighted_sums(problem, X, pairs, Dyadic.of(active.listed))
        curvature = Dyadic.of(problem.lam) * problem.n**2
        C = active.scatter - inside - curvature * Dyadic.of(problem.source)

        first, row_of, count = _equal_hinges(problem, pairs)
        i, j = pairs[first].T
        different = (problem.codes[i] != problem.codes[j]).astype(np.intp)
        rows = X[i] - X[j], 1 - 2 * different, Dyadic.of(problem.margins)[different], count
        return ExactRelaxation(problem, *rows, C, curvature, pairs, row_of, first)

    def __len__(self) -> int:
        return len(self.count)

    def witness(self, L: Dyadic, R: Dyadic, alpha: Dyadic) -> Witness:
        """From one α a row, which is clipped to [0, 1] here."""
        exponent = min(alpha.exponent, 0)
        clipped = np.minimum(np.maximum(alpha.at(exponent), 0), np.array(1 << -exponent, dtype=object))
        return Witness(L, R, self.pairs, Dyadic(clipped[self.row_of], exponent))


def _equal_hinges(problem: Problem, pairs: Indices) -> tuple[Indices, Indices, Indices]:
    """Group pairs with exactly equal ±d_p and s_p: a member of each group, each pair's group, the sizes."""
    i, j = pairs.T
    a, b = problem.X[i], -problem.X[j]
    high = a + b
    shifted = high - a
    low = (a - (high - shifted)) + (b - shifted)  # Knuth's two-sum: d_p = high + low exactly.
    leading = np.sign(high[np.arange(len(high)), (high != 0).argmax(axis=1)])[:, None]
    keys = np.column_stack([high * leading, low * leading, problem.codes[i] == problem.codes[j]]) + 0.0
    rows = np.ascontiguousarray(keys).view(np.dtype((np.void, keys.shape[1] * keys.itemsize))).ravel()
    _, first, row_of, count = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    return first, row_of, count
