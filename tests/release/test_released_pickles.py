"""Pickles that each release wrote open whole, and what comes out of them works.

A pickle names the module of each class that it holds, so those modules must stay importable.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import mhtl_cvx as mc
from mhtl_cvx.report.stability import text
from mhtl_cvx.report.tuning import describe_curve
from tests.release.cases import ROUNDING, bounds, each_pickle, each_release, overlap
from tests.release.describe import contents, public_attributes, readings
from tests.release.releases import F008ACD, flowers, listed_flowers

pytestmark = [
    pytest.mark.usefixtures("samples"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]


def unpickled(name):
    return pickle.loads(Path(name).read_bytes())


def pickled_again(value):
    return pickle.loads(pickle.dumps(value))


def assert_holds(today, released, path=""):
    """`today` may have more keys. A double may differ by rounding, since some are computed when read."""
    if isinstance(released, dict):
        for key, item in released.items():
            assert key in today, f"{path}.{key}"
            assert_holds(today[key], item, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), path
        for place, item in enumerate(released):
            assert_holds(today[place], item, f"{path}[{place}]")
    elif isinstance(released, float):
        assert today == pytest.approx(released, rel=ROUNDING, abs=ROUNDING, nan_ok=True), path
    else:
        assert today == released, path


@each_pickle("problem")
def test_a_pickled_problem_is_whole_and_is_solved_again(release, name, checked):
    problem = unpickled(name)
    assert contents(problem, release) == contents(pickled_again(problem), release) == release.contents[name]
    assert not problem.X.flags.writeable
    solution = checked(mc.solve(problem))
    assert contents(solution.problem, release) == release.contents[name]
    assert overlap(bounds(solution), release.contents["optima"][name])
    assert problem.objective(solution.M) == pytest.approx(solution.upper, rel=1e-9)
    label = None if problem.y is None else problem.y[-1]
    changed = problem.replace(0, problem.X[-1], label).with_changes(lam=2.0)
    assert (changed.lam, changed.beta, changed.loss_name) == (2.0, problem.beta, problem.loss_name)
    assert changed.X[0].tolist() == problem.X[-1].tolist()
    assert label is None or changed.codes[0] == changed.codes[-1]


@each_pickle("solution")
def test_a_pickled_solution_is_whole_and_can_be_used(release, name, checked):
    """The contents hold both bounds as exact fractions, and `checked` proves them again from the witness."""
    solution = unpickled(name)
    tol = {"solution-refined.pickle": 1e-40, "solution-norm.pickle": 1e-6}.get(name, 1e-9)
    assert contents(solution, release) == contents(pickled_again(solution), release) == release.contents[name]
    assert solution.info["tol"] == tol and checked(solution).meets(tol)
    assert overlap(bounds(mc.solve(solution.problem, tol=tol, start=solution)), bounds(solution))
    assert mc.validation.assess(solution, solution.M).passed


@each_pickle("model")
def test_a_pickled_model_transforms_and_is_fitted_again(release, name, checked):
    model = unpickled(name)
    expected = release.contents[name]
    problem = model.solution_.problem
    assert contents(model.solution_, release) == expected["solution"]
    assert expected["params"].items() <= model.get_params().items()
    assert (model.beta_, model.lam_, model.margins_) == (problem.beta, problem.lam, problem.margins)
    for attribute, value in expected.get("fitted", {}).items():
        assert_holds(readings(getattr(model, attribute), {}, release), value, attribute)

    L = released_factor(expected)
    np.testing.assert_allclose(model.transform(problem.X), problem.X @ L.T, atol=ROUNDING)
    assert model.n_features_in_ == L.shape[1]
    np.testing.assert_allclose(model.get_mahalanobis_matrix(), L.T @ L, atol=ROUNDING)
    if model.n_components is None:
        assert model.get_mahalanobis_matrix().tolist() == expected["solution"]["M"]

    if isinstance(model, mc.MHTLPairs):
        training = listed_flowers()
        assert model.predict(training[0]).tolist() == expected["predicted"]
    else:
        training = (problem.X, problem.y)
        assert len(model.get_feature_names_out()) == len(L)
    if isinstance(model, mc.MHTLCV):
        assert "chosen" in describe_curve(model.curve_)
    before = checked(model.solution_)
    for refitted in (clone(model), model):
        assert refitted.fit(*training).solution_.upper == pytest.approx(before.upper, rel=1e-8)
        assert vars(unpickled(name)).keys() <= set(dir(refitted))


def released_factor(expected):
    """The L that a model applied in its release. Only `components_` shows a cut by `n_components`."""
    return np.array(expected["fitted"]["components_"] if "fitted" in expected else expected["solution"]["L"])


@each_pickle("model")
def test_the_pickled_metric_of_a_model_gives_the_same_distances(release, name):
    metric = unpickled(name.replace("model", "metric"))
    u, v = flowers()[0][[0, -1]]
    distance = np.linalg.norm(released_factor(release.contents[name]) @ (u - v))
    assert metric(u, v) == pytest.approx(distance, rel=ROUNDING)
    assert metric(u, v, squared=True) == pytest.approx(distance**2, rel=ROUNDING)


@each_release
def test_a_pickled_search_keeps_its_interval(release):
    found = unpickled("found.pickle")
    assert found.observed.low > 0
    assert {check.observed for check in found.checks} == {found.observed.floats()}


@pytest.mark.parametrize("release", [F008ACD], ids=str)
def test_a_pickle_whose_module_has_moved_opens_before_anything_is_imported(release):
    code = "import pickle; pickle.load(open('result-influence.pickle', 'rb')).order"
    root = str(Path(mc.__file__).parents[1])
    subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r}); {code}"], check=True)


@each_pickle("result")
def test_a_pickled_result_reads_as_it_did(release, name):
    result = unpickled(name)
    attributes = public_attributes(release.interface)
    assert type(result).__name__ in attributes
    for value in (result, pickled_again(result)):
        assert_holds(readings(value, attributes, release), release.contents[name])


@pytest.mark.parametrize("release", [F008ACD], ids=str)
@pytest.mark.parametrize("name", ["result-sweep.pickle", "result-sweep-worst.pickle"])
def test_a_pickled_sweep_is_reported(release, name):
    assert text.summary(unpickled(name), title="flowers").startswith("flowers")
