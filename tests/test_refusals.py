"""`stability` and `validation` are written for Problem (1), and refuse each of its neighbours by name."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability, validation
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness

X = np.array([[0.0, 0.0], [1.0, 0.5], [3.0, 1.0], [2.0, 4.0]])
Y = [0, 0, 1, 1]
M = np.eye(2)
PROBLEM_ONE = mc.Problem(X, Y)

NEIGHBOURS = {
    "a list of triplets": {"triplets": [(0, 1, 2)]},
    "a list of quadruplets": {"quadruplets": [(0, 1, 2, 3)]},
    "target pairs": {"targets": 1},
    "the loss 'contrastive'": {"loss": "contrastive"},
    "the loss 'itml'": {"loss": "itml"},
    "the penalty 'trace'": {"penalty": "trace"},
    "the penalty 'logdet'": {"penalty": "logdet"},
    "the penalty 'none'": {"penalty": "none"},
    "a diagonal M": {"diagonal": True},
    "linear constraints": {"constraints": [(np.eye(2), 5.0)]},
}


def solved(problem):
    return mc.Solution(problem, Witness.of_metric(problem, Dyadic.of(M)))


def never_called(problem):
    pytest.fail("the solver was given a problem that should have been refused")


ENTRIES = {
    "sweep": lambda problem: stability.sweep(problem, n=3, folder="out"),
    "replace_each": lambda problem: stability.replace_each(problem, X, Y),
    "worst_replacement": lambda problem: stability.worst_replacement(solved(problem), X, Y, folder="out"),
    "influence": lambda problem: stability.influence(solved(problem)),
    "compare, first": lambda problem: stability.compare(problem, PROBLEM_ONE),
    "compare, second": lambda problem: stability.compare(PROBLEM_ONE, problem),
    "assess a problem": lambda problem: validation.assess(problem, M),
    "assess a solution": lambda problem: validation.assess(solved(problem), M),
    "assert_optimal": lambda problem: validation.assert_optimal(problem, M),
    "assert_optimal of a case": lambda problem: validation.assert_optimal(
        validation.Case("mine", "own", "", lambda: problem), M
    ),
    "trace": lambda problem: validation.trace(solved(problem), [M]),
    "cases": lambda problem: validation.cases(extra={"mine": problem}),
    "conform": lambda problem: validation.conform(never_called, extra={"mine": problem}, isolate=False),
    "export": lambda problem: validation.export("out", extra={"mine": solved(problem)}),
    "Command.run": lambda problem: validation.Command("true").run(problem, time_limit=1),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_neighbour_is_refused_before_anything_is_written(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part, keywords in NEIGHBOURS.items():
        with pytest.raises(mc.InputError, match=rf"is for Problem \(1\), and this problem has {part}\."):
            ENTRIES[entry](mc.Problem(X, Y, **keywords))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("loss", ["contrastive", "itml"])
def test_the_suite_is_not_posed_with_a_loss_that_problem_one_lacks(loss):
    with pytest.raises(mc.InputError, match=f"does not have the loss '{loss}'"):
        validation.cases(loss=loss)
