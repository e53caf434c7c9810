"""`stability` is written for Problem (1), and refuses each of its neighbours by name."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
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


ENTRIES = {
    "sweep": lambda problem: stability.sweep(problem, n=3, folder="out"),
    "replace_each": lambda problem: stability.replace_each(problem, X, Y),
    "worst_replacement": lambda problem: stability.worst_replacement(solved(problem), X, Y, folder="out"),
    "influence": lambda problem: stability.influence(solved(problem)),
    "compare, first": lambda problem: stability.compare(problem, PROBLEM_ONE),
    "compare, second": lambda problem: stability.compare(PROBLEM_ONE, problem),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_neighbour_is_refused_before_anything_is_written(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part, keywords in NEIGHBOURS.items():
        with pytest.raises(mc.InputError, match=rf"is for Problem \(1\), and this problem has {part}\."):
            ENTRIES[entry](mc.Problem(X, Y, **keywords))
    assert not any(tmp_path.iterdir())
