"""Past 100 columns, what is out of reach is called undecided or untried."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.report.validation import describe_assessment
from mhtl_cvx.validation import convergence, reference
from mhtl_cvx.validation.feasibility import check_feasibility


@pytest.fixture(scope="module")
def solution():
    X = np.random.default_rng(0).normal(size=(12, 104))
    return mc.solve(mc.from_rules(X, np.arange(12) % 3, margin_rule="squared"))


def test_the_optimum_passes_unless_the_tolerance_is_out_of_reach(solution):
    assert validation.assert_optimal(solution, solution.M).passed
    result = validation.assess(solution, solution.M, tol=1e-30)
    assert not result.passed and result.decided == (result.error[0] > 1e-30)


@pytest.mark.parametrize("least", [0.0, 1e-6, -1e-6, 2.0**-1000])
@pytest.mark.parametrize("scale", [2.0**-40, 1, 2.0**400])
def test_the_least_eigenvalue_is_enclosed(least, scale):
    M = np.kron(np.eye(52), [[3.0, 3.0], [3.0, 3.0]])
    M[:2, :2] = np.diag([least, 1])
    found = check_feasibility(scale * M, 1e-9)
    assert found.least_eigenvalue[0] <= scale * min(least, 0) <= found.least_eigenvalue[1]
    assert found.psd_decided and found.psd == (least >= 0)


def test_an_eigenvalue_on_the_edge_is_undecided(solution):
    M = np.kron(np.eye(52), [[3.0, 3.0], [3.0, 3.0]])
    result = validation.assess(solution, M, feasibility=0)
    assert result.status == "undecided" and "--feasibility" in result.diagnosis
    assert "undecided: the least eigenvalue" in describe_assessment(result)
    M[0, 1] += 2.0**-50
    assert not check_feasibility(M, 0).symmetric and check_feasibility(M, 0).decided


def test_a_diagnosis_says_what_it_had_no_time_for(solution):
    wrong = mc.solve(solution.problem.with_changes(lam=2 * solution.problem.lam)).M
    result = validation.assess(solution, wrong, diagnose=600)
    assert result.lam_factors == (2,) and not result.unfinished
    result = validation.assess(solution, wrong, diagnose=1e-9)
    assert result.status == "suboptimal" and not result.causes and not result.tried
    assert "finished trying lam-factor, unsquared, source-ignored, margins-swapped" in result.diagnosis


def test_a_recorder_keeps_to_its_memory(solution, monkeypatch):
    monkeypatch.setattr(convergence, "KEPT_BYTES", 8 * solution.M.nbytes)
    recorder = validation.Recorder()
    for step in range(100):
        recorder(solution.M + 0.5**step * np.eye(104))
        assert len(recorder.iterates) <= 8
    run = validation.trace(solution, recorder)
    assert (run.iterations[0], run.iterations[-1]) == (0, 99) and run.first_within(1e-6) is not None
    true = 0.5**run.iterations * 104**0.5
    assert np.all((run.distance[:, 0] <= true + 1e-12) & (true <= run.distance[:, 1] + 1e-12))


def test_a_reference_that_cannot_be_tightened_in_time_leaves_the_verdict_open(solution, monkeypatch):
    monkeypatch.setattr(reference, "REFINING_SECONDS", 1e-9)
    rough = mc.certify(solution.problem, 2 * solution.M, alpha=[])
    result = validation.assess(rough, solution.M)
    assert result.status == "undecided" and repr(result.error[1]) in result.diagnosis
