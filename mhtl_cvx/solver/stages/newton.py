"""Newton's method on the optimality conditions, with exact residuals and a Jacobian in double precision.

With the rank of M and the pairs on their margins known, the conditions are polynomial in L, R and α:

    G(α) + 2λ(LᵀL − M_S) − RᵀR = 0,     L Rᵀ = 0,     r_p(LᵀL) = 0 where 0 < α_p < 1.

So the residuals are exact in integers, and each correction adds about ten digits.
Each budget counts Jacobians.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.rounding import log2
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.systems import Dense
from mhtl_cvx.solver.systems.jacobian import NULL_LEVELS, Jacobian, Residuals
from mhtl_cvx.solver.task import Events, Task

MOST_DENSE_COLUMNS = 64
"""Above this the whole Jacobian takes too much time and memory."""

NEWTON_RANGE = 1e-7
"""The relative gap from which the rank and the ties can be read off."""

LEAST_GAIN = 10
"""The bits of gap that two steps must gain to go on."""

MOST_STEPS = 200
"""At the least gain, enough for the smallest tolerance."""

DOUBLE_RANGE = 1e-14
"""No witness in doubles is expected to meet a smaller tolerance."""


@stage(Needs(terms=PairTerms, loss=Hinge, penalty=Squared, system=Dense))
def quick(task: Task) -> Events:
    """Factors only the Jacobian's Schur complement on the ties."""
    yield from _from_last_point(task, whole_jacobian=False)


@stage(replace(quick.needs, most_columns=MOST_DENSE_COLUMNS))
def dense(task: Task) -> Events:
    """Factors the whole Jacobian in good coordinates, which costs d⁶ and withstands bad scaling."""
    yield from _from_last_point(task, whole_jacobian=True)


def _from_last_point(task: Task, *, whole_jacobian: bool) -> Events:
    point = task.point.lifted()
    alpha = np.where(point.settled(), point.residuals > 0, point.alpha)
    start = replace(point, alpha=alpha).witness()
    yield from refine(task, start, point.value, jacobians=task.budget, whole_jacobian=whole_jacobian)


def refine(task: Task, start: Witness, objective: float, *, jacobians: int, whole_jacobian: bool) -> Events:
    """A witness within the tolerance, relative to `objective`, if the steps converge."""
    relaxation = ExactRelaxation.of(task.problem, start)
    coordinates = task.choices.coordinates if whole_jacobian else None
    # A witness with room to spare may still meet the tolerance when it is rounded to doubles.
    goal = Fraction(min(task.tol, DOUBLE_RANGE / 100)) * Fraction(objective)
    for null in NULL_LEVELS:
        witness: Witness | None = start
        for _ in range(jacobians):
            if witness is None:
                break
            alpha = _snapped(relaxation, witness)
            jacobian = Jacobian(relaxation, witness, (alpha > 0) & (alpha < 1), null, coordinates)
            witness, converged = _chord(task, relaxation, jacobian, alpha, goal)
            if witness is not None and converged:
                L = task.choices.policy.with_ties_broken(witness.L)
                yield from shortest_first(task, replace(witness, L=L))
                return
        if not np.any((jacobian.root > 0) & (jacobian.root**2 < NULL_LEVELS[-1])):
            return  # The next level would choose the same rank.


def shortest_first(task: Task, witness: Witness) -> Iterator[Witness]:
    """The witness in doubles, where they may be enough, and then with all its digits."""
    parts = [part.floats() for part in (witness.L, witness.R, witness.alpha)]
    if task.tol >= DOUBLE_RANGE and all(np.isfinite(part).all() for part in parts):
        L, R, alpha = map(Dyadic.of, parts)
        yield replace(witness, L=L, R=R, alpha=alpha)
    yield witness


