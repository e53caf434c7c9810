"""After the time limit comes one proof, and a long proof shows its progress. The tests set the clock."""

import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.terms import base
from mhtl_cvx.solver import driver, log

LIMIT = 100


class Proofs:
    """The time runs out at the phrase `last_phrase`, or else during the first proof."""

    def __init__(self, monkeypatch, last_phrase=None):
        self.last_phrase = last_phrase
        self.is_late = False
        self.ended_late = []
        self.prover = driver.Prover
        monkeypatch.setattr(driver, "Prover", self.prove)
        monkeypatch.setattr(log.Log, "elapsed", lambda _: 2 * LIMIT * self.is_late)

    def progress(self, phrase):
        self.is_late |= self.last_phrase is not None and self.last_phrase in phrase

    def prove(self, problem, witness, **options):
        self.is_late |= self.last_phrase is None
        if self.is_late:
            self.ended_late.append(problem)
        return self.prover(problem, witness, **options)


def stopped(problem, proofs, **options):
    with pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(problem, time_limit=LIMIT, progress=proofs.progress, **options)
    return caught.value.solution


def test_a_proof_that_outlasts_the_limit_is_the_last(iris30, monkeypatch, checked):
    problem = mc.from_rules(*iris30, loss="logistic")
    proofs = Proofs(monkeypatch)
    checked(stopped(problem, proofs, tol=1e-30))
    assert proofs.ended_late == [problem]


def test_an_inner_solve_leaves_the_last_proof_to_the_callers_problem(iris30, monkeypatch, checked, only):
    only("guess", "dual method", "squared problems")
    problem = mc.from_rules(*iris30, penalty="norm", lam=0.01)
    proofs = Proofs(monkeypatch, last_phrase="dual method")
    checked(stopped(problem, proofs))
    assert proofs.ended_late == [problem]


@pytest.fixture
def long_proofs(monkeypatch):
    monkeypatch.setattr(log, "LONG_PROOF", 100)
    monkeypatch.setattr(base, "BATCH", 100)


@pytest.mark.usefixtures("long_proofs")
def test_a_long_proof_shows_its_progress(iris30, checked):
    phrases = []
    checked(mc.solve(mc.from_rules(*iris30, loss="logistic"), progress=phrases.append))
    assert phrases[-2:] == ["proof: 435 terms", "proof: 435 terms done"]


@pytest.mark.usefixtures("long_proofs")
def test_an_error_in_the_progress_of_a_proof_is_the_callers_own(iris30):
    with pytest.raises(ZeroDivisionError):
        mc.solve(mc.from_rules(*iris30), progress=lambda phrase: 1 / ("proof" not in phrase))
