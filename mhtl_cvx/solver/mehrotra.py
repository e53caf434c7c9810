"""A primal-dual interior-point method (Mehrotra's, in the HKM direction), in any arithmetic.

    minimise    Σ w_p ξ_p + ⟨C, N⟩ + (curvature/2) ⟨N, P N P⟩
    subject to  η_p = ξ_p − r_p(N) ≥ 0,   ξ_p ≥ 0,   N ⪰ 0

The multipliers are a = w α, b = w − a and Z. On the central path a η = b ξ = w μ, and N Z = cone · μ I.
A smooth loss has r_p − ℓ*′(α_p) in place of r_p. Where α has no upper limit, b is just huge.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.solver import multipliers
from mhtl_cvx.solver.arithmetic import Doubles, Iterative, Precise
from mhtl_cvx.solver.linalg import Array, symmetric

TO_BOUNDARY = 0.97
"""Nearer than this, the next step is short."""

HUGE = 1e30
"""No step changes such a b, and its ξ is below rounding."""

REFINED = 1e-3
"""A direction is refined until its error in Z, as a share of Z, is too small to shorten a step."""


SLACK_SHARE, MOST_CG_STEPS = 1.0, 2000
"""The error of a wide problem's direction, in the 2-norm and relative to the slacks, and its price."""


@dataclass(frozen=True)
class Program:
    arithmetic: Doubles | Precise
    sign: Array
    margin: Array
    weight: Array
    C: Array
    P: Array
    curvature: Any
    cone: float
    """The weight of the cone's barrier. With 0, N need not be PSD."""
    loss: Loss

    @cached
    def degree(self) -> float:
        return 2 * float(self.weight.sum()) + self.cone * len(self.C)

    def residuals(self, N: Array) -> Array:
        return self.sign * (self.arithmetic.distances(N) - self.margin)

    def alpha(self, x: Variables) -> Array:
        return x.a / (x.a + x.b if self.loss.max_slope == 1 else self.weight)

    def slope(self, N: Array, a: Array) -> Array:
        """The part of the Lagrangian's gradient that is linear in N and a."""
        return symmetric(self.P @ N @ self.P) * self.curvature + self.arithmetic.scatter(self.sign * a)


def cone_weight(weight: Array, d: int) -> float:
    """Enough that the many hinges do not swamp the cone, which would jam the steps against it."""
    return max(float(weight.sum()) / (10 * d), float(weight.mean())) if len(weight) else 1.0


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


@dataclass(frozen=True)
class Iterate:
    program: Program
    x: Variables
    length: float = 1.0
    error: float = 0.0
    """Those of the step that led here. The error is its direction's, as a share of Z."""

    @staticmethod
    def first(program: Program, unit: float, *, central: bool = False) -> Iterate:
        """N = I and α = 1/2, with slacks of half a `unit` to spare, and Z as large as the penalty's pull.

        `central` widens the slacks to match that Z. It takes more steps, but withstands any scale.
        """
        N, w, loss = np.eye(len(program.C)), program.weight, program.loss
        r, gradient = program.residuals(N), program.C + program.slope(N, 0 * w)
        pull = frobenius(gradient) / np.sqrt(len(N))
        if central:
            unit = max(unit, (4 * pull / program.cone) ** (1 / loss.degree), np.abs(r).max(initial=0))
        Z = N * max(program.cone * unit**loss.degree / 4, pull) * (program.cone > 0)
        if loss.max_slope > 1:
            a, eta = w * loss.slope(r.clip(0) + unit / 2), (-r).clip(0) + unit / 2
            return Iterate(program, Variables(N, Z, eta / HUGE, eta, a, a * HUGE))
        r -= loss.conjugate_derivatives(w / 2, w / 2, w)[0]
        return Iterate(program, Variables(N, Z, r.clip(0) + unit / 2, (-r).clip(0) + unit / 2, w / 2, w / 2))

    @cached
    def gap(self) -> Any:
        """The duality gap, once the linear conditions hold."""
        return self.x.complementarity()

    @cached
    def stationarity(self) -> Array:
        return self.program.C + self.program.slope(self.x.N, self.x.a) - self.x.Z

    @cached
    def factors(self) -> list[Array]:
        """F with F S Fᵀ = I, for S = N and for Z. LinAlgError if rounding has taken one out of the cone."""
        return [self.program.arithmetic.inverse_factor(S) for S in self.x[:2] if self.program.cone]

    def step(self, least_gap: float = 0.0) -> Iterate:
        """One step, which aims no lower than `least_gap`. LinAlgError on a breakdown."""
        x, program = self.x, self.program
        system = (_WideSystem if isinstance(program.arithmetic, Iterative) else _System)(self)
        affine = system.direction(-x.Z, -x.eta, -x.xi)
        reach = min(system.reach(affine), 1.0)
        aim = self.gap * max(float(x.moved(affine, reach).complementarity() / self.gap) ** 2, 1e-6)
        # After a short predictor its second-order term would mislead, and so it would if μ is not to fall.
        damping = (1.0 if reach > 0.3 else reach) * (aim > least_gap)
        mu, N_inverse = max(aim, least_gap) / program.degree, system.N_inverse
        aims = (
            N_inverse * (mu * program.cone) - x.Z - system.second_order(affine) * damping,
            (program.weight * mu - affine.a * affine.eta * damping) / x.a - x.eta,
            (program.weight * mu - affine.b * affine.xi * damping) / x.b - x.xi,
        )
        step = system.direction(*aims)
        longest = system.reach(step)
        for _ in range(program.arithmetic.correctors):  # Gondzio's, which share the factorisation.
            if longest > 0.9:
                break
            aims = system.centred(aims, x.moved(step, min(1.0, 1.5 * longest + 0.2)), mu)
            if (further := system.reach(trial := system.direction(*aims))) < 1.02 * longest:
                break
            step, longest = trial, further
        length = min(1.0, TO_BOUNDARY * longest)
        moved = replace(
            self,
            x=Variables(*map(program.arithmetic.tidy, x.moved(step, length))),
            length=length,
            error=system.error,
        )
        if not (length > 0 and math.isfinite(float(moved.gap))):
            raise np.linalg.LinAlgError("the step is not finite")
        _ = moved.factors
        return moved


