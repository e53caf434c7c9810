"""The last resort: a primal-dual interior-point method (Mehrotra, HKM direction) in any precision.

It solves an `ExactRelaxation` in the coordinates M = W N Wᵀ:

    minimise    Σ count_p ξ_p + ⟨C, N⟩ + ½ ⟨N, P N P⟩
    subject to  η_p = ξ_p − r_p(N) ≥ 0,   ξ_p ≥ 0,   N ⪰ 0

with the multipliers a = count · α, b = count − a and Z. It begins in double precision, and goes on from the
same iterate with as many bits as the gap calls for. No library that CVXPY drives returns such iterates.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.solver import jacobian
from mhtl_cvx.solver.arithmetic import Array, Doubles, Precise
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation

DATA_BITS = 4000
"""Enough to hold the data of the relaxation exactly."""

SPARE_BITS = 100
BITS_PER_BIT = 1.6
"""The Newton system's condition number grows between 1/μ and 1/μ²."""


class _Variables(NamedTuple):
    N: Array
    Z: Array
    xi: Array
    eta: Array
    a: Array
    b: Array

    def moved(self, step: _Variables, length: float) -> _Variables:
        return _Variables(*(x + dx * length for x, dx in zip(self, step, strict=True)))

    def complementarity(self) -> Any:
        return np.sum(self.N * self.Z) + self.a @ self.eta + self.b @ self.xi


@dataclass(frozen=True)
class _Data:
    arithmetic: Doubles | Precise
    C: Array
    P: Array
    curvature: Any
    hessian: Array
    margin: Array
    sign: Array
    count: Array


