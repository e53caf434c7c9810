"""The ball from one solve, the change of the loss, and two replacements, against brute force."""

import functools
import itertools
import math

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.enclosures import loss_changes
from mhtl_cvx.certificate.enclosures.loss_changes import LossChanges
from mhtl_cvx.certificate.enclosures.one_solve import Moves
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.stability.bounds import one_solve
from mhtl_cvx.stability.designs import worst
from mhtl_cvx.stability.designs.experiment import Context
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Tally
from mhtl_cvx.stability.plan import Budget, Setting
from tests.stability.test_one_solve import pool_of, witnesses

SAMPLE = (0, 1, 2, 3)
ROWS = (4, 5, 6)


@functools.cache
def brute_force(loss, lam, changed):
    """The pool, the optimum on the sample, and that after each way to replace so many examples."""
    pool = pool_of(loss, lam=lam)
    before = mc.solve(measure.subsample(pool, SAMPLE, lam), tol=1e-15)
    ways = itertools.product(
        itertools.combinations(range(4), changed), itertools.product(ROWS, repeat=changed)
    )
    problems = {way: measure.subsample(pool, replaced(SAMPLE, *way), lam) for way in ways}
    return pool, before, {way: mc.solve(one, start=before, tol=1e-15) for way, one in problems.items()}


def searched(pool, solution):
    """`worst_replacement` would solve a poor witness again."""
    setting = Setting(4, pool.lam, "worst", 0, SAMPLE, ROWS)
    search = worst.Search(Context(Domain(pool), 0, {}), setting, solution, Tally())
    return search.run(None, 1, None, None, Budget(math.inf, math.inf))


def holds(span, truth):
    return span[0] <= truth.high and truth.low <= span[1]


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_the_intervals_hold_the_values_of_brute_force_from_good_and_poor_witnesses(loss):
    pool, before, singles = brute_force(loss, 0.7, 1)
    doubles = brute_force(loss, 0.7, 2)[2]
    change = Interval.largest(measure.loss_change(Domain(pool), before, after) for after in singles.values())
    shift_two = Interval.largest(measure.shift(before, after) for after in doubles.values())
    good, *poor = (searched(pool, solution) for solution in witnesses(before.problem))
    for found in (good, *poor):
        assert holds(found.loss_change, change) and holds(found.distance_two, shift_two)
    assert good.loss_change[1] - good.loss_change[0] < 1e-3 * change.low
    reached = measure.shift(before, doubles[good.places_two, good.rows_two])
    assert 0.8 * shift_two.low < good.distance_two[0] <= reached.high


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_each_ball_holds_its_optimum_and_bounds_its_change_of_the_loss(loss):
    pool, before, singles = brute_force(loss, 0.7, 1)
    for solution in witnesses(before.problem):
        moves = Moves(solution, pool, np.array(SAMPLE))
        changes = LossChanges(solution, pool, distance=2.0, floor=0.0)
        for ((place,), (row,)), after in singles.items():
            centre, radius = moves.ball(place, row)
            assert np.linalg.norm(after.M - before.M - centre) <= radius + 1e-6
            change = measure.loss_change(Domain(pool), before, after).low
            assert change <= changes.around(centre, radius, 0.0)
            assert change <= changes.within(np.array(measure.shift(before, after).floats()[1]))


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_a_ball_or_a_bound_that_is_one_percent_too_small_is_caught(loss):
    """With a large λ hardly a slope changes, and each optimum is at the far end of its ball."""
    pool, before, singles = brute_force(loss, 2000, 1)
    after = singles[(1,), (6,)]
    centre, radius = Moves(before, pool, np.array(SAMPLE)).ball(1, 6)
    assert 0.99 * radius < np.linalg.norm(after.M - before.M - centre) <= radius + 1e-9
    bound = LossChanges(before, pool, 0.1, 0.0).around(after.M - before.M, before.radius + after.radius, 0.0)
    assert 0.99 * bound < measure.loss_change(Domain(pool), before, after).low <= bound


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge"])
def test_the_bounds_are_reached_when_labels_turn(loss):
    """Two points at 1 change their label, and the other n − 2 are at 0. Every hinge stays active.

    One moves M by 2(n−2)/(λn²) and a pair at distance 1 has that change of loss. Two move it twice as far.
    """
    n = 404
    X = [[0]] * (n - 2) + [[1]] * 2
    solution = mc.solve(mc.Problem(X, [0] * n, margins=(0, 2), loss=loss, smoothing=0.25))
    found = stability.worst_replacement(solution, [[1]], [1])
    one = 2 * (n - 2) / n**2
    assert found.loss_change == pytest.approx((one, one), rel=1e-3)
    low, high = found.distance_two
    assert 0.99 * high < low <= 2 * one <= high


def test_the_pair_of_the_two_places_counts():
    """Either new row alone meets every margin. Only together do they move the metric."""
    solution = mc.solve(mc.Problem([[0], [0]], [0, 0], margins=(1, 2)))
    pool = mc.Problem([[0], [0], [-1], [1]], [0] * 4, margins=(1, 2))
    bounds = one_solve.replacement_bounds(solution, pool, np.arange(2), np.array([2, 3]))
    moved = abs(mc.solve(measure.subsample(pool, [2, 3], 1.0)).M.item() - 1)
    assert moved == pytest.approx(0.75)
    assert moved <= one_solve.two_replacement_bound(solution, Domain(pool), bounds.max(axis=1))
    assert stability.worst_replacement(solution, [[-0.9], [0.9]], [0, 0]).distance_two[1] > 0.6


def test_the_rate_is_reached_in_one_dimension():
    """The similar pair is active, and its d² is 4. The others are far beyond their margin."""
    pool = mc.Problem([[0], [2], [50]], [0, 0, 1], lam=100)
    assert LossChanges(mc.solve(pool), pool, 0.125).rate == pytest.approx(4)
    assert LossChanges(mc.solve(pool), pool, 1.0).rate == pytest.approx(2500)


@pytest.mark.parametrize("listed", [0, 1, 4])
def test_pairs_that_there_is_no_room_to_list_still_count(listed, monkeypatch):
    monkeypatch.setattr(loss_changes, "MOST_ENTRIES", 2 * listed)
    monkeypatch.setattr(loss_changes, "BLOCK_ROWS", 2)
    pool, before, singles = brute_force("hinge", 0.7, 1)
    changes = LossChanges(before, pool, 2.0, 0.0)
    for after in singles.values():
        bound = changes.around(after.M - before.M, before.radius + after.radius, 0.0)
        assert measure.loss_change(Domain(pool), before, after).low <= bound


def test_a_false_bound_on_the_loss_or_on_two_replacements_is_noticed(monkeypatch):
    pool, before, _ = brute_force("hinge", 0.7, 1)
    monkeypatch.setattr(worst, "two_replacement_bound", lambda *_: 1e-3)
    with pytest.raises(mc.CertificateError, match="above its own bound"):
        searched(pool, before)


def test_two_replacements_are_checked_apart_from_the_released_checks(pool, tmp_path):
    swept = stability.sweep(pool, n=6, design="worst", folder=tmp_path)
    assert {check.quantity for check in swept.checks} == {"shift_one", "loss_change"}
    assert [check.observed for check in swept.two_checks] == [swept.replacement.distance_two] * 2
    before, after = (
        mc.load(tmp_path / "worst" / f"shift_two-{side}.cert.json") for side in ("before", "after")
    )
    assert np.linalg.norm(before.M - after.M) == pytest.approx(swept.replacement.distance_two[0], rel=1e-3)
