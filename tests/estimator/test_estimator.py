import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mhtl_cvx as mc

X, y = (part[::5] for part in load_iris(return_X_y=True))


@pytest.fixture(scope="module")
def model():
    return mc.MHTL().fit(X, y)


@pytest.mark.filterwarnings(r"ignore:β\* = 0")
@parametrize_with_checks([mc.MHTL()])
def test_scikit_learn_contract(estimator, check, monkeypatch):
    # Without this, scikit-learn skips its array API check.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_the_one_dimensional_closed_form():
    # F(m) = ½[4m − 1]₊ + (m − 1)² is least at its corner, m = ¼.
    model = mc.MHTL(beta=1, lam=1, margins=(1, 2)).fit([[0], [2]], [0, 0])
    assert model.get_mahalanobis_matrix() == pytest.approx(0.25, abs=1e-8)
    assert abs(model.transform([[4]])) == pytest.approx(2, abs=1e-7)
    assert (model.beta_, model.lam_, model.margins_) == (1, 1, (1, 2))


@pytest.mark.filterwarnings(r"ignore:β\* = 0")
@pytest.mark.parametrize(
    "options",
    [{}, {"source": "mahalanobis"}, {"source": "zero"}, {"margin_rule": "squared"}, {"beta": 0.5, "lam": 3}],
)
def test_it_is_the_rules_and_then_the_solver(options):
    problem = mc.from_rules(X, y, **{"beta": "auto", **options})
    model = mc.MHTL(**options).fit(X, y)
    assert (model.beta_, model.lam_, model.margins_) == (problem.beta, problem.lam, problem.margins)
    assert np.array_equal(model.get_mahalanobis_matrix(), mc.solve(problem).M)
    assert model.solution_.meets(1e-9)


def test_the_solver_options_arrive():
    model = mc.MHTL(solver="CLARABEL", tol=1e-25).fit(X, y)
    assert model.solution_.meets(1e-25)
    with pytest.raises(mc.InputError, match="NO_SUCH"):
        mc.MHTL(solver="NO_SUCH").fit(X, y)
    with pytest.raises(mc.NotCertifiedError):
        mc.MHTL(time_limit=1e-9).fit(X, y)


def test_every_view_of_the_metric_agrees(model):
    M, pairs = model.get_mahalanobis_matrix(), X[[[0, 12], [3, 25], [7, 7]]]
    assert abs(M - np.diag(np.diag(M))).max() > 0.01
    differences = pairs[:, 0] - pairs[:, 1]
    expected = np.sqrt(np.einsum("pa,ab,pb->p", differences, M, differences))
    mapped = model.transform(pairs[:, 0]) - model.transform(pairs[:, 1])
    assert model.components_.T @ model.components_ == pytest.approx(M)
    assert np.linalg.norm(mapped, axis=1) == pytest.approx(expected)
    assert model.pair_distance(pairs) == pytest.approx(expected)
    assert model.pair_score(pairs) == pytest.approx(-expected)
    assert [model.get_metric()(*pair) for pair in pairs] == pytest.approx(expected)
    assert model.get_metric()(*pairs[0], squared=True) == pytest.approx(expected[0] ** 2)


def test_unsigned_points_do_not_wrap_round(model):
    pair = np.array([[0, 1, 2, 3], [3, 2, 1, 0]], dtype=np.uint8)
    expected = model.pair_distance([pair.astype(float)])[0]
    assert model.pair_distance([pair])[0] == expected
    assert model.get_metric()(*pair) == pytest.approx(expected)


def test_the_metric_function_outlives_a_refit_and_serves_neighbours():
    model = mc.MHTL().fit(X, y)
    metric, expected = model.get_metric(), KNeighborsClassifier(1).fit(model.transform(X), y)
    expected = expected.kneighbors(model.transform(X + 0.3))[0]
    model.fit(X[:, 2:], y)
    found = (
        KNeighborsClassifier(1, metric=pickle.loads(pickle.dumps(metric))).fit(X, y).kneighbors(X + 0.3)[0]
    )
    assert found == pytest.approx(expected)


def test_pickle_keeps_the_proof(model, tmp_path):
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.transform(X), model.transform(X))
    restored.solution_.save(tmp_path / "model.json")
    assert mc.load(tmp_path / "model.json").upper == model.solution_.upper


