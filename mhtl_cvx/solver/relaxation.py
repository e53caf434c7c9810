"""Problem (1) with only some hinges left open, and the points that the stages pass on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.bounds import OBJECTIVE_FLOOR, Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.differences import squared_rows
from mhtl_cvx.problem.pairs import AllPairs, Mask, PairList

CLEAR = 1e-10
"""A residual above this share of its terms has the same sign in exact arithmetic, barring bad luck."""

TWINS = 4e-15
"""Differences whose fingerprints agree to this share of the range are the same but for rounding."""

SETTLED = 1e4
"""On the central path α r_p = μ. So this settles the pairs with |r_p| > 100 √μ, and M moves by about √μ."""

TIE_BREAKER = 2.0**-540
"""Its square is 0 as a double, and positive in the proof."""

FEW_PAIRS = 30_000
"""A certificate that lists this many pairs has about a megabyte."""


@dataclass(frozen=True, eq=False)
class Relaxation:
    """Minimise over M ⪰ 0:  Σ_p w_p [r_p(M)]₊ + ⟨G, M⟩ − offset + the penalty, with p over `rows`.

    A row stands for the pairs that share its d_p and s_p. Every other hinge is replaced by r_p, and summed
    into G and `offset`, or by 0. Both are minorants, so the optimum is that of Problem (1) as soon as it
    gives those hinges the signs that were assumed.
    """

    problem: Problem
    pair_set: AllPairs
    rows: PairList
    G: Floats
    offset: float
    pairs: Indices
    """The pairs (i, j) of `pair_set` that are behind the rows."""
    row_of: Indices
    """The row of each of `pairs`."""
    wider: tuple[Relaxation, Mask, Mask] | None = None
    """The relaxation and the two masks that `narrowed` made this one from."""

    @staticmethod
    def of(problem: Problem, i: Indices, j: Indices) -> Relaxation:
        """Some pairs of the problem's distinct rows. Those with the same hinge share a row."""
        pair_set, G = problem.pair_set.distinct, np.zeros((problem.d, problem.d))
        first, row_of = _twins(pair_set, i, j)
        weight = np.bincount(row_of, pair_set.weights(i, j), len(first)).astype(np.float64)
        rows = replace(pair_set.take(i[first], j[first]), weight=weight)
        return Relaxation(problem, pair_set, rows, G, 0.0, np.column_stack([i, j]), row_of)

    @staticmethod
    def whole(problem: Problem) -> Relaxation:
        """Problem (1) itself, with a row for every pair."""
        pair_set, (i, j), G = problem.pair_set, problem.pair_set.indices(), np.zeros((problem.d, problem.d))
        rows, pairs = pair_set.take(i, j), np.column_stack([i, j])
        return Relaxation(problem, pair_set, rows, G, 0.0, pairs, np.arange(len(i)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def partial(self) -> bool:
        return len(self.pairs) < len(self.pair_set)

    def active(self, L: Floats) -> Mask:
        """r_p(LᵀL) > 0. A hinge with a margin of 0 is linear on the whole cone, so it counts too."""
        return (self.rows.residuals_at(L) > 0) | (self.rows.margin == 0)

    def reweighted(self, factor: float) -> Relaxation:
        """For a sample of pairs, so that it stands for them all."""
        return replace(self, rows=replace(self.rows, weight=self.rows.weight * factor))

    def plus(self, alpha: Floats) -> Relaxation:
        """The same, with Σ w_p α_p r_p(M) added to the linear term."""
        G, offset = self.rows.linear(alpha)
        return replace(self, G=self.G + G, offset=self.offset + offset)

    def narrowed(self, keep: Mask, active: Mask) -> Relaxation:
        """Keep some rows open. Of the others, those that are `active` become linear and the rest 0."""
        if keep.all():
            return self
        linear, members = self.plus((active & ~keep).astype(float)), keep[self.row_of]
        rows, row_of = self.rows.take(keep), (np.cumsum(keep) - 1)[self.row_of[members]]
        return replace(
            linear, rows=rows, pairs=self.pairs[members], row_of=row_of, wider=(self, keep, active)
        )

    def nearest(self, L: Floats, W: Floats, count: int) -> Mask:
        """Of the rows whose signs can turn, the `count` that need the least move of the factor L W."""
        differences, margin = self.rows.differences, self.rows.margin
        keep = (margin > 0) & (self.pair_set.places[differences.i] != self.pair_set.places[differences.j])
        if count < keep.sum():
            way = np.abs(np.sqrt(differences.lengths(L)) - np.sqrt(margin)) / np.sqrt(
                differences.lengths(W.T)
            )
            keep[np.argpartition(np.where(keep, np.nan_to_num(way), np.inf), count)[count:]] = False
        return keep

    def at(self, L: Floats) -> Point:
        """The point LᵀL, with Z = 0 and each α at its default."""
        return Point(self, L, L[:0], self.active(L).astype(float))

    def witness(self, L: Dyadic, R: Dyadic, alpha: Floats, listed: Mask) -> Witness:
        """With the α of the `listed` rows given to each of the pairs behind them."""
        members, alike = listed[self.row_of], self.pair_set.counts is not None
        pairs = self.problem.pair_set.firsts[self.pairs[members]] if alike else self.pairs[members]
        return Witness(
            with_ties_broken(self.problem, L), R, pairs, Dyadic.of(alpha[self.row_of[members]]), alike
        )


@dataclass(frozen=True, eq=False)
class Point:
    """M = LᵀL, Z = RᵀR, and one α for each row of a relaxation."""

    relaxation: Relaxation
    L: Floats
    R: Floats
    alpha: Floats
    final: bool = False
    """Whether the method holds it worth a proof."""
    stated_gap: float | None = None
    """The gap as the method knows it, where the rounding of `R` or of doubles would hide it."""
    exact: Witness | None = None
    """The same point with more digits."""

    @cached
    def residuals(self) -> Floats:
        return self.relaxation.rows.residuals_at(self.L)

    @cached
    def value(self) -> float:
        """The relaxation's objective for the squared penalty, floored as in the tolerance."""
        M, relaxation, problem = self.L.T @ self.L, self.relaxation, self.relaxation.problem
        value = relaxation.rows.weight @ problem.loss_function.value(self.residuals) - relaxation.offset
        value += np.vdot(relaxation.G, M) + problem.lam * np.sum((M - problem.source) ** 2)
        return max(_finite_or_infinite(value), OBJECTIVE_FLOOR * max(problem.margins))

    @cached
    def gap(self) -> float:
        """The duality gap for the squared penalty, as a sum of terms that are each at least 0."""
        if self.stated_gap is not None:
            return self.stated_gap
        relaxation, problem, r = self.relaxation, self.relaxation.problem, self.residuals
        H = relaxation.G + relaxation.rows.linear(self.alpha)[0] - self.R.T @ self.R
        gradient, loss = H + 2 * problem.lam * (self.L.T @ self.L - problem.source), problem.loss_function
        gap = relaxation.rows.weight @ (loss.value(r) + loss.conjugate(self.alpha) - self.alpha * r)
        gap += np.sum((self.L @ self.R.T) ** 2) + np.sum((gradient / (2 * np.sqrt(problem.lam))) ** 2)
        return _finite_or_infinite(gap)

    def within(self, tol: float) -> bool:
        return self.gap <= tol * self.value < np.inf

    def settled(self) -> Mask:
        """The rows whose α is far nearer to its default than r_p is to 0."""
        departure = np.abs(self.alpha - (self.residuals > 0))
        return SETTLED * departure * self.relaxation.rows.margin < np.abs(self.residuals)

    def on(self, narrower: Relaxation) -> Point:
        """The same point, on a relaxation that was narrowed from its own."""
        if narrower is self.relaxation:
            return self
        assert narrower.wider is not None and narrower.wider[0] is self.relaxation
        return Point(narrower, self.L, self.R, self.alpha[narrower.wider[1]])

    def lifted(self) -> Point:
        """The same point, on the relaxation that its own was narrowed from, in however many steps."""
        if self.relaxation.wider is None:
            return self
        wider, keep, active = self.relaxation.wider
        alpha = active.astype(float)
        alpha[keep] = self.alpha
        point = replace(self, relaxation=wider, alpha=alpha)
        if self.stated_gap is not None:
            turned = np.abs(point.residuals) * (~keep & ((point.residuals > 0) != active))
            point = replace(point, stated_gap=self.stated_gap + float(wider.rows.weight @ turned))
        return point.lifted()

    def witness(self) -> Witness:
        """List the pairs whose α might not be the default. The proof then settles which really are not."""
        if self.exact is not None:
            return self.exact
        point = self.lifted()
        relaxation, r, alpha = point.relaxation, point.residuals, point.alpha.clip(0, 1)
        sizes, rows = squared_rows(np.abs(relaxation.pair_set.centred) @ np.abs(self.L.T)), relaxation.rows
        doubtful = np.abs(r) <= CLEAR * (sizes[rows.differences.i] + sizes[rows.differences.j] + rows.margin)
        return relaxation.witness(Dyadic.of(self.L), Dyadic.of(self.R), alpha, doubtful | (alpha != (r > 0)))


def _finite_or_infinite(value: Floats | float) -> float:
    return float(value) if np.isfinite(value) else np.inf


def with_ties_broken(problem: Problem, L: Dyadic) -> Dyadic:
    """A hinge with a margin of 0 has α = 1. Vanishing extra rows make that the default, so none is listed."""
    if problem.margins[0] > 0 or len(L) >= problem.d or len(problem.pair_set.distinct) <= FEW_PAIRS:
        return L
    return Dyadic.stack([L, Dyadic.of(TIE_BREAKER * np.eye(problem.d))])


def _twins(pair_set: AllPairs, i: Indices, j: Indices) -> tuple[Indices, Indices]:
    """Group equal hinges by two projections of ±d_p: a member of each group, and the group of each pair.

    Grids tie hundreds of pairs on each difference. A false match only costs a later stage its time.
    """
    spread = np.abs(pair_set.centred).max(axis=0)
    directions = np.random.default_rng(0).uniform(1, 2, (2, len(spread))) / np.where(spread > 0, spread, 1)
    positions = directions @ pair_set.centred.T
    one, other = positions / (np.abs(positions).max() or 1)
    key = (np.abs(one[i] - one[j]) + 1) * pair_set.signs(i, j)
    order, starts = np.argsort(key), np.ones(len(key), dtype=bool)
    check = np.abs(other[i] - other[j])
    starts[1:] = (np.diff(key[order]) > TWINS) | (np.abs(np.diff(check[order])) > TWINS)
    row_of = np.empty(len(key), dtype=np.intp)
    row_of[order] = np.cumsum(starts) - 1
    if starts.all():  # The order of the pairs is the kindest to the cache.
        return (np.arange(len(key)),) * 2
    return order[starts], row_of
