"""Each stage with no fallback behind it, against optima that an independent prototype enclosed."""

import itertools

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.solver import lagrangian, mehrotra, path, plan, precise_path, systems
from mhtl_cvx.solver.screening import band, policy
from mhtl_cvx.solver.stages import conic, dual, newton, precise, warm
from mhtl_cvx.solver.systems import dense, multipliers

GRID = np.array(list(itertools.product(range(1, 6), repeat=4)))[::5]


@pytest.fixture(params=["rank 3", "indefinite", "repeated rows", "grid"])
def known(request, iris30):
    X, y = iris30
    return {
        "rank 3": (mc.Problem(X, y, lam=0.01), 0.0488051177469),
        "indefinite": (mc.Problem(X, y, source=np.diag([1, -1, 1, -1])), 2.14329558678),
        "repeated rows": (mc.Problem(np.tile(X, (3, 1)), np.tile(y, 3), lam=0.01), 0.0488051177469),
        "grid": (
            mc.Problem(GRID, np.sign(GRID[:, 0] * GRID[:, 1] - GRID[:, 2] * GRID[:, 3]), margins=(2, 10)),
            3.9058888125,
        ),
    }[request.param]


def assert_solves(known, tol=1e-9, **options):
    problem, optimum = known
    solution = mc.solve(problem, tol=tol, **options)
    assert solution.upper == pytest.approx(optimum, rel=max(tol, 1e-10))
    assert [run["error"] for run in solution.info["trace"] if run["error"]] == []
    return solution


def reached(problem, **options):
    try:
        return mc.solve(problem, **options)
    except mc.NotCertifiedError as error:
        return error.solution


def test_the_source(only, iris30):
    only("source")
    assert mc.solve(mc.Problem([[0], [0.5], [5]], [0, 0, 1])).upper == 0
    problem = mc.Problem(*iris30, lam=100, penalty="norm")
    assert mc.solve(problem).upper == pytest.approx(problem.loss(np.eye(4)))


@pytest.mark.parametrize("size", [30_000, 150])
def test_the_guess(only, known, monkeypatch, size):
    only("guess")
    monkeypatch.setattr(band, "band_size", lambda _: size)
    assert reached(known[0]).upper == pytest.approx(known[1], rel=0.03)


@pytest.mark.parametrize("solver", ["SCS", "CLARABEL"])
def test_the_full_model(only, iris30, solver):
    only(conic.rough, conic.accurate)
    problem = mc.Problem(*iris30, lam=0.01, margins=(1, 2))
    assert_solves((problem, 0.0488051177469), 1e-4, method="full", solver=solver)
    assert mc.solve(problem.with_changes(penalty="norm"), method="full", solver=solver, tol=1e-4).lower > 0


@pytest.mark.parametrize("solver", ["SCS", "CLARABEL"])
def test_the_reduced_model(only, known, monkeypatch, solver):
    only("guess", conic.on_few_terms)
    real, linear_terms = conic.solve_model, []
    monkeypatch.setattr(conic, "solve_model", lambda *a: linear_terms.append(a[1].G) or real(*a))
    solution = reached(known[0], solver=solver)
    assert solution.meets(1e-3) and solution.upper == pytest.approx(known[1], rel=1e-3)
    assert np.linalg.norm(linear_terms[0]) > 0.01


@pytest.mark.parametrize("variant", ["direct", "conjugate gradients", "few open pairs"])
def test_the_dual_method(only, known, monkeypatch, variant):
    only("guess", "dual method")
    if variant == "conjugate gradients":
        monkeypatch.setattr(dense, "LIKELY_CG_STEPS", 0)
        monkeypatch.setattr(lagrangian, "STEP_WORK", 1e6)
    if variant == "few open pairs":
        monkeypatch.setattr(dual, "working_size", lambda _: 12)
        monkeypatch.setattr(lagrangian, "STEP_WORK", 1e5)
    assert_solves(known, 1e-12)


@pytest.mark.parametrize("source", [np.eye(4), np.diag([1, -1, 1, -1])])
@pytest.mark.parametrize("copies", [1, 2])
def test_the_active_set_method(only, iris30, monkeypatch, source, copies):
    before = mc.Problem(np.tile(iris30[0], (copies, 1)), np.tile(iris30[1], copies), source=source, lam=0.2)
    problem, start = before.replace(3, iris30[0][20], 0), mc.solve(before)
    optimum, steps, real = mc.solve(problem), [], warm._best_in_box
    assert np.linalg.norm(optimum.M - start.M) > 0.01
    only("guess", "active set")
    monkeypatch.setattr(warm, "_best_in_box", lambda *a: steps.append(1) or real(*a))
    assert_solves((problem, optimum.upper), 1e-12, start=start)
    assert 0 < len(steps) <= 8


