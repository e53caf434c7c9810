"""Verdicts on triplets, LMNN, ITML and constraints, and the four tiers that hold them."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import mhtl_cvx as mc
from examples.solvers import layer
from mhtl_cvx import validation
from mhtl_cvx.cli import main
from mhtl_cvx.report.convergence import convergence_table, plot_convergence
from mhtl_cvx.report.validation import describe_assessment
from tests import known_optima

TIERS = ("triplets", "lmnn", "itml", "constraints")
CASES = {case.name: case for tier in TIERS for case in validation.cases(tier)}

# One class whose pairs all meet their margin, so F = ‖M − I‖². Under M₀₀ ≤ 1/2, M* = diag(1/2, 1).
FLAT = mc.Problem([[0, 0], [0.1, 0.1]], [0, 0], constraints=[(np.diag([4.0, 0]), 2.0)])


@pytest.mark.parametrize("name", known_optima.CASES)
def test_the_optimum_passes_and_the_error_of_another_matrix_is_enclosed(name):
    problem = known_optima.problem(name)
    solution = mc.solve(problem)
    assert validation.assert_optimal(solution, solution.M).feasible
    M = np.diag([0.3, 0.1, 0.2, 0.3])  # It meets every constraint.
    result = validation.assess(solution, M, diagnose=False)
    low, high = known_optima.optimum(name)
    assert result.status == "suboptimal"
    assert result.objective == pytest.approx((problem.objective(M),) * 2, rel=1e-12)
    assert problem.objective(M) / high - 1 <= result.error[1] + 1e-12
    assert result.error[0] <= problem.objective(M) / low - 1 + 1e-12


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("one-triplet", 0.75),
        ("lmnn-on-a-line", 2 / 3),
        ("itml-one-pair", math.log(25 / 16)),
        ("one-bound", 0.46),
    ],
)
def test_the_cases_that_can_be_solved_on_paper(name, optimum):
    assert CASES[name].solution.upper == pytest.approx(optimum, rel=1e-9)


@pytest.mark.parametrize("tier", TIERS)
def test_the_reference_passes_each_tier_and_a_slip_of_a_hundredth_fails_every_case(tier):
    optima = {case.problem: case.solution.M for case in validation.cases(tier)}
    assert validation.conform(optima.get, tier=tier, isolate=False).passed
    run = validation.conform(lambda problem: 1.01 * optima[problem], tier=tier, isolate=False, diagnose=False)
    assert not any(run.cases) and {result.case.tier for result in run.cases} == {tier}


def test_all_keeps_its_cases_and_an_own_case_keeps_its_name():
    assert len(validation.cases("all")) == 53
    (own,) = validation.cases("own", extra={"diagonal": FLAT})
    assert own.problem is FLAT
    with pytest.raises(mc.InputError, match="already"):
        validation.cases("constraints", extra={"diagonal": FLAT})


def test_the_cases_have_what_they_are_there_to_expose():
    for name in ("triplets-psd-binding", "lmnn-noisy", "bound-and-psd"):
        assert CASES[name].solution.rank < CASES[name].problem.d
    for case in validation.cases("constraints"):
        assert (max(case.solution.nu, default=1) > 1e-3) == (case.name != "slack-constraint")
    for case in validation.cases("lmnn")[1:]:
        distances = pdist(case.problem.X)
        assert len(np.unique(distances)) == len(distances)


def test_the_layer_example_passes_in_another_process():
    assert validation.conform(layer.solve, names=["iris-triplets", "weight-decay", "lmnn-blobs"]).passed


def test_a_loss_that_a_case_cannot_have_is_refused_before_the_solver_runs():
    with pytest.raises(
        mc.InputError, match=r"'one-triplet' cannot have the loss 'contrastive'.*is for pairs"
    ):
        validation.conform(pytest.fail, names=["iris", "one-triplet"], loss="contrastive", isolate=False)


@pytest.mark.parametrize("scale", [2.0**-300, 1.0, 2.0**300])
def test_a_constraint_may_be_missed_by_the_allowance_and_no_more(scale):
    """At diag(1/2 + e, 1), the distance to the half-space is e, whatever the scale of A and b."""
    problem = FLAT.with_changes(constraints=[(scale * A, scale * b) for A, b in FLAT.constraints])
    allowance = 1e-9 * math.hypot(0.5, 1)
    inside = validation.assess(problem, np.diag([0.5 + 0.99 * allowance, 1]))
    assert inside.passed and inside.suboptimality[0] < 0
    outside = validation.assess(problem, np.diag([0.5 + 1.01 * allowance, 1]))
    assert outside.status == "infeasible" and outside.feasibility.broken_constraints == (0,)
    assert outside.rounding and "feasibility=1e-08" in outside.diagnosis and outside.projection is None


def test_a_constraint_that_is_broken_in_its_last_bit_is_seen_without_an_allowance():
    M = np.diag([np.nextafter(0.5, 1), 1])
    result = validation.assess(FLAT, M, feasibility=0)
    assert result.status == "infeasible" and result.feasibility.constraint_excess == (4 * 2.0**-53,)
    assert validation.assess(FLAT, np.diag([0.5, 1]), feasibility=0).passed


def test_the_allowance_cannot_buy_a_score_below_the_optimum():
    result = validation.assess(FLAT, np.diag([0.51, 1]), feasibility=0.1)
    assert result.status == "suboptimal" and result.suboptimality[1] < 0
    assert Fraction(result.suboptimality[0]) <= (1 - Fraction(0.51)) ** 2 - Fraction(1, 4)


def test_a_matrix_that_is_not_diagonal_is_infeasible():
    problem = FLAT.with_changes(constraints=(), diagonal=True)
    result = validation.assess(problem, [[1, 1e-4], [1e-4, 1]], tol=1)
    assert result.status == "infeasible" and result.feasibility.breaks_diagonal
    assert result.feasibility.off_diagonal == pytest.approx(math.sqrt(2) * 1e-4)
    assert "diagonal        no" in describe_assessment(result)
    assert validation.assess(problem, [[1, 1e-10], [1e-10, 1]]).passed


def test_the_zero_matrix_can_break_a_constraint():
    result = validation.assess(FLAT.with_changes(constraints=[(-np.eye(2), -1.0)]), np.zeros((2, 2)))
    assert result.diagnosis.startswith("M breaks constraints[0] by 1.") and not result.rounding


@pytest.mark.parametrize("penalty", ["logdet", "squared"])
@pytest.mark.parametrize(("least", "status"), [(0.0, "suboptimal"), (-1.0, "infeasible")])
def test_an_infinite_objective_fails_without_an_error(penalty, least, status):
    """The pair's distance is M₀₀, and the loss 'itml' is infinite where that is not above 0."""
    problem = mc.Problem([[0, 0], [1, 0]], [0, 1], loss="itml", penalty=penalty)
    M = np.diag([least, 1.5])
    result = validation.assess(problem, M)
    assert (result.status, result.error) == (status, (math.inf, math.inf))
    assert "[inf, inf]" in describe_assessment(result)
    with pytest.raises(AssertionError, match="relative error inf"):
        validation.assert_optimal(problem, M)
    run = validation.trace(problem, [M, result.reference.M])
    assert run.first_within(1e-9) == 1 and run.distance[1, 1] < 1e-6
    assert plot_convergence(run).axes[1].get_visible()


