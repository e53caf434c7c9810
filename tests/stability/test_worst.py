"""The worst replacement: pruned against brute force, stopped early, in parallel and resumed."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.cli import main
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.solver import Ball
from mhtl_cvx.stability import plan
from mhtl_cvx.stability.bounds import one_solve
from mhtl_cvx.stability.designs import worst
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain

SAMPLE, ROWS = [0, 1, 2, 3, 4, 0], [2, 7, 8, 9, 7]
OPTIONS = {"design": "worst", "sample": SAMPLE, "replacements": ROWS}


def brute_force(pool):
    """The shift and the change of the loss for each place and row, and the optimum on the sample."""
    before, domain, changes = mc.solve(measure.subsample(pool, SAMPLE, pool.lam)), Domain(pool), {}
    for place, row in itertools.product(range(len(SAMPLE) - 1), set(ROWS)):  # The last place repeats place 0.
        after = mc.solve(before.problem.replace(place, pool.X[row], pool.y[row]), start=before)
        changes[place, row] = measure.shift(before, after), measure.loss_change(domain, before, after)
    return changes, before


def overlap(span, interval):
    return span[0] <= interval.high and interval.low <= span[1]


@pytest.fixture(scope="module")
def soft(pool):
    return pool.with_changes(lam=0.05)


@pytest.fixture(scope="module")
def finished(soft):
    return stability.sweep(soft, **OPTIONS)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_the_pruned_worst_case_is_that_of_brute_force(soft, loss):
    pool = soft.with_changes(X=soft.X[:10], y=[*soft.y[:9], 5], loss=loss, smoothing=0.25)
    changes, best = brute_force(pool)
    shift, loss_change = (Interval.largest(column) for column in zip(*changes.values(), strict=True))
    poor = mc.Solution.prove(best.problem, replace(best.witness, L=Dyadic.of(np.eye(2))))
    assert poor.radius > shift.high / 10 > 0.01
    for solution in (best, poor):
        found = stability.worst_replacement(solution, pool.X[ROWS], pool.y[ROWS])
        assert overlap(found.distance, shift) and found.distance[1] - found.distance[0] < 1e-3 * shift.low
        assert overlap(found.distance, changes[found.place, ROWS[found.row]][0])
        assert found.stopped is None and found.replacements == 30
        assert 0 < found.solves < len(changes) / 2 and found.tightened > 0

    found = stability.sweep(pool, **OPTIONS).replacement
    assert overlap(found.loss_change, loss_change) and found.one_solve_bound > found.distance[1]


def test_solves_are_counted_as_they_happen(soft, finished, monkeypatch):
    runs = []
    real = measure.solve_until_inside
    monkeypatch.setattr(measure, "solve_until_inside", lambda *a, **k: runs.append(real(*a, **k)) or runs[-1])
    found = stability.worst_replacement(finished.replacement.solution, soft.X[ROWS], soft.y[ROWS])
    assert found.solves == finished.solves - 1  # The sweep solved T too.
    assert found.solves + found.tightened == len(runs)
    assert found.solves <= sum(certified for _, certified in runs) < len(runs)  # Some stopped early.


def test_a_run_that_stops_too_soon_is_not_taken_for_tightened(soft, finished, monkeypatch):
    """The solver believes every proof to be in its target, so it is run again, to its tolerance."""
    monkeypatch.setattr(Ball, "room_at", lambda *_: 1e6)
    found = stability.sweep(soft, **OPTIONS).replacement
    assert overlap(found.distance, Interval.of(finished.replacement.distance))
    assert found.uncertified == 0 and found.solves > finished.solves


def test_a_false_bound_is_noticed(soft, monkeypatch):
    monkeypatch.setattr(worst, "replacement_bounds", lambda *call: one_solve.replacement_bounds(*call) / 100)
    with pytest.raises(mc.CertificateError, match="above its own bound"):
        stability.sweep(soft, **OPTIONS)


def test_nothing_is_done_twice_after_a_limit_has_cut_the_rounds_short(soft, tmp_path):
    options = {"design": "worst", "sample": SAMPLE, "folder": tmp_path}
    with pytest.warns(mc.MhtlWarning):
        stability.sweep(soft, max_solves=2, **options)
    stability.sweep(soft, **options)
    batches = [json.loads(path.read_text())["batch"] for path in (tmp_path / "batches").glob("*worst*")]
    done = [(one["place"], one["row"]) for batch in batches for one in batch["tightened"]]
    done += [(*one["places"], *one["rows"]) for batch in batches for one in batch["trials"]]
    assert len(done) == len(set(done)) > 10


def test_nothing_is_solved_when_nothing_can_move():
    solution = mc.solve(mc.Problem([[0], [0.5], [9]], [0, 0, 1]))
    found = stability.worst_replacement(solution, [[0.25], [0.5]], [0, 0])
    assert found.solves == 0 and found.distance[1] < 1e-12


def test_a_label_in_single_precision_names_its_class():
    solution = mc.solve(mc.Problem([[0], [2]], np.float32([0.2, 0.2]), lam=100))
    assert stability.worst_replacement(solution, [[2]], [0.2]).solves == 1  # In place 1 it is a twin.
    assert stability.worst_replacement(solution, [[2]], [0.3]).solves == 2


def interrupt(done, total):
    if done:
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("cause", "limit"),
    [
        ("solves", {"max_solves": 0}),
        ("solves", {"max_solves": 1}),
        ("time", {"max_seconds": 1e-9}),
        ("interrupt", {"progress": interrupt}),
    ],
)
def test_stopped_early_it_is_true_and_resumes(soft, finished, tmp_path, cause, limit):
    with pytest.warns(mc.MhtlWarning, match="true, but may be wide"):
        early = stability.sweep(soft, folder=tmp_path, **OPTIONS, **limit)
    assert early.replacement.stopped == cause and early.solves <= 2
    for key in ("distance", "loss_change"):
        (low, high), (least, most) = (getattr(one.replacement, key) for one in (early, finished))
        assert low <= least <= most < high
    assert early.results[0].check("shift_one").observed == early.replacement.distance
    assert stability.sweep(soft, folder=tmp_path, **OPTIONS).to_dict() == finished.to_dict()


def test_workers_and_saved_batches_change_nothing(soft, finished, tmp_path, monkeypatch):
    assert stability.sweep(soft, jobs=2, folder=tmp_path, **OPTIONS).to_dict() == finished.to_dict()
    sorted((tmp_path / "batches").iterdir())[-2].unlink()
    ran, settle, counts = [], worst.settle, []
    monkeypatch.setattr(worst, "settle", lambda *call: ran.append(call) or settle(*call))
    resumed = stability.sweep(soft, folder=tmp_path, progress=lambda *count: counts.append(count), **OPTIONS)
    assert resumed.to_dict() == finished.to_dict() and len(ran) == 1
    assert counts[0][0] == 0 and counts[-1] == (finished.solves - 1 + finished.replacement.tightened,) * 2


def test_a_folder_serves_only_the_very_problem_of_a_solution(soft, tmp_path):
    def run(lam):
        solution = mc.solve(measure.subsample(soft, SAMPLE, lam))
        return stability.worst_replacement(solution, soft.X[7:8], soft.y[7:8], folder=tmp_path).to_dict()

    assert run(0.05) == run(0.05)
    with pytest.raises(mc.InputError, match="lams"):
        run(0.05 * (1 + 1e-15))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "worst", "n": [4, 5]}, "one n and one λ"),
        ({"design": "worst", "n": plan.MAX_WORST_SAMPLE + 1}, "Give fewer rows"),
        ({"design": "worst", "n": 4, "max_solves": -1}, "max_solves"),
        ({"design": "worst", "n": 4, "max_seconds": 0}, "max_seconds"),
        ({"n": 4, "max_solves": 3}, "only the design worst"),
    ],
)
def test_bad_options_are_refused(pool, options, message):
    with pytest.raises(mc.InputError, match=message):
        stability.sweep(pool, **options)


def test_the_command_prints_the_worst_replacement(capfd, monkeypatch):
    command = ["stability", "iris", "--sample", "1-3,51-53", "--replacements", "101,4", "--design", "worst"]
    assert main([*command, "--json"]) == 0
    found = json.loads(capfd.readouterr().out)["replacement"]
    assert found["replacements"] == 12 and found["row"] in (100, 3)
    assert 0 < found["distance"][0] <= found["distance"][1] <= found["one_solve_bound"]

    monkeypatch.setattr(worst, "settle", lambda *_: interrupt(1, 1))
    assert main([*command, "--json"]) == 130
    early = json.loads(capfd.readouterr().out)["replacement"]
    assert early["stopped"] == "interrupt" and early["distance"] == [0, found["one_solve_bound"]]


@pytest.mark.parametrize(
    ("old", "new", "change"), [(["a", 1, 1, "b"], [1, "b"], 0.25), ([2**63] * 4, [2**63 + 1, -1], 0.375)]
)
def test_labels_are_taken_as_given(old, new, change):
    """NumPy would make text of the first list, and doubles of the second. The changes are by brute force."""
    problem = mc.Problem([[0], [0], [0], [1]], old, lam=1, margins=(0, 4))
    found = mc.stability.worst_replacement(mc.solve(problem), [[1], [1]], new)
    assert found.distance == pytest.approx((change, change), abs=1e-6)


@pytest.mark.parametrize("X", [np.ma.masked_array([[1.0]], mask=True), [[1j]]])
def test_a_replacement_that_is_no_real_row_is_refused(X):
    with pytest.raises(mc.InputError):
        mc.stability.worst_replacement(mc.solve(mc.Problem([[0], [1]], [0, 1])), X, [0])
