"""Completing a witness whose metric is chosen: the best Z for its α, or another solution's multipliers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from scipy.linalg import solve_triangular

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.signs import Signs
from mhtl_cvx.certificate.solution import Prover, Solution
from mhtl_cvx.certificate.symmetric import unfolded
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.linalg import NARROW, exact_factor, psd_factor, symmetric

MOST_LISTED = 1_000_000
"""A certificate that lists more pairs than this would pass the limit on its size."""

REPAIRS = 3
"""Each gains about ten digits."""


def proofs(prover: Prover, tol: float, coordinates: Callable[[], Coordinates]) -> Iterator[Solution]:
    """What L and α prove with the witness's own R, and then with others. None needs the pairs again."""
    sums, with_factor = prover.sums, prover.solution
    problem, R = sums.problem, sums.witness.R
    yield (own := with_factor(R))
    G = unfolded(sums.scatter).floats() * float(sums.weight)
    if np.isfinite(Z := problem.penalty_function.best_cone_multiplier(G, sums.witness.L.floats())).all():
        yield with_factor(exact_factor(psd_factor(Z)))
    if problem.penalty == "squared" and len(R) == problem.d <= NARROW:
        for repaired in _repaired(sums, allowed_gap(problem, own.exact_upper, tol), coordinates().V):
            yield with_factor(Dyadic.of(repaired.floats()))
            yield with_factor(repaired)


def _repaired(sums: TermSums, allowed: Fraction, V: Floats) -> Iterator[Dyadic]:
    """R after Z has taken in the gradient's residual E, which it can where it is positive definite.

    E costs ‖E‖²/(4λ), so with a small λ even its rounding is too much. Inside Z it costs only ⟨E, M⟩. Entries
    that are harmless in the basis V are left out, since Z may have no room for them.
    """
    problem, R, w, basis = sums.problem, sums.witness.R, sums.weight, Dyadic.of(V)
    shift = (unfolded(sums.witness.L.gram) - Dyadic.of(problem.source)) * Dyadic.of(problem.lam).scaled(1)
    gradient = unfolded(sums.scatter) * w.numerator + shift * w.denominator
    harmless = np.sqrt(problem.lam) * np.sqrt(float(allowed)) / problem.d * w.denominator
    for _ in range(REPAIRS):
        E = basis.T @ (gradient - (R.T @ R) * w.denominator) @ basis
        E = E * (np.abs(E.floats()) > harmless).astype(int)
        Q, T = np.linalg.qr((R @ basis).floats())
        if not (E.ints.any() and T.diagonal().all()):
            return
        K = Dyadic.of(solve_triangular(T, Q.T, check_finite=False))
        values, vectors = np.linalg.eigh(symmetric((K.T @ E @ K).floats() / w.denominator))
        values = values.clip(-0.9)
        R += Dyadic.of((vectors * (values / (1 + np.sqrt(1 + values)))) @ vectors.T) @ R  # √(I + KᵀEK) R
        yield R


def with_multipliers_of(problem: Problem, L: Dyadic, other: Solution) -> Witness | None:
    """LᵀL with the α and R of a solution on the same pairs. Each pair whose default differs is listed."""
    pair_set, loss, theirs = problem.terms, problem.loss_function, other.witness
    alike = problem.pairs is None
    here, there = (
        exact_terms(problem).at_factor(L),
        Signs(problem.terms, Y := exact_terms(other.problem).X @ theirs.L.T, Y),
    )
    kinds = problem.all_pairs.kinds if alike else np.arange(len(pair_set))
    first, digits = kinds == np.arange(len(kinds)), [problem.n, 1] if alike else [1]
    listed, pairs, alpha = np.sort(kinds[theirs.keys], axis=1) @ digits, [theirs.keys], [theirs.alpha]
    for block, similar in pair_set.blocks():
        mine, active = here.of_block(block, similar), there.of_block(block, similar)
        differs = block.unpad(mine | active | (loss.curved[0] < 0)) if loss.smooth else mine != active
        keys = np.column_stack(block.keys(differs))
        new = first[keys].all(axis=1) & ~np.isin(keys @ digits, listed)
        pairs.append(keys[new])
        if sum(map(len, pairs)) > MOST_LISTED:
            return None
        r = there.residuals(keys[new]).floats() if loss.smooth else active[differs][new]
        alpha.append(Dyadic.of(loss.slope(r)))
    return Witness(L, theirs.R, np.concatenate(pairs), Dyadic.stack(alpha), alike)
