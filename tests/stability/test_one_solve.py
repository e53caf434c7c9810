"""The bounds from one solve, against brute force and against their formula in exact arithmetic."""

import decimal
import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import series
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.stability.bounds import one_solve
from mhtl_cvx.stability.measuring import measure
from tests.certificate.support import NO_PAIRS

X = np.array([[0.1, 0.9], [1.3, 0.2], [0.1, 0.9], [0.7, 1.9], [1.1, 1.2], [1.3, 0.2], [2.2, 0.4]])
y = [0, 1, 0, 0, 1, 0, 2]
"""Row 2 repeats row 0, row 5 is row 1 with another label, and the label of row 6 is new to the sample."""
SAMPLE, ROWS = np.arange(4), np.arange(3, 7)


def pool_of(loss, **changes):
    return mc.Problem(X, y, lam=0.7, margins=(0.3, 2.1), loss=loss, smoothing=0.6).with_changes(**changes)


def proven(problem, L, pairs=NO_PAIRS, alpha=(), R=((0.0, 0.0),), alike=False):
    witness = Witness(Dyadic.of(L), Dyadic.of(R), np.array(pairs), Dyadic.of(alpha), alike)
    return mc.Solution.prove(problem, witness)


def witnesses(problem):
    """The solver's, one that is near it, one that lists a kind of pair, and one that proves only 0."""
    best = mc.solve(problem)
    L = best.witness.L.floats()
    near = mc.Solution.prove(problem, replace(best.witness, L=Dyadic.of(1.01 * L)))
    alike = proven(problem, L, [[1, 2]], [0.4], alike=True)
    useless = proven(problem, L, R=[[9.0, 1.0]])
    assert alike.witness.alike and alike.lower > 0 and useless.lower == 0
    return best, near, alike, useless


def exceeded(bounds, changes):
    return [key for key, change in changes.items() if change.low > bounds[key]]


def replaced_changes(problem, pool, rows):
    before = mc.solve(problem)
    return {
        (i, k): measure.shift(before, mc.solve(problem.replace(i, pool.X[row], pool.y[row]), start=before))
        for i, (k, row) in itertools.product(range(problem.n), enumerate(rows))
    }


def dropped_changes(problem):
    listed = problem.pairs is not None
    key = problem.terms.indices()
    pairs = np.column_stack(problem.terms.ends(*key))
    weights = float(problem.terms.weight) * problem.terms.factors(*key)
    before, changes = mc.solve(problem), {}
    for i in range(problem.n):
        kept = weights * (pairs != i).all(axis=1)
        after = problem.with_changes(weights=kept, **{} if listed else {"pairs": pairs})
        changes[i] = measure.shift(before, mc.solve(after, start=before))
    return changes


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_every_bound_holds_from_good_and_poor_witnesses(loss):
    pool = pool_of(loss)
    problem = measure.subsample(pool, SAMPLE, pool.lam)
    replaced, dropped = replaced_changes(problem, pool, ROWS), dropped_changes(problem)
    assert max(change.low for change in replaced.values()) > 0.05
    for solution in witnesses(problem):
        assert exceeded(one_solve.replacement_bounds(solution, pool, SAMPLE, ROWS), replaced) == []
        assert exceeded(stability.influence(solution).bounds, dropped) == []


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_a_bound_that_is_one_percent_too_small_is_caught(loss):
    """With a large λ hardly a slope changes, and the optimum moves by the whole bound."""
    pool = pool_of(loss, lam=2000)
    problem = measure.subsample(pool, SAMPLE, pool.lam)
    solution = mc.solve(problem, tol=1e-15)
    for bounds, changes in (
        (one_solve.replacement_bounds(solution, pool, SAMPLE, [6]), replaced_changes(problem, pool, [6])),
        (stability.influence(solution).bounds, dropped_changes(problem)),
    ):
        assert exceeded(bounds, changes) == [] and exceeded(0.99 * bounds, changes) != []


@pytest.mark.parametrize(
    "changes",
    [
        {"weights": (0.25, 0.03125)},
        {"pairs": [[0, 1], [1, 0], [3, 3], [2, 4], [5, 0], [0, 1]], "weights": [1, 0.5, 2, 0.25, 0, 1]},
    ],
)
def test_influence_takes_weights_and_lists(changes):
    problem = pool_of("hinge", lam=0.01, **changes)
    solution = mc.solve(problem)
    assert solution.alpha and exceeded(stability.influence(solution).bounds, dropped_changes(problem)) == []
    stiff = problem.with_changes(lam=100)
    found = stability.influence(mc.solve(stiff, tol=1e-15))
    assert found.bounds == pytest.approx([float(c.low) for c in dropped_changes(stiff).values()], abs=1e-6)
    assert found.bounds[found.order[0]] == found.bounds.max() > 1e-3


