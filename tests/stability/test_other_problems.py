"""Measuring is for all pairs with the paper's weights. What needs the hinge refuses other losses too."""

import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.sources import compare_sources, theorem5
from mhtl_cvx.stability.bounds import linear
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain

X, y = [[0.0], [1.0], [3.0]], [0, 0, 1]
DEFAULT = mc.Problem(X, y)

OTHERS = {
    "the loss 'logistic'": {"y": y, "loss": "logistic"},
    "the loss 'squared_hinge'": {"y": y, "loss": "squared_hinge"},
    "a list of pairs": {"y": None, "pairs": [[0, 1]], "similar": [True]},
    "its own weights": {"y": y, "weights": (1, 2)},
}
ENTRIES = {
    "compare, first": lambda problem: stability.compare(problem, DEFAULT),
    "compare, second": lambda problem: stability.compare(DEFAULT, problem),
    "exact_epsilon": lambda problem: linear.exact_epsilon(problem, 2),
    "risk": lambda problem: measure.risk(Domain(DEFAULT), problem, mc.certify(DEFAULT, [[1.0]])),
    "theorem5": lambda problem: theorem5(mc.certify(problem, [[1.0]])),
}


ANY_LOSS = ("compare, first", "compare, second", "risk")


@pytest.mark.parametrize(
    ("entry", "found"),
    [(entry, found) for entry in ENTRIES for found in OTHERS if entry not in ANY_LOSS or "loss" not in found],
)
def test_another_problem_is_refused(entry, found):
    with pytest.raises(mc.InputError, match=f"all pairs.* has {found}"):
        ENTRIES[entry](mc.Problem(X, **OTHERS[found]))


@pytest.mark.parametrize("found", OTHERS)
def test_compare_sources_refuses_its_keywords(found):
    with pytest.raises(mc.InputError, match=f"hinge on all pairs.* has {found}"):
        compare_sources(X, sources="identity", **OTHERS[found])
