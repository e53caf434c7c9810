import json
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from benchmarks.generator import generate
from mhtl_cvx.data import load_dataset


@pytest.mark.parametrize("tol", [1e-20, 1e-40, 1e-100, 1e-300])
def test_any_tolerance(iris30, checked, tmp_path, tol):
    solution = mc.solve(mc.Problem(*iris30, lam=0.01), tol=tol)
    assert checked(solution).meets(tol)
    document = json.loads((tmp_path / "checked.json").read_text())
    assert isinstance(document["witness"]["L"][0][0], str)
    for pair in (document["claim"].values(), solution.decimal_bounds()):
        lower, upper = map(Fraction, pair)
        assert lower <= solution.exact_lower <= solution.exact_upper <= upper
        assert upper - lower <= 1.1 * tol * upper


def test_M_is_right_to_its_last_bit(iris30):
    first, second = (mc.solve(mc.Problem(*iris30, lam=0.01), tol=tol) for tol in (1e-40, 1e-100))
    assert first.M.tolist() == second.M.tolist()
    assert first.radius <= np.linalg.norm(np.spacing(first.M)) / 2


@pytest.mark.parametrize(("seed", "tol"), [(0, 1e-40), (46, 1e-100), (0, 1e-100), (30, 1e-100), (50, 1e-9)])
def test_problems_that_trouble_doubles(seed, tol, checked):
    assert checked(mc.solve(generate(seed)[0], tol=tol)).meets(tol)


@pytest.mark.parametrize("seed", range(60, 85))
def test_generated_problems(seed, checked):
    assert checked(mc.solve(generate(seed)[0])).meets(1e-9)


@pytest.mark.parametrize("seed", [369, 791])
def test_an_optimum_far_above_the_interior_start(seed, checked):
    assert checked(mc.solve(generate(seed)[0])).meets(1e-9)


def test_a_tiny_lam_with_an_indefinite_source(checked):
    X, source = [[0, 0], [1, 0], [2, 2**-5]], [[0, 32], [32, 0]]
    assert checked(mc.solve(mc.Problem(X, [0, 0, 1], source=source, lam=2**-40, margins=(0, 2)))).meets(1e-9)


def test_refinement_with_many_columns(checked):
    rng = np.random.default_rng(0)
    solution = mc.solve(mc.from_rules(rng.normal(size=(20, 34)), np.arange(20) % 3, source="zero"), tol=1e-40)
    assert checked(solution).meets(1e-40)
    assert solution.alpha


@pytest.mark.parametrize("kind", ["gaussian", "grid", "near = 0", "norm"])
def test_more_pairs_than_one_band(kind, checked):
    rng = np.random.default_rng(1)
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 3)) + y[:, None] * [1, 0, 0]
    options = {"near = 0": {"margins": (0, 1), "lam": 0.01}, "norm": {"penalty": "norm"}}.get(kind, {})
    problem = mc.from_rules(X.round() if kind in ("grid", "near = 0") else X, y, **options)
    tol = 1e-6 if kind == "norm" else 1e-30
    solution = mc.solve(problem, tol=tol)
    assert checked(solution).meets(tol)
    assert len(solution.alpha) < 300 * 299 / 2 / 10


def test_no_array_of_pairs_times_columns():
    n, d = 1200, 20
    X, y = np.random.default_rng(0).normal(size=(n, d)), np.arange(n) % 4
    problem = mc.from_rules(X + y[:, None] / 2, y)
    mc.solve(mc.Problem([[0], [2]], [0, 0]))  # So that imports do not count.
    tracemalloc.start()
    solution = mc.solve(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.meets(1e-9)
    assert peak < n * (n - 1) / 2 * d * 8 / 3


UCI = {
    "breast-cancer-wisconsin.data": ({"drop": ["1"], "drop_missing": True}, (683, 9)),
    "pima-indians-diabetes.data": ({}, (768, 8)),
    "balance-scale.data": ({}, (625, 4)),
    "wine.data": ({"label": "first"}, (178, 13)),
}


@pytest.mark.parametrize("source", ["identity", "zero", "mahalanobis"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", UCI)
def test_the_uci_sets_whole(data_folder, tmp_path, name, standardize, source):
    options, shape = UCI[name]
    data = load_dataset(data_folder / "uci" / name, standardize=standardize, **options)
    assert data.X.shape == shape
    mc.solve(mc.from_rules(data.X, data.y, source=source)).save(tmp_path / "c.json")
    assert mc.load(tmp_path / "c.json").meets(1e-9)


def test_a_rounded_low_rank_source_with_many_columns(checked):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(4, 34))
    problem = mc.Problem(
        rng.normal(size=(10, 34)), np.arange(10) % 3, source=factor.T @ factor, margins=(20, 60)
    )
    assert checked(mc.solve(problem, tol=1e-40)).meets(1e-40)
