"""Newton's method on the optimality conditions, with exact residuals and a Jacobian in double precision.

With the rank of M and the pairs on their margins known, the conditions are polynomial in L, R and α:

    G(α) + 2λ(LᵀL − M_S) − RᵀR = 0,     L Rᵀ = 0,     r_p(LᵀL) = 0 where 0 < α_p < 1.

So the residuals are exact in integers, and each correction adds about ten digits. The corrections are
worked out in a basis where M = W N Wᵀ and Z are both diagonal: N − Z = diag(values).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.rounding import log2
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms.differences import Differences, products, triangle
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.linalg import psd_factor
from mhtl_cvx.solver.relaxation import with_ties_broken
from mhtl_cvx.solver.task import Events, Task

NEWTON_RANGE = 1e-7
"""The relative gap from which the rank and the ties can be read off."""

NULL_LEVELS = (1e-11, 1e-6)
"""An eigenvalue of N − Z below the level belongs to neither. One between the two may be real, or noise."""

RIDGE = 1e-13
"""Makes the Jacobian regular when ties leave the multipliers undetermined."""

LEAST_GAIN = 10
"""The bits of gap that two steps must gain to go on."""

MOST_STEPS = 200
"""At the least gain, enough for the smallest tolerance."""

DOUBLE_RANGE = 1e-14
"""No witness in doubles is expected to meet a smaller tolerance."""

Solver = Callable[[Floats, Floats], tuple[Floats, Floats]]


def quick(task: Task) -> Events:
    """Factors only the Jacobian's Schur complement on the ties. The budget counts Jacobians."""
    yield from _from_last_point(task, dense=False)


def dense(task: Task) -> Events:
    """Factors the whole Jacobian in good coordinates, which costs d⁶ and withstands bad scaling."""
    yield from _from_last_point(task, dense=True)


def _from_last_point(task: Task, *, dense: bool) -> Events:
    point = task.point.lifted()
    alpha = np.where(point.settled(), point.residuals > 0, point.alpha)
    yield from refine(task, replace(point, alpha=alpha).witness(), point.value, task.budget, dense=dense)


def refine(task: Task, start: Witness, scale: float, jacobians: int, *, dense: bool) -> Events:
    """A witness within the tolerance, relative to `scale`, if the steps converge."""
    relaxation = ExactRelaxation.of(task.problem, start)
    # A witness with room to spare may still meet the tolerance when it is rounded to doubles.
    goal = Fraction(min(task.tol, DOUBLE_RANGE / 100)) * Fraction(scale)
    for null in NULL_LEVELS:
        witness: Witness | None = start
        for _ in range(jacobians):
            if witness is None:
                break
            alpha = _snapped(relaxation, witness)
            linear = _Linearisation(task, relaxation, witness, (alpha > 0) & (alpha < 1), null, dense)
            witness, converged = _chord(task, relaxation, linear, alpha, goal)
            if witness is not None and converged:
                yield from shortest_first(task, replace(witness, L=with_ties_broken(task.problem, witness.L)))
                return
        if not np.any((linear.root > 0) & (linear.root**2 < NULL_LEVELS[-1])):
            return


def shortest_first(task: Task, witness: Witness) -> Iterator[Witness]:
    """The witness in doubles, where they may be enough, and then with all its digits."""
    parts = [part.floats() for part in (witness.L, witness.R, witness.alpha)]
    if task.tol >= DOUBLE_RANGE and all(np.isfinite(part).all() for part in parts):
        L, R, alpha = map(Dyadic.of, parts)
        yield replace(witness, L=L, R=R, alpha=alpha)
    yield witness


def _chord(
    task: Task, relaxation: ExactRelaxation, linear: _Linearisation, alpha: Floats, goal: Fraction
) -> tuple[Witness | None, bool]:
    """Steps with one Jacobian. Gives the end, if it is worth a fresh one, and whether it meets the goal."""
    free = linear.free
    L, R, exact_alpha = *linear.factors(np.diag(linear.root)), Dyadic.of(alpha)
    history, outside = [], False
    for _ in range(MOST_STEPS):
        task.check_time()
        (E, overlap, excess), gap = _residuals(relaxation, L, R, exact_alpha, free)
        factors = L, R
        if gap > goal / 4 and len(L) + len(R) < relaxation.problem.d:
            factors = _with_null_block(relaxation, L, R, E)
            (_, _, excess), gap = _residuals(relaxation, *factors, exact_alpha, free)
        if gap <= goal / 4 and not outside:
            return relaxation.witness(*factors, exact_alpha), True
        history.append(log2(gap) if gap else -math.inf)
        if (len(history) > 2 and history[-1] > history[-3] - LEAST_GAIN) or (outside and len(history) > 2):
            break
        step_L, step_R, step_alpha = linear.correction(E, overlap, excess)
        L, R, exact_alpha = L + step_L, R + step_R, exact_alpha + step_alpha
        outside = bool(np.any(np.abs(exact_alpha.floats() - 0.5) > 0.5))
    # A multiplier that left [0, 1] is clipped, and so is fixed in the next round.
    promising = history[-1] < history[0] - LEAST_GAIN
    return relaxation.witness(L, R, exact_alpha) if promising else None, False


