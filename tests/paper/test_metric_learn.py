"""`LMNN` and `ITML` beside metric-learn's, and `assess` on those."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from benchmarks import metric_learn_study as study
from mhtl_cvx.validation import assess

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


def assessed(fit):
    return assess(mc.solve(fit.problem), fit.L.T @ fit.L, tol=1e-6, diagnose=False)


@pytest.mark.usefixtures("metric_learn")
def test_metric_learns_itml_passes_once_it_has_converged():
    assert assessed(study.fit_itml(scale(WINE), LABELS, tol=1e-9, max_iter=5_000)).status == "passed"
    assert assessed(study.fit_itml(scale(WINE), LABELS, max_iter=3)).status == "suboptimal"


@pytest.mark.usefixtures("metric_learn")
def test_metric_learns_lmnn_fails_on_raw_wine(capsys):
    verdict = assessed(study.fit_lmnn(WINE, LABELS, verbose=True))
    assert verdict.status == "suboptimal"
    assert verdict.error == pytest.approx((3, 3), abs=0.5)
    # The objective that metric-learn prints at its last step shows that the problem is its own.
    last_step = capsys.readouterr().out.splitlines()[-2].split()
    assert verdict.objective == pytest.approx([float(last_step[1])] * 2, rel=1e-9)


@pytest.mark.usefixtures("metric_learn")
def test_the_study_poses_metric_learns_own_targets_where_neighbours_tie(capsys):
    grid = np.random.default_rng(0).integers(4, size=(90, 3)).astype(float)
    fit = study.fit_lmnn(grid, np.arange(90) % 2, max_iter=3, verbose=True)
    last_step = capsys.readouterr().out.splitlines()[-2].split()
    assert fit.problem.objective(fit.L.T @ fit.L) == pytest.approx(float(last_step[1]), rel=1e-9)


@pytest.mark.usefixtures("metric_learn")
def test_the_study_prints_its_tables(monkeypatch, capsys):
    few_steps = {"default": {"max_iter": 3}, "long": {"max_iter": 100}}
    monkeypatch.setattr(study, "SETTINGS", {"LMNN": few_steps, "ITML": few_steps})
    assert study.main(["--only", "iris"]) == 0
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines() if "iris, raw" in line]
    assert len(rows) == 6
    for _, _, _, default, long, *steps, _ in rows[::3]:
        assert float(default) > float(long) > 0
        assert list(map(int, steps)) == [3, 100]
