"""The rough optima of cross-validation, against certified ones."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.clock import Clock
from mhtl_cvx.rules import with_spread
from mhtl_cvx.solver import rough_ascent
from mhtl_cvx.solver.rough import RoughOptima


def few_rows(source="identity", scale=1.0, **options):
    """Eight rows of 30 columns. One repeats a row of its own class, and one a row of the other."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6, 30))[[0, 1, 2, 3, 4, 5, 0, 0]]
    if source == "dense":
        factor = rng.normal(size=(60, 30))
        source = factor.T @ factor / 60
    return mc.from_rules(scale * X, np.arange(8) % 2, source=source, margin_rule="squared", **options)


def assert_near_the_optimum(optima, lam, spread):
    L = optima.factor(lam, spread, Clock.of(None))
    optimum = mc.solve(with_spread(optima.problem.with_changes(lam=lam), spread)).M
    assert np.linalg.norm(L.T @ L - optimum) <= 0.01 * np.linalg.norm(optimum - optima.problem.source)


@pytest.mark.parametrize(("source", "scale"), [("identity", 1), ("identity", 1e6), ("zero", 1), ("dense", 1)])
def test_the_ascent_is_right_to_a_hundredth(source, scale):
    optima = RoughOptima(few_rows(source, scale))
    settings = [(optima.problem.lam, 1), (optima.problem.lam / 100, 16)]
    for lam, spread in settings:
        assert_near_the_optimum(optima, lam, spread)
    assert list(optima.multipliers) == settings


def test_the_plan_takes_what_the_ascent_does_not(monkeypatch):
    monkeypatch.setattr(rough_ascent, "MOST_STEPS", 1)
    for problem in few_rows(), few_rows(loss="squared_hinge"):
        optima = RoughOptima(problem)
        assert_near_the_optimum(optima, problem.lam, 4)
        assert not optima.multipliers


def test_without_time_there_is_none():
    problem = few_rows()
    assert RoughOptima(problem).factor(problem.lam, 4, Clock.of(1e-9)) is None
