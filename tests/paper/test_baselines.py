import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import minmax_scale

from examples.paper import datasets, itml, lmnn

X, y = (part[::8] for part in load_iris(return_X_y=True))
WINE = minmax_scale(load_wine().data)[::5], load_wine().target[::5]

pytestmark = pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed")


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_lmnn_reaches_the_optimum_of_its_sdp():
    triplets, M = lmnn.Triplets.of(X, y), cp.Variable((4, 4), PSD=True)
    i, j, other = np.array(
        [
            (i, j, other)
            for i in range(len(X))
            for j in triplets.targets[i]
            for other in np.flatnonzero(y != y[i])
        ]
    ).T

    def distances(first, second):
        return cp.sum(cp.multiply((X[first] - X[second]) @ M, X[first] - X[second]), axis=1)

    pull = cp.sum(distances(np.repeat(np.arange(len(X)), 3), triplets.targets.ravel()))
    push = cp.sum(cp.pos(1 + distances(i, j) - distances(i, other)))
    optimum = cp.Problem(cp.Minimize((pull + push) / 2)).solve("CLARABEL")

    L, gap = lmnn.fit_by_lbfgs(X, y)
    assert gap < 0.01
    assert triplets.loss(L)[0] * (1 - gap) - 1e-6 <= optimum <= triplets.loss(L)[0] + 1e-6
    # The check must not pass a metric that is far from the optimum.
    for poor in (np.eye(4), L / 3, L * 3):
        assert triplets.lower_bound(poor, 0.1) <= optimum < 0.9 * triplets.loss(poor)[0]


def test_lmnn_leaves_a_saddle(data_folder, monkeypatch):
    source = datasets.office_split(data_folder, "C->D", 3).source
    assert lmnn.fit_by_lbfgs(source.X, source.y)[1] < 0.001
    monkeypatch.setattr(lmnn, "REOPENING", 1e-14)
    assert lmnn.fit_by_lbfgs(source.X, source.y)[1] > 0.01


def test_lmnn_has_the_loss_of_metric_learn():
    model = pytest.importorskip("metric_learn").LMNN(max_iter=3)
    rows = X + np.random.default_rng(0).normal(scale=0.01, size=X.shape)  # No ties among neighbours.
    L, triplets = model.fit(rows, y).components_, lmnn.Triplets.of(rows, y)
    steps = (rows[:, None] - rows[triplets.targets]).reshape(-1, 4)
    gradient, value, _ = model._loss_grad(rows, L, steps.T @ steps, 3, 0.5, model._select_targets(rows, y), y)
    assert triplets.loss(L)[0] == pytest.approx(value)
    assert 2 * L @ triplets.loss(L)[1] == pytest.approx(gradient)


def test_itml_in_closed_form():
    # One similar pair at squared distance 4, with the bound 1: m − log m + 4m − log 4m is least at m = 2/5.
    pairs = itml.Pairs(np.array([[2.0]]), np.array([1]), np.array([1.0]))
    L = itml.minimise(pairs)
    assert L.item() ** 2 == pytest.approx(0.4)
    assert abs(pairs.gap(L)) < 1e-9
    for poor in (np.eye(1), L / 2, L * 1.2):
        assert pairs.gap(poor) >= 1 - pairs.loss(L)[0] / pairs.loss(poor)[0] > 0.01


def test_itml_finds_the_metric_of_metric_learn():
    pytest.importorskip("metric_learn")
    (ours, our_gap), (theirs, their_gap) = itml.fit_by_lbfgs(*WINE, 0), itml.fit_by_metric_learn(*WINE, 0)
    assert np.linalg.norm(ours.T @ ours - np.eye(13)) > 0.5
    assert ours.T @ ours == pytest.approx(theirs.T @ theirs, abs=0.005)
    assert -1e-9 < min(our_gap, their_gap) <= max(our_gap, their_gap) < 1e-5


def test_itml_stopped_early_is_seen(monkeypatch):
    pytest.importorskip("metric_learn")
    monkeypatch.setattr(itml, "MAX_SWEEPS", 1)
    assert itml.fit_by_metric_learn(*WINE, 0)[1] > 0.01
