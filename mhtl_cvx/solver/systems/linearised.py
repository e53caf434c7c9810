"""The optimality conditions of `mehrotra`, linearised at an iterate, in any arithmetic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.solver.linalg import Array, KroneckerPairs, Solver

if TYPE_CHECKING:
    from mhtl_cvx.solver.mehrotra import Iterate

REFINED = 1e-3
"""A direction is refined until its error in Z, as a share of Z, is too small to shorten a step."""

Factorisation = Callable[[KroneckerPairs, Array, Array, Any], Solver]
"""Takes the Kronecker products, the terms' stiffness, N and μ. One of the products is near μ N⁻¹ ⊗ N⁻¹."""


class Variables(NamedTuple):
    N: Array
    Z: Array
    xi: Array
    eta: Array
    a: Array
    b: Array

    def moved(self, step: Variables, length: float) -> Variables:
        return Variables(*(x + dx * length for x, dx in zip(self, step, strict=True)))

    def complementarity(self) -> Any:
        return np.sum(self.N * self.Z) + self.a @ self.eta + self.b @ self.xi


class Aims(NamedTuple):
    """The values that dZ + sym(N⁻¹ dN Z), dη + (η/a) da and dξ + (ξ/b) db are to take."""

    for_Z: Array
    for_eta: Array
    for_xi: Array


class Linearised(ABC):
    """The slacks are eliminated here. A subclass solves what is left, for dN, dZ and da."""

    def __init__(self, iterate: Iterate) -> None:
        x = iterate.x
        form = iterate.form
        self.iterate = iterate
        self.N_inverse = x.Z  # Without the cone Z stays 0, and so does every product with this.
        if form.cone:
            F = iterate.inverse_factors[0]
            self.N_inverse = form.system.tidy(F.T @ F)
        self.eta_per_a = x.eta / x.a
        self.xi_per_b = x.xi / x.b
        lean, bend = form.loss.conjugate_derivatives(x.a, x.b, form.weight)
        self.stiffness = 1 / (self.eta_per_a + self.xi_per_b + bend)
        self.surplus = form.weight - x.a - x.b if form.loss.max_slope == 1 else 0
        self.miss = x.xi - x.eta + lean - form.system.residuals(x.N) - self.xi_per_b * self.surplus
        self.error = 0.0
        """That of the last direction, as a share of Z."""

    @abstractmethod
    def solve(self, for_Z: Array, for_r: Array) -> tuple[Array, Array, Array]:
        """dN, dZ and da, where da is the stiffness times the sum of `for_r` and the change in r."""

    @abstractmethod
    def second_order(self, step: Variables) -> Array:
        """What the step's product dN dZ takes from the aim for Z."""

    def direction(self, aims: Aims) -> Variables:
        dN, dZ, da = self.solve(aims.for_Z, aims.for_eta - aims.for_xi - self.miss)
        db = self.surplus - da
        return Variables(dN, dZ, aims.for_xi - self.xi_per_b * db, aims.for_eta - self.eta_per_a * da, da, db)

    def centred(self, aims: Aims, ahead: Variables, mu: float) -> Aims:
        """The aims, changed to bring the products at `ahead` within a factor of 10 of μ."""

        def change(products: Array, target: Any) -> Array:
            return np.maximum(np.clip(products, target / 10, target * 10) - products, -10 * target)

        x = self.iterate.x
        form = self.iterate.form
        for_Z = aims.for_Z
        if form.cone:
            F = self.iterate.inverse_factors[0]
            values, vectors = np.linalg.eigh(symmetric_part(F @ ahead.N @ ahead.Z @ x.N @ F.T))
            for_Z = for_Z + F.T @ (vectors * change(values, mu * form.cone)) @ vectors.T @ F
        for_eta = aims.for_eta + change(ahead.a * ahead.eta, form.weight * mu) / x.a
        for_xi = aims.for_xi + change(ahead.b * ahead.xi, form.weight * mu) / x.b
        return Aims(for_Z, for_eta, for_xi)

    def reach(self, step: Variables) -> float:
        """The length at which the step leaves the cones."""
        rates = []
        for F, change in zip(self.iterate.inverse_factors, (step.N, step.Z), strict=False):
            rates.append(np.linalg.eigvalsh((F @ change @ F.T).astype(float))[0])
        for x, dx in zip(self.iterate.x[2:], step[2:], strict=True):
            rates.append(np.asarray(dx / x, dtype=float).min(initial=0))
        return float(-1 / min(np.min(rates), -1e-9))


class Factored(Linearised):
    """In the HKM direction, with the Newton matrix for dN factored once."""

    def __init__(self, iterate: Iterate, factorisation: Factorisation) -> None:
        super().__init__(iterate)
        form = iterate.form
        kronecker = [(form.P * form.curvature, form.P), (self.N_inverse, iterate.x.Z)]
        mu = iterate.gap / form.degree * form.cone
        self.solve_for_N = factorisation(kronecker, self.stiffness, iterate.x.N, mu)

    def second_order(self, step: Variables) -> Array:
        return symmetric_part(self.N_inverse @ step.N @ step.Z)

    def solve(self, for_Z: Array, for_r: Array) -> tuple[Array, Array, Array]:
        iterate = self.iterate
        form = iterate.form
        Z = iterate.x.Z
        dN = Z * 0
        da = for_r * self.stiffness
        error = for_Z - iterate.stationarity - form.slope(dN, da)
        for _ in range(1 + form.system.refinements):
            change = self.solve_for_N(error)
            dN = dN + change
            da = da + self.stiffness * form.system.changes(change)
            if not form.cone:
                return dN, Z, da
            # Taken from the gradient, dZ keeps the iterate stationary however inexact the solve.
            dZ = iterate.stationarity + form.slope(dN, da)
            error = for_Z - dZ - symmetric_part(self.N_inverse @ dN @ Z)
            F = iterate.inverse_factors[1]
            self.error = float(np.linalg.norm((F @ error @ F.T).astype(float)))
            if self.error < REFINED:
                break
        return dN, dZ, da
