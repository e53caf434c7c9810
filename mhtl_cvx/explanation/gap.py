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
from mhtl_cvx.explanation.constraints import weighted_slack

SHORTFALL_BITS = 512
"""A loss that is not rational is enclosed with so many bits, far below any gap that its proof can reach."""


class GapTerms(NamedTuple):
    """Each is at least 0, and rounded up. They sum to the gap, or to more where the lower bound is 0."""

    pairs: float
    """Σ w_t [ℓ(r_t) + ℓ*(α_t) − α_t r_t] over the pairs or comparisons: 0 when each α_t is a slope at r_t."""
    cone: float
    """⟨Z, M⟩: 0 when Z acts only where M is singular."""
    stationarity: float
    """‖Σ w_t α_t ∇r_t + P + 2λ(M − M_S) − Z‖²/(4λ), with the error of any enclosure of the loss."""


class ConstrainedGapTerms(NamedTuple):
    """The `GapTerms` of a problem with linear constraints. `stationarity` has Σ ν_k A_k in its sum too."""

    pairs: float
    cone: float
    stationarity: float
    constraints: float
    """Σ ν_k (b_k − ⟨A_k, M⟩): 0 when only the constraints without slack have a multiplier."""


def gap_terms(solution: Solution) -> GapTerms | ConstrainedGapTerms | None:
    """None unless the penalty is the squared one: the terms add up to its gap alone."""
    bounds = solution.bounds
    if not isinstance(bounds, SquaredBounds):
        return None
    pairs = _shortfall(solution)
    cone = symmetric.inner(solution.witness.R.gram, solution.witness.L.gram)
    constraints = weighted_slack(solution)
    stationarity = bounds.upper - bounds.dual - pairs - cone - constraints
    terms = GapTerms(round_up(pairs), round_up(cone), round_up(stationarity))
    return ConstrainedGapTerms(*terms, round_up(constraints)) if solution.problem.constraints else terms


def _shortfall(solution: Solution) -> Fraction:
    """The first term. One that is not listed adds nothing if its α is the slope, and its loss if α is 0."""
    problem = solution.problem
    witness = solution.witness
    if not len(witness.keys) and not problem.lists_every_alpha:
        return Fraction(0)
    terms = exact_terms(problem)
    residuals = terms.at_factor(witness.L)
    r = residuals.residuals(witness.keys)
    factors = terms.factors(witness.keys) * terms.counts(witness)
    loss = exact_twin_of_loss(problem.loss_function)
    listed = loss.of(terms, witness.keys)
    shortfalls = listed.shortfalls(r, witness.alpha, factors, SHORTFALL_BITS)
    if problem.lists_every_alpha:
        shortfalls += loss.total(terms, residuals, SHORTFALL_BITS) - listed.values(r, factors, SHORTFALL_BITS)
    return problem.terms.weight * shortfalls.nonnegative().low
