"""The duality gap, as one term for each optimality condition."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate import smooth, symmetric
from mhtl_cvx.certificate.bounds import ENCLOSURE_BITS
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import Signs
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.sums import centred_data


class GapTerms(NamedTuple):
    """Each is at least 0, and rounded up. They sum to the gap, or to more where the lower bound is 0."""

    pairs: float
    """Σ w_p [ℓ(r_p) + ℓ*(α_p) − α_p r_p]: 0 when each α_p is a slope of the loss at r_p."""
    cone: float
    """⟨Z, M⟩: 0 when Z acts only where M is singular."""
    stationarity: float
    """‖Σ w_p α_p s_p d_p d_pᵀ + 2λ(M − M_S) − Z‖²/(4λ), with the error of a logistic loss's enclosure."""


def gap_terms(solution: Solution) -> GapTerms | None:
    """The three terms. None for the norm penalty, whose lower bound has another form."""
    problem, witness, terms = solution.problem, solution.witness, solution.terms
    if problem.penalty != "squared":
        return None
    whole = solution.exact_upper - terms.c + terms.H_squared / (4 * Fraction(problem.lam))
    pairs, cone = _shortfall(solution), symmetric.inner(witness.R.gram, witness.L.gram)
    return GapTerms(round_up(pairs), round_up(cone), round_up(whole - pairs - cone))


def _shortfall(solution: Solution) -> Fraction:
    """The first term, to which only the listed pairs add."""
    problem, witness, loss = solution.problem, solution.witness, solution.problem.loss_function
    if not len(witness.pairs):
        return Fraction(0)
    Y, bits = centred_data(problem) @ witness.L.T, ENCLOSURE_BITS[1]
    r = smooth.residuals(problem, Signs(problem, Y, Y), witness.pairs)
    factors = Dyadic.of(problem.pair_set.factors(*witness.pairs.T)) * witness.counts(problem)
    if loss.smooth:
        conjugates = smooth.conjugates(loss, witness.alpha, factors, bits)
        total = (smooth.losses(loss, r, factors, bits).total + conjugates).low
    else:
        total = factors.dot(Dyadic(np.maximum(r.ints, 0), r.exponent))
    return problem.pair_set.weight * max(total - (factors * witness.alpha).dot(r), Fraction(0))
