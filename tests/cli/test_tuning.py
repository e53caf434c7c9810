"""`--spread`, `--balanced`, `score --classifier` and the one clock of `solve`."""

import time

import pytest
from sklearn.neighbors import NearestCentroid

import mhtl_cvx as mc
from mhtl_cvx.cli.problem_options import ProblemOptions
from mhtl_cvx.data import load_dataset

FEW = "iris", "--subsample", 9


@pytest.fixture(scope="module")
def few():
    data = load_dataset("iris", subsample=9)
    return data.X, data.y


def test_a_spread_and_balanced_weights(cli, few):
    result = cli("solve", *FEW, "--spread", 4, "--balanced", "--json").json
    expected = mc.from_rules(*few, spread=4, weights="balanced")
    assert tuple(result["margins"]) == expected.margins
    assert result["weights"] == expected.weights.tolist()


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        (("--spread", "cv", "--lam", 0.5), {"spreads": (1, 4, 16), "lams": [0.5]}),
        (("--spread", 4, "--lam", "cv"), {"spreads": [4]}),
    ],
)
def test_cross_validation_is_the_estimators(cli, few, options, keywords):
    result = cli("solve", *FEW, *options, "--json").json
    model = mc.MHTLCV(beta=1, **keywords).fit(*few)
    assert result["cv"]["grid_accuracy"] == model.curve_.grid_accuracy.tolist()
    assert (result["lam"], result["cv"]["spread"]) == (model.lam_, model.spread_)
    assert tuple(result["margins"]) == model.margins_
    assert (result["rules"]["lam"] == "given") == ("lams" in keywords)


def test_the_spread_brings_a_search_for_lam(cli):
    searched = cli("solve", *FEW, "--spread", "cv", "--time-limit", 1e-9, "--json").json["cv"]
    assert (len(searched["lams"]), searched["spreads"]) == (7, [1, 4, 16])


def test_the_limit_and_the_time_shown_are_for_the_whole_command(cli, monkeypatch):
    """By the clock here, reading the data takes 100 s."""
    now = time.perf_counter
    load = ProblemOptions.load

    def slow(self, data):
        monkeypatch.setattr(time, "perf_counter", lambda: now() + 100)
        return load(self, data)

    monkeypatch.setattr(ProblemOptions, "load", slow)
    run = cli("solve", *FEW, "--lam", "cv", "--time-limit", 50, "--json")
    assert run.status == 1
    assert "time limit of 50 s" in run.err
    assert run.json["info"]["seconds"] >= 100
    assert run.json["cv"]["accuracy"] == [None] * 7


def test_the_nearest_centroid(cli):
    cli("solve", *FEW, "--out", "c.json")
    solution = mc.load("c.json")
    test = load_dataset("iris")
    centroids = NearestCentroid().fit(solution.problem.X @ solution.L.T, solution.problem.y.astype(str))
    result = cli("score", "c.json", "iris", "--classifier", "centroid", "--json").json
    assert result["accuracy"] == centroids.score(test.X @ solution.L.T, test.y.astype(str))
    assert result["classifier"] == "centroid"
    assert "nearest centroid" in cli("score", "c.json", "iris", "--classifier", "centroid").out
    assert "no neighbours vote" in cli("score", "c.json", "iris", "--classifier", "centroid", "--k", 3).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve --spread wide", "a number or cv"),
        ("solve --spread 4 --targets 1", "Give a wider --margin"),
        ("solve --spread cv --penalty none", "needs a penalty"),
        ("solve --spread 4 --preset lmnn", "does not go with --preset"),
        ("solve --balanced --weights 1 2", "Give one of them"),
        ("solve --lam cv --method quick", "method must be"),
        ("stability --spread cv", "solve --spread cv"),
        ("stability --balanced", "weights"),
    ],
)
def test_what_does_not_go_together(cli, command, message):
    run = cli(*command.split(), *FEW)
    assert run.status == 2
    assert message in run.err
