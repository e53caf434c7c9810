"""Problem (1) with only some hinges left open, and the points that the solver's stages pass on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.bounds import OBJECTIVE_FLOOR, Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem import Problem

CLEAR = 1e-7
"""A residual above this share of its terms has the same sign in exact arithmetic, barring bad luck."""

TWINS = 4e-15
"""Differences whose fingerprints agree to this share of the range are the same but for rounding."""


@dataclass(frozen=True)
class Point:
    """M = LᵀL, Z = RᵀR, and one α for each row of a relaxation."""

    L: Floats
    R: Floats
    alpha: Floats


def psd_factor(A: Floats) -> Floats:
    """F with FᵀF = Π₊(A), one row for each positive eigenvalue, the largest first."""
    values, vectors = np.linalg.eigh((A + A.T) / 2)
    keep = values > 0
    return (vectors[:, keep] * np.sqrt(values[keep])).T[::-1]


def graded_factor(A: Floats) -> Floats:
    """The same, but if A is PSD up to rounding, small entries keep their relative accuracy too."""
    scale = np.sqrt(np.diag(A).clip(0))
    safe = np.where(scale > 0, scale, 1.0)
    with np.errstate(over="ignore"):
        equilibrated = A / safe / safe[:, None]
    if A[scale == 0].any() or np.abs(equilibrated).max() > 2 or np.linalg.eigvalsh(equilibrated)[0] < -1e-13:
        return psd_factor(A)
    return psd_factor(equilibrated) * scale


def squared_rows(A: Floats) -> Floats:
    return np.einsum("pa,pa->p", A, A)


@dataclass(frozen=True)
class Relaxation:
    """Minimise over M ⪰ 0:  Σ_p weight_p [r_p(M)]₊ + ⟨G, M⟩ − offset + the penalty.

    A row stands for the pairs that share its d_p and s_p. Every other hinge is replaced by r_p, and summed
    into G and `offset`, or by 0. Both are minorants, so the optimum is that of Problem (1) as soon as it
    gives those hinges the signs that were assumed.
    """

    problem: Problem
    D: Floats
    sign: Floats
    weight: Floats
    G: Floats
    offset: float
    pairs: Indices
    """The pairs (i, j) behind the rows."""
    row_of: Indices
    """The row of each of `pairs`."""

    @staticmethod
    def of(problem: Problem, pairs: Indices, *, merge: bool) -> Relaxation:
        """The given pairs alone. With `merge`, those with the same hinge share a row."""
        i, j = pairs.T
        sign = np.where(problem.codes[i] == problem.codes[j], 1.0, -1.0)
        first, row_of = _twins(problem, i, j, sign) if merge and len(i) else (np.arange(len(i)),) * 2
        weight = np.bincount(row_of, minlength=len(first)).astype(float) * (2 / problem.n**2)
        D, G = problem.X[i[first]] - problem.X[j[first]], np.zeros((problem.d, problem.d))
        return Relaxation(problem, D, sign[first], weight, G, 0.0, pairs, row_of)

    def __len__(self) -> int:
        return len(self.D)

    @cached_property
    def margin(self) -> Floats:
        return np.where(self.sign > 0, *self.problem.margins)

    def residuals(self, L: Floats) -> Floats:
        """r_p(LᵀL)."""
        return self.sign * (squared_rows(self.D @ L.T) - self.margin)

    def active(self, L: Floats) -> NDArray[np.bool_]:
        """r_p(LᵀL) > 0. A hinge with a margin of 0 is linear on the whole cone, so it counts too."""
        return (self.residuals(L) > 0) | (self.margin == 0)

    def scatter(self, alpha: Floats) -> Floats:
        """Σ weight_p α_p s_p d_p d_pᵀ."""
        return self.D.T @ (self.D * (self.weight * alpha * self.sign)[:, None])

    def plus(self, alpha: Floats) -> Relaxation:
        """The same, with Σ weight_p α_p r_p(M) added to the linear term."""
        offset = self.offset + float((self.weight * alpha * self.sign) @ self.margin)
        return replace(self, G=self.G + self.scatter(alpha), offset=offset)

    def narrowed(self, keep: NDArray[np.bool_], active: NDArray[np.bool_]) -> Relaxation:
        """Keep some rows open. Of the others, those that are `active` become linear and the rest 0."""
        if keep.all():
            return self
        linear, members = self.plus((active & ~keep).astype(float)), keep[self.row_of]
        row_of = (np.cumsum(keep) - 1)[self.row_of[members]]
        rows = self.D[keep], self.sign[keep], self.weight[keep]
        return Relaxation(self.problem, *rows, linear.G, linear.offset, self.pairs[members], row_of)

    def nearness(self, L: Floats, W: Floats) -> Floats:
        """How far the factor L W must move to turn each sign. Infinite for a hinge that cannot turn."""
        reach = np.sqrt(squared_rows(self.D @ W))
        way = np.abs(np.sqrt(squared_rows(self.D @ L.T)) - np.sqrt(self.margin))
        return np.where((reach > 0) & (self.margin > 0), way / reach, np.inf)

    def nearest(self, L: Floats, W: Floats, count: int) -> NDArray[np.bool_]:
        """A mask of the `count` rows whose signs are the most open at LᵀL."""
        keep = np.ones(len(self), dtype=bool)
        if count < len(self):
            keep[np.argpartition(self.nearness(L, W), count)[count:]] = False
        return keep

    def value(self, L: Floats) -> float:
        """The objective at LᵀL for the squared penalty, floored as in the tolerance."""
        M, problem = L.T @ L, self.problem
        value = self.weight @ self.residuals(L).clip(0) + np.vdot(self.G, M) - self.offset
        value += problem.lam * np.sum((M - problem.source) ** 2)
        return max(float(value), OBJECTIVE_FLOOR * max(problem.margins))

    def gap(self, point: Point) -> float:
        """The duality gap for the squared penalty, as a sum of terms that are each at least 0."""
        r, lam = self.residuals(point.L), self.problem.lam
        H = self.G + self.scatter(point.alpha) - point.R.T @ point.R
        gradient = H + 2 * lam * (point.L.T @ point.L - self.problem.source)
        gap = self.weight @ (r.clip(0) - point.alpha * r) + np.sum((point.L @ point.R.T) ** 2)
        return float(np.nan_to_num(gap + np.sum((gradient / (2 * np.sqrt(lam))) ** 2), nan=np.inf))

    def witness(self, point: Point) -> Witness:
        """List the pairs whose α might not be the default. The proof then settles which really are not."""
        r, alpha = self.residuals(point.L), point.alpha.clip(0, 1)
        size = squared_rows(np.abs(self.D) @ np.abs(point.L.T)) + self.margin
        listed = ((alpha != (r > 0)) | (np.abs(r) <= CLEAR * size)) & self.D.any(axis=1)
        members = listed[self.row_of]
        values = Dyadic.of(alpha[self.row_of[members]])
        return Witness(Dyadic.of(point.L), Dyadic.of(point.R), self.pairs[members], values)


def _twins(problem: Problem, i: Indices, j: Indices, sign: Floats) -> tuple[Indices, Indices]:
    """Group equal hinges by one projection of ±d_p: a member of each group, and the group of each pair.

    Grids tie hundreds of pairs on each difference. A false match only costs a later stage its time.
    """
    centred = problem.X - problem.X[0]
    spread = np.abs(centred).max(axis=0)
    direction = np.random.default_rng(0).uniform(1, 2, problem.d) / np.where(spread > 0, spread, 1)
    position = centred @ direction
    key = np.abs(position[i] - position[j]) * sign / (np.abs(position).max() or 1) + sign
    order = np.argsort(key)
    starts = np.r_[True, np.diff(key[order]) > TWINS]
    row_of = np.empty(len(key), dtype=np.intp)
    row_of[order] = np.cumsum(starts) - 1
    return order[starts], row_of


def all_pairs(n: int) -> Indices:
    return np.column_stack(np.triu_indices(n, 1))
