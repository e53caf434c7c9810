import dataclasses
import math
from fractions import Fraction

import flint
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris

import mhtl_cvx as mc
from examples import transfer
from mhtl_cvx.report.sources import describe, describe_bound, plot, plot_points
from mhtl_cvx.sources import compare_sources, theorem5

X, y = (part[::5] for part in load_iris(return_X_y=True))
PETALS, SEPAL_WIDTH = np.diag([0.0, 0, 1, 1]), np.diag([0.0, 1, 0, 0])


@pytest.fixture(scope="module")
def comparison():
    return compare_sources(X, y, {"sepal width": SEPAL_WIDTH, "petals": PETALS, "none": "zero"}, shared=True)


@pytest.fixture(scope="module")
def two_points():
    return mc.solve(mc.Problem([[0], [2]], [0, 0]))


def test_the_curve_is_the_definition_and_beta_its_minimum(comparison):
    review = comparison["petals"]
    problem = review.solution.problem
    expected = [
        math.sqrt(problem.loss(beta * PETALS) / problem.lam) + beta * math.sqrt(2) for beta in review.betas
    ]
    assert review.curve == pytest.approx(expected)
    assert 0 < review.beta == review.betas[np.argmin(expected)] < review.betas[-1]
    assert review.bound.complexity == pytest.approx(min(expected))
    assert review.unweighted == pytest.approx(math.sqrt(problem.loss(PETALS) / problem.lam) + math.sqrt(2))


def test_the_informative_source_is_best(comparison):
    assert comparison.best.name == "petals"
    assert describe(comparison).endswith("least C is petals.")
    assert [review.discarded for review in comparison] == [True, False, False]
    assert describe(comparison).count("discards this source") == 1
    assert set(comparison["petals"].bound.from_sample) == {"k", "beta", "lam", "margins"}


def test_sources_with_their_own_rules_match_the_estimator_and_are_not_ranked():
    comparison = compare_sources(X, y, ["identity", PETALS])
    assert comparison["source 2"].beta == mc.MHTL(source=PETALS).fit(X, y).beta_
    assert comparison.best is None
    assert "cannot be compared" in describe(comparison)


def test_no_source_is_best_when_all_are_discarded():
    comparison = compare_sources(X, y, ["identity", PETALS], lam=1e6, margins=(1, 2))
    assert comparison.best is None
    assert "0 for every source" in describe(comparison)


@pytest.mark.parametrize("source", ["identity", PETALS, PETALS.tolist(), [PETALS.tolist()]])
def test_one_source(source):
    assert len(compare_sources(X, y, source).reviews) == 1


def test_the_bound_in_closed_form(two_points):
    # n = 2, k = 4, λ = 1, σ = 2, M* = ¼ with no loss, and L_T(M_S) = 3/2.
    bound = theorem5(two_points, delta=0.1)
    m = 8 * (math.sqrt(1.5) + 1)
    assert (bound.k, bound.K, bound.sigma, bound.fast_term) == (4, 64, 2, 64)
    assert bound.m == pytest.approx(m)
    assert bound.value == pytest.approx(64 + (128 + 8 + 2 * m) * math.sqrt(math.log(20) / 4))
    assert (bound.trivial, bound.vacuous, bound.from_sample) == (2, True, ("k",))
    assert "is vacuous" in describe_bound(bound)
    assert "no guarantee" in describe_bound(bound)


def test_the_bound_is_rounded_up_and_allows_for_an_inexact_solution():
    problem = mc.Problem([[0], [1]], [0, 1], source=[[0.0]], lam=1)
    # F(m) = ½(2 − m) + m², so M* = ¼ and L_T(M*) = 7/8. The candidate M = 1 has a smaller loss.
    assert theorem5(mc.certify(problem, [[1.0]])).loss >= 7 / 8
    solution = mc.solve(problem)
    with flint.ctx.workprec(200):
        for delta in np.linspace(0.01, 0.9, 20).tolist():
            exact = (8 + 8 + 4) * ((2 / flint.arb(delta)).log() / 4).sqrt()
            slow = theorem5(solution, delta=delta).slow_term
            assert math.nextafter(slow, 0) < exact < slow


def test_a_bound_that_says_something():
    rows = np.tile([[0.0], [1.0]], (300, 1))
    problem = mc.Problem(rows, rows.ravel(), source=[[1.0]], lam=100, margins=(0, 1))
    bound = theorem5(mc.solve(problem), k=1)
    assert not bound.vacuous
    assert bound.value == pytest.approx(0.08 / 600 + (0.08 + 4 + 4) * math.sqrt(math.log(40) / 1200))
    assert "is not vacuous" in describe_bound(bound)
    assert "no guarantee" not in describe_bound(bound)


def test_a_printed_bound_is_rounded_up(two_points):
    bound = theorem5(two_points)
    assert "L_D(M*) ≤ 1.001\n" in describe_bound(dataclasses.replace(bound, value=1.00001))
    assert "L_D(M*) ≤ ∞\n" in describe_bound(dataclasses.replace(bound, value=math.inf))


def test_k_computed_in_floats_is_accepted_and_never_lowers_the_bound(comparison):
    review = comparison["petals"]
    k = pdist(X, "sqeuclidean").max() * (1 - 1e-15)
    assert theorem5(review.solution, k=k).value == review.bound.value
    assert Fraction(theorem5(review.solution, k=2 * k).k) == 2 * k


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda solution: theorem5(solution, k=3.9), "squared distance 4"),
        (lambda solution: theorem5(solution, delta=1), "below 1"),
        (lambda solution: theorem5(solution, delta=0), "above 0"),
        (lambda solution: theorem5(solution.M), "solution_"),
        (lambda s: theorem5(mc.certify(s.problem.with_changes(penalty="norm"), s.M)), "squared penalty"),
        (lambda s: theorem5(mc.certify(s.problem.with_changes(source=[[-1]]), s.M)), "semidefinite"),
        (lambda _: compare_sources(X, y, []), "empty"),
        (lambda _: compare_sources(X, y, ["zero", "zero"]), "repeats"),
        (lambda _: compare_sources(X, y, {"small": np.eye(2)}), "'small'.*4×4"),
        (lambda _: plot_points({"short": X[:5]}, y), "one row for each"),
    ],
)
def test_bad_input(two_points, call, message):
    with pytest.raises(mc.InputError, match=message):
        call(two_points)


def test_the_plot_shows_each_curve_and_its_minimum(comparison, tmp_path):
    figure = plot(comparison, path=tmp_path / "curves.png")
    for axes, review in zip(figure.axes, comparison, strict=True):
        betas, values = axes.lines[0].get_data()
        assert len(betas) > 50
        assert np.array_equal(values, review.curve[: len(betas)])
        assert axes.lines[1].get_xdata() == [review.beta]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(mc.InputError, match="format"):
        plot(comparison, path=tmp_path / "curves.txt")


def test_names_stay_text(tmp_path):
    name = "$\\nosuch$ \x1b[31m"
    comparison = compare_sources(X, y, {name: "identity"})
    assert "\x1b" not in describe(comparison)
    assert "nosuch" in plot(comparison, path=tmp_path / "a.svg").axes[0].get_title()
    figure = plot_points({name: X[:, :1]}, np.array([name, "_b", "c"])[y], path=tmp_path / "b.svg")
    assert len(figure.legends[0].get_texts()) == 3


def test_the_transfer_example(tmp_path, capsys):
    scores = transfer.main(tmp_path, draws=1)
    assert scores["transferred"] > max(scores["Euclidean"], scores["no source"])
    assert "Theorem 5" in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {"transfer.png", "sources.png"}
