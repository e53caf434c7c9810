import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_breast_cancer

import mhtl_cvx as mc
from mhtl_cvx import rules


@pytest.mark.parametrize("rule", rules.MARGIN_RULES)
@pytest.mark.parametrize("name", rules.SOURCES)
def test_margins_and_lam_follow_the_paper(iris30, name, rule):
    X, y = iris30
    unweighted = np.linalg.inv(np.cov(X.T)) if name == "mahalanobis" else np.eye(4)
    distances = pdist(X, "mahalanobis", VI=unweighted) ** (2 if rule == "squared" else 1)
    problem = mc.from_rules(X, y, source=name, beta=0.3, margin_rule=rule)
    assert problem.margins == pytest.approx(np.percentile(distances, [5, 95]))
    assert problem.lam == pytest.approx(problem.loss(unweighted) / np.sum(unweighted**2))
    assert problem.source == pytest.approx(0.3 * unweighted * (name != "zero"))


@pytest.mark.parametrize("seed", range(20))
def test_beta_is_the_global_minimum(seed, monkeypatch):
    monkeypatch.setattr("mhtl_cvx.problem.scaled_source.CHUNK", 7)
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=12)
    X = (rng.normal(size=(12, 2)) + 2 * y[:, None]).round(seed % 3)
    problem = mc.from_rules(X, y, beta="auto", lam=10 ** rng.uniform(-3, 0), margins=(seed % 2, 3))
    q = pdist(X, "sqeuclidean")
    betas = np.r_[problem.beta, np.linspace(0, 3, 100), 1 / q[q > 0], 3 / q[q > 0]]
    direct = [np.sqrt(problem.loss(b * np.eye(2)) / problem.lam) + b * np.sqrt(2) for b in betas]
    assert direct[0] <= min(direct) + 1e-6
    assert rules.complexity(problem, betas) == pytest.approx(direct, abs=1e-6)
    assert rules.best_beta(problem) == problem.beta


def test_a_singular_covariance_gives_the_pseudo_inverse(iris30):
    X = np.column_stack([iris30[0], iris30[0] @ [1, 2, 0, 0], np.full(30, 0.1)])
    with pytest.warns(mc.MhtlWarning, match="pseudo-inverse"):
        problem = mc.from_rules(X, iris30[1], source="mahalanobis")
    assert problem.source == pytest.approx(np.linalg.pinv(np.cov(X.T), rcond=1e-10), abs=1e-8)
    assert mc.solve(problem).meets(1e-9)


def test_mahalanobis_distances_do_not_depend_on_the_units(iris30):
    X, y = iris30
    plain, scaled = (mc.from_rules(A, y, source="mahalanobis") for A in (X, X * [1e-6, 1, 1e3, 1e6]))
    assert scaled.margins == pytest.approx(plain.margins, rel=1e-10)


def test_a_source_asymmetric_by_rounding_is_symmetrised():
    X, y = load_breast_cancer(return_X_y=True)
    inverse = np.linalg.inv(np.cov(X.T))
    assert not np.array_equal(inverse, inverse.T)
    assert np.array_equal(mc.Problem(X, y, source=inverse).source, (inverse + inverse.T) / 2)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1], [1], [1]], {}, "far = 0.*Give margins"),
        ([[0], [0], [9]], {}, "gives 0.*Give lam"),
        ([[0], [1], [9]], {"source": [[-1]]}, "not positive semidefinite"),
        ([[0], [1], [9]], {"source": "euclid"}, "source must be one of"),
        ([[0], [1], [9]], {"beta": -1}, "beta"),
        ([[0], [1], [9]], {"beta": "best"}, "beta"),
        ([[0], [1], [9]], {"margin_rule": "x"}, "margin_rule"),
    ],
)
def test_where_a_rule_fails_the_values_are_asked_for(X, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.from_rules(X, [0, 0, 1], **options)


def test_an_indefinite_source_needs_no_rule_when_the_values_are_given():
    assert mc.from_rules([[0], [1]], [0, 1], source=[[-1]], lam=1, margins=(1, 2)).source == [[-1]]


def test_a_loss_of_mere_rounding_is_no_lam():
    X = np.random.default_rng(0).normal(size=(3, 2))  # Their Mahalanobis distances are all equal.
    with pytest.raises(mc.InputError, match="Give lam"):
        mc.from_rules(X, [0, 0, 1], source="mahalanobis", margin_rule="squared")


def test_an_offset_costs_no_digits():
    X = np.array([[0], [1.25], [3.5], [9]])
    plain, moved = (mc.from_rules(X + offset, [0, 1, 0, 1], source=[[2]]) for offset in (0, 1e13))
    assert (moved.margins, moved.lam) == (plain.margins, plain.lam)


def test_beta_at_a_tiny_lam_is_the_breakpoint_where_the_loss_ends():
    for x in np.random.default_rng(0).uniform(1, 2, 50):
        beta = mc.from_rules([[0], [x], [9]], [0, 1, 2], beta="auto", lam=1e-20, margins=(1, 3)).beta
        assert beta == pytest.approx(3 / x**2, rel=1e-14)
