"""Newton systems of a wide problem. They cannot be held, so conjugate gradients solve for the multipliers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import qr

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.factors import graded_factor
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.differences import GATHER_COST
from mhtl_cvx.problem.terms.held import Operator
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.systems import multipliers
from mhtl_cvx.solver.systems.base import SystemInDoubles
from mhtl_cvx.solver.systems.linearised import Changes, Linearised, Variables

if TYPE_CHECKING:
    from mhtl_cvx.solver.mehrotra import Iterate

PRODUCTS_A_STEP = 100
"""An interior-point step, with its preconditioner, costs as much as so many products with its system."""

SLACK_SHARE = 1.0
"""The error that an interior-point direction may have, in the 2-norm and relative to the slacks."""

MOST_INTERIOR_CG_STEPS = 2000
"""After so many, an interior-point direction is taken as it is."""

MOST_DUAL_CG_STEPS = 300
"""A system of the dual method that needs more is better left to the interior-point method."""

GRID_BITS = 55
"""Rounding a column to this many bits below its largest entry is less than the error that it has."""

LONG_BITS = 160
"""A long factor keeps so many bits below its largest entry. A certificate then holds one of order 550."""


class Iterative(SystemInDoubles):
    beyond_doubles = False
    dear_steps = True
    largest_first_sigma = (
        50.0  # From a higher one, the cone makes the first subproblems take dozens of steps.
    )

    @staticmethod
    def step_work(n: int, d: int, terms: int) -> float:
        product = 2 * (n * d * d + min(n * n, GATHER_COST * terms) * d)
        return 100 * d**3 + PRODUCTS_A_STEP * product

    @staticmethod
    def dual_direction(
        U: Operator,
        values: Floats,
        kernel: Floats,
        sigma: float,
        gradient: Floats,
        check_time: Callable[[], None],
    ) -> tuple[Floats, float]:
        ridge = np.full(len(U), 1 / sigma)
        system = multipliers.ThinSystem(U, kernel, int(np.sum(values <= 0)), ridge, check_time)
        # The residual comes back into the step multiplied by σ.
        accuracy = 0.1 * np.sqrt(np.vdot(gradient, kernel * gradient)) / sigma
        v = system.solve(U.distances(kernel * gradient), accuracy, MOST_DUAL_CG_STEPS)
        return kernel * (U.scatter(v) - gradient), system.work

    @staticmethod
    def witness_factor(F: Floats) -> Dyadic:
        """It is made triangular and put on a grid, which shortens the proof."""
        if len(F) == 0 or not np.isfinite(F).all():
            return Dyadic.of(F)
        F = qr(F, mode="r", check_finite=False)[0]
        shift = GRID_BITS - np.frexp(np.abs(F).max(axis=0))[1]
        F = np.ldexp(np.ldexp(F, shift).round(), -shift)
        return Dyadic.of(F[F.any(axis=1)])

    @staticmethod
    def long_witness_factor(F: Dyadic) -> Dyadic:
        """It is cut short, since a certificate limits the bits of a factor."""
        spare = max(F.magnitude() - F.exponent - LONG_BITS, 0)
        return Dyadic(F.ints >> spare, F.exponent + spare)

    def linearised(self, iterate: Iterate) -> Linearised:
        return _InMultipliers(iterate, self)


class _InMultipliers(Linearised):
    """In the Nesterov-Todd direction, which has S⁻¹ dN S⁻¹ for sym(N⁻¹ dN Z), where S Z S = N.

    In a basis B with S = B Bᵀ and Bᵀ P B diagonal, dN follows from da entry by entry.
    """

    def __init__(self, iterate: Iterate, system: Iterative) -> None:
        super().__init__(iterate)
        x = iterate.x
        form = iterate.form
        C = np.linalg.cholesky(x.N)
        half = np.linalg.cholesky(x.Z).T @ C
        squares, V = np.linalg.eigh(half.T @ half)
        self.values = np.sqrt(squares)
        self.G = C @ V / np.sqrt(self.values)  # S = G Gᵀ.
        self.G_inverse = (V * np.sqrt(self.values)).T @ iterate.inverse_factors[0]
        _, roots, Q = np.linalg.svd(graded_factor(form.P) @ self.G)
        roots = np.pad(roots, (0, len(Q) - len(roots)))  # P can be singular to rounding.
        self.B = self.G @ Q.T
        self.kernel = 1 / (1 + np.outer(roots, roots) ** 2)

        # A pair's residual is measured against its slacks, so that an inexact step stays inside.
        self.scale = np.sqrt(self.stiffness / (form.weight * iterate.gap / form.degree))
        self.sign = system.terms.sign
        self.U = system.terms.differences.mapped(self.B).scaled(self.scale)
        ridge = self.scale**2 / self.stiffness
        self.system = multipliers.System(
            self.U, self.kernel, int(np.sum(roots > 1)), ridge, system.check_time
        )
        self.last_solution = np.zeros(len(ridge))

    def second_order(self, step: Variables) -> Array:
        product = self.G_inverse @ step.N @ step.Z @ self.G
        scaled = (product + product.T) / np.add.outer(self.values, self.values)
        return self.G_inverse.T @ scaled @ self.G_inverse

    def solve(self, for_Z: Array, for_r: Array, for_excess: Array) -> Changes:
        B = self.B
        free = self.kernel * symmetric_part(B.T @ (for_Z - self.iterate.stationarity) @ B)
        right = self.U.distances(free) + self.scale * self.sign * for_r
        v = self.system.solve(right, SLACK_SHARE, MOST_INTERIOR_CG_STEPS, self.last_solution)
        self.last_solution = v
        dN = symmetric_part(B @ (free - self.kernel * self.U.scatter(v)) @ B.T)
        da = self.sign * self.scale * v
        no_nu = self.iterate.x.nu  # A wide problem has no constraints.
        return Changes(dN, self.iterate.stationarity + self.iterate.form.slope(dN, da, no_nu), da, no_nu)
