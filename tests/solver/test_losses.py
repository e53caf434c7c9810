"""Other losses, lists of pairs and weights, against optima that an independent prototype enclosed."""

import numpy as np
import pytest

import mhtl_cvx as mc
from benchmarks.generator import generate
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.solver.screening import band, policy

CHAIN = [(i, (7 * i + 3) % 30) for i in range(30)] + [(i, (i + 1) % 30) for i in range(30)] + [(0, 1), (4, 4)]
KNOWN = [
    ({"loss": "squared_hinge"}, 0.0444542513150, 4),
    ({"loss": "smooth_hinge", "smoothing": 0.3}, 0.0409707144566, 4),
    ({"loss": "logistic"}, 0.219526078396, 3),
    ({"loss": "logistic", "smoothing": 0.05, "lam": 1}, 0.160809252484, 4),
    ({"weights": (1 / 270, 1 / 600)}, 0.045898371975, 4),
    ({"pairs": CHAIN}, 0.033836279727, 4),
    ({"pairs": CHAIN, "loss": "squared_hinge", "weights": 1 + np.arange(62) % 3, "lam": 1}, 5.77131616036, 3),
]


@pytest.fixture(params=KNOWN, ids=lambda case: str(case[1]))
def known(request, iris30):
    options, optimum, rank = request.param
    return mc.Problem(*iris30, **{"lam": 0.01} | options), optimum, rank


def test_the_optima(known, checked):
    problem, optimum, rank = known
    solution = checked(mc.solve(problem, tol=1e-12))
    assert solution.upper == pytest.approx(optimum, rel=3e-11) and solution.rank == rank
    assert problem.objective(solution.M) == pytest.approx(optimum, rel=3e-11)
    assert not (problem.loss_function.smooth and solution.alpha)


@pytest.mark.parametrize(
    ("stage", "tol"),
    [("conic", 1e-4), ("dual method", 1e-12), ("interior point", 1e-10), ("high precision", 1e-20)],
)
def test_each_stage_alone(known, only, stage, tol):
    only("guess", stage)
    solution = mc.solve(known[0], tol=tol, method="full" if stage == "conic" else "auto")
    assert solution.upper == pytest.approx(known[1], rel=max(tol, 3e-11))


@pytest.mark.parametrize("stage", ["dual method", "interior point"])
def test_more_pairs_than_are_held(known, only, monkeypatch, stage):
    only("guess", stage)
    monkeypatch.setattr(policy, "MOST_HELD", len(known[0].terms) - 1)
    monkeypatch.setattr("mhtl_cvx.solver.lagrangian.STEP_WORK", 1e5)
    monkeypatch.setattr(band, "band_size", lambda _: len(known[0].terms) // 2)
    assert mc.solve(known[0]).upper == pytest.approx(known[1], rel=1e-9)


def test_the_model(known):
    model = mc.to_cvxpy(known[0])
    assert model.problem.solve("CLARABEL") == pytest.approx(known[1], rel=1e-6)
    assert (model.slack is None) == (known[0].loss_name == "logistic")


def test_certify(known, checked):
    problem, optimum, _ = known
    solution = mc.solve(problem)
    assert mc.certify(problem, solution.M, solution.alpha).meets(1e-9)
    poor = checked(mc.certify(problem, 1.3 * solution.M))
    assert poor.lower == pytest.approx(optimum, rel=1e-8)
    assert poor.upper == pytest.approx(problem.objective(1.3 * solution.M))
    key = (0, 1) if problem.pairs is None else (0,)
    for row in (*key, -0.1), (*key, np.inf), (*key, 1, 0.5), (*key[:-1], 62, 0.5):
        with pytest.raises(mc.InputError, match=r"alpha\[0\]"):
            mc.certify(problem, solution.M, [row])


def test_the_norm(known, checked):
    problem, optimum, _ = known
    shift = np.linalg.norm(mc.solve(problem).M - problem.source)
    solution = checked(mc.solve(problem.with_changes(penalty="norm", lam=2 * problem.lam * shift)))
    assert solution.upper == pytest.approx(optimum + problem.lam * shift**2, rel=2e-6)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_a_list_of_all_pairs_is_the_default_problem(wine_standardised, loss):
    problem = mc.Problem(*(part[:160:5] for part in wine_standardised), margins=(9, 30), lam=0.1, loss=loss)
    listed = problem.with_changes(pairs=np.column_stack(np.triu_indices(32, 1)), weights=2 / 32**2)
    one, other = (mc.solve(p, tol=1e-40 if loss == "hinge" else 1e-12) for p in (problem, listed))
    assert 0 < max(one.exact_lower, other.exact_lower) <= min(one.exact_upper, other.exact_upper)


@pytest.mark.parametrize(("loss", "most"), [("smooth_hinge", -0.5), ("logistic", np.log(2))])
@pytest.mark.parametrize("h", [1e-1, 1e-3, 1e-5, 1e-7])
def test_a_smoothed_hinge_approaches_the_hinge(iris30, loss, most, h):
    solution = mc.solve(mc.Problem(*iris30, lam=0.01, loss=loss, smoothing=h))
    assert 0 < (solution.upper - 0.0488051177469) / (most * h) < 1


def test_the_hinge_reaches_any_tolerance_with_a_list_and_weights(iris30, checked):
    weights = np.random.default_rng(0).random(62).round(1)
    assert checked(mc.solve(mc.Problem(*iris30, lam=0.01, pairs=CHAIN, weights=weights), tol=1e-100)).meets(
        1e-100
    )


@pytest.mark.parametrize("seed", range(25))
def test_generated_problems(seed, checked):
    assert checked(mc.solve(generate(seed, general=True)[0])).meets(1e-9)


def test_a_smoothing_whose_inverse_overflows(iris30):
    problem = mc.Problem(*iris30, lam=0.01, loss="logistic", smoothing=1e-310)
    try:
        solution = mc.solve(problem, method="full", time_limit=0.5)
    except mc.NotCertifiedError as error:
        solution = error.solution
    assert solution.lower <= 0.048805117747 and solution.upper >= 0.048805117746


def test_the_logistic_loss_says_where_it_stops(iris30):
    with pytest.raises(mc.NotCertifiedError, match="every stage has run") as caught:
        mc.solve(mc.Problem(iris30[0][::3], iris30[1][::3], lam=0.01, loss="logistic"), tol=1e-100)
    assert caught.value.solution.meets(1e-45)