@pytest.mark.parametrize("seed", range(8))
def test_a_matrix_that_is_singular_but_for_rounding_is_diagnosed_under_logdet(seed):
    L = np.random.default_rng(seed).normal(size=(3, 4))
    assert validation.assess(CASES["itml-prior"].solution, L.T @ L).status == "suboptimal"


def test_a_trace_marks_the_iterates_that_break_a_constraint():
    run = validation.trace(FLAT, [np.eye(2), np.diag([0.25, 1]), np.diag([0.5, 1])])
    assert run.feasible.tolist() == [False, True, True] and run.first_within(1e-9) == 2
    assert run.distance[1] == pytest.approx((0.25, 0.25), abs=1e-4)


def test_no_distance_is_shown_where_the_optimum_need_not_be_unique():
    solution = CASES["lmnn-blobs"].solution
    run = validation.trace(solution, [np.eye(3), solution.M])
    assert run.distance.tolist() == [[0, math.inf]] * 2 and "no bound" in convergence_table(run)
    assert not plot_convergence(run).axes[1].get_visible()


def test_the_command_reports_a_broken_constraint(tmp_path, capsys):
    mc.solve(FLAT).save(tmp_path / "c.json")
    np.save(tmp_path / "M.npy", np.diag([0.75, 1]))
    line = ["assess", str(tmp_path / "c.json"), str(tmp_path / "M.npy")]
    assert main(line) == 1
    assert "it breaks constraints[0] by 1" in capsys.readouterr().out
    assert main([*line, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["status"], found["broken_constraints"], found["constraint_excess"]) == (
        "infeasible",
        [0],
        [1],
    )
