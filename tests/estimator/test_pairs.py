"""`MHTLPairs`, and the parameters that it shares with `MHTL`."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, fbeta_score, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import mhtl_cvx as mc
from mhtl_cvx import limits
from mhtl_cvx.estimator.base import leading
from mhtl_cvx.estimator.threshold import Calibration

X, labels = (part[::5] for part in load_iris(return_X_y=True))
LISTED = np.random.default_rng(0).integers(len(X), size=(90, 2))
PAIRS, SIGNS = X[LISTED], np.where(np.equal(*labels[LISTED.T]), 1, -1)


@pytest.fixture(scope="module")
def model():
    return mc.MHTLPairs().fit(PAIRS, SIGNS)


@pytest.mark.parametrize("options", [{"loss": "squared_hinge"}, {"loss": "logistic", "smoothing": 0.3}])
def test_both_estimators_solve_the_problem_of_the_rules(options):
    for fitted, listed in (
        (mc.MHTL(**options).fit(X, labels), None),
        (mc.MHTLPairs(**options).fit(PAIRS, SIGNS), LISTED),
    ):
        expected = mc.solve(mc.from_rules(X, labels, beta="auto", pairs=listed, **options))
        assert fitted.solution_.upper == pytest.approx(expected.upper, rel=1e-8)
        assert fitted.get_mahalanobis_matrix() == pytest.approx(expected.M, abs=1e-4)


def test_n_components_keeps_the_largest_eigenvalues():
    full, cut = (mc.MHTL(n_components=k).fit(X, labels) for k in (None, 2))
    values, vectors = np.linalg.eigh(full.solution_.M)
    assert cut.get_mahalanobis_matrix() == pytest.approx(vectors[:, 2:] * values[2:] @ vectors[:, 2:].T)
    assert np.array_equal(cut.solution_.M, full.solution_.M)
    assert cut.set_output(transform="pandas").transform(X).columns.tolist() == ["mhtl0", "mhtl1"]
    assert cut.pair_distance([X[:2]]) == pytest.approx(cut.get_metric()(*X[:2]))
    assert abs(leading(np.diag([1.0, 3.0, 2.0]), 2)) == pytest.approx(np.array([[0, 3, 0], [0, 0, 2]]))


@pytest.mark.parametrize("count", [0, 5, 1.5, True, "2"])
def test_a_bad_n_components(count):
    with pytest.raises(mc.InputError, match="n_components must be"):
        mc.MHTL(n_components=count).fit(X, labels)


def test_a_pickle_from_before_the_new_parameters():
    old = mc.MHTL()
    for name in ("loss", "smoothing", "n_components"):
        del vars(old)[name]
    assert clone(pickle.loads(pickle.dumps(old))).get_params() == mc.MHTL().get_params()


def test_the_methods_have_metric_learns_meanings(model):
    distances = np.linalg.norm(model.transform(PAIRS[:, 0]) - model.transform(PAIRS[:, 1]), axis=1)
    assert model.pair_distance(PAIRS) == pytest.approx(distances)
    assert model.decision_function(PAIRS) == pytest.approx(-distances)
    assert model.score(PAIRS, SIGNS) == pytest.approx(roc_auc_score(SIGNS, -distances))
    best = max(np.mean((distances <= cut) == (SIGNS > 0)) for cut in distances)
    assert accuracy_score(SIGNS, model.predict(PAIRS)) == best
    twin = pickle.loads(pickle.dumps(model))
    assert np.array_equal(twin.predict(PAIRS), model.predict(PAIRS))
    assert np.array_equal(twin.set_threshold(0).predict(PAIRS) > 0, distances == 0)
    assert (twin.calibrate_threshold(PAIRS, SIGNS, "max_tnr", min_rate=1).predict(PAIRS) >= SIGNS).all()


def rates(y, guess):
    return recall_score(y, guess), recall_score(~y, ~guess)


@pytest.mark.parametrize(
    ("options", "merit"),
    [
        ({}, accuracy_score),
        ({"strategy": "f_beta", "beta": 2}, lambda *both: fbeta_score(*both, beta=2)),
        ({"strategy": "f_beta", "beta": -0.5}, lambda *both: fbeta_score(*both, beta=0.5)),
        ({"strategy": "max_tpr", "min_rate": 0.8}, lambda *both: (r := rates(*both))[0] - 2 * (r[1] < 0.8)),
        ({"strategy": "max_tnr", "min_rate": 0.8}, lambda *both: (r := rates(*both))[1] - 2 * (r[0] < 0.8)),
    ],
)
def test_no_threshold_is_better(options, merit):
    rng = np.random.default_rng(1)
    for trend in (-1, 0, 1):
        distances = rng.integers(6, size=40).astype(float)
        similar = trend * (distances - 2.5) < 2 * rng.normal(size=40)
        found = Calibration(**options).threshold(distances, similar)
        assert merit(similar, distances <= found) == max(merit(similar, distances <= c) for c in range(-1, 6))


@pytest.mark.parametrize("strategy", ["max_tnr", "max_tpr"])
def test_separable_pairs_are_separated_at_any_least_rate(strategy):
    distances = np.arange(8.0)
    assert Calibration(strategy, min_rate=0.5).threshold(distances, distances < 4) == 3.5


@pytest.mark.parametrize("y", [SIGNS > 0, (SIGNS > 0).astype(int)], ids=["booleans", "0 and 1"])
def test_other_labels_come_back_as_they_were_given(model, y):
    other = mc.MHTLPairs().fit(PAIRS, y)
    assert np.array_equal(other.components_, model.components_)
    assert np.array_equal(other.predict(PAIRS), model.predict(PAIRS) > 0)
    assert other.predict(PAIRS).dtype == y.dtype
    assert other.score(PAIRS, y) == model.score(PAIRS, SIGNS)


def test_cross_val_predict_recodes_the_labels():
    values = cross_val_predict(mc.MHTLPairs(), PAIRS, SIGNS, cv=2, method="decision_function")
    assert roc_auc_score(SIGNS, values) > 0.8


def test_a_threshold_is_any_number_but_nan(model):
    twin = pickle.loads(pickle.dumps(model))
    assert (twin.set_threshold(-1).predict(PAIRS) == -1).all()
    assert (twin.set_threshold(np.inf).predict(PAIRS) == 1).all()
    for bad in (np.nan, None, "near", [1, 2]):
        with pytest.raises(mc.InputError, match="threshold must be a real number"):
            twin.set_threshold(bad)


@pytest.mark.parametrize(("sign", "lacking"), [(1, "dissimilar"), (-1, "similar")])
def test_pairs_of_one_kind_are_named_as_the_cause(sign, lacking):
    with pytest.warns(mc.MhtlWarning) as caught:
        mc.MHTLPairs().fit(PAIRS[sign == SIGNS], SIGNS[sign == SIGNS])
    assert [str(one.message).split(",")[0] for one in caught] == [f"No pair is {lacking}"]


def test_a_weight_counts_as_so_many_repeats():
    counts = np.arange(90) % 3
    repeated = PAIRS.repeat(counts, axis=0), SIGNS.repeat(counts)
    expected = mc.MHTLPairs(margins=(1, 4)).fit(*repeated)
    with sklearn.config_context(enable_metadata_routing=True):
        step = mc.MHTLPairs(margins=(1, 4)).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(step.set_score_request(sample_weight=True))
        pipeline.fit(PAIRS, SIGNS, sample_weight=counts)
        assert pipeline.score(PAIRS, SIGNS, sample_weight=counts) == pytest.approx(expected.score(*repeated))
    assert step.solution_.upper == pytest.approx(expected.solution_.upper, rel=1e-8)
    assert step.threshold_ == pytest.approx(expected.threshold_, rel=1e-4)


def test_a_pipeline_with_metadata_routing_scores_without_weights(model):
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(model).score(PAIRS, SIGNS) == model.score(PAIRS, SIGNS)


def test_cross_validation_on_pairs_sorted_by_kind(model):
    order = np.argsort(SIGNS)
    twin = clone(mc.MHTLPairs(source=model, beta=1, n_components=2))
    assert cross_val_score(twin, PAIRS[order], SIGNS[order], cv=2, error_score="raise").min() > 0.8
    scoring = ["accuracy", "roc_auc"]
    search = GridSearchCV(twin, {"lam": [1.0]}, cv=2, scoring=scoring, refit="roc_auc", error_score="raise")
    assert search.fit(PAIRS, SIGNS).best_score_ > 0.8


def test_repeated_points_are_merged(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LISTED_ROWS", 3)
    pairs = [[[0.0], [1.0]], [[-0.0], [3.0]], [[3.0], [1.0]]]
    problem = mc.MHTLPairs(beta=1, lam=1).fit(pairs, [1, -1, -1]).solution_.problem
    assert problem.n == 3 and problem.X[problem.pairs].tolist() == pairs
    with pytest.raises(mc.InputError, match=r"different points.* 4 rows"):
        mc.MHTLPairs().fit([*pairs, [[0.0], [2.0]]], [1, -1, -1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, labels), r"pairs has shape \(30, 4\)"),
        ((PAIRS[:0], []), "at least one pair"),
        ((PAIRS, SIGNS[1:]), "there are 90 pairs"),
        ((PAIRS[:3], [1, 0, -1]), r"y\[1\] is 0"),
        ((PAIRS[:2], [1, 2]), r"y\[1\] is 2"),
        ((PAIRS, SIGNS, None, np.ones(3)), "a weight for each"),
        ((PAIRS, SIGNS, None, -np.ones(90)), "0 or more"),
        ((PAIRS, SIGNS, None, np.zeros(90)), "every sample_weight"),
        ((PAIRS * [1, np.nan, 1, 1], SIGNS), r"pairs\[0, 0, 1\] is nan"),
        ((PAIRS * 0, SIGNS), "every point"),
        ((PAIRS, SIGNS, {"strategy": "best"}), "strategy must be"),
        ((PAIRS, SIGNS, {"strategy": "max_tpr"}), "min_rate must be"),
        ((PAIRS, abs(SIGNS), {"strategy": "f_beta"}), "both kinds"),
    ],
)
def test_bad_input_leaves_the_model_unfitted(arguments, message):
    fresh = mc.MHTLPairs()
    with pytest.raises(mc.InputError, match=message):
        fresh.fit(*arguments)
    with pytest.raises(NotFittedError):
        fresh.predict(PAIRS)
