"""The mistakes of a layer, and ignored constraints and weights. What a diagnosis says, and its budget."""

import numpy as np
import pytest

import mhtl_cvx as mc
from benchmarks.correct_methods import truncated_runs
from examples.solvers import layer, mistakes
from mhtl_cvx import validation
from mhtl_cvx.cli import main
from mhtl_cvx.solver import driver
from mhtl_cvx.solver.estimate import estimate
from mhtl_cvx.validation import assessment
from mhtl_cvx.validation.diagnosis import descent
from tests import known_optima

AMPLE = 600
"""Seconds, so that no result here depends on the machine."""


def case(name):
    return validation.cases(names=name)[0]


def diagnosed(name, M):
    return validation.assess(case(name).solution, M, diagnose=AMPLE)


def optimum_with(name, **changes):
    return mc.solve(case(name).problem.with_changes(**changes)).M


@pytest.mark.parametrize(
    ("solver", "name", "words"),
    [
        (mistakes.two_rows, "iris-triplets", "its rank is 2, and the optimum's is 4"),
        (mistakes.two_rows, "lmnn-blobs", "its rank is 2"),
        (mistakes.weight_decay, "iris-triplets", "(λ/2)‖L‖²"),
        (mistakes.near_source_factor, "triplets-from-source", "λ‖L − L_S‖²"),
        (mistakes.unsquared_distances, "weight-decay", "distances themselves"),
        (mistakes.unsquared_distances, "lmnn-one-neighbour", "distances themselves"),
        (mistakes.unsquared_distances, "sampled-pairs", "distances themselves"),
        (mistakes.constraint_ignored, "trace-bound", "M breaks constraints[0]"),
        (mistakes.constraint_ignored, "diagonal", "M is not diagonal"),
        (mistakes.weights_ignored, "weighted-pairs", "weights ignored"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_planted_mistake_is_named_in_doubles_and_in_float32(solver, name, words):
    M = solver(case(name).problem)
    for result in (diagnosed(name, M), diagnosed(name, M.astype(np.float32))):
        assert result.causes == (mistakes.CAUSE_AND_TIERS_OF[solver][0],) and words in result.diagnosis


def test_each_cause_has_a_planted_solver():
    planted = {*mistakes.CAUSE_OF.values(), *(cause for cause, _ in mistakes.CAUSE_AND_TIERS_OF.values())}
    assert planted == set(validation.CAUSES)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("weight-decay", {"lam": 0.05}, "lam-factor"),
        ("itml-iris", {"lam": 3.7}, "lam-factor"),
        ("trace-bound", {"lam": 0.04}, "lam-factor"),
        ("itml-prior", {"source": np.eye(4)}, "source-ignored"),
        ("iris-triplets", {"penalty": "trace"}, "penalty-on-factor"),
        ("lmnn-blobs", {"loss": "squared_hinge"}, "other-loss"),
        ("lmnn-blobs", {"weights": 1.0}, "weights-ignored"),
        ("weighted-triplets", {"weights": 1.0}, "weights-ignored"),
        ("two-constraints", {"constraints": known_optima.TRACE_AND_CORNER[:1]}, "constraint-ignored"),
    ],
)
def test_the_optimum_of_a_neighbour_is_named(name, changes, cause):
    assert diagnosed(name, optimum_with(name, **changes)).causes == (cause,)


def test_the_optimum_cut_to_a_lower_rank_is_named():
    values, vectors = np.linalg.eigh(case("lmnn-blobs").solution.M)
    assert diagnosed("lmnn-blobs", vectors[:, 1:] * values[1:] @ vectors[:, 1:].T).causes == ("rank-limited",)


def test_the_cone_is_missed_with_triplets():
    import cvxpy as cp

    problem = case("triplets-psd-binding").problem
    M = cp.Variable((4, 4), symmetric=True)
    r = problem.terms.take(*problem.terms.indices()).residuals_in_cvxpy(M)
    cp.Problem(cp.Minimize(cp.mean(cp.pos(r)) + problem.lam * cp.sum_squares(M - problem.source))).solve()
    assert diagnosed("triplets-psd-binding", M.value).causes == ("no-psd",)


@pytest.mark.parametrize("name", ["weight-decay", "lmnn-one-neighbour", "itml-prior", "least-distance"])
def test_a_correct_solver_that_is_stopped_early_gets_no_cause(name):
    results = {label: diagnosed(name, M) for label, M in truncated_runs(case(name).problem, stops=(6,))}
    assert sum(bool(result.tried) for result in results.values()) >= 3
    assert {label: result.causes for label, result in results.items() if result.causes} == {}


def test_a_short_layer_that_is_stopped_early_gets_no_cause():
    iterates = []
    layer.solve(case("iris-triplets").problem, rows=2, widths=[1e-3], callback=iterates.append)
    assert diagnosed("iris-triplets", iterates[1]).causes == ()


def test_a_descent_that_stalls_is_no_evidence(monkeypatch):
    monkeypatch.setattr(descent, "minimize", lambda *_, **__: None)
    assert diagnosed("iris-triplets", mistakes.two_rows(case("iris-triplets").problem)).causes == ()


def test_a_first_projected_step_is_not_taken_for_another_lambda():
    """No pair crosses its margin, so that step is the optimum for 100 times λ."""
    assert diagnosed("fixed-trace", optimum_with("fixed-trace", lam=100.0)).causes == ()


def test_where_nothing_fits_it_says_what_was_tried_after_the_verdict():
    M = case("iris").solution.M + np.diag([0.3, 0, 0.1, 0])
    result = diagnosed("iris", M)
    assert set(validation.CAUSES) - set(result.tried) == {"constraint-ignored", "weights-ignored"}
    assert result.diagnosis == (
        "M is feasible, but not optimal to within 1e-06. No known mistake fits. "
        f"These were tried: {', '.join(result.tried)}."
    )
    run = validation.conform(lambda _: M, names="iris", isolate=False, diagnose=AMPLE)
    assert run.diagnosis.endswith(f"These were tried: {', '.join(result.tried)}.")


def test_progress_begins_with_the_verdict_and_names_each_cause():
    phrases = []
    result = validation.assess(case("iris").solution, optimum_with("iris", lam=0.2), progress=phrases.append)
    assert result.diagnosis.startswith(phrases[0])
    assert set(phrases[1:]) == {f"trying {cause}" for cause in result.tried}


def test_the_diagnosis_can_be_switched_off(monkeypatch):
    monkeypatch.setattr(assessment.diagnosis, "diagnose", pytest.fail)
    M = optimum_with("iris", lam=0.2)
    result = validation.assess(case("iris").solution, M, diagnose=False)
    assert (result.status, result.causes, result.tried) == ("suboptimal", (), ())
    assert not validation.conform(lambda _: M, names="iris", isolate=False, diagnose=False).causes
    with pytest.raises(AssertionError):
        validation.assert_optimal(case("iris"), M, diagnose=False)


@pytest.mark.parametrize("wrong", [-1, "no", None, float("nan")])
def test_a_budget_that_is_no_time_is_refused(wrong):
    with pytest.raises(mc.InputError, match="diagnose, unless it is True or False, must be"):
        validation.assess(case("iris").solution, np.eye(4), diagnose=wrong)


def test_the_command_prints_the_verdict_before_it_looks_for_a_cause(tmp_path, capsys, monkeypatch):
    case("iris").solution.save(tmp_path / "c.json")
    np.save(tmp_path / "M.npy", optimum_with("iris", lam=0.2))
    line = ["assess", str(tmp_path / "c.json"), str(tmp_path / "M.npy")]
    assert main([*line, "--no-diagnosis"]) == 1 and "lam-factor" not in capsys.readouterr().out
    assert main([*line, "--diagnosis-seconds", "1e-9"]) == 1 and "stopped after" in capsys.readouterr().out
    assert main([*line, "--no-diagnosis", "--diagnosis-seconds", "3"]) == 2

    printed = []
    real = assessment.diagnosis.diagnose
    monkeypatch.setattr(
        assessment.diagnosis,
        "diagnose",
        lambda *given: printed.append(capsys.readouterr().out) or real(*given),
    )
    assert main(line) == 1
    assert printed[0].startswith("FAILED (suboptimal)") and "[lam-factor]" in capsys.readouterr().out


@pytest.mark.parametrize("name", known_optima.CASES)
def test_a_neighbour_is_solved_without_a_proof(name, monkeypatch):
    monkeypatch.setattr(driver, "Prover", pytest.fail)
    problem = known_optima.problem(name)
    M = estimate(problem, np.eye(4), AMPLE)
    assert problem.objective(M) == pytest.approx(known_optima.optimum(name)[0], rel=1e-7)
    assert estimate(problem, np.eye(4), 0) is None
