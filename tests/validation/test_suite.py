"""The cases, choosing among them, and their export."""

import json

import numpy as np
import pytest
from scipy.io import loadmat

import mhtl_cvx as mc
from examples.solvers import dual, subgradient
from mhtl_cvx import validation

CASES = {case.name: case for case in validation.cases("all")}


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_the_reference_passes_once_rounded_to_doubles(case):
    assert case.solution.meets(1e-9)
    validation.assert_optimal(case, case.solution.M)


def test_the_dual_example_passes_the_basic_tier():
    assert validation.conform(dual.solve).passed


def test_the_subgradient_example_converges():
    case = CASES["psd-binding"]
    early, late = (
        validation.assess(case.solution, subgradient.solve(case.problem, steps=t)) for t in (10, 1000)
    )
    assert late.error[1] < 1e-3 < early.error[0]


def test_the_cases_are_what_they_claim():
    assert len(CASES) >= 40
    assert sum(len(validation.cases(tier)) for tier in ("basic", "medium", "hard")) == len(CASES)
    for name in ("psd-binding", "low-rank-optimum", "iris-rank-three"):
        assert CASES[name].solution.rank < CASES[name].problem.d
    for name in ("wide", "digits-wide"):
        assert CASES[name].problem.d > CASES[name].problem.n
    assert CASES["separable"].problem.loss(CASES["separable"].solution.M) < 1e-12
    assert 0 < CASES["best-beta"].problem.beta != 1


def test_cases_are_chosen_by_name_from_any_tier():
    assert [str(case) for case in validation.cases(names=["lam-tiny", "iris", "iris"])] == [
        "lam-tiny",
        "iris",
    ]


def test_own_problems_join_the_tier():
    extra = {"mine": mc.Problem([[0], [3]], ["a", "a"]), "solved": CASES["two-points"].solution}
    assert [case.name for case in validation.cases(extra=extra)][-3:] == ["zero-near", "mine", "solved"]
    run = validation.conform(lambda _: 0.25, tier="own", extra=extra, isolate=False)
    assert not run["mine"].passed and run["solved"].passed and not run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tier": "easy"}, "basic, medium, hard"),
        ({"names": "irs"}, "Did you mean 'iris'"),
        ({"names": []}, "no case"),
        ({"tier": "own"}, "no case"),
        ({"extra": {"Iris": mc.Problem([[0], [1]], [0, 1])}}, "already"),
        ({"extra": {"../up": mc.Problem([[0], [1]], [0, 1])}}, "cannot name"),
        ({"extra": {"mine": np.eye(2)}}, "must be a Problem"),
        ({"extra": [mc.Problem([[0], [1]], [0, 1])]}, "map names"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_a_bad_choice_is_refused(options, message):
    with pytest.raises(mc.InputError, match=message):
        validation.conform(dual.solve, **options)


def test_an_export_holds_the_problem_and_its_optimum(tmp_path):
    case = CASES["five-classes"]
    validation.export(tmp_path / "suite", names=[case.name, "two-points"])
    index = json.loads((tmp_path / "suite" / "index.json").read_text())
    assert [entry["name"] for entry in index["cases"]] == [case.name, "two-points"]
    solution = mc.load(tmp_path / "suite" / "five-classes.cert.json")
    assert solution.radius < 1e-15
    with np.load(tmp_path / "suite" / "five-classes.npz") as npz:
        for held in (npz, loadmat(tmp_path / "suite" / "five-classes.mat", squeeze_me=True)):
            options = {"source": held["source"], "lam": float(held["lam"]), "margins": held["margins"]}
            assert np.array_equal(held["X"], case.problem.X) and np.array_equal(held["M"], solution.M)
            assert (held["lower"], held["upper"]) == (solution.lower, solution.upper)
            assert validation.assess(mc.Problem(held["X"], held["y"], **options), held["M"], tol=1e-12).passed
