"""Small problems of the kinds that are hard for their size, with each remedy on and off."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import PolynomialFeatures

import mhtl_cvx as mc
from benchmarks import cliffs
from benchmarks.robustness import accepted_by_checker
from mhtl_cvx.solver import completion
from mhtl_cvx.solver.stages import ascent, interior

pytestmark = pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_derived_columns_are_certified_in_doubles_only_after_the_rotation(loss, only):
    table = cliffs.derived(0, 60)
    problem = mc.from_rules(table.X, table.y, source="mahalanobis", loss=loss)
    only("rotation", "guess", interior.run)
    assert accepted_by_checker(mc.solve(problem))
    only("guess", interior.run)
    with pytest.raises(mc.NotCertifiedError):
        mc.solve(problem)


def test_the_rotation_takes_a_start_and_keeps_equal_rows_equal():
    table = cliffs.derived(0, 40)
    problem = table.with_changes(X=np.tile(table.X, (2, 1)), y=np.tile(table.y, 2))
    cold = mc.solve(table)
    warm = mc.solve(problem, start=cold)
    assert warm.info["stages"][0] == "rotation"
    # With each row twice, each pair counts four times among four times as many.
    assert warm.exact_lower <= cold.exact_upper and cold.exact_lower <= warm.exact_upper


def test_columns_that_only_differ_in_scale_are_not_rotated():
    X, y = load_wine(return_X_y=True)
    assert "rotation" not in mc.solve(mc.from_rules(X[::4], y[::4], source="mahalanobis")).info["stages"]


def test_raw_products_need_a_long_factor_of_the_gradient(only, monkeypatch):
    X, y = load_wine(return_X_y=True)
    products = PolynomialFeatures(2, include_bias=False).fit_transform(X[:, [0, 4, 7, 10, 12]])
    problem = mc.from_rules(products[::4], y[::4], source="mahalanobis")
    only("guess", interior.run)
    assert accepted_by_checker(mc.solve(problem))
    monkeypatch.setattr(completion, "REFINEMENTS", 0)
    with pytest.raises(mc.NotCertifiedError):
        mc.solve(problem)


def test_raw_products_past_a_hundred_columns():
    table = cliffs.products(0)
    problem = mc.from_rules(table.X[::5], table.y[::5], source=table.source)
    assert problem.d == 104 and mc.solve(problem).meets(1e-9)


def test_the_dual_ascent_certifies_alone(only):
    problem = cliffs.texts(0, n=120, words=110)
    usual = mc.solve(problem)
    only("guess", ascent.run)
    alone = mc.solve(problem, tol=1e-6)
    assert alone.info["stages"][-1] == "dual ascent"
    assert alone.exact_lower <= usual.exact_upper and usual.exact_lower <= alone.exact_upper
