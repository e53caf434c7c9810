"""What a stage hands on, before the driver or a later round can make up for a slip in it."""

from dataclasses import replace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Prover
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.solver import borrowing, completion, linalg
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.screening import band, growing
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation, Whole
from mhtl_cvx.solver.screening.working_set import narrowed
from mhtl_cvx.solver.stages import conic, guess, interior, newton, precise, source
from mhtl_cvx.solver.systems import Dense, Iterative
from mhtl_cvx.solver.systems.jacobian import Jacobian
from mhtl_cvx.solver.task import Request


@pytest.fixture(scope="module")
def optimum(iris30):
    """No factor is 1 here: rows repeat unevenly, the source is full, and the cone binds."""
    rows, matrix = np.r_[:30, :30:2, :30:3], np.diag([1.0, -0.5, 2, 1]) + 0.1
    X, y = iris30
    solution = mc.solve(mc.Problem(X[rows], y[rows], source=matrix, lam=0.03, margins=(0.5, 3)), tol=1e-12)
    assert solution.witness.alike and solution.rank == 3
    return solution


def task_for(problem, **options):
    request = Request(problem, **{"tol": 1e-9, **options})
    return Driver(request, Log()).task(budget=200)


def all_pairs(problem):
    return Whole.of(Choices(problem))


def points(events):
    return (event for event in events if isinstance(event, Point))


def true_gap(point):
    return replace(point, stated_gap=None).gap


def test_the_source_is_tried_only_if_it_meets_the_margins():
    problem = mc.Problem([[0], [0.25], [5]], [0, 0, 1], source=[[4.0]])
    assert source.may_be_optimal(problem)
    assert not source.may_be_optimal(problem.with_changes(margins=(0.1, 1000)))
    assert mc.Solution.prove(problem, next(source.run(task_for(problem)))).upper == 0


def test_a_thinned_sample_stands_for_all_pairs(optimum, monkeypatch):
    monkeypatch.setattr(band, "band_size", lambda _: 500)
    real, samples = guess.improve, []
    monkeypatch.setattr(guess, "improve", lambda *a, **k: samples.append(a[1]) or real(*a, **k))
    (point,) = guess.run(task_for(optimum.problem))
    assert len(samples[0]) < len(point.relaxation) / 3
    assert samples[0].rows.weight.sum() == pytest.approx(point.relaxation.rows.weight.sum(), rel=0.3)


def test_the_conic_answer_has_its_multipliers(optimum):
    events = conic.solve_model(task_for(optimum.problem, solver="CLARABEL"), all_pairs(optimum.problem), 1, 1)
    with pytest.raises(StopIteration) as end:
        while True:
            next(events)
    assert end.value.value.value == pytest.approx(optimum.upper, rel=1e-6)
    assert end.value.value.within(1e-5)


@pytest.mark.parametrize("count", [4, 40])
def test_the_dual_direction_solves_its_system(count):
    rng = np.random.default_rng(0)
    U, A, B = Differences.of_rows(rng.normal(size=(count, 4))), rng.uniform(0.1, 0.5, (4, 4)), rng.random(4)
    kernel, gradient = A + A.T, np.outer(B, B)
    T, _ = Dense.dual_direction(U, B, kernel, 3.0, gradient, lambda: None)
    assert T / kernel + 3 * U.scatter(U.distances(T)) == pytest.approx(-gradient, abs=1e-10)


def test_a_wide_direction_with_eigenvalues_of_exactly_0():
    rng, values = np.random.default_rng(0), np.r_[-1.0, np.zeros(50), np.ones(50)]
    U, gradient = Differences.of_rows(rng.normal(size=(9, 101)) / 10), np.eye(101)
    kernel = 1 / (1 + 1e4 * linalg.projection_slopes(values))
    T, _ = Iterative.dual_direction(U, values, kernel, 1e4, gradient, lambda: None)
    assert np.linalg.norm(T / kernel + 1e4 * U.scatter(U.distances(T)) + gradient) < 1


@pytest.mark.parametrize("lam", [0.03, 1e-4])
def test_the_interior_path_does_not_understate_its_gap(optimum, lam):
    for point in points(interior.run(task_for(optimum.problem.with_changes(lam=lam)))):
        assert true_gap(point) <= 2 * point.gap + 1e-9 * point.value
        if point.final:
            break
    assert point.final


def test_high_precision_first_offers_the_rank_and_its_own_Z(optimum):
    task = task_for(optimum.problem)
    point = next(points(precise._solve(task, all_pairs(optimum.problem).at(optimum.L))))
    assert (len(point.L), len(point.R)) == (3, 1)
    assert mc.Solution.prove(optimum.problem, point.exact).meets(1e-5)


