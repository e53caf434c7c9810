"""`python -m proofs_check`: the documented verdicts, and planted errors that must change them."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import solver
from mhtl_cvx.stability import QUANTITIES
from mhtl_cvx.stability.bounds.moments import Moments
from mhtl_cvx.stability.measuring.enumeration import Enumeration
from mhtl_cvx.stability.measuring.measure import subsample
from proofs_check import CLAIMS, theorem1, theorem3
from proofs_check.common import evidence, pools
from proofs_check.common.command import main
from proofs_check.common.steps import Steps

TINY = replace(evidence.QUICK, sizes=(5,), lams=(0.1,), sweep_draws=2, risk_draws=1, restarts=2, steps=0)
FALSE_AS_PRINTED = {"theorem5", "supplement_lemma2", "remark", "printed_penalty", "indefinite_source"}


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    """The real --quick is a step of CI. This is every claim's code, on less."""
    monkeypatch.setattr(evidence, "QUICK", TINY)


def surprises(findings):
    return [finding.check for finding in findings if not finding.as_documented]


def plant(monkeypatch, key, against, factor):
    true = getattr(QUANTITIES[key], against)
    wrong = replace(true, rate=lambda n: true.rate(n) * factor)
    monkeypatch.setitem(QUANTITIES, key, replace(QUANTITIES[key], **{against: wrong}))


def test_every_verdict_is_the_documented_one(tmp_path, capfd):
    assert main(["--quick", "--json", "--out", str(tmp_path)]) == 0
    result = json.loads(capfd.readouterr().out, parse_constant=pytest.fail)
    assert result["claims"] == {name: "violated" if name in FALSE_AS_PRINTED else "holds" for name in CLAIMS}
    assert result["coverage"]["singular"] > 0
    swept = {(one["claim"], one["name"].partition(":")[0]) for one in result["checks"]}
    assert {
        (name, f"iris, {loss}") for name in ("theorem1", "theorem3") for loss in pools.LIPSCHITZ[1:]
    } < swept
    for name in CLAIMS:
        assert any(one["claim"] == name and one["verdict"] == "holds" for one in result["checks"])
    for name in FALSE_AS_PRINTED:
        assert mc.load(tmp_path / f"{name}-01.cert.json").notes["checks"]


@pytest.mark.parametrize("name", CLAIMS)
def test_each_module_states_its_claim(name):
    text = __import__(f"proofs_check.{name}", fromlist=["run"]).__doc__
    assert all(f"\n\n{part}" in text for part in ("Claim", "Hypotheses", "Evidence", "Tightness", "Verdict"))
    assert ("Verdict: violated" in text) == (name in FALSE_AS_PRINTED)


@pytest.mark.parametrize(
    ("module", "key", "against", "factor"),
    [
        (theorem1, "epsilon", "paper", Fraction(1, 100)),
        (theorem1, "shift_two", "paper", Fraction(1, 100)),
        (theorem3, "loss_change", "paper", Fraction(1, 100)),
        (theorem3, "shift_one", "paper", Fraction(1, 100)),
        (theorem3, "loss_change", "sharper", Fraction(99, 100)),
        (theorem3, "shift_one", "sharper", Fraction(99, 100)),
    ],
)
def test_a_wrong_constant_is_violated(monkeypatch, module, key, against, factor):
    plant(monkeypatch, key, against, factor)
    found = {(check.quantity, check.against, check.verdict) for check in surprises(module.witnesses())}
    assert found == {(key, against, "violated")}


@pytest.fixture(scope="module")
def cases():
    return [Steps(pool, 3) for pool in pools.for_steps("hinge")]


def violated_steps(cases):
    return {check.name.split(": ", 1)[1] for check in surprises(theorem1.steps(cases))}


