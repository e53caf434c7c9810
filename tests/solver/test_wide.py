"""More columns than rows: the reduction to the span of the data, and the methods for any other source."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.solver import linalg, plan
from mhtl_cvx.solver.data_span import DataSpan
from mhtl_cvx.solver.systems import Iterative, multipliers

N, D = 14, 104
FULL_ROUTE = "guess", "dual method", "interior point", "squared problems"


def data(seed=0, n=N, d=D):
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    return rng.normal(size=(n, d)) + rng.normal(size=(3, d))[y] / 3 + 5, y


def gram(rows, d=D):
    A = np.random.default_rng(1).normal(size=(rows, d))
    return A.T @ A / rows


def only_in_the_subspace(step):
    """A condition that leaves a wide problem no stage but `subspace`."""
    return lambda task: (step.name == "subspace" or task.problem.d < D) and step.when(task)


def stages(solution):
    assert [run["error"] for run in solution.info["trace"] if run["error"]] == []
    return solution.info["stages"]


def assert_agree(one, other):
    assert one.exact_lower <= other.exact_upper and other.exact_lower <= one.exact_upper
    assert np.linalg.norm(one.M - other.M) <= one.radius + other.radius


REDUCIBLE = {
    "identity": ({}, 13),
    "zero": ({"source": "zero"}, 13),
    "Mahalanobis": ({"source": "mahalanobis"}, 13),
    "low rank": ({"source": gram(5)}, 18),
    "identity and low rank": ({"source": 0.3 * np.eye(D) + gram(5)}, 18),
    "indefinite": ({"source": np.eye(D) - gram(5), "lam": 0.1, "margins": (50, 300)}, 18),
    "a near margin of 0": ({"margins": (0, 300), "lam": 0.01}, 13),
    "squared hinge": ({"loss": "squared_hinge"}, 13),
    "smooth hinge": ({"loss": "smooth_hinge", "weights": (2, 1)}, 13),
    "logistic": ({"loss": "logistic"}, 13),
    "a list": ({"pairs": np.random.default_rng(0).integers(N, size=(40, 2))}, 13),
    "the norm": ({"penalty": "norm", "lam": 5.0}, 13),
}


@pytest.mark.filterwarnings("ignore:The covariance of X is singular")
@pytest.mark.parametrize("name", REDUCIBLE)
def test_the_reduced_and_the_full_route_agree(name, only):
    options, size = REDUCIBLE[name]
    problem = mc.from_rules(*data(), **options)
    reduced = mc.solve(problem)
    assert len(DataSpan.of(problem).inside) == size and "reduction" in stages(reduced)
    assert reduced.problem is problem and reduced.upper == pytest.approx(problem.objective(reduced.M))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DataSpan, "of", lambda _: DataSpan(np.eye(D), np.empty((0, D)), 0.0))
        only(*FULL_ROUTE)
        assert_agree(reduced, mc.solve(problem))


def test_a_stored_solution_as_the_source_is_reduced(checked):
    learned = checked(mc.solve(mc.from_rules(*data())))
    problem = mc.from_rules(*data(1), source=learned, beta=0.7)
    assert len(DataSpan.of(problem).inside) == N - 1 + np.linalg.matrix_rank(learned.M - np.eye(D), 1e-13)
    assert "reduction" in stages(mc.solve(problem, start=learned))
    assert len(DataSpan.of(mc.from_rules(*data(), source=learned, lam=1.0)).inside) == N - 1


def test_repeated_rows_and_rows_of_low_rank(checked):
    X, y = data(n=40, d=4)
    X = np.tile(X @ np.random.default_rng(0).normal(size=(4, D)), (2, 1))
    problem = mc.from_rules(X, np.tile(y, 2), source="zero")
    assert len(DataSpan.of(problem).inside) == 4
    assert checked(mc.solve(problem)).meets(1e-9)
    same = mc.solve(mc.Problem(np.ones((3, D)), [0, 0, 1]))
    assert same.upper == pytest.approx(8 / 9) and pytest.approx(np.eye(D)) == same.M


def test_a_narrow_problem_with_few_rows_is_reduced_unless_doubles_are_too_few():
    problem = mc.from_rules(*data(d=40))
    reduced, precise = mc.solve(problem), mc.solve(problem, tol=1e-30)
    assert "reduction" in stages(reduced) and "reduction" not in stages(precise)
    assert_agree(reduced, precise)


def test_a_wrong_span_proves_only_what_is_true(monkeypatch):
    problem = mc.from_rules(*data())
    optimum, span = mc.solve(problem), DataSpan.of(problem)
    wrong = replace(span, inside=span.inside[:-1], outside=np.vstack([span.inside[-1:], span.outside]))
    monkeypatch.setattr(DataSpan, "of", lambda _: wrong)
    with pytest.raises(mc.NotCertifiedError) as caught:
        mc.solve(problem)
    assert_agree(caught.value.solution, optimum)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "smooth_hinge", "logistic"])
def test_each_method_by_itself_on_a_source_of_full_rank(loss):
    problem, found = mc.from_rules(*data(), source=gram(2 * D), loss=loss), []
    for stage in "dual method", "interior point":
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plan, "PLAN", [s for s in plan.PLAN if s.name in ("guess", stage)])
            found.append(mc.solve(problem))
        assert stages(found[-1]) == ("guess", stage)
    assert_agree(*found)


@pytest.mark.parametrize("listed", [False, True])
def test_a_subspace_gives_a_close_start(monkeypatch, listed):
    X, y = data(n=6)
    pairs = np.random.default_rng(0).integers(12, size=(50, 2)) if listed else None
    problem = mc.from_rules(
        np.tile(X, (2, 1)), np.tile(y, 2), source=gram(2 * D), pairs=pairs, margins=(50, 300), lam=0.01
    )
    optimum = mc.solve(problem)
    assert stages(optimum)[0] == "subspace" and optimum.rank < D and len(optimum.alpha) > 0
    monkeypatch.setattr(plan, "PLAN", [step._replace(when=only_in_the_subspace(step)) for step in plan.PLAN])
    with pytest.raises(mc.NotCertifiedError) as caught:
        mc.solve(problem, tol=1e-15)
    assert caught.value.solution.meets(1e-2)
    assert_agree(caught.value.solution, optimum)


def test_the_interior_point_method_with_no_pair_left_open(only):
    only("interior point")
    problem = mc.Problem(data()[0][:2], [0, 1], source=gram(2 * D), margins=(0, 1e4), lam=1e3)
    length = np.sum(np.diff(problem.X, axis=0) ** 2)  # M* = M_S + w d dᵀ/(2λ), with w = 1/2.
    assert mc.solve(problem).upper == pytest.approx(problem.loss(problem.source) - length**2 / 16e3, rel=1e-9)


def test_neither_the_rows_nor_a_matrix_of_order_d_squared_are_held():
    """The rows d_p would take 26 MiB, and the Newton matrix 227."""
    problem = mc.from_rules(*data(n=256), source=gram(2 * D))
    mc.solve(mc.Problem([[0], [2]], [0, 0]))
    tracemalloc.start()
    mc.solve(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * 2**20


@pytest.mark.parametrize("source", ["identity", gram(2 * D)])
def test_a_tolerance_out_of_reach_is_reported_with_the_bounds(source):
    with pytest.raises(mc.NotCertifiedError, match=r"more than 100 columns.*tol=1e-12") as caught:
        mc.solve(mc.from_rules(*data(), source=source), tol=1e-40)
    assert caught.value.solution.meets(1e-12)


@pytest.mark.parametrize("source", ["identity", gram(2 * D)])
def test_no_time_and_someone_elses_answer(source):
    problem = mc.from_rules(*data(), source=source)
    optimum = mc.solve(problem)
    with pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(problem, time_limit=1e-9)
    assert_agree(caught.value.solution, optimum)
    assert mc.certify(problem, optimum.M).meets(1e-8)
    assert mc.certify(problem, 1.1 * optimum.M).lower == pytest.approx(optimum.lower, rel=1e-8)


def test_a_wide_factor_keeps_its_small_columns():
    F = np.random.default_rng(0).normal(size=(120, D)) * np.logspace(-20, 20, D)
    short, sizes = Iterative.witness_factor(F).floats(), np.linalg.norm(F, axis=0)
    assert short.shape == (D, D) and not np.tril(short, -1).any()
    assert (short.T @ short - F.T @ F) / np.outer(sizes, sizes) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("kind", [multipliers.System, multipliers.ThinSystem])
@pytest.mark.parametrize("n, pairs, split", [(8, 25, 0), (8, 25, 3), (8, 25, 10), (40, 60, 4), (900, 50, 12)])
def test_the_system_of_the_multipliers(kind, n, pairs, split):
    rng = np.random.default_rng(0)
    U = Differences(rng.normal(size=(n, 12)), *rng.integers(n, size=(2, pairs))).scaled(
        rng.uniform(1, 9, pairs)
    )
    values = np.sort(10 ** rng.uniform(-4, 4, 12) * np.where(np.arange(12) < split, -1, 1))
    kernel, ridge, D = (
        1 / (1 + 1e3 * linalg.projection_slopes(values)),
        rng.uniform(1e-4, 1e-3, pairs),
        U.rows(),
    )
    matrix = np.einsum("pa,pb,ab,qa,qb->pq", D, D, kernel, D, D, optimize=True) + np.diag(ridge)
    system, right = kind(U, kernel, split, ridge, lambda: None), rng.normal(size=pairs)
    assert matrix @ system.solve(right, 1e-7, 100) == pytest.approx(right, abs=1e-6)
    ratios = np.linalg.eigvals([system._precondition(column) for column in matrix]).real
    assert ratios.min() > 1 / multipliers.BIN and ratios.max() < multipliers.BIN
