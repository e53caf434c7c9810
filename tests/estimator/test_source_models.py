import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mhtl_cvx as mc

IRIS, LABELS = load_iris(return_X_y=True)
X, y = IRIS[::5], LABELS[::5]
OLD = IRIS[2::5], LABELS[2::5]

pytestmark = pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed")


def metric_learn(name, **options):
    return getattr(pytest.importorskip("metric_learn"), name)(**options)


MODELS = {
    "NCA": NeighborhoodComponentsAnalysis,
    "NCA of rank 2": lambda: NeighborhoodComponentsAnalysis(n_components=2),
    "PCA": lambda: PCA(3),
    "MHTL": mc.MHTL,
    "LMNN": lambda: metric_learn("LMNN", max_iter=60),
    "ITML": lambda: metric_learn("ITML_Supervised", n_constraints=20, random_state=0),
}


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator], ids=["plain", "frozen"])
@pytest.mark.parametrize("name", MODELS)
def test_a_fitted_source_survives_clone_and_pickle(name, wrap):
    source = MODELS[name]().fit(*OLD)
    model = pickle.loads(pickle.dumps(clone(clone(mc.MHTL(source=wrap(source), beta=1))))).fit(X, y)
    # The source's own transform is the reference for its distances.
    step, mapped = X[0] - X[-1], source.transform(X[[0, -1]])
    assert step @ model.solution_.problem.source @ step == pytest.approx(np.sum((mapped[0] - mapped[1]) ** 2))


@pytest.mark.parametrize("name", MODELS)
def test_an_unfitted_source_is_refused(name):
    with pytest.raises(mc.InputError, match=r"not fitted.*FrozenEstimator"):
        mc.MHTL(source=MODELS[name]()).fit(X, y)


def test_a_clone_is_unfitted_and_owns_its_source():
    source = mc.MHTL().fit(*OLD)
    expected = source.get_mahalanobis_matrix()
    twin = clone(mc.MHTL(source=source, lam=2).fit(X, y))
    source.fit(X, y)
    assert not hasattr(twin, "components_")
    assert twin.lam == 2
    assert np.array_equal(twin.source.get_mahalanobis_matrix(), expected)


def test_a_matrix_a_list_and_a_solution_are_the_same_source():
    solution = mc.MHTL().fit(*OLD).solution_
    models = [
        clone(mc.MHTL(source=source)).fit(X, y) for source in (solution, solution.M, solution.M.tolist())
    ]
    assert all(np.array_equal(model.solution_.problem.base_source, solution.M) for model in models)


def test_a_search_over_sources():
    nca = NeighborhoodComponentsAnalysis().fit(*OLD)
    pipeline = make_pipeline(mc.MHTL(beta=1), KNeighborsClassifier(1))
    sources = [FrozenEstimator(nca), nca.components_.T @ nca.components_]
    search = GridSearchCV(pipeline, {"mhtl__source": sources}, cv=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == search.cv_results_["mean_test_score"][1] > 0.8


def test_the_parameters_of_a_source_cannot_be_searched():
    model = mc.MHTL(source=PCA(2).fit(X))
    assert "source__n_components" not in model.get_params()
    with pytest.raises(mc.InputError, match="no effect"):
        make_pipeline(model).set_params(mhtl__source__n_components=3)
    assert model.source.n_components == 2


@pytest.mark.parametrize(
    "model",
    [PCA(whiten=True), StandardScaler(), make_pipeline(StandardScaler(), NeighborhoodComponentsAnalysis())],
)
def test_a_model_whose_metric_cannot_be_read_is_refused(model):
    with pytest.raises(mc.InputError, match="whole transform"):
        mc.MHTL(source=model.fit(*OLD)).fit(X, y)


def test_columns_in_another_order_are_refused():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=list("abcd"))
    for source in (NeighborhoodComponentsAnalysis().fit(frame, y), frame.cov()):
        assert mc.MHTL(source=source, beta=1).fit(frame, y).n_features_in_ == 4
        with pytest.raises(mc.InputError, match="Column 2 is 'c' in X but 'b'"):
            mc.MHTL(source=source).fit(frame[list("acbd")], y)