@pytest.mark.parametrize("dense", [False, True])
def test_one_newton_step_squares_the_error(optimum, dense):
    problem, witness, rng = optimum.problem, optimum.witness, np.random.default_rng(0)
    relaxation = ExactRelaxation.of(problem, witness)
    alpha = newton._snapped(relaxation, witness)
    assert alpha[relaxation.row_of] == pytest.approx(witness.alpha.floats(), abs=1e-6)
    free = (alpha > 0) & (alpha < 1)
    linear = Jacobian(relaxation, witness, free, 1e-11, Choices(problem).coordinates if dense else None)
    L, R = (F + Dyadic.of(1e-6 * rng.normal(size=F.shape)) for F in linear.factors(np.diag(linear.root)))
    before, _ = newton._residuals(relaxation, L, R, Dyadic.of(alpha), free)
    moved = (x + step for x, step in zip((L, R, Dyadic.of(alpha)), linear.correction(before), strict=True))
    after, _ = newton._residuals(relaxation, *moved, free)
    for old, new in zip(before, after, strict=True):
        assert np.linalg.norm(new.floats()) < 1e-3 * np.linalg.norm(old.floats())


def test_a_turned_sign_outside_the_band_is_seen_and_no_other(optimum):
    task = task_for(optimum.problem)
    narrow = band.band_around(task.choices, optimum.L, 60, lambda: None)
    assert not narrow.holds_every_term
    assert not growing._turns_slopes_outside(task, narrow.at(optimum.L))
    assert growing._turns_slopes_outside(task, narrow.at(2 * optimum.L))


def test_a_pair_whose_sign_turned_is_open_in_the_next_round(optimum, monkeypatch):
    whole, given = all_pairs(optimum.problem), []
    turned = whole.slopes(optimum.L) != whole.slopes(1.1 * optimum.L)
    monkeypatch.setattr(Relaxation, "nearest", lambda *_: ~turned)

    def method(start):
        given.append(len(start.relaxation))
        yield replace(start.relaxation.at(1.1 * optimum.L), final=True)

    events = growing.solve_growing(task_for(optimum.problem), method, whole.at(optimum.L), 1)
    assert [point.final for point in points(events)] == [False, True]
    assert given == [len(whole) - turned.sum(), len(whole)]


def test_a_working_set_of_a_working_set_lifts_to_the_held_terms(optimum):
    whole = all_pairs(optimum.problem)
    first = narrowed(whole, np.arange(len(whole)) % 2 == 0, whole.slopes(optimum.L))
    second = narrowed(first, np.arange(len(first)) % 3 == 0, first.slopes(optimum.L))
    lifted = second.at(optimum.L).lifted()
    assert lifted.relaxation is whole and np.array_equal(lifted.alpha, whole.slopes(optimum.L))
    assert second.at(optimum.L).value == pytest.approx(optimum.upper, rel=1e-12)


def test_the_best_metric_between_two(optimum):
    L = growing.best_between(optimum.problem, 0.5 * optimum.L, all_pairs(optimum.problem).at(2 * optimum.L))
    assert optimum.problem.objective(L.T @ L) == pytest.approx(optimum.upper, rel=0.05)


def completions(problem, witness, tol):
    prover = Prover(problem, witness)
    own = prover.solution(witness.R)
    others = completion.completions(prover.sums, own, tol, Choices(problem))
    return [own, *(prover.solution(*other) for other in others)]


def test_a_missing_Z_is_found(optimum):
    own, found = completions(optimum.problem, replace(optimum.witness, R=optimum.witness.R[:0]), 1e-9)
    assert found.meets(1e-9) and not own.meets(1e-3)


def test_a_poor_Z_is_repaired_and_every_proof_is_of_its_own_witness(optimum):
    """M = 0 is optimal here, so Z is positive definite and can take in the whole gradient."""
    problem = optimum.problem.with_changes(source=-np.eye(4), lam=100)
    zero = Choices(problem).witness_of_metric(np.zeros((1, 4)))
    proofs = completions(problem, replace(zero, R=Dyadic.of(14 * np.eye(4))), 1e-40)
    assert proofs[-1].meets(1e-40) and not proofs[0].meets(1e-9)
    for proof in proofs:
        assert mc.Solution.prove(problem, proof.witness).bounds == proof.bounds


@pytest.mark.parametrize("factor", [0.5, 1.3])
def test_borrowed_multipliers_keep_their_lower_bound(optimum, factor):
    L = Dyadic.of(factor * optimum.L)
    borrowed = borrowing.with_multipliers_of(Choices(optimum.problem), L, optimum)
    assert mc.Solution.prove(optimum.problem, borrowed).exact_lower == optimum.exact_lower