def _with_null_block(relaxation: ExactRelaxation, L: Dyadic, R: Dyadic, E: Dyadic) -> tuple[Dyadic, Dyadic]:
    """L and R with rows for the directions that belong to neither, where the steps cannot reach.

    A low-rank source in doubles has eigenvalues of about 1e-17 there, of either sign.
    """
    problem, rows = relaxation.problem, np.vstack([L.floats(), R.floats()])
    V = np.linalg.qr(rows.T, mode="complete").Q[:, len(rows) :]
    T = (Dyadic.of(V.T) @ E @ Dyadic.of(V)).floats() * float(relaxation.w)
    more_L, more_R = psd_factor(-T / (2 * problem.lam)) @ V.T, psd_factor(T) @ V.T
    return Dyadic.stack([L, Dyadic.of(more_L)]), Dyadic.stack([R, Dyadic.of(more_R)])


def _residuals(
    relaxation: ExactRelaxation, L: Dyadic, R: Dyadic, alpha: Dyadic, free: NDArray[np.bool_]
) -> tuple[tuple[Dyadic, Dyadic, Dyadic], Fraction]:
    """The three residuals, the first over w, and the gap that they leave if every sign is right."""
    problem, D = relaxation.problem, relaxation.D
    G = D.T @ (D * (alpha * relaxation.count * relaxation.sign)[:, None])
    E = (
        relaxation.C
        + G
        + relaxation.curvature * (L.T @ L)
        - R.T @ R * Dyadic.of_numbers([1 / relaxation.w], (1,))
    )
    Y, overlap = D[free] @ L.T, L @ R.T
    excess = (Y * Y).row_sums() - relaxation.margin[free]

    w, size = relaxation.w, Dyadic(np.abs(excess.ints), excess.exponent)
    gap = w * (size * relaxation.count[free]).total() + (overlap * overlap).total()
    return (E, overlap, excess), gap + w**2 * (E * E).total() / (4 * Fraction(problem.lam))


def _snapped(relaxation: ExactRelaxation, witness: Witness) -> Floats:
    """Each row's mean α, set to 0 or 1 wherever r_p is further from 0 than α is from that value."""
    weights = relaxation.problem.terms.factors(*witness.keys.T) * exact_terms(relaxation.problem).counts(
        witness
    )
    pulls = np.bincount(relaxation.row_of, weights * witness.alpha.floats())
    alpha = pulls / np.bincount(relaxation.row_of, weights)
    Y = relaxation.D @ witness.L.T
    r = ((Y * Y).row_sums() - relaxation.margin).floats() * relaxation.sign
    snap = np.abs(alpha - (r > 0)) < np.abs(r) / max(relaxation.problem.margins)
    return np.where(relaxation.margin.ints == 0, 1.0, np.where(snap, r > 0, alpha))


