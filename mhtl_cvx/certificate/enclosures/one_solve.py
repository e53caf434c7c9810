"""What one certificate proves about every problem that differs from its own in one example.

With E = H + 2λ(M − M_S), the gap of a witness is a sum of terms that are each at least 0:

    Σ w_p [ℓ(r_p) + ℓ*(α_p) − α_p r_p] + ⟨Z, M⟩ + ‖E‖²/(4λ).

Take away the pairs of place i, whose part of H is G_i, and add any new ones with α = ℓ′(r_p), whose part is
G′. That is a witness for the new problem. The first sum loses terms and gains only zeros, and E moves by
G′ − G_i. So √(gap/λ), which bounds the distance from M to the optimum, grows from the radius ρ by at most
‖G′ − G_i‖/(2λ), and

    ‖M* − M′*‖_F ≤ 2ρ + ‖G′ − G_i‖_F/(2λ).

The witness also says which way the optimum moves. F grows by λ‖·‖² from the optimum, and the Lagrangian by
as much from M − E/(2λ). Adding the two, the optimum lies in a ball round M − E/(4λ) whose squared radius is
gap/(2λ) − ‖E‖²/(16λ²). Let e = ‖E‖/(4λ) for the old problem, so that 2e ≤ ρ, and δ = ‖G′ − G_i‖/(4λ). The new
problem's squared radius is at most (ρ² − 4e²)/2 + (e + δ)². Its centre is within e of M − (G′ − G_i)/(4λ).
Since e + √(ρ²/2 − e²) ≤ ρ, and M is within ρ of M*,

    ‖M′* − M* + (G′ − G_i)/(4λ)‖_F ≤ δ + 2ρ.
"""

from __future__ import annotations

import functools
import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF, above, frobenius_above
from mhtl_cvx.certificate.enclosures.scatters import Scatters, Sums, norm_above, squared_norm, summed_scatters
from mhtl_cvx.certificate.enclosures.slopes import Multipliers, Slopes
from mhtl_cvx.certificate.rounding import round_down, round_up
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


class Moves:
    """Which way each replacement moves the optimum. The arguments are those of `replacement_bounds`."""

    def __init__(self, solution: Solution, pool: Problem, sample: Indices) -> None:
        self._radius = solution.radius
        self._pairs = pool.all_pairs
        self._sample = sample
        self._scale = _weight_over_lam(solution) / 4
        with np.errstate(all="ignore"):
            self._old_multipliers = functools.cache(Multipliers(solution).of)
            self._slopes = Slopes(pool, solution.witness.L)

    def ball(self, place: int, row: int) -> tuple[Floats, float]:
        """A (d, d) centre C and a radius with ‖Mⁱ* − M* − C‖_F ≤ radius. An overflow makes that infinite."""
        slopes = self._slopes
        sample = self._sample
        ends = np.array([sample[place], row])
        with np.errstate(all="ignore"):
            _, old, old_doubts = self._old_multipliers(place)
            (alpha,), (doubts,) = slopes.enclosed(
                ends[1:], sample, self._pairs.similar(ends[1:, None], sample)
            )
            kept = np.arange(len(sample)) != place
            V = np.array([old, -self._pairs.signs(ends[1:], sample) * alpha * kept])
            sums = _sums(slopes, ends, sample, V, np.array([old_doubts, doubts * kept]))
            scatter, error = summed_scatters(slopes.points[ends], V, slopes.points[sample], sums)

            scale = round_up(self._scale * slopes.unit)
            scale_error = scale - round_down(self._scale * slopes.unit)  # Exact: they are neighbours.
            centre = scatter * scale
            size = frobenius_above(centre)
            error = error * scale + (frobenius_above(scatter) + error) * scale_error + UNIT_ROUNDOFF * size
            # δ is at most the size of the centre and its error. The last factor covers these few roundings.
            radius = (size + 2 * error + 2 * self._radius + UNDERFLOW) * (1 + 32 * UNIT_ROUNDOFF)
        return centre, radius if math.isfinite(radius) else math.inf


def _blocks(rows: Indices) -> list[Indices]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _sums(slopes: Slopes, rows: Indices, others: Indices, V: Floats, doubts: Floats) -> Sums:
    return Sums.of(V, doubts, slopes.sizes(rows, others), slopes.lengths(rows, others))


def _distance_bounds(solution: Solution, slopes: Slopes, norms: Floats) -> Floats:
    """2ρ + ‖G′ − G_i‖/(2λ), from positive bounds on the norms among the scaled points, unweighted."""
    rate = round_up(_weight_over_lam(solution) * slopes.unit / 2)
    return above(above(norms * rate) + 2 * solution.radius)


def _weight_over_lam(solution: Solution) -> Fraction:
    penalty = solution.problem.penalty_function
    if not isinstance(penalty, Squared):
        raise NotImplementedError(f"the bound from one solve is not derived for the penalty {penalty.name!r}")
    return solution.problem.terms.weight / Fraction(penalty.lam)