class _System:
    """The optimality conditions, linearised at an iterate and factored."""

    def __init__(self, iterate: Iterate) -> None:
        self.iterate, x, program = iterate, iterate.x, iterate.program
        arithmetic = program.arithmetic
        self.factors = iterate.factors
        self.N_inverse = arithmetic.tidy(self.factors[0].T @ self.factors[0]) if program.cone else x.Z
        self.eta_per_a, self.xi_per_b = x.eta / x.a, x.xi / x.b
        lean, bend = program.loss.conjugate_derivatives(x.a, x.b, program.weight)
        self.stiffness = 1 / (self.eta_per_a + self.xi_per_b + bend)
        self.surplus = program.weight - x.a - x.b if program.loss.max_slope == 1 else 0
        self.miss = x.xi - x.eta + lean - program.residuals(x.N) - self.xi_per_b * self.surplus
        self.error = 0.0
        self._prepare()

    def _prepare(self) -> None:
        iterate, x, program = self.iterate, self.iterate.x, self.iterate.program
        terms = [(program.P * program.curvature, program.P), (self.N_inverse, x.Z)]
        mu = iterate.gap / program.degree * program.cone
        self.solve = program.arithmetic.solver(terms, self.stiffness, x.N, mu)

    def second_order(self, step: Variables) -> Array:
        """What the step's product dN dZ takes from the aim for Z."""
        return symmetric(self.N_inverse @ step.N @ step.Z)

    def direction(self, for_Z: Array, for_eta: Array, for_xi: Array) -> Variables:
        """dZ + sym(N⁻¹ dN Z), dη + (η/a) da and dξ + (ξ/b) db take the given values."""
        dN, dZ, da = self._solve(for_Z, for_eta - for_xi - self.miss)
        db = self.surplus - da
        return Variables(dN, dZ, for_xi - self.xi_per_b * db, for_eta - self.eta_per_a * da, da, db)

    def _solve(self, for_Z: Array, for_r: Array) -> tuple[Array, Array, Array]:
        """dN, dZ and da, where da is the stiffness times `for_r` plus the change in r."""
        program, Z = self.iterate.program, self.iterate.x.Z
        dN, da = Z * 0, for_r * self.stiffness
        error = for_Z - self.iterate.stationarity - program.slope(dN, da)
        for _ in range(1 + program.arithmetic.refinements):
            change = self.solve(error)
            dN, da = dN + change, da + self.stiffness * program.sign * program.arithmetic.distances(change)
            # Taken from the gradient, dZ keeps the iterate stationary however inexact the solve.
            dZ = self.iterate.stationarity + program.slope(dN, da)
            error = for_Z - dZ - symmetric(self.N_inverse @ dN @ Z)
            self.error = _size(self.factors[1] @ error @ self.factors[1].T) if program.cone else 0.0
            if self.error < REFINED:
                break
        return dN, dZ if program.cone else Z, da

    def centred(
        self, aims: tuple[Array, Array, Array], ahead: Variables, mu: float
    ) -> tuple[Array, Array, Array]:
        """The aims, changed to bring the products at `ahead` within a factor of 10 of μ."""

        def change(products: Array, target: Any) -> Array:
            return np.maximum(np.clip(products, target / 10, target * 10) - products, -10 * target)

        x, program, (for_Z, for_eta, for_xi) = self.iterate.x, self.iterate.program, aims
        for F in self.factors[:1]:
            values, vectors = np.linalg.eigh(symmetric(F @ ahead.N @ ahead.Z @ x.N @ F.T))
            for_Z = for_Z + F.T @ (vectors * change(values, mu * program.cone)) @ vectors.T @ F
        for_eta = for_eta + change(ahead.a * ahead.eta, program.weight * mu) / x.a
        return for_Z, for_eta, for_xi + change(ahead.b * ahead.xi, program.weight * mu) / x.b

    def reach(self, step: Variables) -> float:
        """The length at which the step leaves the cones."""
        matrices = (F @ change @ F.T for F, change in zip(self.factors, step[:2], strict=False))
        rates = [np.linalg.eigvalsh(matrix.astype(float))[0] for matrix in matrices]
        parts = zip(self.iterate.x[2:], step[2:], strict=True)
        rates += [np.asarray(dx / x, dtype=float).min(initial=0) for x, dx in parts]
        return float(-1 / min(np.min(rates), -1e-9))