class _Linearisation:
    """The conditions near the start, with the objective divided by `unit`."""

    def __init__(
        self,
        task: Task,
        relaxation: ExactRelaxation,
        start: Witness,
        free: NDArray[np.bool_],
        null: float,
        dense: bool,
    ) -> None:
        problem, L, R = relaxation.problem, start.L.floats(), start.R.floats()
        if dense:
            W, W_inverse = task.coordinates().around(L)
            unit = problem.scale
        else:
            size = np.sqrt(max(np.sum(L * L), np.sum(R * R) / (2 * problem.lam))) or 1.0
            W, W_inverse = np.eye(problem.d) * size, np.eye(problem.d) / size
            unit = 2 * problem.lam * size**4
        K, J = (start.L @ Dyadic.of(W_inverse.T)).floats(), (start.R @ Dyadic.of(W)).floats()
        values, V = np.linalg.eigh(K.T @ K - J.T @ J / unit)
        values[np.abs(values) < null] = 0.0

        self.root, self.side = np.sqrt(np.abs(values)), np.sign(values)
        self.W, self.unit = Dyadic.of(W) @ Dyadic.of(V), unit
        self.W_inverse = Dyadic.of(V.T * np.sqrt(unit)) @ Dyadic.of(W_inverse)
        self.to_unit, self.free = float(relaxation.w) / unit, free
        U = (relaxation.D[free] @ self.W).floats()
        self.lengths = np.sum(U * U, axis=1) + np.finfo(float).tiny
        self.U = Differences.of_rows(U / np.sqrt(self.lengths)[:, None])
        self.pull = (relaxation.sign * relaxation.count.floats())[free] * self.to_unit * self.lengths
        self.slopes = linalg.projection_slopes(values)
        P = (self.W.T @ self.W).floats() * np.sqrt(2 * problem.lam / unit)
        self.solve = self._dense_solver(P) if dense else self._schur_solver()

    def factors(self, C: Floats) -> tuple[Dyadic, Dyadic]:
        """L and R from rows in the basis."""
        return Dyadic.of(C[self.side > 0]) @ self.W.T, Dyadic.of(C[self.side < 0]) @ self.W_inverse

    def correction(self, E: Dyadic, overlap: Dyadic, excess: Dyadic) -> tuple[Dyadic, Dyadic, Dyadic]:
        """The steps in L, R and α that cancel the three residuals to first order."""
        E, root, side = self.W.T @ E @ self.W, self.root, self.side
        power = max((part.magnitude() for part in (E, overlap, excess) if part.ints.any()), default=0)
        cross = np.zeros_like(self.slopes)
        cross[np.ix_(side > 0, side < 0)] = overlap.scaled(-power).floats() / np.sqrt(self.unit)
        cross += cross.T
        squares = np.maximum(root[:, None] ** 2 + root**2, NULL_LEVELS[0])
        known = -np.outer(root, root) * cross / squares
        residual = E.scaled(-power).floats() * self.to_unit

        # N − Z moves by −T, and N by known − slopes ∘ T.
        rest, v = self.solve(known - self.slopes * residual, -excess.scaled(-power).floats() / self.lengths)
        T = residual + rest
        along = -side[:, None] * T / np.maximum(root[:, None] + root, NULL_LEVELS[0])
        across = (-(side * root)[:, None] * T - root * cross) / squares
        step_L, step_R = self.factors(np.where(np.outer(side, side) < 0, across, along))
        step_alpha = np.zeros(len(self.free))
        step_alpha[self.free] = v / self.pull
        return step_L.scaled(power), step_R.scaled(power), Dyadic.of(step_alpha).scaled(power)

    def _schur_solver(self) -> Solver:
        """For a penalty whose Hessian is the identity: dN = right − slopes ∘ Aᵀ(v), and A(dN) = target."""
        solve = linalg.multiplier_solver(self.U, self.slopes, RIDGE) if len(self.U) else np.asarray

        def solver(right: Floats, target: Floats) -> tuple[Floats, Floats]:
            v = solve(self.U.distances(right) - target)
            return self.U.scatter(v), v

        return solver

    def _dense_solver(self, P: Floats) -> Solver:
        """(1 − slopes) ∘ dN + slopes ∘ (P dN P + Aᵀ(v)) = right, and A(dN) = target."""
        a, b = triangle(len(P))
        slopes, half, A = self.slopes[a, b], np.where(a == b, 1.0, 0.5), products(self.U.rows())
        penalty = linalg.mirrored(linalg.add_kronecker(np.zeros((len(a), len(a))), [(P, P)]))
        top = slopes[:, None] * penalty + np.diag((1 - slopes) * half)
        # More ties than unknowns: the multipliers move in the span of the rows alone, by the least amount.
        Q, A = np.linalg.qr(A) if len(A) > len(a) else (np.eye(len(A)), A)
        system = np.block([[top, slopes[:, None] * A.T], [A, -RIDGE * np.eye(len(A))]])
        factors = dgetrf(system)[:2]

        def solver(right: Floats, target: Floats) -> tuple[Floats, Floats]:
            x, _ = dgetrs(*factors, np.r_[right[a, b], Q.T @ target])
            dN, v = linalg.unpack(x[: len(a)], len(P)), Q @ x[len(a) :]
            return P @ dN @ P - dN + self.U.scatter(v), v

        return solver