# Each step's right side times this is false on some pool. Step 2's identity has its own test.
@pytest.mark.parametrize(
    ("place", "factor"),
    {0: 0.999, 1: 0.79, 3: 0.75, 4: 0.44, 5: 0.87, 6: 0.83, 7: 0.46, 8: 0.999, 9: 0.999, 10: 0.72}.items(),
)
def test_each_step_of_the_proof_can_fail(monkeypatch, cases, place, factor):
    name, true = list(cases[0].sides())[place], Steps.sides

    def planted(case):
        left, right = true(case)[name]
        return {name: (left, right * factor)}

    monkeypatch.setattr(Steps, "sides", planted)
    assert violated_steps(cases) == {f"step {name}"}


def test_a_slip_in_the_moments_of_a_sweep_is_caught(monkeypatch, cases):
    true = Moments.epsilon_bound
    monkeypatch.setattr(Moments, "epsilon_bound", lambda *given: true(*given) * Fraction(99, 100))
    assert violated_steps(cases) == {"step 4: |that bound − the one from these sums| ≤ 0"}
    monkeypatch.setattr(Moments, "epsilon_bound", lambda *given: true(*given) * Fraction(46, 100))
    assert "step 4: ε ≤ the bound in moments, as a sweep gives it" in violated_steps(cases)


def test_the_steps_reject_slips_in_the_proof(monkeypatch, cases):
    assert not violated_steps(cases)
    monkeypatch.setattr(cases[2], "w", 0)  # As if the terms across H and H′ were never positive.
    assert "step 3: E P′ ≤ k²(2v + w)" in violated_steps(cases[2:])
    monkeypatch.setattr(cases[0].every, "epsilon", cases[0].every.epsilon * 1.5)  # As if i ≠ j always.
    assert violated_steps(cases[:1]) == {"step 2: |ε − (1 − 1/n)(A + B)| ≤ 0"}


def test_the_search_alone_catches_a_sharp_constant_that_is_one_percent_off(monkeypatch):
    plant(monkeypatch, "loss_change", "sharper", Fraction(99, 100))
    assert [check.verdict for check in surprises(theorem3.searches(evidence.Evidence(TINY)))] == ["violated"]


def test_a_surprise_is_exit_status_1_whichever_way_it_goes(monkeypatch, capfd):
    assert main(["Remark", "--quick"]) == 0
    plant(monkeypatch, "epsilon", "paper", 2)
    assert main(["remark", "--quick"]) == 1
    assert "DOCUMENTED AS VIOLATED" in capfd.readouterr().out


@pytest.mark.parametrize("size", [1e-3, 1e-9])
@pytest.mark.parametrize("honest", [True, False])
def test_a_solver_that_perturbs_its_matrix_is_caught(monkeypatch, capfd, size, honest):
    """Whether it then proves wider bounds for that matrix, or keeps the bounds of the true one."""
    solve = solver.solve

    def perturbed(problem, **options):
        true = solve(problem, **options)
        wrong = mc.certify(problem, true.M + size * np.eye(problem.d))
        return wrong if honest else replace(true, witness=wrong.witness)

    monkeypatch.setattr(solver, "solve", perturbed)
    monkeypatch.setattr(theorem3, "run", lambda _: theorem3.witnesses())
    assert main(["theorem3", "--quick"]) == 1
    shown = capfd.readouterr()
    assert "DOCUMENTED AS HOLDS" in shown.out or "outside its own bounds" in shown.err


def test_the_cross_check_rejects_the_papers_slip(monkeypatch):
    slipped = property(lambda every: evidence.mean_error(every))
    monkeypatch.setattr(Enumeration, "epsilon_from_risks", slipped)
    assert [check.verdict for check in surprises(theorem1.cross_check())] == ["violated"] * 3


def test_the_cross_checks_pool_is_not_trivial():
    optimum = mc.solve(subsample(pools.triangle(0.1), [0, 0, 1], 0.1))
    assert (
        optimum.rank == 1
        and len(optimum.witness.R) == 1
        and any(0 < alpha < 1 for *_, alpha in optimum.alpha)
    )


def test_an_unknown_claim_is_bad_input(capfd):
    assert main(["theorem9"]) == 2 and "theorem1" in capfd.readouterr().err
