"""`LMNN` and `ITML`. tests/paper/test_metric_learn.py sets them beside metric-learn's."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import mhtl_cvx as mc

X, y = (values[::6] for values in load_wine(return_X_y=True))
X = scale(X[:, :3])

no_warning = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")
both = pytest.mark.parametrize("kind", [mc.LMNN, mc.ITML])


@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
@parametrize_with_checks([mc.LMNN(), mc.ITML()])
def test_scikit_learn_contract(estimator, check, monkeypatch):
    # Without this, scikit-learn skips its array API check.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@no_warning
def test_lmnn_is_its_preset():
    model = mc.LMNN(2, 0.3, tol=1e-13).fit(X, y)
    assert np.array_equal(
        model.get_mahalanobis_matrix(), mc.solve(mc.lmnn_problem(X, y, 2, 0.3), tol=1e-13).M
    )


@no_warning
def test_itml_is_its_preset_on_the_pairs_that_it_draws():
    model = mc.ITML(2.0, "covariance", 25).fit(X, y, bounds=[1, 6])
    pairs = model.solution_.problem.pairs
    similar = y[pairs[:, 0]] == y[pairs[:, 1]]
    assert np.bincount(similar).tolist() == [25, 25]
    assert len(np.unique(pairs, axis=0)) == 50
    assert (pairs[:, 0] != pairs[:, 1]).all()
    expected = mc.solve(mc.itml_problem(X, pairs, similar, "covariance", 2.0, [1, 6]))
    assert model.get_mahalanobis_matrix() == pytest.approx(expected.M)
    assert model.bounds_.tolist() == [1, 6]
    assert not np.array_equal(model.set_params(random_state=1).fit(X, y).solution_.problem.pairs, pairs)


@both
@no_warning
def test_a_model_pickles_with_its_proof_and_is_a_source(kind, checked):
    model = pickle.loads(pickle.dumps(kind().fit(X, y)))
    M = checked(model.solution_).M
    assert model.solution_.meets(1e-9)
    assert model.pair_distance([X[:2]]) ** 2 == pytest.approx((X[0] - X[1]) @ M @ (X[0] - X[1]))
    assert np.array_equal(mc.Problem(X, y, source=model).source, M)
    assert np.array_equal(mc.from_rules(X, y, source=model).source, M)
    assert np.array_equal(clone(mc.MHTL(source=model, beta=1)).fit(X, y).solution_.problem.source, M)
    assert np.array_equal(clone(mc.ITML(prior=model)).fit(X, y).solution_.problem.source, M)


@both
def test_the_options_arrive_and_a_failed_fit_changes_nothing(kind):
    model = kind(n_components=2).fit(X, y)
    before = model.transform(X)
    assert model.get_feature_names_out().tolist() == [f"{kind.__name__.lower()}{k}" for k in (0, 1)]
    with pytest.raises(mc.NotCertifiedError):
        model.set_params(time_limit=1e-9).fit(X[:, :2], y)
    assert np.array_equal(model.transform(X), before)


def test_a_prior_keeps_its_column_names_and_its_fit():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=list("abc"))
    model = mc.ITML(prior=mc.ITML().fit(frame, y))
    with pytest.raises(mc.InputError, match="source's order"):
        model.fit(frame[list("cba")], y)
    with pytest.raises(mc.InputError, match="prior is never fitted again"):
        model.set_params(prior__gamma=2)


@pytest.mark.parametrize(("kind", "weight"), [(mc.LMNN, 0), (mc.ITML, 1)])
@no_warning
def test_a_constant_column_gets_no_weight_or_the_priors(kind, weight):
    M = kind().fit(np.c_[X, np.full(len(X), 7.0)], y).get_mahalanobis_matrix()
    assert M[3] == pytest.approx([0, 0, 0, weight], abs=1e-4)
    assert M[:3, :3] == pytest.approx(kind().fit(X, y).get_mahalanobis_matrix(), abs=1e-4)


def test_lmnn_does_not_learn_from_the_rounding_of_a_collinear_column():
    mixed = np.c_[X, X @ [0.1, 0.2, 0.3]]
    with pytest.warns(mc.MhtlWarning, match="collinear"):
        model = mc.LMNN().fit(mixed, y)
    # The fourth column adds no direction, so with the same targets the optimum is that of the three.
    of_three = mc.solve(mc.lmnn_problem(X, y, targets=mc.lmnn_problem(mixed, y).targets))
    objective = mc.lmnn_problem(mixed, y).objective(model.get_mahalanobis_matrix())
    assert objective == pytest.approx(of_three.upper, rel=1e-8)


def test_lmnn_takes_all_of_a_small_class():
    rows = [[0.0], [1], [3], [7], [20], [21], [40]]
    with pytest.warns(mc.MhtlWarning, match="'c' has 1 row"):
        targets = mc.LMNN(2).fit(rows, list("aaaabbc")).solution_.problem.targets
    assert targets[:, 0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 5]
    assert targets[:, 1].tolist() == [1, 2, 0, 2, 1, 0, 2, 1, 5, 4]


def test_lmnn_warns_of_too_few_rows():
    with pytest.warns(mc.MhtlWarning, match="arbitrary"):
        mc.LMNN(1).fit(X[:4], [0, 0, 1, 1])


@no_warning
def test_itml_leaves_out_unlabelled_rows_but_not_one_of_two_classes():
    with pytest.warns(mc.MhtlWarning, match="3 row.* unlabelled"):
        pairs = mc.ITML().fit(X, np.r_[-1, -1, -1, y[3:]]).solution_.problem.pairs
    assert np.unique(pairs).tolist() == list(range(3, len(X)))
    assert len(np.unique(mc.ITML().fit(X, np.where(y, 1, -1)).solution_.problem.pairs)) == len(X)


def test_itml_leaves_out_equal_rows_with_different_labels():
    rows = [[0.0], [1], [1], [3]]
    with pytest.warns(mc.MhtlWarning, match="2 drawn pair.* rows 1 and 2"):
        model = mc.ITML().fit(rows, [0, 0, 1, 1], bounds=[1, 4])
    assert len(model.solution_.problem.pairs) == 4 * 3 - 2


def test_itml_says_when_it_finds_fewer_pairs_than_were_asked_for():
    with pytest.warns(mc.MhtlWarning, match="only 2 similar and 4 dissimilar"):
        mc.ITML(n_constraints=50).fit(X[:3], [0, 0, 1], bounds=[1, 4])


@pytest.mark.parametrize(
    ("model", "rows", "labels", "message"),
    [
        (mc.LMNN(0), X, y, "n_neighbors"),
        (mc.LMNN(regularization=1), X, y, "regularization"),
        (mc.LMNN(n_components=4), X, y, "n_components"),
        (mc.LMNN(), X, 0 * y, "two classes or more"),
        (mc.LMNN(), X[:3], [0, 1, 2], "two rows or more"),
        (mc.LMNN(), scipy.sparse.eye_array(30, 10**7), y, "LMNN takes up to 100"),
        (mc.ITML(gamma=np.inf), X, y, "gamma"),
        (mc.ITML(prior="zero"), X, y, "prior"),
        (mc.ITML(prior=mc.LMNN()), X, y, "not fitted"),
        (mc.ITML(n_constraints=0), X, y, "n_constraints"),
        (mc.ITML(random_state="seed"), X, y, "random_state"),
        (mc.ITML(), X, 0 * y, "two classes or more"),
        (mc.ITML(), 0 * X, y, "nothing to learn"),
        (mc.ITML(), np.arange(240.0)[:, None], np.arange(240) // 2, "Give n_constraints"),
        (mc.ITML(), scipy.sparse.eye_array(30, 10**7), y, "ITML takes up to 100"),
    ],
)
def test_bad_input(model, rows, labels, message):
    with pytest.raises(mc.InputError, match=message):
        model.fit(rows, labels)
