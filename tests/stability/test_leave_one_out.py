"""Deleting each example, and the predictions that change: against a plain loop with scikit-learn's k-NN."""

import itertools
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.stability import deleting
from mhtl_cvx.stability.measuring.predictions import Queries

RANDOM = np.random.default_rng(1)
y = np.array(["c", "a", "b"] * 4)
X = RANDOM.normal(size=(12, 3)) + np.eye(3)[np.arange(12) % 3]
X_TEST = RANDOM.normal(size=(40, 3))
PROBLEM = mc.Problem(X, y, lam=0.5, margins=(1.0, 4.0))


def predicted(solution, k, queries):
    problem = solution.problem
    return KNeighborsClassifier(k).fit(problem.X @ solution.L.T, problem.y).predict(queries @ solution.L.T)


@pytest.mark.parametrize(("loss", "k"), zip(RESIDUAL_LOSSES, (1, 2, 3, 4), strict=True))
def test_it_agrees_with_a_plain_loop(loss, k):
    solution = mc.solve(PROBLEM.with_changes(loss=loss))
    found = stability.leave_one_out(solution, X_TEST, n_neighbors=k)
    others = [
        mc.solve(solution.problem.with_changes(X=np.delete(X, i, 0), y=np.delete(y, i))) for i in range(12)
    ]
    distances = [np.linalg.norm(other.M - solution.M) for other in others]
    assert found.distances == pytest.approx(np.column_stack([distances] * 2), abs=1e-3)
    own = np.concatenate([predicted(other, k, X[[i]]) for i, other in enumerate(others)])
    assert found.predictions.tolist() == own.tolist() and found.accuracy == np.mean(own == y)
    changed = np.array([predicted(other, k, X_TEST) != predicted(solution, k, X_TEST) for other in others])
    assert found.flips.tolist() == changed.sum(axis=0).tolist() and changed.any()
    assert found.flips_by_example.tolist() == changed.sum(axis=1).tolist()
    assert not found.tied.any() and not found.test_ties.any() and (found.solves, found.uncertified) == (12, 0)


def test_a_poor_witness_and_a_loose_tolerance_change_no_prediction():
    best = mc.solve(PROBLEM)
    poor = mc.Solution.prove(PROBLEM, replace(best.witness, L=Dyadic.of(np.eye(3))))
    sharp = stability.leave_one_out(best, X_TEST)
    loose = stability.leave_one_out(poor, X_TEST, tol=0.5)
    assert loose.flips.tolist() == sharp.flips.tolist() and loose.correct.tolist() == sharp.correct.tolist()
    assert np.all(loose.distances[:, 0] <= sharp.distances[:, 1]) and not loose.test_ties.any()


def test_a_true_tie_is_reported_and_goes_to_the_first_row():
    """Row 1 is halfway between rows 0 and 2, under every metric. So is the test row between 2 and 3."""
    solution = mc.solve(mc.Problem([[0], [1], [2], [5]], ["a", "a", "b", "b"]))
    found = stability.leave_one_out(solution, [[3.5], [1.5]])
    assert found.tied.tolist() == [False, True, False, False] and found.correct[1]
    assert found.test_ties.tolist() == [0, 4]  # The first has two neighbours of one class.


def test_a_near_tie_is_decided():
    solution = mc.solve(mc.Problem([[0], [1], [2], [5]], ["a", "a", "b", "b"]))
    found, _ = Queries(np.array([[1.5 + 1e-12], [1.5 - 1e-12]]), 1).predict(solution, solution.problem.codes)
    assert found.codes.tolist() == [1, 0] and not found.tied.any()


def test_a_vote_is_tied_exactly_when_the_open_seats_can_change_it():
    random = np.random.default_rng(0)
    for _ in range(400):
        codes = random.integers(4, size=7)
        state = random.integers(3, size=7)
        sure, undecided = np.flatnonzero(state == 0), np.flatnonzero(state == 1)
        seats = random.integers(len(undecided) + 1)
        if len(sure) + seats == 0:
            continue
        counts = (
            Counter(codes[[*sure, *more]].tolist()) for more in itertools.combinations(undecided, seats)
        )
        winners = [min(votes, key=lambda code: (-votes[code], code)) for votes in counts]
        found = Queries(X, len(sure) + seats)._vote(state[None] == 0, state[None] == 1, codes)
        assert (found.codes[0], found.tied[0]) == (winners[0], len(set(winners)) > 1)


