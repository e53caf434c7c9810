"""The Jacobian of the optimality conditions of the hinge, in doubles, for `stages/newton.py`.

It is worked out in a basis where M = W N Wᵀ and Z are both diagonal: N − Z = diag(values).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms.differences import Differences, products, triangle
from mhtl_cvx.solver import linalg
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation

NULL_LEVELS = (1e-11, 1e-6)
"""An eigenvalue of N − Z below the level belongs to neither. One between the two may be real, or noise."""

RIDGE = 1e-13
"""Makes the Jacobian regular when ties leave the multipliers undetermined."""

_TieSolver = Callable[[Floats, Floats], tuple[Floats, Floats]]


class Residuals(NamedTuple):
    """Of the three conditions."""

    gradient: Dyadic
    """G(α) + 2λ(LᵀL − M_S) − RᵀR, over the relaxation's w."""
    overlap: Dyadic
    """L Rᵀ."""
    excess: Dyadic
    """‖L d_p‖² − γ_p, for the pairs whose α is free."""


class Jacobian:
    """The conditions near the start, with the objective divided by `unit`.

    With `coordinates`, the whole Jacobian is factored in those. Without them, only its Schur complement
    on the ties is.
    """

    def __init__(
        self,
        relaxation: ExactRelaxation,
        start: Witness,
        free: Mask,
        null: float,
        coordinates: Coordinates | None,
    ) -> None:
        problem = relaxation.problem
        L = start.L.floats()
        R = start.R.floats()
        if coordinates is not None:
            W, W_inverse = coordinates.around(L)
            unit = problem.scale
        else:
            size = np.sqrt(max(np.sum(L * L), np.sum(R * R) / (2 * problem.lam))) or 1.0
            W = np.eye(problem.d) * size
            W_inverse = np.eye(problem.d) / size
            unit = 2 * problem.lam * size**4
        K = (start.L @ Dyadic.of(W_inverse.T)).floats()
        J = (start.R @ Dyadic.of(W)).floats()
        values, V = np.linalg.eigh(K.T @ K - J.T @ J / unit)
        values[np.abs(values) < null] = 0.0

        self.free = free
        self.unit = unit
        self.root = np.sqrt(np.abs(values))
        self.side = np.sign(values)
        """+1 for a direction of M, −1 for one of Z, and 0 for one of neither."""
        self.W = Dyadic.of(W) @ Dyadic.of(V)
        self.W_inverse = Dyadic.of(V.T * np.sqrt(unit)) @ Dyadic.of(W_inverse)
        self.to_unit = float(relaxation.w) / unit
        U = (relaxation.D[free] @ self.W).floats()
        self.lengths = np.sum(U * U, axis=1) + np.finfo(float).tiny
        self.U = Differences.of_rows(U / np.sqrt(self.lengths)[:, None])
        self.pull = (relaxation.sign * relaxation.count.floats())[free] * self.to_unit * self.lengths
        self.slopes = linalg.projection_slopes(values)
        P = (self.W.T @ self.W).floats() * np.sqrt(2 * problem.lam / unit)
        self.solve = self._schur_solver() if coordinates is None else self._dense_solver(P)

    def factors(self, C: Floats) -> tuple[Dyadic, Dyadic]:
        """L and R from rows in the basis."""
        return Dyadic.of(C[self.side > 0]) @ self.W.T, Dyadic.of(C[self.side < 0]) @ self.W_inverse

    def correction(self, residuals: Residuals) -> tuple[Dyadic, Dyadic, Dyadic]:
        """The steps in L, R and α that cancel the three residuals to first order."""
        root = self.root
        side = self.side
        gradient, overlap, excess = residuals
        E = self.W.T @ gradient @ self.W
        # The residuals may be far below the smallest double, so they are scaled to about 1.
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

    def _schur_solver(self) -> _TieSolver:
        """For a penalty whose Hessian is the identity: dN = right − slopes ∘ Aᵀ(v), and A(dN) = target."""
        solve = linalg.multiplier_solver(self.U, self.slopes, RIDGE) if len(self.U) else np.asarray

        def solver(right: Floats, target: Floats) -> tuple[Floats, Floats]:
            v = solve(self.U.distances(right) - target)
            return self.U.scatter(v), v

        return solver

    def _dense_solver(self, P: Floats) -> _TieSolver:
        """(1 − slopes) ∘ dN + slopes ∘ (P dN P + Aᵀ(v)) = right, and A(dN) = target."""
        a, b = triangle(len(P))
        slopes = self.slopes[a, b]
        half = np.where(a == b, 1.0, 0.5)
        A = products(self.U.rows())
        penalty = linalg.mirrored(linalg.add_kronecker(np.zeros((len(a), len(a))), [(P, P)]))
        top = slopes[:, None] * penalty + np.diag((1 - slopes) * half)
        # More ties than unknowns: the multipliers move in the span of the rows alone, by the least amount.
        Q, A = np.linalg.qr(A) if len(A) > len(a) else (np.eye(len(A)), A)
        system = np.block([[top, slopes[:, None] * A.T], [A, -RIDGE * np.eye(len(A))]])
        factors = dgetrf(system)[:2]

        def solver(right: Floats, target: Floats) -> tuple[Floats, Floats]:
            x, _ = dgetrs(*factors, np.r_[right[a, b], Q.T @ target])
            dN = linalg.unpack(x[: len(a)], len(P))
            v = Q @ x[len(a) :]
            return P @ dN @ P - dN + self.U.scatter(v), v

        return solver
