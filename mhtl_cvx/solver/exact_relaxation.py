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
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.base import first_equal_rows


@dataclass(frozen=True)
class ExactRelaxation:
    """Minimise over M ⪰ 0:  Σ_p count_p ℓ(r_p(M)) + ⟨C, M⟩ + (curvature/2) ‖M‖².

    That is F with the squared penalty, less a constant, and over `w`, which keeps every number dyadic. Each
    pair outside `keys` is fixed to the slope that it has at a reference metric.
    """

    problem: Problem
    w: Fraction
    D: Dyadic
    sign: Indices
    margin: Dyadic
    count: Dyadic
    C: Dyadic
    curvature: Dyadic
    keys: Indices
    row_of: Indices
    alike: bool

    @staticmethod
    def of(problem: Problem, reference: Witness) -> ExactRelaxation:
        """The pairs that the reference lists are open."""
        terms = problem.terms
        exact = exact_terms(problem)
        keys = reference.keys
        outside = term_sums(problem, replace(reference, alpha=reference.alpha * 0))
        w = outside.weight
        curvature = Dyadic.of_numbers([2 * Fraction(problem.lam) / w], (1,))

        first, row_of = np.unique(_first_equal_pairs(terms, *keys.T), return_inverse=True)
        each = exact.factors(keys) * exact.counts(reference) * Dyadic.of_numbers([terms.weight / w], (1,))
        count = Dyadic(np.zeros(len(first), object), each.exponent)
        np.add.at(count.ints, row_of, each.ints)

        key = keys[first].T
        i, j = terms.ends(*key)
        return ExactRelaxation(
            problem=problem,
            w=w,
            D=exact.X[i] - exact.X[j],
            sign=terms.signs(*key),
            margin=Dyadic.of(terms.margins_of(terms.similar(*key))),
            count=count,
            C=unfolded(outside.scatter) - curvature * Dyadic.of(problem.source),
            curvature=curvature,
            keys=keys,
            row_of=row_of,
            alike=reference.alike,
        )

    def __len__(self) -> int:
        return len(self.count)

    def witness(self, L: Dyadic, R: Dyadic, alpha: Dyadic) -> Witness:
        """From one α a row, which is clipped to its range here."""
        exponent = min(alpha.exponent, 0)
        clipped = np.maximum(alpha.at(exponent), 0)
        if self.problem.loss_function.max_slope == 1:
            clipped = np.minimum(clipped, np.array(1 << -exponent, dtype=object))
        return Witness(L, R, self.keys, Dyadic(clipped[self.row_of], exponent), self.alike)


def _first_equal_pairs(terms: PairTerms, *key: Indices) -> Indices:
    """For each pair, the first that has exactly the same ±d_p and s_p."""
    i, j = terms.ends(*key)
    a = terms.X[i]
    b = -terms.X[j]
    high = a + b
    shifted = high - a
    low = (a - (high - shifted)) + (b - shifted)  # Knuth's two-sum: d_p = high + low exactly.
    leading = np.sign(high[np.arange(len(high)), (high != 0).argmax(axis=1)])[:, None]
    return first_equal_rows(np.column_stack([high * leading, low * leading, terms.signs(*key)]))