def test_deleting_a_row_can_move_the_metric_further_than_its_influence():
    """The last row's pairs all meet their margins, but without it the other pair weighs more."""
    solution = mc.solve(mc.Problem([[0], [2], [50]], [0, 0, 1], lam=10))
    moved = 4 / 20 * (2 / 4 - 2 / 9)
    assert stability.influence(solution).bounds[2] < 1e-3
    assert stability.leave_one_out(solution).distances[2] == pytest.approx((moved, moved), abs=1e-4)


def test_workers_and_saved_batches_change_nothing(tmp_path, monkeypatch):
    solution = mc.solve(PROBLEM)
    whole = stability.leave_one_out(solution, X_TEST).to_dict()
    assert json.loads(json.dumps(whole))["design"] == "leave-one-out"
    assert stability.leave_one_out(solution, X_TEST, jobs=2, folder=tmp_path).to_dict() == whole
    sorted((tmp_path / "batches").iterdir())[-1].unlink()
    ran, counts, real = [], [], deleting.delete_each
    monkeypatch.setattr(deleting, "delete_each", lambda *call: ran.append(call) or real(*call))
    resumed = stability.leave_one_out(
        solution, X_TEST, folder=tmp_path, progress=lambda *two: counts.append(two)
    )
    assert resumed.to_dict() == whole and len(ran) == 1 and counts == [(10, 12), (12, 12)]

    renamed = mc.solve(PROBLEM.with_changes(y=["a", "b", "c"] * 4))
    for key, other in {
        "test": (solution, X_TEST[1:]),
        "n_neighbors": (solution, X_TEST, 3),
        "classes": (renamed, X_TEST),
    }.items():
        with pytest.raises(mc.InputError, match=f"other settings \\({key}\\)"):
            stability.leave_one_out(*other, folder=tmp_path)


def test_the_worst_replacement_counts_the_predictions_that_it_flips():
    solution = mc.solve(PROBLEM)
    new = X_TEST[:4], np.array(["a", "b", "0", "c"])
    found = stability.worst_replacement(solution, *new, X_test=X_TEST[4:], n_neighbors=2)
    after = mc.solve(PROBLEM.replace(found.place, new[0][found.row], new[1][found.row]))
    changed = np.flatnonzero(predicted(solution, 2, X_TEST[4:]) != predicted(after, 2, X_TEST[4:]))
    assert found.flips.rows == tuple(changed) != () and found.to_dict()["flips"]["tested"] == 36


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (PROBLEM, {"X_test": X_TEST[:, :2]}, "rows of 3 value"),
        (PROBLEM, {"X_test": [[0, np.nan, 0]]}, "X_test"),
        (PROBLEM, {"n_neighbors": 12}, "from 1 to 11"),
        (PROBLEM.with_changes(X=X[:2], y=y[:2]), {}, "at least 3"),
        (PROBLEM.with_changes(weights=1.0), {}, "own weights"),
    ],
)
def test_bad_input_is_refused(problem, options, message):
    with pytest.raises(mc.InputError, match=message):
        stability.leave_one_out(mc.solve(problem), **options)


@pytest.mark.parametrize("ratio", [1e7, 1e9])
def test_columns_of_very_different_scales_make_no_false_tie(ratio):
    scales = np.array([ratio, 1, 1])
    solution = mc.solve(PROBLEM.with_changes(X=X * scales))
    found, used = Queries(X_TEST * scales, 1).predict(solution, np.unique(y, return_inverse=True)[1])
    assert not found.tied.any()
    assert np.unique(y)[found.codes].tolist() == predicted(used, 1, X_TEST * scales).tolist()


@pytest.mark.parametrize(
    ("scale", "column", "in_test"),
    [(1, [0.3, 0.1 + 0.2] * 6, 0.4), (1e-8, [1.0] * 12, 1.0), (1, [0, 1e-160] * 6, 1.0)],
)
def test_a_column_that_hardly_varies_makes_no_false_tie(scale, column, in_test):
    solution = mc.solve(mc.from_rules(np.column_stack([X * scale, column]), y, margin_rule="squared"))
    queries = np.column_stack([X_TEST * scale, np.full(len(X_TEST), in_test)])
    found, _ = Queries(queries, 1).predict(solution, np.unique(y, return_inverse=True)[1])
    assert not found.tied.any()
