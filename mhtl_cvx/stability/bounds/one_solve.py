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
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.bounds.scatters import Scatters, Sums, norm_above, squared_norm
from mhtl_cvx.stability.bounds.slopes import Multipliers, Slopes, above
from mhtl_cvx.stability.measuring.requirements import check_solution

BLOCK_ROWS = 512
"""So many rows of the pool are taken at a time."""


@dataclass(frozen=True, eq=False)
class Influence:
    """How far each example can move a metric."""

    bounds: Floats
    """(n,): for each example, a proven bound on ‖M* − M′*‖_F, where M′* is the optimum without that
    example's pairs. The other pairs keep their weights. It is infinite where the doubles overflow."""

    @property
    def order(self) -> Indices:
        """The examples, counted from 0, from the largest bound to the smallest."""
        return np.argsort(-self.bounds, kind="stable")


def influence(solution: Solution) -> Influence:
    """Bound how far the optimum moves when one example's pairs are dropped, for each example, with no solve.

    It takes any loss, pairs and weights, and the squared penalty. The bounds are true for any `Solution`;
    each includes twice its radius.
    """
    problem, norms = check_solution(solution).problem, []
    with threads.alone(), np.errstate(all="ignore"):
        multipliers = Multipliers(solution)
        slopes = multipliers.slopes
        for row in range(problem.n):
            others, v, doubts = multipliers.of(row)
            sums = _sums(slopes, np.array([row]), others, v[None], doubts[None])
            square = squared_norm(slopes.points[row], slopes.points[others], v)
            norms.append(norm_above(square, sums, len(others), problem.d))
        return Influence(arguments.frozen(_bounds(solution, slopes, np.concatenate(norms))))


def replacement_bounds(solution: Solution, pool: Problem, sample: Indices, rows: Indices) -> Floats:
    """At least ‖M* − Mⁱ*‖_F for each place i and each of `rows` of the pool, (n, rows).

    `solution` is that of the rows `sample`, on all pairs and without weights.
    """
    n, parts = len(sample), []
    if not pool.all_pairs.places.any():  # All at one point, so no loss depends on M.
        return np.zeros((n, len(rows)))
    with threads.alone(), np.errstate(all="ignore"):
        multipliers, slopes = Multipliers(solution), Slopes(pool, solution.witness.L)
        _, V, doubts = map(np.array, zip(*map(multipliers.of, range(n)), strict=True))
        X = slopes.points[sample]
        old, old_sums = Scatters(X, V, X), _sums(slopes, sample, sample, V, doubts)
        for block in _blocks(rows):
            alpha, doubts = slopes.enclosed(block, sample, pool.all_pairs.similar(block[:, None], sample))
            V = pool.all_pairs.signs(block[:, None], sample) * alpha
            new_sums = _sums(slopes, block, sample, V, doubts)
            sums = Sums(*(one[:, None] + 2 * other for one, other in zip(old_sums, new_sums, strict=True)))
            norms = norm_above(old.exchanges(Scatters(slopes.points[block], V, X)), sums, n, pool.d)
            parts.append(_bounds(solution, slopes, norms))
    kinds = pool.all_pairs.kinds
    return np.where(kinds[sample, None] == kinds[rows], 0.0, np.hstack(parts))  # Its twin changes nothing.


def loss_change_bound(solution: Solution, pool: Problem, distance: float) -> float:
    """At least |l(M*, z, z′) − l(M′, z, z′)| for every pair of the pool, if ‖M* − M′‖_F ≤ `distance`.

    A residual moves by at most ‖d_p‖² `distance`, and its loss by that times its steepest slope on the way.
    """
    if distance == 0:
        return 0.0
    rows, radius, largest = pool.all_pairs.firsts, Fraction(solution.radius) + Fraction(distance), 0.0
    with threads.alone(), np.errstate(all="ignore"):
        slopes = Slopes(pool, solution.witness.L)
        for block in _blocks(rows):
            later = rows[rows >= block[0]]
            steepest = slopes.steepest(block, later, pool.all_pairs.similar(block[:, None], later), radius)
            largest = max(largest, float(above((steepest * slopes.lengths(block, later)).max())))
    return round_up(Fraction(largest) * slopes.unit * Fraction(distance)) if largest < math.inf else largest


def _blocks(rows: Indices) -> list[Indices]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _sums(slopes: Slopes, rows: Indices, others: Indices, V: Floats, doubts: Floats) -> Sums:
    return Sums.of(V, doubts, slopes.sizes(rows, others), slopes.lengths(rows, others))


def _bounds(solution: Solution, slopes: Slopes, norms: Floats) -> Floats:
    """From bounds on ‖G′ − G_i‖ among the scaled points, without the weight. They are all above 0."""
    problem = solution.problem
    rate = round_up(problem.terms.weight * slopes.unit / (2 * Fraction(problem.lam)))
    return above(above(norms * rate) + 2 * solution.radius)