class InteriorPoint:
    """One run. Call `step` until `gap` is small enough, and `go_precise` when doubles give out."""

    def __init__(self, relaxation: ExactRelaxation, L: Floats) -> None:
        self.relaxation, problem = relaxation, relaxation.problem
        W, self.W_inverse = Coordinates.of(problem).around(L)
        self.W = Dyadic.of(W)
        self.D = relaxation.D @ self.W
        self.degree = 2 * int(relaxation.count.sum()) + problem.d
        self.data = self._data(Doubles(self.D))
        self.x = self._start()
        self.first_mu = self.x.complementarity() / self.degree
        self.bits = 53
        self._measure()

    @property
    def precise(self) -> bool:
        return isinstance(self.data.arithmetic, Precise)

    def _data(self, arithmetic: Doubles | Precise) -> _Data:
        relaxation, array = self.relaxation, arithmetic.array
        P, curvature = array(self.W.T @ self.W), array(relaxation.curvature)[0]
        hessian = jacobian.symmetric_kronecker(P * curvature, P)
        rows = (
            array(values)
            for values in (relaxation.margin, *map(Dyadic.of, (relaxation.sign, relaxation.count)))
        )
        return _Data(arithmetic, array(self.W.T @ relaxation.C @ self.W), P, curvature, hessian, *rows)

    def _start(self) -> _Variables:
        """N = I, and a point of the central path on which Z dominates the gradient."""
        data, N = self.data, np.eye(self.relaxation.problem.d)
        r = data.sign * (data.arithmetic.quadratic(N) - data.margin)
        mu = max(float(np.abs(r).mean()) if len(r) else 0.0, *self.relaxation.problem.margins)
        for _ in range(2):
            larger = mu + np.abs(r) / 2 + np.hypot(mu, r / 2)
            smaller = mu * larger / (larger - mu)
            xi, eta = np.where(r > 0, larger, smaller), np.where(r > 0, smaller, larger)
            x = _Variables(N, mu * N, xi, eta, mu * data.count / eta, mu * data.count / xi)
            mu = max(mu, float(np.abs(self._gradient(x)).max()))
        return x

    def _gradient(self, x: _Variables) -> Array:
        data = self.data
        return data.C + data.P @ x.N @ data.P * data.curvature + data.arithmetic.adjoint(data.sign * x.a)

    def _measure(self) -> None:
        """The residuals, and the gap in the units of F: what complementarity leaves, and all of it."""
        x, data, problem = self.x, self.data, self.relaxation.problem
        self.stationarity = self._gradient(x) - x.Z
        self.feasibility = x.xi - x.eta - data.sign * (data.arithmetic.quadratic(x.N) - data.margin)
        total, w = x.complementarity(), 2 / problem.n**2
        self.mu, self.duality = total / self.degree, w * float(total)
        residual = self.W_inverse.T @ self.stationarity.astype(float) @ self.W_inverse
        self.gap = self.duality + float(np.sum((residual * (w / 2 / math.sqrt(problem.lam))) ** 2))

    def go_precise(self) -> None:
        with ctx.workprec(DATA_BITS):
            self.data = self._data(Precise(self.D))
        self.x, self.mu = _Variables(*map(Precise.tidy, self.x)), arb(self.mu)
        with self._precision():
            self._measure()

    def _precision(self) -> Any:
        gained = float((arb(self.first_mu) / self.mu).log()) / math.log(2)
        self.bits = max(self.bits, SPARE_BITS + int(BITS_PER_BIT * max(gained, 0)))
        return ctx.workprec(self.bits)

    def step(self) -> float:
        """One predictor-corrector step. Gives its length, and raises LinAlgError on a breakdown."""
        with self._precision():
            x, data, arithmetic = self.x, self.data, self.data.arithmetic
            factors = arithmetic.inverse_factor(x.N), arithmetic.inverse_factor(x.Z)
            N_inverse = arithmetic.tidy(factors[0].T @ factors[0])
            eta_per_a, xi_per_b = x.eta / x.a, x.xi / x.b
            weights = 1 / (eta_per_a + xi_per_b)
            base = data.hessian + jacobian.symmetric_kronecker(N_inverse, x.Z)
            solve = arithmetic.solver(base, weights, self.mu / np.trace(x.N) ** 2)
            surplus = data.count - x.a - x.b
            known = self.feasibility - xi_per_b * surplus

            def direction(for_Z: Array, for_eta: Array, for_xi: Array) -> _Variables:
                """dZ + sym(N⁻¹ dN Z), dη + (η/a) da and dξ + (ξ/b) db take the given values."""
                offset = (for_eta - for_xi - known) * weights
                right = for_Z - self.stationarity - arithmetic.adjoint(data.sign * offset)
                dN = jacobian.unpack(solve(right[jacobian.triangle(len(right))]), len(right))
                da = offset + weights * data.sign * arithmetic.quadratic(dN)
                db, dZ = surplus - da, for_Z - _symmetric(N_inverse @ dN @ x.Z)
                return _Variables(dN, dZ, for_xi - xi_per_b * db, for_eta - eta_per_a * da, da, db)

            affine = direction(-x.Z, -x.eta, -x.xi)
            reach = min(self._reach(affine, factors), 1.0)
            left = float(x.moved(affine, reach).complementarity() / (self.mu * self.degree))
            target = self.mu * min(max(left, 1e-3) ** max(1.0, 3 * reach**2), 1.0)
            # After a short predictor its second-order term would mislead, so it is damped.
            damping, targets = min(1.0, 2 * reach) ** 2, data.count * target
            step = direction(
                N_inverse * target - x.Z - _symmetric(N_inverse @ affine.N @ affine.Z) * damping,
                (targets - affine.a * affine.eta * damping) / x.a - x.eta,
                (targets - affine.b * affine.xi * damping) / x.b - x.xi,
            )
            longest = self._reach(step, factors)
            length = min(1.0, (0.9 + 0.09 * min(longest, reach)) * longest)
            moved = x.moved(step, length)
            if not (length > 0 and math.isfinite(float(moved.complementarity()))):
                raise np.linalg.LinAlgError("the step is not finite")
            self.x = _Variables(*map(arithmetic.tidy, moved))
            self._measure()
        return length

    def _reach(self, step: _Variables, factors: tuple[Array, Array]) -> float:
        """The length at which the step leaves the cones."""
        matrices = (F @ change @ F.T for F, change in zip(factors, step[:2], strict=True))
        rates = [np.linalg.eigvalsh(matrix.astype(float))[0] for matrix in matrices]
        rates += [(dx / x).astype(float).min(initial=0) for x, dx in zip(self.x[2:], step[2:], strict=True)]
        return float(-1 / min(np.min(rates), -1e-9))

    def witnesses(self) -> Iterator[Witness]:
        """The iterate without its vanishing parts, which is the tidier witness, and then as it stands."""
        x, d = _Variables(*map(Precise.tidy, self.x)), self.relaxation.problem.d
        unit = max(self.relaxation.problem.margins)
        with ctx.workprec(max(self.bits, 2 * SPARE_BITS)):
            w, alpha = arb(2) / self.relaxation.problem.n**2, x.a / (x.a + x.b)
            share, r = alpha.astype(float), (x.xi - x.eta).astype(float) / unit
            settled = np.where(r > 0, (x.b / (x.a + x.b)).astype(float), share) < np.abs(r)
            snapped = Precise.tidy(np.where(settled, (r > 0).astype(float), alpha))
            rank = int(np.sum(np.linalg.eigvalsh((x.N - x.Z * (w / unit)).astype(float)) > 0))
            back = Precise.inverse(Precise.array(self.W))
            forms = [(rank, d - rank, snapped), (d, d, alpha)]
            parts = [
                (Precise.factor(x.N, rank=rows_L), Precise.factor(x.Z * w, rank=rows_R) @ back, values)
                for rows_L, rows_R, values in forms
            ]
        for K, R, values in parts:
            yield self.relaxation.witness(Precise.dyadic(K) @ self.W.T, *map(Precise.dyadic, (R, values)))


def _symmetric(A: Array) -> Array:
    return (A + A.T) / 2
