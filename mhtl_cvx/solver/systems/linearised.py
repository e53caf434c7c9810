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


class NewtonParts(NamedTuple):
    """What the Newton matrix is the sum of."""

    kronecker: KroneckerPairs
    """One of these is near μ N⁻¹ ⊗ N⁻¹."""
    stiffness: Array
    """The weight of each term's A_t ⊗ A_t."""
    constraints: Array
    """Matrices A, each of which adds A ⊗ A."""
    N: Array
    mu: Any


class Variables(NamedTuple):
    N: Array
    Z: Array
    xi: Array
    eta: Array
    a: Array
    b: Array
    room: Array
    nu: Array

    def moved(self, step: Variables, length: float) -> Variables:
        return Variables(*(x + dx * length for x, dx in zip(self, step, strict=True)))


class Aims(NamedTuple):
    """The values of dZ + sym(N⁻¹ dN Z), dη + (η/a) da, dξ + (ξ/b) db and d room + (room/ν) dν."""

    for_Z: Array
    for_eta: Array
    for_xi: Array
    for_room: Array


class Changes(NamedTuple):
    """A step in the variables that are left when the slacks are eliminated."""

    N: Array
    Z: Array
    a: Array
    nu: Array


class Linearised(ABC):
    """The slacks are eliminated here. A subclass solves what is left, for the `Changes`."""

    def __init__(self, iterate: Iterate) -> None:
        x = iterate.x
        form = iterate.form
        self.iterate = iterate
        self.N_inverse = x.Z  # Without the cone Z stays 0, and so does every product with this.
        if form.cone:
            F = iterate.inverse_factors[0]
            self.N_inverse = form.system.tidy(F.T @ F)
        self.eta_per_a = x.eta / x.a
        self.slacks = slacks = form.slacks.linearised(x, iterate.mu)
        self.xi_per_b = x.xi / x.b / slacks.firmness
        self.stiffness = 1 / (self.eta_per_a + self.xi_per_b + slacks.bend)
        self.miss = slacks.sign * x.xi - x.eta + slacks.lean - form.system.residuals(x.N)
        self.miss -= slacks.sign * self.xi_per_b * slacks.surplus
        self.nu_per_room = x.nu / x.room
        self.error = 0.0
        """That of the last direction, as a share of Z."""

    @abstractmethod
    def solve(self, for_Z: Array, for_r: Array, for_excess: Array) -> Changes:
        """da is the stiffness times the sum of `for_r` and the change in r, and dν is likewise."""

    @abstractmethod
    def second_order(self, step: Variables) -> Array:
        """What the step's product dN dZ takes from the aim for Z."""

    def aims(self, mu: Any, predicted: Variables | None = None, damping: float = 1.0) -> Aims:
        """For the point of the central path at μ, less the second-order terms of a `predicted` step."""
        x = self.iterate.x
        form = self.iterate.form
        for_Z = self.N_inverse * (mu * form.cone + form.barrier) - x.Z
        of_eta = form.weight * mu
        of_xi = form.weight * mu + form.slacks.floor(x.xi)
        of_room = form.constraint_weight * mu
        if predicted is not None:
            for_Z = for_Z - self.second_order(predicted) * damping
            of_eta = of_eta - predicted.a * predicted.eta * damping
            of_xi = of_xi - predicted.b * predicted.xi * damping
            of_room = of_room - predicted.nu * predicted.room * damping
        return Aims(
            for_Z, of_eta / x.a - x.eta, (of_xi / x.b - x.xi) / self.slacks.firmness, of_room / x.nu - x.room
        )

    def direction(self, aims: Aims) -> Variables:
        sign = self.slacks.sign
        for_r = aims.for_eta - sign * aims.for_xi - self.miss
        change = self.solve(aims.for_Z, for_r, aims.for_room + self.iterate.room_miss)
        db = self.slacks.surplus - sign * change.a
        return Variables(
            N=change.N,
            Z=change.Z,
            xi=aims.for_xi - self.xi_per_b * db,
            eta=aims.for_eta - self.eta_per_a * change.a,
            a=change.a,
            b=db,
            room=aims.for_room - change.nu / self.nu_per_room,
            nu=change.nu,
        )

    def centred(self, aims: Aims, ahead: Variables, mu: float) -> Aims:
        """The aims, changed to bring the products at `ahead` within a factor of 10 of the central path."""

        def change(products: Array, target: Any) -> Array:
            return np.maximum(np.clip(products, target / 10, target * 10) - products, -10 * target)

        x = self.iterate.x
        form = self.iterate.form
        for_Z = aims.for_Z
        if form.cone:
            F = self.iterate.inverse_factors[0]
            values, vectors = np.linalg.eigh(symmetric_part(F @ ahead.N @ ahead.Z @ x.N @ F.T))
            for_Z = for_Z + F.T @ (vectors * change(values, mu * form.cone + form.barrier)) @ vectors.T @ F
        for_eta = aims.for_eta + change(ahead.a * ahead.eta, form.weight * mu) / x.a
        for_xi = aims.for_xi + change(ahead.b * ahead.xi, form.weight * mu + form.slacks.floor(x.xi)) / x.b
        for_room = aims.for_room + change(ahead.nu * ahead.room, form.constraint_weight * mu) / x.nu
        return Aims(for_Z, for_eta, for_xi, for_room)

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

    def __init__(self, iterate: Iterate, factorisation: Callable[[NewtonParts], Solver]) -> None:
        super().__init__(iterate)
        form = iterate.form
        kronecker = [(form.P * form.curvature, form.P), (self.N_inverse, iterate.x.Z)]
        constraints = form.feasible.A * np.sqrt(self.nu_per_room)[:, None, None]
        mu = iterate.mu * form.cone + form.barrier
        self.solve_for_N = factorisation(NewtonParts(kronecker, self.stiffness, constraints, iterate.x.N, mu))

    def second_order(self, step: Variables) -> Array:
        return symmetric_part(self.N_inverse @ step.N @ step.Z)

    def solve(self, for_Z: Array, for_r: Array, for_excess: Array) -> Changes:
        iterate = self.iterate
        form = iterate.form
        Z = iterate.x.Z
        dN = Z * 0
        da = for_r * self.stiffness
        dnu = for_excess * self.nu_per_room
        error = for_Z - iterate.stationarity - form.slope(dN, da, dnu)
        for _ in range(1 + form.system.refinements):
            change = self.solve_for_N(error)
            dN = dN + change
            da = da + self.stiffness * form.system.changes(change)
            dnu = dnu + self.nu_per_room * form.feasible.values(change)
            if not form.cone:
                return Changes(dN, Z, da, dnu)
            # Taken from the gradient, dZ keeps the iterate stationary however inexact the solve.
            dZ = iterate.stationarity + form.slope(dN, da, dnu)
            error = for_Z - dZ - symmetric_part(self.N_inverse @ dN @ Z)
            F = iterate.inverse_factors[1]
            self.error = float(np.linalg.norm((F @ error @ F.T).astype(float)))
            if self.error < REFINED:
                break
        return Changes(dN, dZ, da, dnu)
