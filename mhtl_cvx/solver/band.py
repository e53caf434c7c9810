"""Finding the band of pairs whose signs are open, without ever holding all pairs.

Each pass sums the active hinges into one linear term and samples the pairs near their margins. The sample
only has to correct for the signs that turn, so its error falls with the band, pass by pass.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.pairs import LaplacianProduct, distance_factors, pair_count
from mhtl_cvx.solver import guess
from mhtl_cvx.solver.clock import Clock
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.relaxation import Relaxation, all_pairs

MOST_TIES = 3_000_000
"""Pairs that tie exactly cannot be told apart by any band, so it may hold this many more."""

GUESS_THINNING = 6
MOST_PASSES = 20
TIE_WIDTH = 1e-9

TIE_BREAKER = 2.0**-540
"""Its square is 0 as a double, and positive in the proof."""


def band_size(d: int) -> int:
    """How many pairs are held at once: many for each of the d(d+1)/2 unknowns."""
    return max(30_000, 10 * d * (d + 1))


def with_ties_broken(problem: Problem, L: Floats) -> Floats:
    """A hinge with a margin of 0 has α = 1. Vanishing extra rows make that the default, so none is listed."""
    if problem.margins[0] > 0 or len(L) >= problem.d:
        return L
    return np.vstack([L, TIE_BREAKER * np.eye(problem.d)])


def locate(
    problem: Problem,
    coordinates: Coordinates,
    L: Floats | None,
    size: int,
    clock: Clock,
    report: Callable[[str], None],
) -> tuple[Relaxation, Floats]:
    """A relaxation of about `size` pairs that very likely holds every open one, and a rough optimum."""
    total, rng = pair_count(problem.n), np.random.default_rng(0)
    if total <= size:
        band = Relaxation.of(problem, all_pairs(problem.n), merge=True)
        return band, _cold_guess(band, coordinates, clock) if L is None else L

    sample = _random_sample(problem, size, rng)
    L = guess.first_factor(sample, coordinates) if L is None else L
    L = guess.improve(sample, coordinates, L, 0.05, 60, clock)
    shrink = float(np.clip(np.sqrt(size / (problem.d * (problem.d + 1) / 2)) / 2, 2, 6))
    count, width = float(total), np.inf
    for number in range(1, MOST_PASSES + 1):
        report(f"pass {number} over {total:,} pairs")
        target = size if number == MOST_PASSES else max(count / shrink, size)
        width = _width(sample, L, target)
        last = target <= size
        sample, count = _scan(problem, L, width, MOST_TIES + size if last else size, rng, clock)
        before, L = L, guess.improve(sample, coordinates, L, min(width / 8, 0.05), 40, clock)
        turned = sample.weight @ (sample.active(before) != sample.active(L)) * problem.n**2 / 2
        if last:
            break
        count = min(max(min(count, 2 * target), 2 * shrink * turned), total)
    return sample, L


def _cold_guess(band: Relaxation, coordinates: Coordinates, clock: Clock) -> Floats:
    """From every few rows, which is as good while the hinge is smoothed this much."""
    stride = max(len(band) // (band_size(band.problem.d) // GUESS_THINNING), 1)
    sample = band.narrowed(np.arange(len(band)) % stride == 0, np.zeros(len(band), dtype=bool))
    sample = replace(sample, weight=sample.weight * stride)
    steps = 25 if stride == 1 else 12  # More would only fit the sample's noise.
    return guess.improve(sample, coordinates, guess.first_factor(sample, coordinates), 0.1, steps, clock)


def band_around(problem: Problem, L: Floats, size: int, clock: Clock) -> Relaxation:
    """About `size` pairs: those nearest their margins at LᵀL."""
    if pair_count(problem.n) <= size:
        return Relaxation.of(problem, all_pairs(problem.n), merge=True)
    rng = np.random.default_rng(0)
    width = _width(_random_sample(problem, size, rng), L, size)
    return _scan(problem, L, width, MOST_TIES + size, rng, clock)[0]


def _random_sample(problem: Problem, size: int, rng: np.random.Generator) -> Relaxation:
    """Random pairs, weighted to stand for all."""
    i = rng.integers(problem.n, size=size)
    j = (i + rng.integers(1, problem.n, size=size)) % problem.n
    sample = Relaxation.of(problem, np.sort(np.column_stack([i, j]), axis=1), merge=True)
    return replace(sample, weight=sample.weight * (pair_count(problem.n) / size))


def _width(sample: Relaxation, L: Floats, count: float) -> float:
    """The |r_p|/γ_p below which about `count` pairs of the whole problem lie."""
    relative = np.abs(sample.residuals(L)) / sample.margin
    order = np.argsort(relative)
    order = order[np.isfinite(relative[order])]
    if len(order) == 0:
        return 1.0
    below = np.cumsum(sample.weight[order]) * sample.problem.n**2 / 2
    return max(float(relative[order[min(int(np.searchsorted(below, count)), len(order) - 1)]]), TIE_WIDTH)


def _scan(
    problem: Problem, L: Floats, width: float, most: int, rng: np.random.Generator, clock: Clock
) -> tuple[Relaxation, float]:
    """One pass. Gives the pairs with |r_p| ≤ width · γ_p, thinned at random to `most`, and their number."""
    near, far = problem.margins
    X = problem.X - np.median(problem.X, axis=0)
    Y = X @ L.T
    A, B = distance_factors(Y, Y)
    product = LaplacianProduct(X)
    kept: list[Indices] = []
    share, held, margins = 1.0, 0, 0.0
    for block, same in problem.pair_set.blocks():
        clock.check()
        margin = np.where(same, near, far)
        excess = A[block.rows] @ B[block.columns].T
        excess -= margin
        active = block.unpad(((excess > 0) == same) | (same if near == 0 else False))
        within, between = active & same, active & ~same
        margins += near * np.count_nonzero(within) - far * np.count_nonzero(between)
        product.add(block, (within.view(np.int8) - between.view(np.int8)).astype(np.float64))
        margin *= width * (1 + TIE_WIDTH)
        found = np.flatnonzero(block.unpad(np.abs(excess, out=excess) < margin))
        i, j = np.divmod(found[rng.random(len(found)) < share], same.shape[1])
        kept.append(np.column_stack([i, j]) + block.start)
        held += len(i)
        while held > 1.5 * most:
            pairs = np.concatenate(kept)
            kept, share = [pairs[rng.random(held) < 2 / 3]], share * 2 / 3
            held = len(kept[0])

    band, w = Relaxation.of(problem, np.concatenate(kept), merge=True), 2 / problem.n**2
    G = w * X.T @ product.result()
    band = replace(band, weight=band.weight / share, G=(G + G.T) / 2, offset=w * margins)
    return band.plus(-band.active(L).astype(float)), held / share
