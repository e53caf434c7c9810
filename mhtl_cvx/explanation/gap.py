"""The duality gap, as one term for each optimality condition."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.penalties import SquaredBounds
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms

SHORTFALL_BITS = 512
"""The logistic loss is enclosed with so many bits, which is far below any gap that its proof can reach."""


class GapTerms(NamedTuple):
    """Each is at least 0, and rounded up. They sum to the gap, or to more where the lower bound is 0."""

    pairs: float
    """Σ w_p [ℓ(r_p) + ℓ*(α_p) − α_p r_p]: 0 when each α_p is a slope of the loss at r_p."""
    cone: float
    """⟨Z, M⟩: 0 when Z acts only where M is singular."""
    stationarity: float
    """‖Σ w_p α_p s_p d_p d_pᵀ + 2λ(M − M_S) − Z‖²/(4λ), with the error of a logistic loss's enclosure."""


def gap_terms(solution: Solution) -> GapTerms | None:
    """The three terms. None unless the penalty is the squared one: they add up to its gap alone."""
    bounds = solution.bounds
    if not isinstance(bounds, SquaredBounds):
        return None
    pairs = _shortfall(solution)
    cone = symmetric.inner(solution.witness.R.gram, solution.witness.L.gram)
    stationarity = bounds.upper - bounds.dual - pairs - cone
    return GapTerms(round_up(pairs), round_up(cone), round_up(stationarity))


def _shortfall(solution: Solution) -> Fraction:
    """The first term, to which only the listed pairs add."""
    problem = solution.problem
    witness = solution.witness
    if not len(witness.keys):
        return Fraction(0)
    terms = exact_terms(problem)
    r = terms.at_factor(witness.L).residuals(witness.keys)
    factors = terms.factors(witness.keys) * terms.counts(witness)
    loss = exact_twin_of_loss(problem.loss_function)
    shortfalls = loss.shortfalls(r, witness.alpha, factors, SHORTFALL_BITS)
    return problem.terms.weight * shortfalls.nonnegative().low
