"""Choosing λ by cross-validation."""

import pickle
import time

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import mhtl_cvx as mc
from mhtl_cvx.estimator import tuning
from mhtl_cvx.report.tuning import describe_curve
from mhtl_cvx.solver.rough import RoughOptima


@pytest.fixture(scope="module")
def noisy():
    """The class is in the first column, and the others are loud noise. So a small λ is better."""
    rng, y = np.random.default_rng(0), np.arange(24) % 3
    return np.column_stack([y + rng.normal(size=24) / 10, 3 * rng.normal(size=(24, 3))]), y


def test_the_curve_is_that_of_scikit_learns_own_cross_validation(noisy):
    model, fixed = mc.MHTLCV(beta=1, n_neighbors=3, random_state=5).fit(*noisy), mc.MHTL(beta=1).fit(*noisy)
    assert model.lams_ == pytest.approx(fixed.lam_ * np.logspace(-3, 3, 7)) and np.ptp(model.scores_) > 0.3
    for lam, scores in zip(model.lams_, model.curve_.fold_accuracy, strict=True):
        steps = make_pipeline(mc.MHTL(beta=1, lam=lam, margins=fixed.margins_), KNeighborsClassifier(3))
        assert cross_val_score(
            steps, *noisy, cv=StratifiedKFold(3, shuffle=True, random_state=5)
        ) == pytest.approx(scores)
    assert model.lam_ == model.lams_[model.scores_ == model.scores_.max()].max() < fixed.lam_
    assert model.solution_.meets(1e-9) and model.solution_.problem.n == 24
    assert "3-fold" in model.solution_.problem.rules["lam"]
    [chosen] = [line for line in describe_curve(model.curve_).splitlines() if "chosen" in line]
    assert f"{model.lam_:.3g}" in chosen and f"{model.scores_.max():.1%}" in chosen


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_lam_and_the_spread_are_searched_together_for_the_centroid(noisy):
    model = mc.MHTLCV([0.01, 1.0], spreads=[1, 16], classifier="centroid", beta=1).fit(*noisy)
    margins = mc.from_rules(*noisy).margins
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    for (row, column), score in np.ndenumerate(model.curve_.grid_accuracy):
        metric = mc.MHTL(lam=model.lams_[column], margins=margins, spread=[1, 16][row], beta=1)
        assert cross_val_score(
            make_pipeline(metric, NearestCentroid()), *noisy, cv=folds
        ).mean() == pytest.approx(score)
    assert model.margins_ == mc.from_rules(*noisy, spread=model.spread_).margins
    assert model.solution_.meets(1e-9)
    assert "spread 16" in describe_curve(model.curve_)


@pytest.mark.parametrize(
    ("spreads", "lead", "expected"),
    [([1, 4, 16], 2, (1, 4)), ([1, 4, 16], 3, (10, 16)), ([16], 1, (10, 16)), ([16], 0, (1, 16))],
)
def test_among_several_spreads_a_lead_of_two_rows_is_luck(noisy, monkeypatch, spreads, lead, expected):
    """Every setting gets half of the 24 rows right, but for one in a corner of the grids."""
    monkeypatch.setattr(RoughOptima, "factor", lambda self, lam, spread, clock: (lam, spread))
    monkeypatch.setattr(
        tuning, "_accuracy", lambda _, __, setting, *___: (12 + lead * (setting == (10, 16))) / 24
    )
    curve = tuning.choose_lam(mc.from_rules(*noisy), [0.1, 1, 10], spreads=spreads)
    assert (curve.problem.lam, curve.spread) == expected


def test_the_score_is_that_of_the_cut_metric(wine_standardised):
    X, y = (part[::6] for part in wine_standardised)
    cut, whole = (mc.MHTLCV([1.0], beta=1, n_components=count).fit(X, y) for count in (1, None))
    metric = mc.MHTL(beta=1, lam=1.0, margins=cut.margins_, n_components=1)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(make_pipeline(metric, KNeighborsClassifier(1)), X, y, cv=folds).mean()
    assert cut.scores_[0] == pytest.approx(expected)
    assert cut.scores_[0] < whole.scores_[0]


def test_groups_go_to_the_splitter(noisy):
    groups = np.arange(24) // 6
    listed = list(GroupKFold(3).split(*noisy, groups))
    by_splitter = mc.MHTLCV([0.1], cv=GroupKFold(3), beta=1).fit(*noisy, groups=groups)
    by_list = mc.MHTLCV([0.1], cv=listed, beta=1).fit(*noisy)
    assert np.array_equal(by_splitter.curve_.fold_accuracy, by_list.curve_.fold_accuracy)
    with pytest.raises(mc.InputError, match="a group for each row"):
        by_splitter.fit(*noisy, groups=groups[1:])


def test_a_number_of_folds_keeps_each_group_whole():
    """Each row has a twin in its group, which would be its neighbour. The labels are noise."""
    rows = np.random.default_rng(0).normal(size=(12, 2))
    groups = np.arange(24) // 2
    model = mc.MHTLCV([1e3], beta=1).fit(rows[groups], groups % 3, groups=groups.astype(str))
    assert model.scores_[0] < 0.6
    with pytest.raises(mc.InputError, match="all of one group"):
        model.fit(rows[groups], groups % 3, groups=np.zeros(24))


