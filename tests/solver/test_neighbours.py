"""The solver on the neighbours of Problem (1): each method alone, and what is degenerate in them."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import load_wine

import mhtl_cvx as mc
from benchmarks import neighbour_generator
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.solver import inside
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening import band, policy
from mhtl_cvx.solver.stages import balancing, conic, interior, newton
from tests import known_optima
from tests.known_optima import CASES, X, y

CORNER = np.diag([1.0, 0, 0, 0])


def assert_known(name, tol=1e-9, **options):
    solution = mc.solve(known_optima.problem(name), tol=tol, **options)
    low, high = known_optima.optimum(name)
    assert solution.lower <= high and low <= solution.upper
    of_stages = [run for run in solution.info["trace"] if run["stage"] not in ("feasibility", "completion")]
    assert [run["error"] for run in of_stages if run["error"]] == []
    return solution


@pytest.mark.parametrize("name", CASES)
def test_the_known_optima(checked, name):
    checked(assert_known(name))


@pytest.mark.parametrize("name", CASES)
def test_the_interior_point_method_from_afar(only, name):
    only("guess", interior.run)
    assert_known(name)


@pytest.mark.parametrize("name", CASES)
def test_the_interior_point_method_opens_terms_as_it_goes(only, monkeypatch, name):
    only("guess", interior.on_few_terms, force=True)
    monkeypatch.setattr(interior, "FEWEST_OPEN", 10)
    monkeypatch.setattr(interior, "ROWS_AN_UNKNOWN", 1)
    assert assert_known(name).info["rounds"] == 1


@pytest.mark.parametrize("name", ["trace", "targets, none", "logdet", "constraints"])
def test_a_band_of_the_terms(only, monkeypatch, name):
    only("guess", interior.on_few_terms)
    monkeypatch.setattr(policy, "MOST_HELD", 400)
    monkeypatch.setattr(band, "band_size", lambda _: 200)
    assert_known(name)


def test_without_a_penalty_a_band_holds_the_few_active_terms_however_far_they_are():
    """An outlier's triplets are far from their margins, but a small move turns them."""
    problem = mc.lmnn_problem(np.vstack([X, 10 * X[:1]]), np.r_[y, 0])
    L = np.eye(4)
    held = band.band_around(Choices(problem), L, 300, lambda: None)
    active = np.sum(problem.terms.take(*problem.terms.indices()).residuals_at(L) > 0)
    assert len(held) < len(problem.terms) / 2
    assert np.sum(held.rows.residuals_at(L) > 0) == active
    assert np.allclose(held.G, problem.terms.linear_part)


@pytest.mark.parametrize("name", ["triplets", "quadruplets", "targets", "contrastive"])
def test_the_dual_method(only, name):
    only("guess", "dual method")
    assert_known(name, 1e-12)


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("targets")])
def test_high_precision(only, monkeypatch, name):
    only("guess", "high precision")
    monkeypatch.setattr(newton, "refine", lambda *_, **__: iter(()))
    assert_known(name, 1e-20)


@pytest.mark.parametrize("name", CASES)
def test_the_cvxpy_model(only, name):
    only(conic.rough)
    problem = known_optima.problem(name)
    try:
        solution = mc.solve(problem, method="full", solver="CLARABEL", tol=1e-3)
    except mc.NotCertifiedError as error:  # A conic solver's multipliers may miss a penalty's condition.
        solution = error.solution
    assert solution.upper == pytest.approx(known_optima.optimum(name)[1], rel=1e-4)


@pytest.mark.parametrize(("standardise", "optimum"), [(True, 208.911164), (False, 258.371838)])
def test_lmnn_on_wine(standardise, optimum):
    rows, labels = load_wine(return_X_y=True)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0) if standardise else rows
    assert mc.solve(mc.lmnn_problem(rows, labels)).upper == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize("seed", range(4, 44))
def test_generated_neighbours(checked, seed):
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        assert checked(mc.solve(neighbour_generator.small(seed)[0])).meets(1e-9)


@pytest.mark.parametrize("more", [np.ones((30, 1)), np.zeros((30, 2)), 2 * X[:, :1]])
def test_columns_that_others_give_exactly_change_nothing(checked, more):
    problem = known_optima.problem("targets, none").with_changes(X=np.hstack([X, more]))
    solution = mc.solve(problem)
    assert checked(solution).upper == pytest.approx(14.2584623, abs=1e-7)
    assert solution.info["stages"][0] == "recoding"


