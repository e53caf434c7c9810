"""Planted mistakes are named, and correct solvers that stop early are not accused."""

import math

import numpy as np
import pytest

import mhtl_cvx as mc
from benchmarks.correct_methods import truncated_runs
from examples.solvers import dual, mistakes
from mhtl_cvx import validation
from mhtl_cvx.validation.diagnosis import unconstrained
from mhtl_cvx.validation.diagnosis.budget import Budget

NAMES = ("psd-binding", "wide-margins", "small-grid")
CASES = {case.name: case for case in validation.cases("all")}


@pytest.mark.parametrize("solver", mistakes.CAUSE_OF, ids=lambda solver: solver.__name__)
def test_a_planted_mistake_fails_the_basic_tier_and_is_named(solver):
    run = validation.conform(solver, names=NAMES, isolate=False)
    assert {result.case.tier for result in run.cases} == {"basic"}
    assert not run.passed
    assert run.causes == (mistakes.CAUSE_OF[solver],)


@pytest.mark.parametrize(
    ("factor", "words"),
    [(2, "i < j"), (0.5, "λ/2"), (29 / 30, "n(n−1)"), (1 / 30, "λ/n"), (3.7, "× 3.7"), (0.123, "× 0.123")],
)
def test_the_factor_is_told(factor, words):
    iris = CASES["iris"]
    result = validation.assess(iris.solution, mc.solve(iris.problem.with_changes(lam=0.1 * factor)).M)
    assert result.causes == ("lam-factor",)
    assert result.lam_factors == pytest.approx((factor,), rel=1e-4)
    assert words in result.diagnosis


def test_where_two_causes_fit_both_are_named():
    iris = CASES["iris"]
    result = validation.assess(iris.solution, mistakes.unsquared(iris.problem))
    assert result.causes == ("lam-factor", "unsquared")


def test_a_mistake_is_named_through_the_solvers_own_inaccuracy():
    iris = CASES["iris"]
    M = dual.solve(iris.problem.with_changes(lam=0.2), tol=1e-5).round(5)
    assert validation.assess(iris.solution, M).lam_factors == (2.0,)


def test_a_loose_match_is_not_named():
    iris = CASES["iris"]
    M = mc.solve(iris.problem.with_changes(lam=0.2)).M
    M = M + 0.05 * np.linalg.norm(M - iris.solution.M) * np.diag([1, 0, 0, 0])
    result = validation.assess(iris.solution, M)
    assert result.causes == () and "lam-factor" in result.tried


def square_root(M):
    values, vectors = np.linalg.eigh(M)
    return (vectors * np.sqrt(values)) @ vectors.T


@pytest.mark.parametrize("factor", [np.linalg.cholesky, lambda M: np.linalg.cholesky(M).T, square_root])
def test_any_factor_is_recognised(factor):
    solution = CASES["dense-source"].solution
    assert validation.assess(solution, factor(solution.M)).causes == ("factor-returned",)


def test_a_short_factor_fails_by_its_shape_and_is_named():
    solution = CASES["psd-binding"].solution
    run = validation.conform(lambda _: solution.L[: solution.rank], names="psd-binding", isolate=False)
    assert (run.cases[0].status, run.causes) == ("bad-output", ("factor-returned",))


@pytest.mark.parametrize("name", ["two-points", "six-points", "psd-binding", "small-grid"])
def test_a_truncated_correct_solver_gets_no_cause(name):
    case = CASES[name]
    runs = truncated_runs(case.problem, stops=(0, 1, 2, 5, 30))
    results = {label: validation.assess(case.solution, M) for label, M in runs}
    assert sum(not result.passed for result in results.values()) >= 25
    assert {label: result.causes for label, result in results.items() if result.causes} == {}


def test_one_step_on_a_smoothed_hinge_is_not_called_another_loss():
    case = CASES["wide-margins"]
    M = dict(truncated_runs(case.problem, stops=(1,)))["smoothed, iteration 1"]
    assert validation.assess(case.solution, M).causes == ()


@pytest.mark.parametrize("case", validation.cases("basic"), ids=str)
def test_a_solver_at_its_starting_point_gets_no_cause(case):
    source = case.problem.source
    for start in (source, 0 * source, np.eye(len(source))):
        assert validation.assess(case.solution, start).causes == ()


def test_the_start_gets_no_cause_even_where_it_solves_a_neighbour():
    problem = CASES["iris"].problem.with_changes(lam=10)
    assert mistakes.unsquared(problem) == pytest.approx(problem.source, abs=1e-5)
    result = validation.assess(problem, problem.source)
    assert not result.passed and result.causes == () and "the source" in result.diagnosis


@pytest.mark.parametrize("name", ["psd-binding", "low-rank-optimum", "wide"])
def test_the_unconstrained_optimum_agrees_with_the_dual_example(name):
    problem = CASES[name].problem
    found = unconstrained.unconstrained_optimum(problem, Budget(math.inf))
    assert found == pytest.approx(mistakes.no_psd(problem), abs=1e-5)


def test_causes_that_were_not_tried_are_mentioned(monkeypatch):
    monkeypatch.setattr(unconstrained, "MAX_ENTRIES", 10)
    case = CASES["psd-binding"]
    result = validation.assess(case.solution, mistakes.no_psd(case.problem))
    assert result.causes == () and "Not tried on so large a problem: no-psd" in result.diagnosis


def test_a_small_matrix_is_not_a_factor_of_a_smaller_optimum():
    problem = mc.Problem([[0, 0], [3, 0], [0, 3]], [0, 0, 0], lam=0.1, margins=(0, 2))  # M* = 0.
    result = validation.assess(problem, np.diag([1e-3, 1e-5]))
    assert (result.passed, result.causes) == (False, ())
