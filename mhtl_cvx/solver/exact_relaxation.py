"""The relaxation in exact arithmetic, for the stages beyond double precision."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.bounds import term_sums
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.symmetric import unfolded
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.base import first_equal_rows


@dataclass(frozen=True)
class ExactRelaxation:
    """Minimise over M ⪰ 0:  Σ_p count_p ℓ(r_p(M)) + ⟨C, M⟩ + (curvature/2) ‖M‖².

    That is F over `w`, which keeps every number dyadic, less a constant. Each pair outside `pairs` is fixed
    to the slope that it has at a reference metric.
    """

    problem: Problem
    w: Fraction
    D: Dyadic
    sign: Indices
    margin: Dyadic
    count: Dyadic
    C: Dyadic
    curvature: Dyadic
    pairs: Indices
    row_of: Indices
    alike: bool

    @staticmethod
    def of(problem: Problem, reference: Witness) -> ExactRelaxation:
        """The listed pairs are open."""
        pair_set, pairs = problem.terms, reference.keys
        outside = term_sums(problem, replace(reference, alpha=reference.alpha * 0))
        w = outside.weight
        curvature = Dyadic.of_numbers([2 * Fraction(problem.lam) / w], (1,))
        share = Dyadic.of_numbers([pair_set.weight / w], (1,))
        first, row_of = np.unique(_equal_hinges(problem, *pairs.T), return_inverse=True)
        each = Dyadic.of(pair_set.factors(*pairs.T)) * exact_terms(problem).counts(reference) * share
        count = Dyadic(np.zeros(len(first), object), each.exponent)
        np.add.at(count.ints, row_of, each.ints)

        X, key = exact_terms(problem).X, pairs[first].T
        (i, j), margin = pair_set.ends(*key), Dyadic.of(pair_set.margins_of(pair_set.similar(*key)))
        rows = X[i] - X[j], pair_set.signs(*key), margin, count
        C = unfolded(outside.scatter) - curvature * Dyadic.of(problem.source)
        return ExactRelaxation(problem, w, *rows, C, curvature, pairs, row_of, reference.alike)

    def __len__(self) -> int:
        return len(self.count)

    def witness(self, L: Dyadic, R: Dyadic, alpha: Dyadic) -> Witness:
        """From one α a row, which is clipped to its range here."""
        exponent = min(alpha.exponent, 0)
        clipped = np.maximum(alpha.at(exponent), 0)
        if self.problem.loss_function.max_slope == 1:
            clipped = np.minimum(clipped, np.array(1 << -exponent, dtype=object))
        return Witness(L, R, self.pairs, Dyadic(clipped[self.row_of], exponent), self.alike)


def _equal_hinges(problem: Problem, *key: Indices) -> Indices:
    """For each pair, the first that has exactly the same ±d_p and s_p."""
    i, j = problem.terms.ends(*key)
    a, b = problem.X[i], -problem.X[j]
    high = a + b
    shifted = high - a
    low = (a - (high - shifted)) + (b - shifted)  # Knuth's two-sum: d_p = high + low exactly.
    leading = np.sign(high[np.arange(len(high)), (high != 0).argmax(axis=1)])[:, None]
    return first_equal_rows(np.column_stack([high * leading, low * leading, problem.terms.signs(*key)]))
