"""LMNN and ITML against their formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

import mhtl_cvx as mc

X, y = (values[::4] for values in load_wine(return_X_y=True))
X = (X[:, :5] - X[:, :5].mean(axis=0)) / X[:, :5].std(axis=0)

rng = np.random.default_rng(0)
L = rng.normal(size=(5, 5)) / 2
M = L.T @ L
DISTANCES = cdist(X @ L.T, X @ L.T, "sqeuclidean")

PAIRS = np.array([rng.choice(35, size=2, replace=False) for _ in range(40)])
SIGNS = np.where(y[PAIRS[:, 0]] == y[PAIRS[:, 1]], 1, -1)
POINTS = X[np.unique(PAIRS)]


def test_lmnn_is_the_objective_of_weinberger_and_saul():
    euclidean = np.where(y[:, None] == y, cdist(X, X), np.inf)
    targets = [(i, j) for i, row in enumerate(euclidean) for j in np.argsort(row)[1:3]]
    pull = sum(DISTANCES[i, j] for i, j in targets)
    push = sum((1 + DISTANCES[i, j] - DISTANCES[i, y != y[i]]).clip(0).sum() for i, j in targets)
    problem = mc.lmnn_problem(X, y, n_neighbors=2, regularization=0.3)
    assert problem.objective(M) == pytest.approx(0.3 * pull + 0.7 * push, rel=1e-12)


def test_itml_is_the_divergence_plus_the_cost_of_the_slacks():
    prior = np.linalg.inv(np.cov(POINTS.T))
    ratio = M @ np.linalg.inv(prior)
    divergence = np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 5
    shares = DISTANCES[tuple(PAIRS.T)] / np.where(SIGNS > 0, 2.0, 9.0)
    slacks = np.where(SIGNS > 0, shares.clip(min=1), shares.clip(max=1))
    problem = mc.itml_problem(X, PAIRS, SIGNS, prior="covariance", gamma=0.25, bounds=(2, 9))
    assert problem.objective(M) == pytest.approx(divergence + 0.25 * np.sum(slacks - 1 - np.log(slacks)))


def test_the_default_bounds_count_each_point_of_the_pairs_once():
    doubled = np.vstack([X, X])
    problem = mc.itml_problem(doubled, np.vstack([PAIRS, PAIRS + len(X)]), np.tile(SIGNS, 2))
    assert problem.margins == pytest.approx(np.percentile(cdist(POINTS, POINTS), [5, 95]), rel=1e-12)


def test_a_bound_of_zero_becomes_that_of_metric_learn():
    assert mc.itml_problem(X, PAIRS, SIGNS, bounds=[0, 3]).margins == (1e-9, 3)
    assert mc.itml_problem(X, PAIRS[:4], SIGNS[:4]).margins[0] == 1e-9  # The table's diagonal is over 5%.


def test_labels_may_say_which_pairs_are_similar():
    listed = mc.itml_problem(X, PAIRS, SIGNS)
    assert mc.itml_problem(X, PAIRS, None, y=y).objective(M) == listed.objective(M)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"gamma": np.inf}, "gamma is infinite.*Give a large gamma"),
        ({"gamma": 0}, "gamma must be .* above 0"),
        ({"bounds": [1, 2, 3]}, "bounds has 3 value.*Give two"),
        ({"bounds": [-1, 2]}, r"bounds\[0\] is -1"),
        ({"prior": "random"}, "make_spd_matrix"),
        ({"prior": "mahalanobis"}, "prior must be one of 'identity', 'covariance'"),
        ({"prior": L}, "prior is not symmetric"),
        ({"prior": np.ones((5, 5))}, "not positive definite"),
        ({"prior": "covariance", "pairs": PAIRS[:2], "similar": SIGNS[:2]}, "rank 3 of 5.*take the identity"),
    ],
)
def test_itml_refuses(keywords, message):
    with pytest.raises(mc.InputError, match=message):
        mc.itml_problem(X, **{"pairs": PAIRS, "similar": SIGNS} | keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"regularization": 1}, "regularization is 1.*from 0 to below 1"),
        ({"regularization": -0.1}, "regularization must be"),
        ({"n_neighbors": 0}, "n_neighbors must be a whole number"),
        ({"n_neighbors": 12}, "class 2 has 12 row"),
    ],
)
def test_lmnn_refuses(keywords, message):
    with pytest.raises(mc.InputError, match=message):
        mc.lmnn_problem(X, y, **keywords)
