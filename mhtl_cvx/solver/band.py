"""The band of pairs that are nearest their margins, found without ever holding all pairs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.blocks import LaplacianProduct, distance_factors
from mhtl_cvx.solver.linalg import symmetric
from mhtl_cvx.solver.relaxation import Relaxation, reach

MOST_PAIRS = 1_000_000
"""A method keeps up to forty numbers a pair. Past this many, it gets a band of a quarter as many."""

MOST_TIES = 3_000_000
"""Pairs that tie exactly cannot be told apart by any band, so it may hold this many more."""

TIE_WIDTH = 1e-9
"""No band is narrower than this share of the margin, so that rounding does not cut through a tie."""


def band_size(d: int) -> int:
    """How many pairs are held at once: many for each of the d(d+1)/2 unknowns."""
    return max(30_000, 10 * d * (d + 1))


def widest_band(problem: Problem, L: Floats, check_time: Callable[[], None]) -> Relaxation:
    """All pairs, if they fit."""
    size = MOST_PAIRS if len(problem.terms.distinct) <= MOST_PAIRS else MOST_PAIRS // 4
    return band_around(problem, L, size, check_time)


def band_around(problem: Problem, L: Floats, size: int, check_time: Callable[[], None]) -> Relaxation:
    """About `size` pairs: those nearest their margins at LᵀL.

    A smooth loss may bend at more pairs than that. Then they are a sample, and the linear term corrects its
    gradient at LᵀL, so that its optimum is much nearer to M* than LᵀL is.
    """
    pair_set = problem.terms.distinct
    if len(pair_set) <= size:
        return Relaxation.of(problem, *pair_set.indices())
    rng = np.random.default_rng(0)
    width = width_for(random_sample(problem, band_size(problem.d), rng), L, size / len(pair_set))
    most = size if problem.loss_function.smooth else MOST_TIES + size
    return scan(problem, L, width, most, rng, check_time)[0]


def random_sample(problem: Problem, size: int, rng: np.random.Generator) -> Relaxation:
    """Random pairs, weighted to stand for all."""
    pair_set = problem.terms.distinct
    return Relaxation.of(problem, *pair_set.draw(size, rng)).reweighted(len(pair_set) / size)


def width_for(sample: Relaxation, L: Floats, share: float) -> float:
    """The |r_p|/γ_p below which about this share of all pairs lies."""
    problem, rows = sample.problem, sample.rows
    relative = problem.loss_function.beyond(rows.residuals_at(L)) / reach(problem, rows.margin)
    order = np.argsort(relative)
    order = order[np.isfinite(relative[order])]
    if len(order) == 0:
        return 1.0
    below = np.cumsum(sample.rows.weight[order]) / sample.pair_set.total_weight
    return max(float(relative[order[min(int(np.searchsorted(below, share)), len(order) - 1)]]), TIE_WIDTH)


def scan(
    problem: Problem,
    L: Floats,
    width: float,
    most: int,
    rng: np.random.Generator,
    check_time: Callable[[], None],
) -> tuple[Relaxation, float]:
    """One pass. Gives the pairs with |r_p| ≤ width · γ_p, thinned at random to `most`, and their number."""
    pair_set, loss = problem.terms.distinct, problem.loss_function
    Y = pair_set.centred @ L.T
    (A, B), product = distance_factors(Y, Y), LaplacianProduct(pair_set.centred)
    kept: list[Indices] = []
    share, held, offset = 1.0, 0, 0.0
    for block, similar in pair_set.blocks():
        check_time()
        r, margin = pair_set.residuals_of(block.products(A, B), similar), pair_set.margins_of(similar)
        alpha = block.unpad(loss.slope(r) if loss.smooth else (r > 0) | (margin == 0))
        pull = pair_set.pulls(block, similar, alpha)
        product.add(block, pull)
        offset += np.vdot(pull, margin)
        if loss.smooth:
            offset += pair_set.weighed(block, similar, loss.conjugate(alpha)).sum()
        near = block.unpad(loss.beyond(r) < width * (1 + TIE_WIDTH) * reach(problem, margin))
        if share < 1:
            near[near] = rng.random(np.count_nonzero(near)) < share
        kept.append(np.column_stack(block.keys(near)))
        held += len(kept[-1])
        while held > 1.5 * most:
            kept, share = [np.concatenate(kept)[rng.random(held) < 2 / 3]], share * 2 / 3
            held = len(kept[0])

    band, w = Relaxation.of(problem, *np.concatenate(kept).T).reweighted(1 / share), float(pair_set.weight)
    band = replace(band, G=symmetric(w * pair_set.centred.T @ product.result()), offset=w * offset)
    return band.plus(band.slopes(L), -1), held / share
