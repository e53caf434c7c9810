"""Inputs on which conic solvers are known to go wrong.

The optima were enclosed in exact arithmetic by an independent prototype, and each test has the
stand-alone checker confirm the interval too.
"""

import itertools
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

import mhtl_cvx as mc
from mhtl_cvx.solver import log


def assert_optimum(solution, digits):
    """The interval agrees with a decimal to one unit in its last place."""
    unit = 10.0 ** -len(digits.partition(".")[2])
    assert solution.lower - unit <= float(digits) <= solution.upper + unit
    assert solution.meets(1e-9)


def test_two_points():
    solution = mc.solve(mc.Problem([[0], [2]], [0, 0]))
    assert solution.lower <= 0.5625 <= solution.upper
    assert abs(solution.M[0, 0] - 0.25) <= solution.radius < 1e-7
    assert solution.alpha == ((0, 1, pytest.approx(0.75)),)


@pytest.mark.parametrize("method", ["auto", "full"])
@pytest.mark.parametrize(
    ("scale", "copies", "options", "optimum", "rank"),
    [
        (1, 1, {}, "0.160104762469", 4),
        (1, 1, {"lam": 0.01}, "0.0488051177469", 3),
        (1, 1, {"lam": 1e-8}, "0.0202716978124", 3),
        (1e6, 1, {}, "4.020271594", 3),
        (1, 1, {"source": np.zeros((4, 4))}, "0.304816000074", None),
        (1, 1, {"source": np.diag([1, -1, 1, -1])}, "2.14329558678", None),
        (1, 3, {"lam": 0.01}, "0.0488051177469", 3),
    ],
)
def test_iris30(iris30, checked, method, scale, copies, options, optimum, rank):
    problem = mc.Problem(np.tile(iris30[0] * scale, (copies, 1)), np.tile(iris30[1], copies), **options)
    solution = checked(mc.solve(problem, method=method))
    assert_optimum(solution, optimum)
    # On some machines SCS reaches the default tolerance by itself, and leaves an eigenvalue of 1e-9.
    assert rank in (None, mc.solve(problem, method=method, tol=1e-12).rank)


def test_unscaled_wine(checked):
    X, y = load_wine(return_X_y=True)
    assert_optimum(checked(mc.solve(mc.Problem(X[::6], y[::6]))), "3.97568868097")


def test_ties_on_the_balance_scale_grid(checked):
    X = np.array(list(itertools.product(range(1, 6), repeat=4)))[::5]
    y = np.sign(X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3])
    assert_optimum(checked(mc.solve(mc.Problem(X, y, margins=(2, 10)))), "3.9058888125")


def test_more_columns_than_rows(checked):
    X, y = load_digits(return_X_y=True)
    solution = mc.solve(mc.Problem(X[:12], y[:12] % 3, margins=(500, 3000)))
    assert_optimum(checked(solution), "68.0046153581")
    assert solution.info["solvers"] == ()


def test_two_equal_points_with_different_labels():
    solution = mc.solve(mc.Problem([[3, 4], [3, 4]], [0, 1]))
    assert (solution.lower, solution.upper, solution.M.tolist()) == (1, 1, [[1, 0], [0, 1]])


def test_an_optimum_of_zero():
    source = np.array([[2, 0.3], [0.3, 1]])
    solution = mc.solve(mc.Problem([[0, 0], [0, 0.5], [5, 0], [5, 0.5]], [0, 0, 1, 1], source=source))
    assert solution.lower == 0
    assert np.linalg.norm(solution.M - source) <= solution.radius < 1e-14


@pytest.mark.parametrize("method", ["auto", "full"])
@pytest.mark.parametrize(
    "changes",
    [
        {"margins": (3, 1)},
        {"y": np.zeros(30)},
        {"y": np.arange(30)},
        {"X": np.full((30, 4), 0.1)},
        {"y": [0] * 29 + [1]},
    ],
)
def test_degenerate_problems_are_certified(iris30, checked, changes, method):
    assert checked(mc.solve(mc.Problem(*iris30).with_changes(**changes), method=method)).meets(1e-9)


def test_uint8_does_not_wrap_round(iris30):
    X = (iris30[0] * 30).astype(np.uint8)
    small, plain = (mc.solve(mc.from_rules(A, iris30[1])) for A in (X, X.astype(float)))
    assert (small.lower, small.upper) == (plain.lower, plain.upper)


@pytest.mark.parametrize("method", ["auto", "full"])
@pytest.mark.parametrize("ticks", [1, 2, 4, 30])
def test_a_time_limit_leaves_true_bounds(iris30, checked, monkeypatch, method, ticks):
    counter = itertools.count()
    monkeypatch.setattr(log.Log, "elapsed", lambda self: next(counter))
    with pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(mc.Problem(iris30[0] * 1e6, iris30[1]), method=method, time_limit=ticks)
    assert next(counter) <= ticks + 9  # Winding up and the last proof only look at the clock.
    solution = checked(pickle.loads(pickle.dumps(caught.value)).solution)
    assert solution.lower <= 4.020271595 and solution.upper >= 4.020271594


def test_a_solve_that_runs_out_of_time_proves_where_it_is(monkeypatch, only):
    only("guess", "interior point")
    problem, counter = mc.from_rules(*load_wine(return_X_y=True), source="mahalanobis"), itertools.count()
    optimum = mc.solve(problem)
    monkeypatch.setattr(log.Log, "elapsed", lambda _: next(counter))

    def stop_near_the_end(text):
        nonlocal counter
        if text.endswith(("e-03", "e-04")):
            counter = itertools.count(10**6)

    with pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(problem, time_limit=10**6, progress=stop_near_the_end)
    assert 0.98 * optimum.lower < caught.value.solution.lower < optimum.lower


def test_the_first_digits_with_the_mahalanobis_source():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(mc.MhtlWarning, match="singular"):
        problem = mc.from_rules(X[:60], y[:60], source="mahalanobis")
    assert_optimum(mc.solve(problem), "0.00308004")


def test_two_million_tied_pairs_are_saved_as_one(tmp_path):
    x = np.arange(3050) % 2
    solution = mc.solve(mc.Problem(x[:, None], x, source=[[0.0]], lam=0.01))
    solution.save(tmp_path / "c.json")
    assert (tmp_path / "c.json").stat().st_size < 50_000
    assert mc.load(tmp_path / "c.json").bounds == solution.bounds
    assert solution.lower <= 0.04 * (1 + 1e-15) and solution.upper == pytest.approx(0.04)


def test_the_same_bits_twice(iris30):
    problem = mc.Problem(*iris30, lam=0.01)
    first = mc.solve(problem)
    mc.solve(problem.with_changes(lam=5), solver="CLARABEL", method="full", tol=1e-30, time_limit=100)
    again = mc.solve(problem)
    assert (first.M.tobytes(), first.exact_gap, first.alpha) == (
        again.M.tobytes(),
        again.exact_gap,
        again.alpha,
    )


def test_a_solution_pickles_and_stays_frozen(iris30):
    solution = mc.solve(mc.Problem(*iris30, lam=0.01), tol=1e-30)
    expected = solution.M.tolist(), solution.exact_gap, solution.info
    copy = pickle.loads(pickle.dumps(solution))
    assert (copy.M.tolist(), copy.exact_gap, copy.info) == expected
    assert not copy.M.flags.writeable
    with pytest.raises(AttributeError):
        copy.lower = 1.0
