"""The band of terms that are nearest their margins, found without ever holding all terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.penalties import FlatPenalty
from mhtl_cvx.problem.terms.blocks import LaplacianProduct, distance_factors
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening import policy
from mhtl_cvx.solver.screening.relaxation import Relaxation, Whole
from mhtl_cvx.solver.screening.sample import Sample

TIE_WIDTH = 1e-9
"""No band is narrower than this share of the margin, so that rounding does not cut through a tie."""

THINNED = 2 / 3
"""A band that has grown half as large again as it may be keeps this share of its terms."""


class Band(Relaxation):
    """The terms near their margins at some metric. Every other term is its tangent there.

    Where the near ones are too many, the rows are a sample of them. The linear term then corrects the
    gradient at that metric, so that the band's optimum is much nearer to M* than the metric is.
    """


def band_size(d: int) -> int:
    """How many terms a narrow band has: many for each of the d(d+1)/2 unknowns."""
    return max(30_000, 10 * d * (d + 1))


def fits_in_memory(choices: Choices) -> bool:
    return len(choices.problem.terms.distinct) <= policy.MOST_HELD


def widest_band(choices: Choices, L: Floats, check_time: Callable[[], None]) -> Relaxation:
    """All terms if they fit, and otherwise a band of a quarter as many as would."""
    if fits_in_memory(choices):
        return Whole.of(choices)
    return band_around(choices, L, policy.MOST_HELD // 4, check_time)


def band_around(choices: Choices, L: Floats, size: int, check_time: Callable[[], None]) -> Relaxation:
    """About `size` terms: those nearest their margins at LᵀL."""
    total = len(choices.problem.terms.distinct)
    if total <= size:
        return Whole.of(choices)
    rng = np.random.default_rng(0)
    sample = Sample.draw(choices, band_size(choices.problem.d), rng)
    width = width_for(sample, L, size / total)
    most = choices.policy.band_capacity(size)
    band, _ = scan(choices, L, width, most, rng, check_time, with_active=has_few_active(sample, L, size))
    return band


def has_few_active(sample: Relaxation, L: Floats, size: int) -> bool:
    """Whether a band should hold every active term too, so that its objective is bounded below.

    The tangent of an active term falls without end, and a flat penalty does not make up for that.
    """
    if not isinstance(sample.problem.penalty_function, FlatPenalty):
        return False
    share = sample.rows.weight @ (sample.rows.residuals_at(L) > 0) / sample.terms.total_weight
    return bool(share * len(sample.terms) <= 2 * size)


def width_for(sample: Relaxation, L: Floats, share: float) -> float:
    """The |r_p|/γ_p below which about this share of all terms lies."""
    rows = sample.rows
    beyond = sample.problem.loss_function.beyond(rows.residuals_at(L))
    relative = beyond / sample.choices.policy.yardstick(rows.margin)
    order = np.argsort(relative)
    order = order[np.isfinite(relative[order])]
    if len(order) == 0:
        return 1.0
    below = np.cumsum(rows.weight[order]) / sample.terms.total_weight
    place = min(int(np.searchsorted(below, share)), len(order) - 1)
    return max(float(relative[order[place]]), TIE_WIDTH)


def scan(
    choices: Choices,
    L: Floats,
    width: float,
    most: int,
    rng: np.random.Generator,
    check_time: Callable[[], None],
    *,
    with_active: bool = False,
) -> tuple[Band, float]:
    """One pass. Gives the terms with |r_p| ≤ width · γ_p, thinned at random to `most`, and their number."""
    terms = choices.problem.terms.distinct
    loss = choices.problem.loss_function
    Y = terms.centred @ L.T
    A, B = distance_factors(Y, Y)
    product = LaplacianProduct(terms.centred)
    offset = 0.0
    kept: list[Indices] = []
    held = 0
    share = 1.0  # Of the near terms that are kept.
    for batch in terms.batches(A, B):
        check_time()
        alpha = batch.unpad(choices.policy.slopes(batch.r, batch))
        offset += batch.add_tangents(product, alpha)
        offset += choices.policy.conjugates(batch, alpha)

        reach = width * (1 + TIE_WIDTH) * choices.policy.yardstick(batch.margin)
        near = loss.beyond(batch.r) < reach
        near = batch.unpad(near | (batch.r > 0) if with_active else near)
        if share < 1:
            near[near] = rng.random(np.count_nonzero(near)) < share
        kept.append(np.column_stack(batch.keys(near)))
        held += len(kept[-1])
        while held > 1.5 * most:
            kept = [np.concatenate(kept)[rng.random(held) < THINNED]]
            share *= THINNED
            held = len(kept[0])

    # The sums above have the tangents of all terms, so those of the band's own rows are taken out.
    band = Band.of_keys(choices, tuple(np.concatenate(kept).T), 1 / share)
    own_G, own_offset = band.tangents(band.slopes(L))
    w = float(terms.weight)
    G = symmetric_part(w * terms.centred.T @ product.result()) + terms.linear_part
    return replace(band, G=G - own_G, offset=w * offset - own_offset), held / share
