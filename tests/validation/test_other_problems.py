"""Other losses, lists of pairs and weights: the suite, the verdicts and the diagnosis."""

import json
import math

import numpy as np
import pytest

import mhtl_cvx as mc
from examples.solvers import dual, mistakes
from mhtl_cvx import validation
from mhtl_cvx.cli import main
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES

CASES = {case.name: case for case in validation.cases("pairs")}


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_the_dual_example_passes_the_tier_pairs(loss):
    run = validation.conform(dual.solve, tier="pairs", loss=loss, smoothing=0.5, isolate=False)
    assert run.passed and {(one.case.problem.loss_name, one.case.tier) for one in run.cases} == {
        (loss, "pairs")
    }


def test_all_holds_only_what_a_solver_for_version_1_can_solve():
    assert all(case.problem.is_default for case in validation.cases("all"))
    assert not any(case.problem.is_default for case in CASES.values())
    assert CASES["one-pair"].solution.upper == pytest.approx(3)  # 4m + 4(m − 1)² at m = 1/2.


def test_own_problems_keep_their_loss_and_their_name():
    extra = {"one-pair": CASES["no-labels"].problem.with_changes(loss="logistic")}
    (own,) = validation.cases(names="one-pair", extra=extra)
    assert (own.tier, own.problem.loss_name) == ("own", "logistic")
    assert validation.cases("own", extra=extra, loss="hinge")[0].problem.loss_name == "hinge"
    with pytest.raises(mc.InputError, match="already"):
        validation.cases("pairs", extra=extra)


@pytest.mark.parametrize(
    ("loss", "value"), [("squared_hinge", 9), ("smooth_hinge", 2.5), ("logistic", math.log1p(math.exp(3)))]
)
def test_the_objective_is_enclosed(loss, value):
    """One similar pair of weight 3 has r = 4 − 1 at M = M_S = 1."""
    problem = mc.Problem([[0], [2]], pairs=[(0, 1)], similar=[True], weights=3, loss=loss)
    result = validation.assess(problem, 1.0)
    assert result.objective == pytest.approx((3 * value,) * 2, rel=1e-15) and result.status == "suboptimal"
    run = validation.trace(problem, [1.0, result.reference.M])
    assert run.first_within(1e-9) == 1 and run.error[0] == pytest.approx(result.error)


@pytest.mark.parametrize(
    ("wanted", "solved"),
    [
        ("hinge", ("logistic", 1.0)),
        ("hinge", ("smooth_hinge", 0.3)),
        ("logistic", ("hinge", None)),
        ("logistic", ("logistic", 0.25)),
        ("smooth_hinge", ("squared_hinge", None)),
    ],
)
def test_another_loss_is_named(wanted, solved):
    def solver(problem):
        return dual.solve(problem.with_changes(loss=solved[0], smoothing=solved[1] or 1.0))

    run = validation.conform(solver, names="no-labels", loss=wanted, isolate=False)
    assert run.causes == ("other-loss",) and run["no-labels"].assessment.other_losses == (solved,)
    assert f"the loss {solved[0]}" in run.diagnosis


@pytest.mark.parametrize(
    ("name", "lam", "weights", "words"),
    [
        ("sampled-pairs", 0.02, 1.0, "λ/m"),
        ("sampled-pairs", 0.02, 2 / 30**2, "weighs 2/n²"),
        ("weighted-pairs", 0.05, (1 + np.arange(60) % 3) / 120, "add up to 1"),
        ("weighted-pairs", 0.002, (1 + np.arange(60) % 3) / 40 / 60, "divided by the number of pairs"),
    ],
)
def test_a_slip_in_the_weights_is_told_in_the_lists_own_terms(name, lam, weights, words):
    problem = CASES[name].problem.with_changes(lam=lam)
    result = validation.assess(problem, mc.solve(problem.with_changes(weights=weights)).M)
    assert result.causes == ("lam-factor",) and words in result.diagnosis


@pytest.mark.parametrize(
    "solver", [mistakes.no_psd, mistakes.late_projection, mistakes.source_ignored, mistakes.margins_swapped]
)
def test_the_other_mistakes_are_named_on_a_list_with_the_logistic_loss(solver):
    run = validation.conform(solver, names="listed-psd-binding", loss="logistic", isolate=False)
    assert run.causes == (mistakes.CAUSE_OF[solver],)


def test_the_command_sends_the_loss_and_the_list_to_a_python_solver(capsys):
    line = f"conform --python {dual.__file__}:solve --case no-labels --loss logistic --smoothing 0.5 --json"
    assert main(line.split()) == 0
    (case,) = json.loads(capsys.readouterr().out)["cases"]
    assert (case["loss"], case["smoothing"], case["m"]) == ("logistic", 0.5, 60)
