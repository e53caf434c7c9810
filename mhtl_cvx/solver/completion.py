"""Completing a witness whose metric is chosen: the best Z for its α, or another solution's multipliers."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from scipy.linalg import solve_triangular

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.signs import Signs
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.symmetric import unfolded
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.stage import Needs
from mhtl_cvx.solver.systems import Dense

MOST_LISTED = 1_000_000
"""A certificate that lists more pairs than this would pass the limit on its size."""

REPAIR_NEEDS = Needs(penalty=Squared, system=Dense)

REPAIRS = 3
"""Each gains about ten digits."""

LARGEST_CUT = 0.9
"""A repair takes at most this share off Z in any direction, so that Z stays positive definite."""


def better_factors(sums: TermSums, own: Solution, tol: float, choices: Choices) -> Iterator[Dyadic]:
    """Factors R that may prove more with the witness's L and α than its `own` does, the cheapest first."""
    problem = sums.problem
    G = unfolded(sums.scatter).floats() * float(sums.weight)
    Z = problem.penalty_function.best_cone_multiplier(G, sums.witness.L.floats())
    if np.isfinite(Z).all():
        yield choices.system.witness_factor(psd_factor(Z))
    if len(sums.witness.R) == problem.d and REPAIR_NEEDS.are_met(choices):
        for R in _repaired(sums, allowed_gap(problem, own.exact_upper, tol), choices.coordinates.V):
            yield Dyadic.of(R.floats())
            yield R


def _repaired(sums: TermSums, allowed: Fraction, V: Floats) -> Iterator[Dyadic]:
    """R after Z has taken in the gradient's residual E, which it can where it is positive definite.

    E costs ‖E‖²/(4λ), so with a small λ even its rounding is too much. Inside Z it costs only ⟨E, M⟩. Entries
    that are harmless in the basis V are left out, since Z may have no room for them.
    """
    problem = sums.problem
    R = sums.witness.R
    basis = Dyadic.of(V)
    # The gradient, E and `harmless` are all multiplied by this denominator, which keeps them dyadic.
    numerator, denominator = sums.weight.as_integer_ratio()
    shift = unfolded(sums.witness.L.gram) - Dyadic.of(problem.source)
    of_penalty = shift * Dyadic.of(problem.lam).scaled(1)
    gradient = unfolded(sums.scatter) * numerator + of_penalty * denominator
    harmless = np.sqrt(problem.lam) * np.sqrt(float(allowed)) / problem.d * denominator
    for _ in range(REPAIRS):
        E = basis.T @ (gradient - (R.T @ R) * denominator) @ basis
        E = E * (np.abs(E.floats()) > harmless).astype(int)
        Q, T = np.linalg.qr((R @ basis).floats())
        if not (E.ints.any() and T.diagonal().all()):
            return
        K = Dyadic.of(solve_triangular(T, Q.T, check_finite=False))
        values, vectors = np.linalg.eigh(symmetric_part((K.T @ E @ K).floats() / denominator))
        values = values.clip(-LARGEST_CUT)
        R += Dyadic.of((vectors * (values / (1 + np.sqrt(1 + values)))) @ vectors.T) @ R  # √(I + KᵀEK) R
        yield R


def with_multipliers_of(choices: Choices, L: Dyadic, other: Solution) -> Witness | None:
    """LᵀL with the α and R of a solution on the same pairs. Each pair whose default differs is listed.

    None if those are too many.
    """
    terms = choices.problem.terms
    theirs = other.witness
    here = exact_terms(choices.problem).at_factor(L)
    Y = exact_terms(other.problem).X @ theirs.L.T
    there = Signs(terms, Y, Y)
    alike = terms.merges_alike
    already_listed = terms.serials(*theirs.keys.T, alike=alike)
    keys = [theirs.keys]
    alpha = [theirs.alpha]
    for block, similar in terms.blocks():
        chosen = choices.policy.other_defaults(here, there, block, similar)
        key = block.keys(chosen)
        serials = terms.serials(*key, alike=alike)
        is_first_of_its_like = serials == terms.serials(*key)
        is_new = is_first_of_its_like & ~np.isin(serials, already_listed)
        keys.append(np.column_stack(key)[is_new])
        if sum(map(len, keys)) > MOST_LISTED:
            return None
        if is_new.any():
            chosen[chosen.copy()] = is_new
            alpha.append(Dyadic.of(choices.policy.exact_defaults(there, block, similar, chosen)))
    return Witness(L, theirs.R, np.concatenate(keys), Dyadic.stack(alpha), alike)
