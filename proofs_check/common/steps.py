"""The steps of the proof that ε ≤ 2(n²−1)k²/(3λn³), numbered and lettered as in docs/paper-claims.md."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from fractions import Fraction

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import QUANTITIES
from mhtl_cvx.stability.bounds import moments
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.enumeration import multisets, solve_all
from mhtl_cvx.stability.measuring.measure import Enclosure
from mhtl_cvx.stability.measuring.records import Rows
from proofs_check.common.findings import WITNESS_TOL

Partners = Mapping[int, Fraction]
"""Rows of the pool, with weights that sum to 1."""


class Steps:
    """Every expectation in the proof, as a finite sum over the samples of size n from `pool`."""

    def __init__(self, pool: mc.Problem, n: int) -> None:
        # Without the pairs of one place, F is (n−1)²/n² times the objective on the rest with this λ.
        lam = Fraction(pool.lam) * n**2 / (n - 1) ** 2
        if Fraction(float(lam)) != lam:
            raise ValueError("λn²/(n−1)² must be a double")
        self.n, self.lam = n, pool.lam
        self.every = solve_all(pool, n, tol=WITNESS_TOL)
        self.without = solve_all(pool.with_changes(lam=float(lam)), n - 1, tol=WITNESS_TOL)
        self.domain = self.every.domain
        self.D = {row: self.every.probability((row,)) for (row,) in multisets(self.domain, 1)}

        points = Dyadic.of(pool.X).fractions()
        d, signs = points[:, None] - points, np.where(pool.codes[:, None] == pool.codes, 1, -1)
        squares = np.tensordot(d, d, (2, 2)) ** 2 / self.domain.k**2
        self._gram = squares * np.multiply.outer(signs, signs)
        """⟨g(z_a, z_b), g(z_c, z_e)⟩/k², at [a, b, c, e]."""
        self.u, self.v, self.w = (
            np.einsum(f"{ends}->", squares) / pool.n ** len(set(ends)) for ends in ("abab", "abac", "abce")
        )
        pairs = list(itertools.product(self.D, self.D))
        self._losses = {
            sample: dict(zip(pairs, measure.pair_losses(self.domain, optimum, pairs), strict=True))
            for sample, optimum in self.every.optima.items()
        }

    def sides(self) -> dict[str, tuple[Interval, Interval]]:
        """For each inequality, its left side and its right side."""
        n, k, u, v, w = self.n, self.domain.k, self.u, self.v, self.w
        optima, lam = self.every.optima, Fraction(self.lam)
        U, Q_fresh = u + (n - 2) * v, 2 * v + w
        Q = (2 * u + v + (n - 2) * Q_fresh) / (n - 1)
        V = (n - 1) * (Q + Q_fresh)

        def own(rest: Rows) -> Partners:
            return {row: Fraction(rest.count(row), n - 1) for row in rest}

        dropped = self._mean(lambda rest, z, _: _squared(optima[_with(rest, z)], self.without.optima[rest]))
        moved = self._mean(lambda rest, z, new: _squared(optima[_with(rest, z)], optima[_with(rest, new)]))
        (A, gram_A), (B, gram_B) = self._swap(own), self._swap(lambda _: self.D)
        root = Interval.of(U * V).sqrt() * ((n - 1) * k**2 / (lam * n**3))
        in_moments = moments.of_pool(self.domain).epsilon_bound(self.lam, n)
        sides = {
            "1: E‖M* − M⁰‖² ≤ (n−1)k²U/(λ²n⁴)": (dropped, (n - 1) * k**2 * U / (lam**2 * n**4)),
            "1: E‖Δ‖² ≤ 2 E‖M* − M⁰‖²": (moved, dropped * 2),
            "2: |ε − (1 − 1/n)(A + B)| ≤ 0": (abs(self.every.epsilon - (A + B) * Fraction(n - 1, n)), 0),
            "2: 2A ≤ √(E P · E‖Δ‖²)": (A * 2, (gram_A * moved).sqrt() * k),
            "2: 2B ≤ √(E P′ · E‖Δ‖²)": (B * 2, (gram_B * moved).sqrt() * k),
            "3: E P ≤ k²Q": (gram_A, Q),
            "3: E P′ ≤ k²(2v + w)": (gram_B, Q_fresh),
            "4: ε ≤ (n−1)k²√(UV)/(λn³)": (self.every.epsilon, root),
            "5: w ≤ u − u²": (w, u - u**2),
            "5: v ≤ 3u/4 − u²/2": (v, 3 * u / 4 - u**2 / 2),
            "5: (n−1)k²√(UV)/(λn³) ≤ the bound": (
                root,
                QUANTITIES["epsilon"].exact_bounds["sharper"](k, self.lam, n),
            ),
            "4: ε ≤ the bound in moments, as a sweep gives it": (self.every.epsilon, in_moments),
            "4: |that bound − the one from these sums| ≤ 0": (abs(in_moments - root), 0),
        }
        return {name: (Interval.of(left), Interval.of(right)) for name, (left, right) in sides.items()}

    def _mean(self, value: Callable[[Rows, int, int], Interval]) -> Interval:
        """Over the n − 1 examples that stay, the one that goes and the one that comes."""
        pairs = list(itertools.product(self.D, self.D))
        return self.without.expectation(
            lambda rest: Interval.total(value(rest, z, new) * (self.D[z] * self.D[new]) for z, new in pairs)
        )

    def _swap(self, partners: Callable[[Rows], Partners]) -> tuple[Interval, Interval]:
        """A and E P/k², or B and E P′/k². P sums the positive terms of ‖H − H′‖², with every α at 1."""

        def rise(rest: Rows, z: int, new: int) -> Interval:
            before, after = self._losses[_with(rest, z)], self._losses[_with(rest, new)]
            return Interval.total((after[z, j] - before[z, j]) * p for j, p in partners(rest).items())

        def positive(rest: Rows, z: int, new: int) -> Interval:
            terms = [(a, j, sign * p) for a, sign in ((z, 1), (new, -1)) for j, p in partners(rest).items()]
            products = (self._gram[a, b, c, e] * p * q for a, b, p in terms for c, e, q in terms)
            return Interval.of(sum(max(product, 0) for product in products))

        return self._mean(rise), self._mean(positive)


def _with(rest: Rows, row: int) -> Rows:
    return tuple(sorted((*rest, row)))


def _squared(first: Enclosure, second: Enclosure) -> Interval:
    shift = measure.shift(first, second)
    return shift * shift
