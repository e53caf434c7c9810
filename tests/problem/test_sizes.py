"""Past the limits, the refusal comes before any d × d matrix, and its advice works."""

import re

import numpy as np
import pytest
import scipy.sparse

import mhtl_cvx as mc
from mhtl_cvx import limits
from mhtl_cvx.rules import named_source

WAYS = {
    "Problem": mc.Problem,
    "from_rules": mc.from_rules,
    "a list": lambda X, y: mc.from_rules(X, y, pairs=[(0, 1)]),
    "named_source": lambda X, _: named_source("identity", X),
    "MHTL": lambda X, y: mc.MHTL().fit(X, y),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("X", [np.eye(4, 1025), np.eye(4, 10**6), scipy.sparse.eye_array(4, 10**9).tocsr()])
def test_too_many_columns_are_refused(way, X):
    with pytest.raises(mc.InputError, match=r"limit is 1,024\. PCA to 3 .* keeps every difference"):
        WAYS[way](X, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("n", "d"), [(2, 2000), (1000, 1001), (1001, 1000), (1025, 1025), (1026, 5000), (10_000, 101)]
)
def test_each_remedy_is_within_the_limits(n, d):
    with pytest.raises(mc.InputError) as caught:
        limits.check_size(n, d)
    advice = {option: int(count) for option, count in re.findall(r"--(\w+) (\d+)", str(caught.value))}
    limits.check_size(n, advice["pca"])
    limits.check_size(advice.get("subsample", 2), min(d, 1024))
    assert (f"PCA to {n - 1:,} column(s) keeps every difference" in str(caught.value)) == (n <= 1025)
    assert (advice["pca"] == n - 1) == (n <= 1000)


def test_too_many_values_can_be_posed_but_not_solved():
    problem = mc.Problem(np.eye(10_000, 101), np.arange(10_000) % 2)
    with pytest.raises(mc.InputError, match="1,000,000 values"):
        mc.solve(problem)


def test_with_a_source_too_many_columns_can_be_posed_but_not_solved():
    problem = mc.Problem(np.eye(2, 1025), [0, 0], source=np.eye(1025))
    assert problem.objective(problem.source) == 0.5
    with pytest.raises(mc.InputError, match="PCA to 1 column"):
        mc.solve(problem)