def exact_squares(solution, pool, rows):
    """‖G′ − G_i‖²/(2λ)² for each replacement, pair by pair in rationals."""
    problem, exact = solution.problem, np.vectorize(Fraction, otypes=[object])
    L, points, loss = solution.witness.L.fractions(), exact(pool.X), problem.loss_function
    listed = {(i, j): Fraction(value) for i, j, value in solution.alpha}

    def scatter(row, place, listed):
        total = 0
        for j in set(range(problem.n)) - {place}:
            d, sign = points[row] - points[j], 1 if pool.y[row] == pool.y[j] else -1
            r = sign * ((L @ d) @ (L @ d) - Fraction(pool.margins[sign < 0]))
            slope = min(max(r, 0) / Fraction(loss.h), loss.max_slope) if loss.smooth else r > 0
            total += sign * listed.get((min(row, j), max(row, j)), Fraction(slope)) * np.outer(d, d)
        return total / (problem.n**2 * Fraction(problem.lam))

    places = range(problem.n)
    return np.array(
        [[((scatter(z, i, {}) - scatter(i, i, listed)) ** 2).sum() for z in rows] for i in places]
    )


def assert_above_the_formula(solution, pool, rows):
    """Returns both. Without its radius the solution shows the norms alone, and their rounding."""
    assert solution.lower > 0
    vars(solution)["radius"] = 0.0
    bounds = one_solve.replacement_bounds(solution, pool, SAMPLE, rows)
    squares = exact_squares(solution, pool, rows)
    assert all(b == math.inf or Fraction(b) ** 2 >= s for b, s in zip(bounds.flat, squares.flat, strict=True))
    return bounds, squares


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge", "squared_hinge"])
@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1, 1e9), (2.0**-200, 0), (2.0**200, 0)])
def test_the_gram_form_is_the_formula_rounded_up(loss, unit, shift):
    near_twin = X[3] * (1 + 1e-13)  # In place 3, nearly everything cancels.
    points = (np.vstack([X, near_twin]) + shift) * unit
    pool = pool_of(loss, X=points, y=[*y, 0], source=np.eye(2) / unit**2, lam=7 * unit**4)
    problem = measure.subsample(pool, SAMPLE, pool.lam)
    solution = proven(problem, np.array([[0.95, 0.1], [0, 1]]) / unit, [[1, 2]], [0.4], alike=True)
    bounds, squares = assert_above_the_formula(solution, pool, [4, 5, 6, 7])
    assert bounds * unit**2 == pytest.approx(np.sqrt(squares.astype(float)) * unit**2, abs=1e-6)


@pytest.mark.parametrize("step", [-1, 0, 1])
def test_a_pair_on_its_margin_or_one_bit_away_is_safe(step):
    """Row 4 is at 1 + step · 2⁻⁶⁰ from row 0. To count that pair wrongly cancels much of row 1's part."""
    points = [[-step * 2.0**-60, 0], [1.25, 0], [0.5, 2], [0, 1.75], [1, 0]]
    pool = mc.Problem(points, [0, 0, 1, 1, 0], lam=50, margins=(1, 2))
    assert_above_the_formula(proven(measure.subsample(pool, SAMPLE, 50), np.eye(2)), pool, [4])


def test_multipliers_that_prove_nothing_are_not_used():
    """F* = 0 is proven by α = 0. The listed α would cancel the new pair's part of H."""
    pool = mc.Problem([[0, 0], [2, 0], [1, 0]], [0, 1, 1], margins=(1.5, 2))
    solution = proven(measure.subsample(pool, [0, 1], 1), np.eye(2), [[0, 1]], [0.25])
    bounds = one_solve.replacement_bounds(solution, pool, np.arange(2), [2])
    assert solution.radius == 0 and exceeded(bounds, replaced_changes(solution.problem, pool, [2])) == []


def test_underflow_and_overflow_only_widen_a_bound():
    tiny = mc.Problem([[0, 0], [1e-170, 0], [0, 2e-170], [1e-170, 1e-170], [3e-170, 0]], y[:5], lam=1e-300)
    bounds, squares = assert_above_the_formula(
        proven(measure.subsample(tiny, SAMPLE, 1e-300), np.eye(2)), tiny, [4]
    )
    assert squares.min() > 0 and bounds.max() < 1e-38
    huge = pool_of("squared_hinge", X=X * 1e50, lam=1e-300)
    assert not np.isnan(stability.influence(proven(huge, np.eye(2))).bounds).any()


def test_the_sigmoid_is_within_its_error():
    t = np.r_[np.linspace(-45, 45, 301), -1e300, 1e300, 1e-300]
    exact = [1 / (1 + (-decimal.Decimal(value)).exp()) for value in t.clip(-99, 99)]
    assert np.abs(series.sigmoid(t) - np.array(exact, dtype=float)).max() < series.SIGMOID_ERROR / 10


def test_influence_refuses_what_it_cannot_bound():
    with pytest.raises(mc.InputError, match="must be a Solution"):
        stability.influence(pool_of("hinge"))
    with pytest.raises(mc.InputError, match="need not be unique"):
        stability.influence(proven(pool_of("hinge", penalty="norm"), np.eye(2)))
