"""Files and pickles that the release wrote open whole, and what comes out of them works."""

import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.base import clone

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from mhtl_cvx.data import Preprocessing, load_dataset
from tests.release.record import EXPORT, FOLDERS, SOLVES, SWEEP, contents, run

pytestmark = pytest.mark.usefixtures("samples")

ROUNDING = 1e-12
"""Between two BLAS libraries, in a few products of numbers near 1."""


def read(path):
    return json.loads(Path(path).read_text())


def unpickled(name):
    return pickle.loads(Path(name).read_bytes())


def overlap(first, second):
    """Two true intervals round one number meet."""
    return max(Fraction(first[0]), Fraction(second[0])) <= min(Fraction(first[1]), Fraction(second[1]))


def bounds(solution):
    return solution.exact_lower, solution.exact_upper


@pytest.mark.parametrize("name", [*SOLVES, "v1-iris.json", "v1-minimal.json", "v1-refined.json"])
def test_a_certificate_proves_what_it_did_and_is_saved_as_it_was(name, released):
    path = next(folder / name for folder in FOLDERS if (folder / name).exists())
    checker.check(checker.parse(checker.read(path)))
    solution = mc.load(path)
    assert contents(solution) == released[name]
    solution.save("again.json")
    assert contents(mc.load("again.json")) == released[name]
    again = read("again.json")
    assert all(again[key] == value for key, value in read(path).items() if key != "written_by")


@pytest.mark.parametrize("name", SOLVES)
def test_the_same_command_poses_the_same_problem(name):
    assert run(f"{SOLVES[name]} --out new.json")[0] == 0
    old, new = mc.load(name), mc.load("new.json")
    assert new.problem.rules == old.problem.rules
    for key in ("X", "source", "lam", "margins"):
        np.testing.assert_allclose(getattr(new.problem, key), getattr(old.problem, key), 1e-9, ROUNDING)
    assert overlap(bounds(mc.solve(old.problem)), bounds(old))


def test_the_notes_prepare_new_rows():
    solution = mc.load("prepared.cert.json")
    steps = Preprocessing.from_notes(solution.notes)
    assert list(steps.names) == ["length", "petal_length", "petal_width"]
    rows = load_dataset("flowers.csv", drop=["width"]).X
    np.testing.assert_allclose(steps.apply(rows), solution.problem.X, atol=ROUNDING)


@pytest.mark.parametrize("name", ["problem.pickle", "problem-from-rules.pickle"])
def test_a_pickled_problem_is_whole_and_is_solved_again(name, released, checked):
    problem = unpickled(name)
    assert contents(problem) == contents(pickle.loads(pickle.dumps(problem))) == released[name]
    assert not problem.X.flags.writeable
    solution = checked(mc.solve(problem))
    assert contents(solution.problem) == released[name]
    assert overlap(bounds(solution), released["optima"][name])
    assert problem.objective(solution.M) == pytest.approx(solution.upper, rel=1e-9)
    changed = problem.replace(0, problem.X[-1], problem.y[-1]).with_changes(lam=2.0)
    assert (changed.codes[0], changed.lam, changed.beta) == (changed.codes[-1], 2.0, problem.beta)


@pytest.mark.parametrize(("name", "tol"), [("solution.pickle", 1e-9), ("solution-refined.pickle", 1e-40)])
def test_a_pickled_solution_is_whole_and_can_be_used(name, tol, released, checked):
    solution = unpickled(name)
    assert contents(solution) == contents(pickle.loads(pickle.dumps(solution))) == released[name]
    assert solution.info["tol"] == tol and checked(solution).meets(tol)
    assert overlap(bounds(mc.solve(solution.problem, tol=tol, start=solution)), bounds(solution))
    assert mc.validation.assess(solution, solution.M).passed


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickled_model_transforms_and_is_fitted_again(released, checked):
    model, expected = unpickled("model.pickle"), released["model.pickle"]
    problem, L = model.solution_.problem, np.array(expected["solution"]["L"])
    assert contents(model.solution_) == expected["solution"]
    assert expected["params"].items() <= model.get_params().items()
    assert (model.beta_, model.lam_, model.margins_) == (problem.beta, problem.lam, problem.margins)
    np.testing.assert_allclose(model.transform(problem.X), problem.X @ L.T, atol=ROUNDING)
    assert len(model.get_feature_names_out()) == model.n_features_in_ == len(L)
    assert model.get_mahalanobis_matrix().tolist() == expected["solution"]["M"]
    before = checked(model.solution_)
    for refitted in (clone(model), model):
        assert refitted.fit(problem.X, problem.y).solution_.upper == pytest.approx(before.upper, rel=1e-8)
        assert vars(unpickled("model.pickle")).keys() <= set(dir(refitted))


def test_a_pickled_metric_gives_the_same_distances(released):
    metric, M = unpickled("metric.pickle"), np.array(released["model.pickle"]["solution"]["M"])
    u, v = load_dataset("flowers.csv").X[[0, -1]]
    assert metric(u, v, squared=True) == pytest.approx((u - v) @ M @ (u - v), rel=ROUNDING)
    assert metric(u, v) == pytest.approx(np.sqrt((u - v) @ M @ (u - v)), rel=ROUNDING)


def test_a_pickled_search_keeps_its_interval():
    found = unpickled("found.pickle")
    assert found.observed.low > 0
    assert {check.observed for check in found.checks} == {found.observed.floats()}


def test_a_sweep_resumes_without_repeating_its_finished_batches():
    old = read("sweep/report.json")
    *finished, lost = sorted(Path("sweep/batches").iterdir())
    lost.unlink()
    stamps = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in finished]
    assert all(mc.load(path).meets(1e-9) for path in Path("sweep/worst").iterdir())
    status, new = run(SWEEP)
    assert status == 0 and lost.exists() and new["solves"] == old["solves"]
    assert finished and stamps == [(path.stat().st_ino, path.stat().st_mtime_ns) for path in finished]
    for was, now in zip(old["checks"], new["checks"], strict=True):
        assert (now["name"], now["verdict"]) == (was["name"], was["verdict"])
        assert now["bound"] == pytest.approx(was["bound"], rel=ROUNDING)
        assert overlap(now["observed"], was["observed"])


@pytest.mark.parametrize(("suffix", "load"), [(".mat", loadmat), (".npz", lambda path: dict(np.load(path)))])
def test_the_suite_is_exported_as_it_was(suffix, load):
    """These hold the file protocol's variables too. Its text formats have samples in tests/validation."""
    assert run(EXPORT.replace("--export suite", "--export new"))[0] == 0
    index, new_index = read("suite/index.json"), read("new/index.json")
    assert (new_index["format"], new_index["version"]) == (index["format"], index["version"])
    for case, new_case in zip(index["cases"], new_index["cases"], strict=True):
        assert case.keys() <= new_case.keys() and case["name"] == new_case["name"]
        old, new = (load(f"{folder}/{case['name']}{suffix}") for folder in ("suite", "new"))
        proofs = [mc.load(f"{folder}/{case['name']}.cert.json") for folder in ("suite", "new")]
        assert (proofs[0].lower, proofs[0].upper) == (case["lower"], case["upper"])
        assert overlap(*map(bounds, proofs)) and proofs[1].meets(1e-40)
        for key in (key for key in old if not key.startswith("__")):
            assert (new[key].shape, new[key].dtype) == (old[key].shape, old[key].dtype), key
            same = old[key] if old[key].dtype != float else pytest.approx(old[key], abs=ROUNDING)
            assert np.all(new[key] == same), key
