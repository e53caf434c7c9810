"""The relaxation in exact arithmetic, for the stages beyond double precision."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.bounds import term_sums
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.symmetric import unfolded
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import NO_NU, Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.problem.terms import PairTerms, Terms
from mhtl_cvx.problem.terms.base import first_equal_rows
from mhtl_cvx.solver.systems.precise import from_dyadic, inverse, to_dyadic

INVERSE_BITS = 600
"""The one number that is not exact, the inverse of a source, has so many."""


@dataclass(frozen=True)
class ExactRelaxation:
    """Minimise  Σ_t count_t ℓ(r_t(M)) + ⟨C, M⟩ + (curvature/2) ‖M‖² − barrier · log det M.

    That is F less a constant, and over `w`, which keeps every number dyadic. Each term outside `keys` is
    fixed to the default α that it has at a reference metric.
    """

    problem: Problem
    w: Fraction
    D: Dyadic
    """The difference of each row's pair. Of a comparison's two pairs, that is the nearer one."""
    farther: Dyadic | None
    """That of a comparison's other pair."""
    sign: Indices
    margin: Dyadic
    count: Dyadic
    C: Dyadic
    curvature: Dyadic
    barrier: Dyadic
    keys: Indices
    row_of: Indices
    """For the first of `keys`. Any others have no row."""
    rowless_alpha: Dyadic
    alike: bool

    @staticmethod
    def of(problem: Problem, reference: Witness, rowless: int = 0) -> ExactRelaxation:
        """The terms that the reference lists are open, but for the last `rowless` of them."""
        terms = problem.terms
        penalty = problem.penalty_function
        assert isinstance(penalty, NewtonPenalty)
        exact = exact_terms(problem)
        w, scatter = _outside(problem, reference)

        def over_w(value: Fraction | float) -> Dyadic:
            return Dyadic.of_numbers([Fraction(value) / w], (1,))

        keys = reference.keys[: len(reference.keys) - rowless]
        first, row_of = np.unique(_first_equal(terms, *keys.T), return_inverse=True)
        each = exact.factors(keys) * exact.counts(reference)[: len(keys)] * over_w(terms.weight)
        count = Dyadic(np.zeros(len(first), object), each.exponent)
        np.add.at(count.ints, row_of, each.ints)

        key = keys[first].T
        i, j, *others = terms.ends(*key)
        held = terms.take(*key)
        C = scatter + (unfolded(exact.P) + _linear_part(penalty)) * over_w(1)
        return ExactRelaxation(
            problem=problem,
            w=w,
            D=exact.X[i] - exact.X[j],
            farther=exact.X[others[0]] - exact.X[others[1]] if others else None,
            sign=held.sign.astype(np.intp),
            margin=Dyadic.of(held.margin),
            count=count,
            C=problem.feasible.visible(C),
            curvature=over_w(penalty.curvature),
            barrier=over_w(penalty.barrier),
            keys=reference.keys,
            row_of=row_of,
            rowless_alpha=reference.alpha[len(keys) :],
            alike=reference.alike,
        )

    def __len__(self) -> int:
        return len(self.count)

    def witness(self, L: Dyadic, R: Dyadic, alpha: Dyadic, nu: Dyadic = NO_NU) -> Witness:
        """From one α a row, which is clipped to its range here."""
        loss = self.problem.loss_function.of(Margins(self.sign, self.margin.floats()))
        most = Dyadic.of(loss.in_range(np.full(len(self), np.finfo(float).max)))
        exponent = min(alpha.exponent, most.exponent, 0)
        clipped = Dyadic(np.minimum(np.maximum(alpha.at(exponent), 0), most.at(exponent)), exponent)
        alpha = Dyadic.stack([clipped[self.row_of], self.rowless_alpha])
        return Witness(L, R, self.keys, alpha, self.alike, nu)


class Margins(NamedTuple):
    sign: Any
    margin: Any


def _outside(problem: Problem, reference: Witness) -> tuple[Fraction, Dyadic]:
    """A weight w, and the G of the terms that the reference does not list, over w."""
    if problem.lists_every_alpha:
        return problem.terms.weight, Dyadic.of(np.zeros((problem.d, problem.d)))
    if not problem.feasible.is_whole_cone:  # The reference need not be feasible.
        problem = problem.with_changes(constraints=(), diagonal=False)
    sums = term_sums(problem, replace(reference, alpha=reference.alpha * 0, nu=NO_NU))
    return sums.weight, unfolded(sums.scatter)


def _linear_part(penalty: NewtonPenalty) -> Dyadic:
    """That of the penalty, without the rounding of doubles."""
    if penalty.curvature:
        return Dyadic.of(penalty.source) * Dyadic.of(-penalty.curvature)
    if not penalty.barrier:
        return Dyadic.of(penalty.linear_part)
    with arb_precision(INVERSE_BITS):
        inverse_source = to_dyadic(inverse(from_dyadic(Dyadic.of(penalty.source))))
    return (inverse_source + inverse_source.T).scaled(-1) * Dyadic.of(penalty.barrier)


def _first_equal(terms: Terms, *key: Indices) -> Indices:
    """For each pair, the first that has exactly the same ±d_p and s_p. Other terms stand for themselves."""
    if not isinstance(terms, PairTerms):
        return np.arange(len(key[0]))
    i, j = terms.ends(*key)
    a = terms.X[i]
    b = -terms.X[j]
    high = a + b
    shifted = high - a
    low = (a - (high - shifted)) + (b - shifted)  # Knuth's two-sum: d_p = high + low exactly.
    leading = np.sign(high[np.arange(len(high)), (high != 0).argmax(axis=1)])[:, None]
    return first_equal_rows(np.column_stack([high * leading, low * leading, terms.signs(*key)]))
