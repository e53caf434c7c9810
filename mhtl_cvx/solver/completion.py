"""Completing a witness whose metric is chosen: the best Z or θ for its α."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.linalg.lapack import dpstrf

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import allowed_gap
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.symmetric import unfolded
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.matrices import frobenius, symmetric_part
from mhtl_cvx.problem.penalties import Squared, Trace
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.systems.precise import cholesky_rows, from_dyadic, midpoints, to_dyadic

ROUNDING = 1e-13
"""RᵀR in doubles misses Z by up to about this share of it."""

REFINEMENTS = 3
"""Each gains about ten digits."""

SPARE_BITS = 80
"""A long R has so many bits more than the ratio of G to λ takes."""

THETA_MARGINS = (1e-14, 1e-11)
"""θ is tried this far below where doubles put the largest that serves, each in turn."""


class Completion(NamedTuple):
    R: Dyadic
    theta: float | None = None


def completions(sums: TermSums, own: Solution, tol: float, choices: Choices) -> Iterator[Completion]:
    """What may prove more with the witness's L, α and ν than its `own` does, the cheapest first."""
    penalty = sums.problem.penalty_function
    if penalty.takes_cone_multiplier:
        yield from map(Completion, _factors(sums, own, tol, choices))
    elif not penalty.has_lam and own.bounds.failed_condition and sums.P.ints.any():
        largest = _largest_theta(sums, choices.coordinates.W)
        yield from (Completion(sums.witness.R, largest * (1 - margin)) for margin in THETA_MARGINS)


def _slope(sums: TermSums) -> tuple[Dyadic, int]:
    """G + P, over a denominator which keeps it dyadic."""
    numerator, denominator = sums.weight.as_integer_ratio()
    return unfolded(sums.scatter) * numerator + unfolded(sums.P) * denominator, denominator


def _largest_theta(sums: TermSums, W: Floats) -> float:
    """P + θG = θ(G + P) + (1 − θ)P, so the pull makes up for what G + P lacks of being PSD."""
    basis = Dyadic.of(W)
    slope, denominator = _slope(sums)
    P = (basis.T @ unfolded(sums.P) @ basis).floats()
    P += np.eye(len(P)) * (np.trace(P) * 1e-12)  # P is singular where the target pairs span too little.
    least = eigh((basis.T @ slope @ basis).floats() / denominator, P, eigvals_only=True, check_finite=False)[
        0
    ]
    if not np.isfinite(least):
        raise FloatingPointError("G is beyond the range of doubles")
    return 1 / (1 + 1.01 * max(-least, 0.0))


def _factors(sums: TermSums, own: Solution, tol: float, choices: Choices) -> Iterator[Dyadic]:
    problem = sums.problem
    G = unfolded(sums.scatter).floats() * float(sums.weight) + unfolded(sums.P).floats()
    Z = problem.penalty_function.best_cone_multiplier(G, sums.witness.L.floats())
    if np.isfinite(Z).all():
        yield choices.witness_factor(psd_factor(Z))
        if isinstance(problem.penalty_function, Trace):
            yield _long_factor(sums, float(np.abs(Z).max()), tol)
    if isinstance(problem.penalty_function, Squared) and not problem.feasible.diagonal:
        allowed = allowed_gap(problem, own.exact_upper, tol)
        if ROUNDING * frobenius(Z) > np.sqrt(problem.lam) * np.sqrt(float(allowed)):
            factors = _factors_of_gradient(sums, allowed, choices.coordinates)
            yield from map(choices.system.long_witness_factor, factors)


def _long_factor(sums: TermSums, size: float, tol: float) -> Dyadic:
    """For the trace, whose bound divides by λ what RᵀR misses of G + P + λI. Rounding may be too much.

    LinAlgError unless that matrix is positive definite, but for a share of λ that the tolerance allows.
    """
    problem = sums.problem
    slope, denominator = _slope(sums)
    identity = Dyadic.of(problem.lam * np.eye(problem.d))
    Z = slope + (identity + identity * Dyadic.of(tol / 4 / np.sqrt(problem.d))) * denominator
    with arb_precision(SPARE_BITS + int(max(np.log2(size) - np.log2(problem.lam), 0))):
        return to_dyadic(midpoints(cholesky_rows(from_dyadic(Z) / denominator, problem.d)))


def _factors_of_gradient(sums: TermSums, allowed: Fraction, coordinates: Coordinates) -> Iterator[Dyadic]:
    """Ever longer R whose RᵀR is the Lagrangian's gradient, but for a block in the data's thinnest axes.

    What is left, E, costs ‖E‖²/(4λ). With a small λ even the rounding of the gradient's large entries is too
    much. Cholesky's method with the largest pivot first leaves only small ones, and Newton's refines it.
    """
    problem = sums.problem
    slope, denominator = _slope(sums)
    shift = unfolded(sums.witness.L.gram) - Dyadic.of(problem.penalty_function.source)
    gradient = slope + shift * Dyadic.of(problem.lam).scaled(1) * denominator  # Times the denominator.
    V, V_inverse = coordinates.exact_rotation
    gradient = V.T @ gradient @ V
    harmless = np.sqrt(problem.lam) * np.sqrt(float(allowed)) / problem.d
    factor, order, rank, _ = dpstrf(gradient.floats() / denominator, tol=harmless)
    if rank == 0:
        return
    pivots = order[:rank] - 1
    rows = np.triu(factor[:rank])[:, np.argsort(order)]
    R = Dyadic.of(rows)
    for _ in range(REFINEMENTS):
        E = (gradient - (R.T @ R) * denominator)[pivots].floats() / denominator
        across = solve_triangular(rows[:, pivots], E, trans="T", check_finite=False)
        within = solve_triangular(rows[:, pivots], across[:, pivots].T, trans="T", check_finite=False)
        R += Dyadic.of(across - symmetric_part(within) @ rows / 2)
        yield R @ V_inverse
