"""Problem (1) with only some pairs left open, and the points that the stages pass on."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.bounds import OBJECTIVE_FLOOR
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.differences import squared_rows
from mhtl_cvx.problem.terms.held import HeldPairs
from mhtl_cvx.solver.linalg import exact_factor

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
    """Minimise over M ⪰ 0:  Σ_p w_p ℓ(r_p(M)) + ⟨G, M⟩ − offset + the penalty, with p over `rows`.

    A row stands for the pairs that share its d_p and s_p. Every other pair's loss is replaced by a tangent,
    and summed into G and `offset`. Tangents are minorants, so the optimum is that of Problem (1) as soon as
    it gives those pairs the slopes that were assumed.
    """

    problem: Problem
    pair_set: PairTerms
    rows: HeldPairs
    G: Floats
    offset: float
    pairs: Indices
    """The keys in `pair_set` of the pairs behind the rows."""
    row_of: Indices
    """The row of each of `pairs`."""
    partial: bool = False
    """Whether this is a sample or a band, with other pairs outside it."""
    wider: tuple[Relaxation, Mask, Floats] | None = None
    """The relaxation that this one was `narrowed` from, and the arguments."""

    @staticmethod
    def of(problem: Problem, *key: Indices) -> Relaxation:
        """Some of the problem's distinct pairs, if they have any weight. Twins share a row."""
        pair_set, G = problem.terms.distinct, np.zeros((problem.d, problem.d))
        pairs = np.column_stack(key)[pair_set.factors(*key) > 0]
        first, row_of = _twins(pair_set, *pairs.T)
        weight = float(pair_set.weight) * np.bincount(row_of, pair_set.factors(*pairs.T), len(first))
        rows = replace(pair_set.take(*pairs[first].T), weight=weight.astype(np.float64))
        return Relaxation(problem, pair_set, rows, G, 0.0, pairs, row_of)

    @staticmethod
    def whole(problem: Problem) -> Relaxation:
        """Problem (1) itself, with a row for every pair."""
        pair_set, key, G = problem.terms, problem.terms.indices(), np.zeros((problem.d, problem.d))
        rows, pairs = pair_set.take(*key), np.column_stack(key)
        return Relaxation(problem, pair_set, rows, G, 0.0, pairs, np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.rows)

    def slopes(self, L: Floats) -> Floats:
        """ℓ′(r_p(LᵀL)). A hinge with a margin of 0 is linear on the whole cone, with the slope 1."""
        loss = self.problem.loss_function
        slopes = loss.slope(self.rows.residuals_at(L))
        return slopes if loss.smooth else np.maximum(slopes, self.rows.margin == 0)

    def turned(self, L: Floats, assumed: Floats) -> Mask:
        """The rows whose slopes at LᵀL are not as assumed, by more than rounding."""
        return np.abs(self.slopes(L) - assumed) > 1e-15 * self.alpha_unit

    def reweighted(self, factor: float) -> Relaxation:
        """For a sample of pairs, so that it stands for them all."""
        return replace(self, rows=replace(self.rows, weight=self.rows.weight * factor), partial=True)

    def plus(self, alpha: Floats, times: float = 1.0) -> Relaxation:
        """The same, with a multiple of the tangents Σ w_p (α_p r_p(M) − ℓ*(α_p)) added to the linear term."""
        G, offset = self.rows.linear(alpha)
        offset += float(self.rows.weight @ self.problem.loss_function.conjugate(alpha))
        return replace(self, G=self.G + times * G, offset=self.offset + times * offset)

    def narrowed(self, keep: Mask, slopes: Floats) -> Relaxation:
        """Keep some rows open. The others become their tangents with these slopes."""
        if keep.all():
            return self
        linear, members, wider = self.plus(slopes * ~keep), keep[self.row_of], (self, keep, slopes)
        rows, row_of = self.rows.take(keep), (np.cumsum(keep) - 1)[self.row_of[members]]
        return replace(linear, rows=rows, pairs=self.pairs[members], row_of=row_of, wider=wider)

    def nearest(self, L: Floats, W: Floats, count: int) -> Mask:
        """Of the rows whose slopes can change, the `count` that need the least move of the factor L W."""
        rows, places, (low, high) = self.rows, self.pair_set.places, self.problem.loss_function.curved
        least = rows.margin + np.where(rows.sign > 0, low, -high)
        most = rows.margin + np.where(rows.sign > 0, high, -low)
        keep = (most > 0) & (rows.weight > 0) & (places[rows.differences.i] != places[rows.differences.j])
        if count < keep.sum():
            root = np.sqrt(rows.differences.lengths(L))
            way = np.maximum(np.sqrt(least.clip(0)) - root, root - np.sqrt(most))
            way = np.nan_to_num(way / np.sqrt(rows.differences.lengths(W.T)))
            keep[np.argpartition(np.where(keep, way, np.inf), count)[count:]] = False
        return keep

    def normalised(self, W: Floats) -> tuple[HeldPairs, Loss]:
        """The rows and the loss for M = W N Wᵀ, with the larger margin 1 and F over the problem's scale."""
        unit, loss = max(self.problem.margins), self.problem.loss_function
        rows, factor = self.rows.mapped(W / np.sqrt(unit)), unit**loss.degree / self.problem.scale
        return replace(rows, margin=rows.margin / unit, weight=rows.weight * factor), loss.in_units(unit)

    @property
    def alpha_unit(self) -> float:
        """What a normalised α is multiplied by."""
        return max(self.problem.margins) ** (self.problem.loss_function.degree - 1)

    def at(self, L: Floats) -> Point:
        """The point LᵀL, with Z = 0 and each α at its default."""
        return Point(self, L, L[:0], self.slopes(L))

    def witness(self, L: Floats, R: Floats, alpha: Floats, listed: Mask) -> Witness:
        """With the α of the `listed` rows given to each of the pairs behind them."""
        members = (listed & (self.rows.weight > 0))[self.row_of]
        pairs, alike = self.pair_set.original(self.pairs[members])
        values = Dyadic.of(alpha[self.row_of[members]].clip(0, self.problem.loss_function.max_slope))
        return Witness(with_ties_broken(self.problem, exact_factor(L)), exact_factor(R), pairs, values, alike)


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
        return max(_finite_or_infinite(value), OBJECTIVE_FLOOR * problem.scale)

    @cached
    def gap(self) -> float:
        """The duality gap for the squared penalty, as a sum of terms that are each at least 0."""
        if self.stated_gap is not None:
            return self.stated_gap
        relaxation, problem, r = self.relaxation, self.relaxation.problem, self.residuals
        H = relaxation.G + relaxation.rows.linear(self.alpha)[0] - self.R.T @ self.R
        gradient, loss = H + 2 * problem.lam * (self.L.T @ self.L - problem.source), problem.loss_function
        gap = relaxation.rows.weight @ loss.shortfall(r, self.alpha)
        gap += np.sum((self.L @ self.R.T) ** 2) + np.sum((gradient / (2 * np.sqrt(problem.lam))) ** 2)
        return _finite_or_infinite(gap)

    def within(self, tol: float) -> bool:
        return self.gap <= tol * self.value < np.inf

    def settled(self) -> Mask:
        """The rows whose α is far nearer to its default than r_p is to where the loss bends."""
        relaxation, loss, r = self.relaxation, self.relaxation.problem.loss_function, self.residuals
        departure = np.abs(self.alpha - loss.slope(r)) / relaxation.alpha_unit
        return SETTLED * departure * reach(relaxation.problem, relaxation.rows.margin) < loss.beyond(r)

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
        wider, keep, slopes = self.relaxation.wider
        alpha = slopes.copy()
        alpha[keep] = self.alpha
        point = replace(self, relaxation=wider, alpha=alpha)
        if self.stated_gap is not None:
            missed = wider.problem.loss_function.shortfall(point.residuals, slopes) * ~keep
            point = replace(point, stated_gap=self.stated_gap + float(wider.rows.weight @ missed))
        return point.lifted()

    def witness(self, tol: float = 0.0) -> Witness:
        """List the pairs whose α might not be the default. The proof then settles which really are not.

        A smooth loss lists none, if that meets the tolerance.
        """
        if self.exact is not None:
            return self.exact
        point = self.lifted()
        relaxation, r, loss = point.relaxation, point.residuals, self.relaxation.problem.loss_function
        listed, rows = point.alpha != loss.slope(r), relaxation.rows
        if not loss.smooth:
            sizes = squared_rows(np.abs(relaxation.pair_set.centred) @ np.abs(self.L.T))
            sizes = sizes[rows.differences.i] + sizes[rows.differences.j] + rows.margin
            listed |= np.abs(r) <= CLEAR * sizes
        elif Point(relaxation, self.L, self.R, loss.slope(r)).within(tol / 2):
            listed[:] = False
        else:  # Even the rounding of a default α can be too much.
            listed |= loss.beyond(r) == 0
        return relaxation.witness(self.L, self.R, point.alpha, listed)


