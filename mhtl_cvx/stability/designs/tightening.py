"""A few dual steps on Tⁱ from the optimum of T, where the bound from one solve is too loose.

They are steps of the proximal point method on α and Z, each by Newton's method on its augmented Lagrangian.
They only propose a witness. The bound comes from its proof, so a poor step can only cost time.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.differences import products, triangle
from mhtl_cvx.problem.terms.held import HeldPairs
from mhtl_cvx.solver.linalg import projection_slopes
from mhtl_cvx.solver.task import BREAKDOWNS

MOST_COLUMNS, MOST_ENTRIES = 32, 20_000_000
"""Newton's matrix has the order m = d(d+1)/2, and a pair takes m entries. Past these, solves do it all."""

DUAL_STEPS, NEWTON_STEPS, TRIALS = 4, 12, 10
"""The most of each, and of lengths tried for a Newton step."""

BEND_SHARE = 4
"""The hinges are bent over widths whose weighted sum, over the pairs inside, is this many allowed gaps."""

CONE_STIFFNESS = 100
"""The cone's penalty, over the pairs' typical curvature. A softer one leaves M too far outside."""

AIM = 0.99
"""The steps aim at this share of the target, which leaves room for rounding and for the radius of T."""

ALPHA_BITS = 24
"""A listed α is rounded to so many binary places, which shortens the proof."""


class Tightener:
    """Proposes witnesses for problems that differ in one example from the one that `base` solves."""

    def __init__(self, base: Solution) -> None:
        problem, witness = base.problem, exact_terms(base.problem).written_out(base.witness)
        self._M, self._key = base.M, problem.terms.indices()
        alpha, R = np.zeros((problem.n, problem.n)), witness.R.floats()
        alpha[self._key] = problem.loss_function.slope(problem.terms.take(*self._key).residuals(base.M))
        alpha[tuple(witness.keys.T)] = witness.alpha.floats()
        self._alpha, self._Z = alpha[self._key], R.T @ R

    @staticmethod
    def suits(problem: Problem) -> bool:
        entries = len(problem.terms) * problem.d * (problem.d + 1) // 2
        return problem.d <= MOST_COLUMNS and entries <= MOST_ENTRIES

    def witness(self, problem: Problem, place: int, target: float) -> Witness | None:
        """One that seems to put the optimum within `target` of the base's. None if the steps find none."""
        try:
            with np.errstate(all="raise", under="ignore"):
                return self._search(problem, place, AIM * target)
        except BREAKDOWNS:
            return None

    def _search(self, problem: Problem, place: int, target: float) -> Witness | None:
        pairs, loss, lam = problem.terms.take(*self._key), problem.loss_function, problem.lam
        M, Z, r = self._M, self._Z, pairs.residuals(self._M)
        alpha = np.where((self._key[0] == place) | (self._key[1] == place), loss.slope(r), self._alpha)
        room = target  # For the radius: what the move of M leaves of the target.
        for _ in range(DUAL_STEPS):
            widths = _widths(pairs, r, BEND_SHARE * lam * room**2)
            point = _Lagrangian(problem, pairs, widths, alpha, Z).minimise(M, lam * room)
            # For given α, this Z gives the best lower bound.
            L, R = psd_factor(point.M), psd_factor(point.G - 2 * lam * problem.source)
            M, Z, alpha = L.T @ L, R.T @ R, point.alpha
            r, E = pairs.residuals(M), point.G - Z + 2 * lam * (M - problem.source)
            gap = pairs.weight @ loss.shortfall(r, alpha) + np.vdot(Z, M) + np.vdot(E, E) / (4 * lam)
            if (room := target - float(np.linalg.norm(M - self._M))) <= 0:
                break
            if gap <= lam * room**2:
                alpha = np.ldexp(np.ldexp(alpha, ALPHA_BITS).round(), -ALPHA_BITS)
                listed = np.abs(alpha - loss.slope(r)) > 2.0**-ALPHA_BITS
                keys = np.column_stack(self._key)[listed]
                return Witness(Dyadic.of(L), Dyadic.of(R), keys, Dyadic.of(alpha[listed]))
        return None


