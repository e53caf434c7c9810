"""`LMNN` and `ITML` beside metric-learn's."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mhtl_cvx as mc

pytestmark = pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed", "ignore:Only generated")

WINE, LABELS = load_wine(return_X_y=True)
X = scale(WINE[::4, :5])
y = LABELS[::4]


@pytest.mark.filterwarnings("ignore:.*unlabelled")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "labels", [y, np.r_[7, 8, 8, y[3:]], np.r_[y[:-9], [-1] * 9]], ids=["plain", "small", "unlabelled"]
)
def test_itml_draws_the_pairs_of_metric_learn(metric_learn, labels, seed):
    count = 20 * len(set(labels)) ** 2
    a, b, c, d = metric_learn.Constraints(labels).positive_negative_pairs(count, random_state=seed)
    ours = mc.ITML(random_state=seed).fit(X, labels).solution_.problem.pairs
    assert sorted(ours.tolist()) == sorted(np.column_stack([np.r_[a, c], np.r_[b, d]]).tolist())


@pytest.mark.parametrize("prior", ["identity", "covariance", "random"])
def test_itml_finds_the_metric_that_metric_learn_converges_to(metric_learn, prior):
    options = {"gamma": 0.5, "prior": prior, "n_constraints": 30, "random_state": 4}
    theirs = metric_learn.ITML_Supervised(tol=1e-13, max_iter=10_000, **options).fit(X, y)
    ours = mc.ITML(**options).fit(X, y)
    assert ours.bounds_ == pytest.approx(theirs.bounds_, rel=1e-12)
    assert np.linalg.norm(ours.solution_.M - theirs.get_mahalanobis_matrix()) <= ours.solution_.radius < 1e-2


def test_lmnn_has_the_targets_of_metric_learn_where_no_neighbours_tie(metric_learn):
    theirs = metric_learn.LMNN(max_iter=3).fit(X, y)._select_targets(X, y)
    assert np.array_equal(mc.LMNN().fit(X, y).solution_.problem.targets[:, 1], theirs.ravel())