def test_a_column_that_is_collinear_but_for_rounding_is_named_and_used(checked):
    problem = known_optima.problem("targets, none").with_changes(X=np.c_[X, 0.3 * X[:, 0] + 0.7 * X[:, 1]])
    with pytest.warns(mc.MhtlWarning, match=r"column [014] of X .* nearly, but not exactly.* small λ"):
        solution = checked(mc.solve(problem))
    assert solution.upper < 14.258 and np.abs(solution.M).max() > 1e20


def test_comparisons_that_contradict_each_other_are_balanced_exactly(only, checked):
    """The losses of a cycle sum to at least its margins, whatever M is. No weight divides another."""
    cycle = [[0, 10, 0, 20], [0, 20, 10, 20], [10, 20, 0, 10]]
    problem = mc.Problem(X, quadruplets=cycle, weights=[0.3, 0.7, 1.1], penalty="none")
    only("recoding", "guess", interior.on_few_terms, balancing.run)
    solution = checked(mc.solve(problem))
    assert solution.upper == pytest.approx(3 * 0.3)
    only("recoding", "guess", interior.on_few_terms)
    with pytest.raises(mc.NotCertifiedError, match="Add a small λ"):
        mc.solve(problem)


@pytest.mark.parametrize("penalty", ["none", "logdet"])
def test_the_constant_loss_of_equal_rows_is_in_the_lower_bound(checked, penalty):
    rows = np.vstack([X[::3], X[::3], X[:1]])
    labels = np.r_[y[::3], y[::3], 2]
    assert checked(mc.solve(mc.Problem(rows, labels, loss="logistic", penalty=penalty))).meets(1e-9)


def test_a_start_is_moved_inside_constraints_of_any_size():
    A = np.array([np.eye(4), -np.eye(4), CORNER, -np.diag([0, 1.0, 0, 0])])
    feasible = Feasible(False, A, np.array([1e9 + 1, -1e9 + 1, 1e-9, -1e8]))
    W, W_inverse = inside.within_constraints(feasible, np.eye(4), np.eye(4))
    assert feasible.excess(W @ W.T).max() < 0
    assert W_inverse @ W == pytest.approx(np.eye(4), abs=1e-6)


def test_a_feature_can_be_forbidden(checked):
    solution = checked(mc.solve(mc.Problem(X, y, lam=0.01, constraints=[(CORNER, 0)])))
    without = mc.solve(mc.Problem(X[:, 1:], y, lam=0.01))
    assert not solution.M[0].any()
    assert solution.upper == pytest.approx(without.upper + 0.01, rel=2e-9)


def test_an_equality_with_a_little_room(checked):
    constraints = [(np.eye(4), 1 + 1e-9), (-np.eye(4), -1 + 1e-9)]
    assert np.trace(checked(mc.solve(mc.Problem(X, y, constraints=constraints))).M) == pytest.approx(1)


def test_an_equality_with_no_room_is_named_and_not_called_infeasible():
    with pytest.raises(mc.NotCertifiedError, match=r"constraints\[0\] and constraints\[1\] make") as raised:
        mc.solve(mc.Problem(X, y, constraints=[(np.eye(4), 0.7), (-np.eye(4), -0.7)]))
    assert "there is none" not in str(raised.value)


@pytest.mark.parametrize(
    ("constraints", "named"),
    [
        ([(CORNER, 5), (np.eye(4), -1)], r"meets constraints\[1\]\."),
        ([(np.eye(4), 1), (-CORNER, -2)], r"meets constraints\[0\], constraints\[1\] together"),
        ([(1 - np.eye(4), -1), (np.eye(4) - 1, -1)], r"meets constraints\[0\], constraints\[1\] together"),
    ],
)
def test_constraints_that_conflict_are_proven_to(constraints, named):
    with pytest.raises(mc.NotCertifiedError, match=f"there is none: exact .* {named}") as raised:
        mc.solve(mc.Problem(X, y, constraints=constraints))
    assert raised.value.solution is None


def test_a_solution_that_breaks_a_constraint_is_not_certified():
    free = mc.solve(mc.Problem(X, y))
    with pytest.raises(mc.InputError, match=r"breaks constraints\[0\]"):
        mc.certify(free.problem.with_changes(constraints=[(CORNER, 0)]), free)


def test_a_metric_of_no_rank_with_an_infinite_loss_is_refused():
    problem = mc.Problem([[0], [1], [3]], [0, 0, 1], loss="itml", constraints=[([[1]], 1)])
    with pytest.raises(mc.InputError, match="infinite"):
        mc.certify(problem, [[0]], alpha=[])