class _WideSystem(_System):
    """In the Nesterov-Todd direction, which has S⁻¹ dN S⁻¹ for sym(N⁻¹ dN Z), where S Z S = N.

    In a basis B with S = B Bᵀ and Bᵀ P B diagonal, dN follows from da entry by entry.
    """

    def _prepare(self) -> None:
        iterate, x, program = self.iterate, self.iterate.x, self.iterate.program
        assert isinstance(program.arithmetic, Iterative)
        C = np.linalg.cholesky(x.N)
        half = np.linalg.cholesky(x.Z).T @ C
        squares, V = np.linalg.eigh(half.T @ half)
        self.values = np.sqrt(squares)
        G, self.G_inverse = C @ V / np.sqrt(self.values), (V * np.sqrt(self.values)).T @ self.factors[0]
        _, roots, Q = np.linalg.svd(np.linalg.cholesky(program.P).T @ G)
        self.G, self.B, self.kernel = G, G @ Q.T, 1 / (1 + np.outer(roots, roots) ** 2)
        # A pair's residual is measured against its slacks, so that an inexact step stays inside.
        self.scale = np.sqrt(self.stiffness / (program.weight * iterate.gap / program.degree))
        self.U = program.arithmetic.rows.mapped(self.B).scaled(self.scale)
        ridge, split = self.scale**2 / self.stiffness, int(np.sum(roots > 1))
        self.system = multipliers.System(self.U, self.kernel, split, ridge, program.arithmetic.check_time)
        self.last = np.zeros(len(ridge))

    def second_order(self, step: Variables) -> Array:
        product = self.G_inverse @ step.N @ step.Z @ self.G
        return (
            self.G_inverse.T
            @ ((product + product.T) / np.add.outer(self.values, self.values))
            @ self.G_inverse
        )

    def _solve(self, for_Z: Array, for_r: Array) -> tuple[Array, Array, Array]:
        program, B = self.iterate.program, self.B
        free = self.kernel * symmetric(B.T @ (for_Z - self.iterate.stationarity) @ B)
        right = self.U.distances(free) + self.scale * program.sign * for_r
        self.last = v = self.system.solve(right, SLACK_SHARE, MOST_CG_STEPS, self.last)
        dN, da = symmetric(B @ (free - self.kernel * self.U.scatter(v)) @ B.T), program.sign * self.scale * v
        return dN, self.iterate.stationarity + program.slope(dN, da), da


def _size(A: Array) -> float:
    return float(np.linalg.norm(A.astype(float)))