def _widths(pairs: HeldPairs, r: Floats, total: float) -> Floats:
    """In proportion to ‖d_p‖². Over the pairs whose |r_p| is less, their weighted sum is about `total`."""
    lengths = pairs.differences.lengths().clip(0)
    lengths += 1e-9 * lengths.max()
    ratios = np.abs(r) / lengths
    order = np.argsort(ratios)
    held = (pairs.weight * lengths)[order].cumsum()
    return lengths * total / held[min(np.searchsorted(held * ratios[order], total), len(r) - 1)]


class _Point(NamedTuple):
    """A symmetric matrix, with the multipliers that it suggests."""

    M: Floats
    alpha: Floats
    curvature: Floats
    G: Floats
    values: Floats
    """Z is the positive part of the matrix with these eigenvalues, and `vectors`."""
    vectors: Floats
    gradient: Floats


class _Lagrangian:
    """The augmented Lagrangian round `alpha` and `Z`. A smooth loss needs no proximal term for α."""

    def __init__(self, problem: Problem, pairs: HeldPairs, widths: Floats, alpha: Floats, Z: Floats) -> None:
        self.problem, self.pairs, self.widths = problem, pairs, widths
        self.alpha, self.Z, self.stiffness = alpha, Z, 0.0
        self.a, self.b = triangle(problem.d)
        self.scale = np.where(self.a == self.b, 1, math.sqrt(2))  # Makes the triangle's norm the matrix's.

    def minimise(self, M: Floats, enough: float) -> _Point:
        """From M, until the gradient's norm is `enough` or the steps run out."""
        self.stiffness = CONE_STIFFNESS * float(np.median(np.diag(self._hessian(self._at(M)))))
        point, step = self._at(M), np.empty_like(M)
        for _ in range(NEWTON_STEPS):
            right = -point.gradient[self.a, self.b] * self.scale
            solved = np.linalg.solve(self._hessian(point), right)
            step[self.a, self.b] = step[self.b, self.a] = solved / self.scale
            start, fall, length = point.M, right @ solved, 1.0
            for _ in range(TRIALS):
                point = self._at(start + length * step)
                if (rise := np.vdot(point.gradient, step)) <= fall / 2:
                    break
                length *= max(fall / (fall + rise), 0.1)
            if np.linalg.norm(point.gradient) <= enough:
                break
        return point

    def _at(self, M: Floats) -> _Point:
        problem, loss, r = self.problem, self.problem.loss_function, self.pairs.residuals(M)
        if loss.smooth:
            alpha, curvature = loss.slope(r), loss.curvature(r)
        else:
            alpha = (self.alpha + r / self.widths).clip(0, 1)
            curvature = ((alpha > 0) & (alpha < 1)) / self.widths
        G = self.pairs.linear(alpha)[0]
        values, vectors = np.linalg.eigh(self.Z - self.stiffness * M)
        gradient = G - (vectors * values.clip(0)) @ vectors.T + 2 * problem.lam * (M - problem.source)
        return _Point(M, alpha, curvature, G, values, vectors, gradient)

    def _hessian(self, point: _Point) -> Floats:
        a, b, V, bent = self.a, self.b, point.vectors, np.flatnonzero(point.curvature)
        roots = np.sqrt(self.pairs.weight[bent] * point.curvature[bent])
        F = products(self.pairs.differences.rows(bent)) * self.scale * roots[:, None]
        turn = (V[a][:, a] * V[b][:, b] + V[b][:, a] * V[a][:, b]) * np.outer(self.scale, self.scale / 2)
        cone = self.stiffness * (turn * projection_slopes(point.values)[a, b]) @ turn.T
        return F.T @ F + cone + 2 * self.problem.lam * np.eye(len(a))
