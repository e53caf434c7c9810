"""The relaxation in exact arithmetic, for the stages beyond double precision."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.bounds import Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import active_hinges, centred_data, weighted_sums
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.pairs import first_equal_rows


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
    alike: bool

    @staticmethod
    def of(problem: Problem, reference: Witness) -> ExactRelaxation:
        """The listed pairs are open."""
        X, pairs, counts = centred_data(problem), reference.pairs, reference.counts(problem)
        Y = X @ reference.L.T
        active = active_hinges(problem, X, Y, Y, pairs)
        inside, _ = weighted_sums(problem, X, pairs, Dyadic.of(active.listed * counts))
        curvature = Dyadic.of(problem.lam) * problem.n**2
        C = active.scatter - inside - curvature * Dyadic.of(problem.source)

        first, row_of = np.unique(_equal_hinges(problem, *pairs.T), return_inverse=True)
        (i, j), pair_set = pairs[first].T, problem.pair_set
        margin, count = pair_set.margins_of(pair_set.similar(i, j)), np.bincount(row_of, counts).astype(int)
        rows = X[i] - X[j], pair_set.signs(i, j), Dyadic.of(margin), count
        return ExactRelaxation(problem, *rows, C, curvature, pairs, row_of, reference.alike)

    def __len__(self) -> int:
        return len(self.count)

    def witness(self, L: Dyadic, R: Dyadic, alpha: Dyadic) -> Witness:
        """From one α a row, which is clipped to [0, 1] here."""
        exponent = min(alpha.exponent, 0)
        clipped = np.minimum(np.maximum(alpha.at(exponent), 0), np.array(1 << -exponent, dtype=object))
        return Witness(L, R, self.pairs, Dyadic(clipped[self.row_of], exponent), self.alike)


def _equal_hinges(problem: Problem, i: Indices, j: Indices) -> Indices:
    """For each pair, the first that has exactly the same ±d_p and s_p."""
    a, b = problem.X[i], -problem.X[j]
    high = a + b
    shifted = high - a
    low = (a - (high - shifted)) + (b - shifted)  # Knuth's two-sum: d_p = high + low exactly.
    leading = np.sign(high[np.arange(len(high)), (high != 0).argmax(axis=1)])[:, None]
    return first_equal_rows(np.column_stack([high * leading, low * leading, problem.pair_set.signs(i, j)]))
