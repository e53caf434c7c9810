"""The allowance for rounding, and solvers that work in float32."""

import numpy as np
import pytest

import mhtl_cvx as mc
from examples import validate_adam
from examples.solvers import dual, mistakes
from mhtl_cvx import validation
from mhtl_cvx.cli import main

FLAT = mc.Problem([[0, 0], [0, 0]], [0, 0], source=np.diag([1.0, -1.0]))
"""Equal points, so F(M) = ‖M − M_S‖², with M* = diag(1, 0) and F* = 1."""

OUTSIDE = np.diag([1, -1e-7])


def in_single(solver):
    return lambda problem: solver(problem).astype(np.float32)


def test_the_dual_example_in_float32_passes_the_basic_tier():
    run = validation.conform(in_single(dual.solve), tol=1e-3, isolate=False)
    assert run.passed
    assert max(case.assessment.feasibility.relative_violation for case in run.cases) > 1e-9


@pytest.mark.parametrize("solver", mistakes.CAUSE_OF, ids=lambda solver: solver.__name__)
def test_a_planted_mistake_still_fails_in_float32(solver):
    run = validation.conform(in_single(solver), tol=1e-3, names="psd-binding", isolate=False)
    assert not run.passed and mistakes.CAUSE_OF[solver] in run.causes and "rounding" not in run.diagnosis


@pytest.mark.parametrize(
    ("M", "feasibility", "passed"),
    [
        (OUTSIDE, None, False),
        (OUTSIDE.astype(np.float32), None, True),
        (OUTSIDE.astype(np.float32).tolist(), None, True),
        (OUTSIDE.astype(np.float32), 1e-9, False),
        (OUTSIDE, 1.01e-7, True),
        (OUTSIDE, 0.99e-7, False),
        (np.diag([1, 0]), 0, True),
        (np.diag([1, -1e-300]), 0, False),
        (np.diag([1, -1.01e-5]).astype(np.float32), None, False),
    ],
)
def test_the_allowance(M, feasibility, passed):
    options = {"tol": 1e-3, "feasibility": feasibility}
    result = validation.assess(FLAT, M, **options)
    assert result.passed == passed and result.rounding == ("rounding" in result.diagnosis) == (not passed)
    assert "unexplained" not in result.diagnosis
    assert validation.trace(FLAT, [M], feasibility=feasibility).feasible[0] == passed
    run = validation.conform(lambda _: M, tier="own", extra={"flat": FLAT}, isolate=False, **options)
    assert run.passed == passed and ("rounding" in run.diagnosis) == (not passed)


def test_the_advice_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mc.solve(FLAT).save("c.json")
    np.savetxt("M.txt", OUTSIDE)
    assert main(["assess", "c.json", "M.txt"]) == 1
    assert "--feasibility 1e-06" in " ".join(capsys.readouterr().out.split())
    assert main(["assess", "c.json", "M.txt", "--feasibility", "1e-06"]) == 0
    with pytest.raises(AssertionError, match="feasibility=1e-06"):
        validation.assert_optimal(FLAT, OUTSIDE)
    assert validation.assert_optimal(FLAT, OUTSIDE, feasibility=1e-6)


def test_rounding_is_blamed_only_for_what_it_can_do():
    (iris,) = validation.cases(names="iris")
    assert validation.assess(iris.solution, iris.solution.M.astype(np.float32), tol=1e-12).rounding
    assert not validation.assess(iris.solution, 1.001 * iris.solution.M.astype(np.float32)).rounding
    assert not validation.assess(FLAT, np.diag([1, -0.01])).rounding
    far = validation.assess(FLAT, 3 * OUTSIDE)
    assert far.rounding and "no cause was tried" in far.diagnosis


def test_the_adam_example(tmp_path, capsys):
    traces = validate_adam.main(tmp_path, count=100, steps=40, seeds=2)
    assert all(run.feasible.all() and run.error[-1, 1] < run.error[0, 0] / 3 for run in traces)
    assert "which is 1e-5" in capsys.readouterr().out
    assert (tmp_path / "adam.tex").read_text().count("Adam, batch") == 2
    assert (tmp_path / "adam.pdf").read_bytes().startswith(b"%PDF")
