"""Sweeps on more than 100 columns."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.plan import make_settings


def pool(n, d):
    return mc.from_rules(np.random.default_rng(0).normal(size=(n, d)), np.arange(n) % 2)


def test_k_is_exact_when_all_pairs_nearly_tie():
    X = np.kron(np.eye(12), np.ones(9)) * np.random.default_rng(0).random((12, 108))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    rows = [np.array([*map(Fraction, row)]) for row in X.tolist()]
    expected = max(((a - b) ** 2).sum() for a, b in combinations(rows, 2))
    assert Domain(mc.Problem(X, np.arange(12) % 2)).k == expected


def test_a_wide_sweep_is_saved_with_its_certificates(tmp_path):
    found = stability.sweep(pool(12, 104), n=5, draws=1, folder=tmp_path)
    assert found.passed and not found.tally.uncertified
    assert mc.load(tmp_path / "worst" / "shift_one-after.cert.json").problem.d == 104


@pytest.mark.parametrize(("d", "design"), [(104, "exact"), (1024, "random")])
def test_optima_are_enumerated_only_if_they_fit(d, design):
    given = dict.fromkeys(("lams", "sample", "replacements")) | {"draws": 1, "scan": False, "seed": 0}
    assert make_settings(Domain(pool(4, d)), n=2, design="auto", **given)[0].design == design


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 3, "design": "exact"}, "room for 9. Use the design random"),
        ({"n": 977}, "from 2 to 976"),
        ({"sample": [0] * 977}, "allow 976"),
    ],
)
def test_what_would_not_fit_is_refused_before_the_folder_is_made(options, message, tmp_path):
    with pytest.raises(mc.InputError, match=message):
        stability.sweep(pool(4, 1024), folder=tmp_path / "sweep", **options)
    assert not any(tmp_path.iterdir())
