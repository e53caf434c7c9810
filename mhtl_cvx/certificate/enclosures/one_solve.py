"""What one certificate proves about every problem that differs from its own in one example.

With E = H + 2λ(M − M_S), the gap of a witness is a sum of terms that are each at least 0:

    Σ w_p [ℓ(r_p) + ℓ*(α_p) − α_p r_p] + ⟨Z, M⟩ + ‖E‖²/(4λ).

Take away the pairs of place i, whose part of H is G_i, and add any new ones with α = ℓ′(r_p), whose part is
G′. That is a witness for the new problem. The first sum loses terms and gains only zeros, and E moves by
G′ − G_i. So √(gap/λ), which bounds the distance from M to the optimum, grows from the radius ρ by at most
‖G′ − G_i‖/(2λ), and

    ‖M* − M′*‖_F ≤ 2ρ + ‖G′ − G_i‖_F/(2λ).
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.doubles import above
from mhtl_cvx.certificate.enclosures.scatters import Scatters, Sums, norm_above, squared_norm
from mhtl_cvx.certificate.enclosures.slopes import Multipliers, Slopes
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import Squared

BLOCK_ROWS = 512
"""So many rows of the pool are taken at a time."""


def dropping_bounds(solution: Solution) -> Floats:
    """At least ‖M* − M′*‖_F for each example, where M′* is the optimum without its pairs, (n,)."""
    problem = solution.problem
    norms = []
    with np.errstate(all="ignore"):  # What overflows gives an infinite bound.
        multipliers = Multipliers(solution)
        slopes = multipliers.slopes
        for row in range(problem.n):
            others, v, doubts = multipliers.of(row)
            sums = _sums(slopes, np.array([row]), others, v[None], doubts[None])
            square = squared_norm(slopes.points[row], slopes.points[others], v)
            norms.append(norm_above(square, sums, len(others), problem.d))
        return _distance_bounds(solution, slopes, np.concatenate(norms))


def replacement_bounds(solution: Solution, pool: Problem, sample: Indices, rows: Indices) -> Floats:
    """At least ‖M* − Mⁱ*‖_F for each place i and each of `rows` of the pool, (n, rows).

    `solution` is that of the rows `sample`, on all pairs and without weights.
    """
    n = len(sample)
    pairs = pool.all_pairs
    if solution.problem.all_pairs.factor != (1, 1):
        raise NotImplementedError("the bound on a replacement gives every new pair the same weight")
    if not pairs.places.any():  # All at one point, so no loss depends on M.
        return np.zeros((n, len(rows)))

    parts = []
    with np.errstate(all="ignore"):  # What overflows gives an infinite bound.
        multipliers = Multipliers(solution)
        slopes = Slopes(pool, solution.witness.L)
        X = slopes.points[sample]
        _, old_V, old_doubts = map(np.array, zip(*map(multipliers.of, range(n)), strict=True))
        old = Scatters(X, old_V, X)
        old_sums = _sums(slopes, sample, sample, old_V, old_doubts)
        for block in _blocks(rows):
            alpha, doubts = slopes.enclosed(block, sample, pairs.similar(block[:, None], sample))
            V = pairs.signs(block[:, None], sample) * alpha
            squares = old.exchanges(Scatters(slopes.points[block], V, X))
            sums = old_sums.exchanges(_sums(slopes, block, sample, V, doubts))
            parts.append(_distance_bounds(solution, slopes, norm_above(squares, sums, n, pool.d)))

    changes_nothing = pairs.kinds[sample, None] == pairs.kinds[rows]
    return np.where(changes_nothing, 0.0, np.hstack(parts))


def loss_change_bound(solution: Solution, pool: Problem, distance: float) -> float:
    """At least |l(M*, z, z′) − l(M′, z, z′)| for every pair of the pool, if ‖M* − M′‖_F ≤ `distance`.

    A residual moves by at most ‖d_p‖² `distance`, and its loss by that times its steepest slope on the way.
    """
    if distance == 0:
        return 0.0
    pairs = pool.all_pairs
    rows = pairs.firsts
    radius = Fraction(solution.radius) + Fraction(distance)
    largest = 0.0
    with np.errstate(all="ignore"):  # What overflows gives an infinite bound.
        slopes = Slopes(pool, solution.witness.L)
        for block in _blocks(rows):
            later = rows[rows >= block[0]]
            steepest = slopes.steepest(block, later, pairs.similar(block[:, None], later), radius)
            rate = float(above((steepest * slopes.lengths(block, later)).max()))
            if not math.isfinite(rate):
                return math.inf
            largest = max(largest, rate)
    return round_up(Fraction(largest) * slopes.unit * Fraction(distance))


def _blocks(rows: Indices) -> list[Indices]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _sums(slopes: Slopes, rows: Indices, others: Indices, V: Floats, doubts: Floats) -> Sums:
    return Sums.of(V, doubts, slopes.sizes(rows, others), slopes.lengths(rows, others))


def _distance_bounds(solution: Solution, slopes: Slopes, norms: Floats) -> Floats:
    """2ρ + ‖G′ − G_i‖/(2λ), from positive bounds on the norms among the scaled points, unweighted."""
    problem = solution.problem
    penalty = problem.penalty_function
    if not isinstance(penalty, Squared):
        raise NotImplementedError(f"the bound from one solve is not derived for the penalty {penalty.name!r}")
    rate = round_up(problem.terms.weight * slopes.unit / (2 * Fraction(penalty.lam)))
    return above(above(norms * rate) + 2 * solution.radius)