def test_data_frames(model):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=list("abcd"), index=range(100, 130))
    labels = pd.Series(np.array(["x", "y", "z"])[y], dtype="category")
    fitted = mc.MHTL().set_output(transform="pandas").fit(frame, labels)
    result = fitted.transform(frame)
    assert list(result.columns) == ["mhtl0", "mhtl1", "mhtl2", "mhtl3"]
    assert list(result.index) == list(frame.index)
    assert np.array_equal(fitted.components_, model.components_)
    assert isinstance(clone(fitted).fit_transform(frame, labels), pd.DataFrame)
    with pytest.raises(mc.InputError, match="same order"):
        fitted.transform(frame[list("dcba")])
    assert not hasattr(fitted.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("names", [(0.2, 0.7, 0.9), ("a", "b", "c"), (1, "1", 2)])
def test_labels_are_only_compared(model, names):
    fitted = mc.MHTL().fit(X, [names[code] for code in y])
    assert len(fitted.solution_.problem.classes) == 3
    assert fitted.get_mahalanobis_matrix() == pytest.approx(model.get_mahalanobis_matrix(), abs=1e-4)


def test_a_parallel_search_matches_a_serial_one(model):
    pipeline = make_pipeline(StandardScaler(), mc.MHTL(source=model, beta=1), KNeighborsClassifier(1))
    searches = [
        GridSearchCV(pipeline, {"mhtl__lam": [0.01, 10]}, cv=2, n_jobs=jobs, error_score="raise").fit(X, y)
        for jobs in (2, 1)
    ]
    assert np.array_equal(*(search.cv_results_["mean_test_score"] for search in searches))
    best = searches[0].best_estimator_["mhtl"]
    assert best.lam_ == searches[0].best_params_["mhtl__lam"]
    assert np.array_equal(best.solution_.problem.source, model.get_mahalanobis_matrix())


def test_a_discarded_source_is_reported():
    with pytest.warns(mc.MhtlWarning, match="source is discarded"):
        assert mc.MHTL(lam=1e6).fit(X, y).beta_ == 0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for options in ({}, {"beta": 0}, {"source": "zero"}):
            mc.MHTL(**options).fit(X, y)


def test_a_failed_fit_changes_nothing():
    model = mc.MHTL(lam=-1)
    with pytest.raises(mc.InputError, match="lam"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.transform(X)
    before = model.set_params(lam=1).fit_transform(X, y)
    with pytest.raises(mc.InputError, match="source"):
        model.set_params(source=np.eye(4)).fit(X[:, :2], y)
    assert np.array_equal(model.transform(X), before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: clone(model).fit(X * np.nan, y), "NaN"),
        (lambda model: clone(model).fit(np.ma.masked_greater(X, 7), y), "masked"),
        (lambda model: clone(model).fit(X, np.ma.masked_equal(y, 2)), "missing"),
        (lambda model: clone(model).fit(X, y[1:]), "inconsistent"),
        (lambda model: clone(model).fit(X, ["a"] * 29 + [np.nan]), "NaN"),
        (lambda model: clone(model).fit(X, ["a"] * 29 + [None]), "missing"),
        (lambda model: clone(model).fit(X), "requires y"),
        (lambda model: model.transform(X[:, :3]), "3 features"),
        (lambda model: model.pair_distance(X[:2]), r"\(m, 2, 4\)"),
        (lambda model: model.get_metric()(X[0], [1.0]), "two points of 4"),
    ],
)
def test_bad_input(model, call, message):
    with pytest.raises(mc.InputError, match=message):
        call(model)


@pytest.mark.parametrize("call", [mc.MHTL.get_metric, mc.MHTL.get_mahalanobis_matrix])
def test_before_fit(call):
    with pytest.raises(NotFittedError):
        call(mc.MHTL())


@pytest.mark.parametrize("sparse", [scipy.sparse.csr_matrix, scipy.sparse.coo_array, scipy.sparse.lil_array])
def test_sparse_rows_are_made_dense(model, sparse):
    fitted = mc.MHTL().fit(sparse(X), y)
    assert np.array_equal(fitted.components_, model.components_)
    assert np.array_equal(fitted.transform(sparse(X)), model.transform(X))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_wrong_types_are_input_errors(model):
    pd = pytest.importorskip("pandas")
    for rows, message in (
        (np.matrix(X), "np.asarray"),
        (pd.DataFrame(X, columns=[0, 1, "a", "b"]), "astype"),
    ):
        for call in (lambda rows: mc.MHTL().fit(rows, y), model.transform):
            with pytest.raises(mc.InputError, match=message):
                call(rows)
    labels = ["a", "b"] * 14 + [pd.NA, "a"]
    for given in (labels, pd.Series(labels, dtype="string")):
        with pytest.raises(mc.InputError, match=r"y\[28\] is NA"):
            mc.MHTL().fit(X, given)


@pytest.mark.parametrize(
    "rows", [np.ones((100, 20_000)), scipy.sparse.eye_array(100, 10**7)], ids=["dense", "sparse"]
)
def test_wide_rows_are_refused_before_the_source_is_made(rows, monkeypatch):
    monkeypatch.setattr("mhtl_cvx.estimator.learner.from_rules", lambda *_, **__: pytest.fail("too late"))
    with pytest.raises(mc.InputError, match="columns, and the limit"):
        mc.MHTL().fit(rows, np.arange(100) % 2)


def test_labels_that_are_probably_not_classes():
    with pytest.warns(mc.MhtlWarning, match="unlabelled"):
        mc.MHTL(beta=1).fit(X, np.r_[-1, -1, y[2:]])
    with pytest.warns(mc.MhtlWarning, match="measurement"):
        mc.MHTL(beta=1).fit(X, X @ [1, 0.1, 0.01, 0.001])
    with warnings.catch_warnings(action="error", category=mc.MhtlWarning):
        assert mc.MHTL(beta=1).fit(X, np.where(y, 1, -1)).solution_.problem.classes == (-1, 1)
