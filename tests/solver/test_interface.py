import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cvxpy
import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.solver import backends

OPTIMUM = 0.0488051177469  # iris30 with λ = 0.01, as in the hard cases.


@pytest.fixture(scope="module")
def problem(iris30):
    return mc.Problem(*iris30, lam=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "NOPE"}, "not installed.*CLARABEL"),
        ({"solver": "SCIPY"}, "cannot solve semidefinite"),
        ({"solver": None}, "not installed"),
        ({"method": "fast"}, "method"),
        *[({"tol": tol}, "tol") for tol in (0, -1, np.nan, "1e-9")],
        *[({"time_limit": seconds}, "time_limit") for seconds in (0, -1, np.nan)],
        ({"start": np.eye(3)}, "start has shape"),
        ({"start": np.full((4, 4), np.nan)}, r"start\[0, 0\]"),
        ({"progress": True}, "progress"),
    ],
)
def test_bad_options(problem, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.solve(problem, **options)


@pytest.mark.parametrize(
    ("shape", "method", "remedy"),
    [((10_001, 2), "auto", "sample"), ((10_000, 101), "auto", "PCA"), ((2000, 20), "full", "method='auto'")],
)
def test_limits(shape, method, remedy):
    with pytest.raises(mc.InputError, match=remedy):
        mc.solve(mc.Problem(np.zeros(shape), np.zeros(shape[0])), method=method)


class PanicException(BaseException):
    """Clarabel's is not an Exception either."""


@pytest.mark.parametrize("error", [cvxpy.SolverError, PanicException])
def test_a_failing_solver_is_survived(problem, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(cvxpy.Problem, "solve", fail)
    solution = mc.solve(problem, method="full")
    assert solution.info["solvers"] == ("SCS", "CLARABEL")
    errors = [run["error"] for run in solution.info["trace"] if run["stage"] == "conic"]
    assert len(errors) == 2 and all(error.__name__ in text for text in errors)
    assert solution.upper == pytest.approx(OPTIMUM, rel=1e-9)


@pytest.mark.parametrize("method", ["auto", "full"])
def test_a_fault_in_the_model_reaches_the_caller(problem, monkeypatch, method):
    monkeypatch.setattr(cvxpy, "vec", lambda M, order: M[0])
    with pytest.raises(ValueError, match="dimensions"):
        mc.solve(problem, method=method)


def test_an_error_in_progress_is_the_callers_own(problem):
    with pytest.raises(ZeroDivisionError):
        mc.solve(problem, progress=lambda text: 1 / (":" not in text))


def test_the_trace(problem):
    solution = mc.solve(problem, tol=1e-30)
    trace = solution.info["trace"]
    assert all(list(run) == ["stage", "seconds", "gap", "error"] for run in trace)
    assert trace[-1]["gap"] == pytest.approx(solution.gap / solution.upper)
    assert 0 < sum(run["seconds"] for run in trace) <= solution.info["seconds"]


def test_a_problem_of_cvxpy_is_named():
    with pytest.raises(mc.InputError, match=r"CVXPY.*constraints="):
        mc.solve(mc.to_cvxpy(mc.Problem([[0], [2]], [0, 0])).problem)


@pytest.mark.parametrize(
    ("d", "keywords"), [(25, {}), (2, {"loss": "logistic"}), (2, {"targets": 1}), (2, {"diagonal": True})]
)
def test_a_solver_that_will_not_run_is_reported(d, keywords):
    problem = mc.Problem(np.random.default_rng(0).normal(size=(6, d)), np.arange(6) % 2, **keywords)
    with pytest.warns(mc.MhtlWarning, match="CLARABEL is not used.*method='full'"):
        assert mc.solve(problem, solver="clarabel").info["solvers"] == ()


def test_data_far_too_wide_are_refused_at_once():
    with pytest.raises(mc.InputError, match="20,000 columns"):
        mc.from_rules(np.eye(10, 20_000), np.arange(10) % 2)


def test_a_status_is_not_evidence(problem, monkeypatch, only):
    only("conic")
    lie = backends.Answer("optimal", (np.eye(4), np.eye(4), np.ones(30 * 29 // 2), np.zeros(0)))
    monkeypatch.setattr(backends, "solve", lambda _: lie)
    with pytest.raises(mc.NotCertifiedError) as caught:
        mc.solve(problem, method="full")
    assert caught.value.solution.lower < OPTIMUM < caught.value.solution.upper


@pytest.mark.parametrize("start", [np.zeros((4, 4)), -np.eye(4), 1e30 * np.eye(4)])
def test_any_start_will_do(problem, start):
    assert mc.solve(problem, start=start).upper == pytest.approx(OPTIMUM, rel=1e-9)


def test_path(problem):
    lams, seen = [10, 1, 0.1, 0.01], []
    path = mc.solve_path(problem, lams, progress=seen.append)
    assert [solution.problem.lam for solution in path] == lams
    assert path[-1].upper == pytest.approx(OPTIMUM, rel=1e-9)
    assert [bool(solution.info["solvers"]) for solution in path] == [True, False, False, False]
    assert any("SCS" in text for text in seen)
    with pytest.raises(mc.InputError, match=r"lams\[1\]"):
        mc.solve_path(problem, [1, 0])


def test_threads_get_the_same_bits(problem):
    with ThreadPoolExecutor(3) as pool:
        assert len({solution.M.tobytes() for solution in pool.map(mc.solve, [problem] * 3)}) == 1


@pytest.mark.parametrize("penalty", ["squared", "norm"])
def test_certify_bounds_the_users_own_matrix(problem, checked, penalty):
    problem = problem.with_changes(penalty=penalty)
    optimum = mc.solve(problem)
    assert checked(mc.certify(problem, optimum.M)).meets(1e-5)
    poor = checked(mc.certify(problem, 1.3 * optimum.M))
    assert poor.upper == pytest.approx(problem.objective(1.3 * optimum.M), rel=1e-12)
    assert poor.lower == pytest.approx(optimum.lower, rel=1e-5)
    assert np.linalg.norm(poor.M - optimum.M) <= poor.radius + optimum.radius


def test_certify_takes_multipliers(problem):
    optimum = mc.solve(problem)
    assert mc.certify(problem, optimum.M, optimum.alpha).meets(1e-9)
    assert mc.certify(problem, optimum.M, np.array(optimum.alpha)).meets(1e-9)
    assert not mc.certify(problem, optimum.M, [(i, j, 0.5) for i, j, _ in optimum.alpha]).meets(1e-6)
    for alpha in (
        [(1, 0, 0.5)],
        [(0, 30, 0.5)],
        [(0, 1, 2)],
        [(0, 1, np.nan)],
        [(0, 1, 0), (0, 1, 1)],
        [0.5],
        3,
    ):
        with pytest.raises(mc.InputError, match="alpha"):
            mc.certify(problem, optimum.M, alpha)


def test_certify_clips_duals_that_are_just_out_of_range():
    """F* = 9/16 with α = 3/4, in closed form. The constraint does not bind."""
    problem = mc.Problem([[0], [2]], [0, 0], constraints=[([[1]], 5)])
    for given, clipped in (1 + 4e-11, 1), (1.02, 1), (-1e-12, 0):
        found = mc.certify(problem, [[0.25]], [(0, 1, given)], nu=[-1e-12])
        assert found.bounds == mc.certify(problem, [[0.25]], [(0, 1, clipped)], nu=[0]).bounds
        assert found.lower <= 9 / 16


def test_certify_needs_no_conic_solver():
    code = (
        "import sys, mhtl_cvx as mc; s = mc.certify(mc.Problem([[0], [2]], [0, 0]), [[0.3]]);"
        "print(round(s.lower, 9), 'cvxpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0.5625", "False"]


@pytest.mark.parametrize("method", ["auto", "full"])
def test_a_breakdown_of_floating_point_still_leaves_a_proof(checked, method):
    X, source = [[0, 1], [-1e100, -3]], np.full((2, 2), 1e100)
    problem = mc.Problem(X, [1, 0], source=source, margins=(1e100, 2e100))
    try:
        solution = mc.solve(problem, method=method, solver="CLARABEL")
    except mc.NotCertifiedError as error:
        solution = error.solution
    assert checked(solution).lower == 0  # The source meets the margin.