def test_one_clock_runs_through_the_search_and_the_last_solve(noisy, monkeypatch):
    """By the clock here a fold takes 100 s, so the seventh uses up the search's share of 900 s."""
    skipped = []
    now = time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: now() + sum(skipped))

    factor = RoughOptima.factor

    def slow(*arguments):
        L = factor(*arguments)
        skipped.append(100)
        return L

    monkeypatch.setattr(RoughOptima, "factor", slow)
    with pytest.warns(mc.MhtlWarning, match="5 of the 7 settings have no score"):
        model = mc.MHTLCV(beta=1, time_limit=900).fit(*noisy)
    assert np.flatnonzero(np.isfinite(model.scores_)).tolist() == [3, 4]
    assert model.lam_ == model.lams_[np.nanargmax(model.scores_)]
    assert model.solution_.meets(1e-9)
    assert 700 <= model.solution_.info["seconds"] < 900
    assert describe_curve(model.curve_).count("no score") == 5


def test_beta_and_the_margins_do_not_move_with_lam(wine_standardised, monkeypatch):
    X, y = (part[::6] for part in wine_standardised)
    fixed, posed = mc.MHTL().fit(X, y), []
    assert fixed.beta_ > 0 == mc.from_rules(X, y, beta="auto", lam=1e4).beta
    monkeypatch.setattr(tuning, "RoughOptima", lambda problem: posed.append(problem) or RoughOptima(problem))
    model = mc.MHTLCV(lams=[1e3, 1e4]).fit(X, y)
    assert (model.beta_, model.margins_) == (fixed.beta_, fixed.margins_)
    assert {(p.source[0, 0], p.margins) for p in posed} == {(fixed.beta_, fixed.margins_)}


@pytest.mark.parametrize("labels", [2, 3])
def test_a_few_labels_a_class(noisy, labels):
    X, y = (part[: 3 * labels] for part in noisy)
    model = mc.MHTLCV(beta=1).fit(X, np.array(["a", "b", "c"])[y])
    assert model.curve_.fold_accuracy.shape == (7, labels)
    again = pickle.loads(pickle.dumps(clone(model).fit(X, y)))
    assert np.array_equal(again.transform(X), model.transform(X))


def test_equal_accuracies_leave_lam_to_the_rule():
    X, y = [[0], [0.1], [0.3], [9], [9.2], [9.3]], [0, 0, 0, 1, 1, 1]
    model = mc.MHTLCV(beta=1, margins=(0.01, 50), cv=LeaveOneOut()).fit(X, y)
    assert set(model.scores_) == {1} and model.lam_ == mc.from_rules(X, y, margins=(0.01, 50)).lam


def test_given_weights_keep_their_balance_with_lam(noisy):
    curves = [
        tuning.choose_lam(mc.from_rules(*noisy, weights=w), [0.003, 0.01, 0.03, 0.1])
        for w in (None, 2 / 24**2)
    ]
    assert np.array_equal(*(curve.fold_accuracy for curve in curves))


def test_what_is_left_out_is_said(noisy):
    with pytest.warns(mc.MhtlWarning, match="1 class.* one label only"):
        mc.MHTLCV([1.0], beta=1).fit(noisy[0], [*noisy[1][:-1], 7])
    with pytest.warns(mc.MhtlWarning, match="1 of the 1 settings have no score.*out of time"):
        tuning.choose_lam(mc.from_rules(*noisy), [1.0], time_limit=1e-9)
    with pytest.raises(mc.InputError, match="list of pairs"):
        tuning.choose_lam(mc.from_rules(*noisy, pairs=[(0, 1), (0, 3), (2, 5)]))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(3), {}, "at least two labels a class"),
        (slice(0, None, 3), {}, "only 1 class"),
        (slice(9), {"n_neighbors": 7}, "only 6 rows"),
        (slice(9), {"cv": 1}, "cv must be"),
        (slice(9), {"cv": "five"}, "cv"),
        (slice(9), {"random_state": -1}, "Seed"),
        (slice(9), {"cv": []}, "no folds"),
        (slice(9), {"cv": [([0, 1, 2], [9])]}, "Fold 0 of cv does not name rows"),
        (slice(9), {"cv": [([0, 1, 2], [])]}, "none to test"),
        (slice(9), {"cv": GroupKFold(2)}, "groups"),
        (slice(9), {"spreads": []}, "spreads is empty"),
        (slice(9), {"spreads": [1, 0]}, r"spreads\[1\]"),
        (slice(9), {"classifier": "svm"}, "classifier must be"),
        (slice(9), {"classifier": "centroid", "n_neighbors": 3}, "no neighbours vote"),
        (slice(9), {"tol": -1}, "tol"),
        (slice(9), {"lams": []}, "lams is empty"),
        (slice(9), {"lams": [1, 0]}, r"lams\[1\]"),
    ],
)
def test_what_cannot_work_says_why(noisy, rows, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.MHTLCV(beta=1, **options).fit(noisy[0][rows], noisy[1][rows])


@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
@parametrize_with_checks([mc.MHTLCV([1.0], cv=2, beta=1)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)