def reach(problem: Problem, margin: Floats) -> Floats | float:
    """What a pair's distance from its margin is measured against. With 0, it is never near."""
    return max(problem.margins) if problem.loss_function.smooth else margin


def _finite_or_infinite(value: Floats | float) -> float:
    return float(value) if np.isfinite(value) else np.inf


def with_ties_broken(problem: Problem, L: Dyadic) -> Dyadic:
    """A hinge with a margin of 0 has α = 1. Vanishing extra rows make that the default, so none is listed."""
    linear = problem.margins[0] == 0 and not problem.loss_function.smooth
    if not linear or len(L) >= problem.d or len(problem.terms.distinct) <= FEW_PAIRS:
        return L
    return Dyadic.stack([L, Dyadic.of(TIE_BREAKER * np.eye(problem.d))])


@functools.lru_cache(maxsize=8)
def _directions(d: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, (2, d))


def _twins(pair_set: PairTerms, *pairs: Indices) -> tuple[Indices, Indices]:
    """Group equal hinges by two projections of ±d_p: a member of each group, and the group of each pair.

    Grids tie hundreds of pairs on each difference. A false match only costs a later stage its time.
    """
    (i, j), spread = pair_set.ends(*pairs), np.abs(pair_set.centred).max(axis=0)
    directions = _directions(len(spread)) / np.where(spread > 0, spread, 1)
    positions = directions @ pair_set.centred.T
    one, other = positions / (np.abs(positions).max() or 1)
    key = (np.abs(one[i] - one[j]) + 1) * pair_set.signs(*pairs)
    if np.all(np.diff(np.sort(key)) > TWINS):  # The order of the pairs is the kindest to the cache.
        return (np.arange(len(key)),) * 2
    order, starts = np.argsort(key), np.ones(len(key), dtype=bool)
    check = np.abs(other[i] - other[j])
    starts[1:] = (np.diff(key[order]) > TWINS) | (np.abs(np.diff(check[order])) > TWINS)
    row_of = np.empty(len(key), dtype=np.intp)
    row_of[order] = np.cumsum(starts) - 1
    if starts.all():  # Among many pairs, one projection alone has chance ties.
        return (np.arange(len(key)),) * 2
    return order[starts], row_of