def _chord(
    task: Task, relaxation: ExactRelaxation, jacobian: Jacobian, first_alpha: Floats, goal: Fraction
) -> tuple[Witness | None, bool]:
    """Steps with one Jacobian. Gives the end, if it is worth a fresh one, and whether it meets the goal."""
    L, R = jacobian.factors(np.diag(jacobian.root))
    alpha = Dyadic.of(first_alpha)
    log_gaps: list[float] = []
    alpha_is_outside = False
    for _ in range(MOST_STEPS):
        task.check_time()
        residuals, gap = _residuals(relaxation, L, R, alpha, jacobian.free)
        factors = L, R
        if gap > goal / 4 and len(L) + len(R) < relaxation.problem.d:
            factors = _with_null_block(relaxation, L, R, residuals.gradient)
            with_block, gap = _residuals(relaxation, *factors, alpha, jacobian.free)
            residuals = residuals._replace(excess=with_block.excess)
        if gap <= goal / 4 and not alpha_is_outside:
            return relaxation.witness(*factors, alpha), True
        log_gaps.append(log2(gap) if gap else -math.inf)
        if len(log_gaps) > 2 and (alpha_is_outside or log_gaps[-1] > log_gaps[-3] - LEAST_GAIN):
            break
        step_L, step_R, step_alpha = jacobian.correction(residuals)
        L += step_L
        R += step_R
        alpha += step_alpha
        alpha_is_outside = bool(np.any(np.abs(alpha.floats() - 0.5) > 0.5))
    # A multiplier that left [0, 1] is clipped, and so is fixed in the next round.
    promising = log_gaps[-1] < log_gaps[0] - LEAST_GAIN
    return relaxation.witness(L, R, alpha) if promising else None, False


def _with_null_block(relaxation: ExactRelaxation, L: Dyadic, R: Dyadic, E: Dyadic) -> tuple[Dyadic, Dyadic]:
    """L and R with rows for the directions that belong to neither, where the steps cannot reach.

    A low-rank source in doubles has eigenvalues of about 1e-17 there, of either sign.
    """
    rows = np.vstack([L.floats(), R.floats()])
    V = np.linalg.qr(rows.T, mode="complete").Q[:, len(rows) :]
    T = (Dyadic.of(V.T) @ E @ Dyadic.of(V)).floats() * float(relaxation.w)
    more_L = psd_factor(-T / (2 * relaxation.problem.lam)) @ V.T
    more_R = psd_factor(T) @ V.T
    return Dyadic.stack([L, Dyadic.of(more_L)]), Dyadic.stack([R, Dyadic.of(more_R)])


def _residuals(
    relaxation: ExactRelaxation, L: Dyadic, R: Dyadic, alpha: Dyadic, free: Mask
) -> tuple[Residuals, Fraction]:
    """The residuals, and the gap that they leave if every sign is right."""
    D = relaxation.D
    w = relaxation.w
    G = D.T @ (D * (alpha * relaxation.count * relaxation.sign)[:, None])
    Z = R.T @ R * Dyadic.of_numbers([1 / w], (1,))
    E = relaxation.C + G + relaxation.curvature * (L.T @ L) - Z
    overlap = L @ R.T
    Y = D[free] @ L.T
    excess = (Y * Y).row_sums() - relaxation.margin[free]

    of_terms = w * Dyadic(np.abs(excess.ints), excess.exponent).dot(relaxation.count[free])
    of_gradient = w**2 * E.dot(E) / (4 * Fraction(relaxation.problem.lam))
    return Residuals(E, overlap, excess), of_terms + overlap.dot(overlap) + of_gradient


def _snapped(relaxation: ExactRelaxation, witness: Witness) -> Floats:
    """Each row's mean α, set to 0 or 1 wherever r_p is further from 0 than α is from that value."""
    problem = relaxation.problem
    weights = problem.terms.factors(*witness.keys.T) * exact_terms(problem).counts(witness)
    pulls = np.bincount(relaxation.row_of, weights * witness.alpha.floats())
    alpha = pulls / np.bincount(relaxation.row_of, weights)
    Y = relaxation.D @ witness.L.T
    r = ((Y * Y).row_sums() - relaxation.margin).floats() * relaxation.sign
    snap = np.abs(alpha - (r > 0)) < np.abs(r) / problem.terms.margin_unit
    return np.where(relaxation.margin.ints == 0, 1.0, np.where(snap, r > 0, alpha))