def test_the_active_set_method_hands_over_from_a_far_start(known, monkeypatch):
    monkeypatch.setattr(warm, "ENTERING", 1)
    assert assert_solves(known, start=100 * np.eye(4)).info["stages"][:3] == (
        "guess",
        "active set",
        "dual method",
    )


def test_a_band_that_misses_open_pairs_is_widened(only, known, monkeypatch):
    only("guess", "dual method")
    monkeypatch.setattr(band, "band_size", lambda _: 20)
    monkeypatch.setattr(lagrangian, "STEP_WORK", 1e5)
    assert_solves(known)


def test_a_dual_method_that_is_not_converging_hands_over_early(only, iris30, monkeypatch):
    only("guess", "dual method")
    steps = []
    monkeypatch.setattr(lagrangian.Lagrangian, "_line_search", lambda _, state, *__: steps.append(1) or state)
    assert not reached(mc.Problem(iris30[0] * 1e3, iris30[1], lam=1e-6)).meets(0.1)
    assert 0 < len(steps) < 30


@pytest.mark.parametrize("variant", ["all pairs", "a band", "careful"])
def test_the_interior_point_method(only, known, monkeypatch, variant):
    only("guess", "interior point") if variant == "a band" else only("interior point")
    monkeypatch.setattr(policy, "MOST_HELD", 400 if variant == "a band" else 10**6)
    monkeypatch.setattr(path, "INEXACT", -1 if variant == "careful" else np.inf)
    real, steps = mehrotra.Iterate.step, []
    monkeypatch.setattr(mehrotra.Iterate, "step", lambda *a: steps.append(1) or real(*a))
    solution = assert_solves(known)
    assert len(solution.witness.keys) < len(known[0].terms) / 10  # The crossover worked.
    assert variant == "a band" or len(steps) <= 20


@pytest.mark.parametrize("stage", ["dual method", "interior point"])
@pytest.mark.parametrize("factored", [0, 10, 6000])
def test_the_methods_for_wide_problems(only, known, monkeypatch, stage, factored):
    only("guess", stage)
    monkeypatch.setattr(systems, "FACTORED_COLUMNS", 1)
    monkeypatch.setattr(plan, "reducible", lambda _: False)
    monkeypatch.setattr(multipliers, "MOST_FACTORED", factored)
    monkeypatch.setattr(Differences, "newton_matrix", None)
    assert_solves(known)


def test_a_tiny_lam_needs_only_doubles(only, iris30):
    """The gradient's rounding alone would cost the whole bound here, unless Z takes it in."""
    only("interior point")
    solution = assert_solves(
        (mc.Problem(iris30[0] * 1e6, iris30[1], source=np.zeros((4, 4))), 0.0202715946), 1e-8
    )
    assert solution.rank == 3


@pytest.mark.parametrize("stage", [newton.quick, newton.dense])
def test_exact_newton(only, known, stage):
    only("guess", "dual method", stage, force=True)
    assert_solves(known, 1e-60)


@pytest.mark.parametrize("tol", [1e-9, 1e-40])
def test_high_precision(only, known, monkeypatch, tol):
    only("guess", "high precision")
    monkeypatch.setattr(newton, "refine", lambda *_, **__: iter(()))
    assert_solves(known, tol)


HUGE_TRIANGLE = mc.Problem(np.array([[0, 0], [0, 1], [2, 1]]) * 1e45, [0, 1, 0])
"""The similar pair's distance must all but vanish, so M* projects on the direction across it, and F* ≈ 1."""


def test_high_precision_takes_more_bits_once_its_steps_are_inexact():
    solution = mc.solve(HUGE_TRIANGLE)
    assert np.linalg.norm(solution.M - [[0.2, -0.4], [-0.4, 0.8]]) <= solution.radius + 1e-15 < 1e-4


def test_high_precision_gives_up_on_steps_that_gain_nothing(monkeypatch):
    monkeypatch.setattr(precise_path, "BITS_PER_BIT", 1.0)
    monkeypatch.setattr(precise_path, "MOST_BITS_PER_BIT", 1.0)
    phrases = []
    with pytest.raises(mc.NotCertifiedError, match="every stage has run"):
        mc.solve(HUGE_TRIANGLE, progress=phrases.append)
    assert len(phrases) < next(step.budget for step in plan.PLAN if step.stage is precise.run)


def test_the_norm_through_squared_problems(only, known, monkeypatch):
    """The squared problem's optimum is that of the norm with λ = 2λ′‖M* − M_S‖."""
    problem, squared = known[0], mc.solve(known[0])
    shift = np.linalg.norm(squared.M - problem.source)
    monkeypatch.setattr(plan, "PLAN", [step for step in plan.PLAN if step.when is not plan.nothing_quicker])
    solution = mc.solve(problem.with_changes(penalty="norm", lam=2 * problem.lam * shift))
    assert solution.upper == pytest.approx(known[1] + problem.lam * shift**2, rel=2e-6)
    assert [run["stage"] for run in solution.info["trace"]].count("guess") <= 12
