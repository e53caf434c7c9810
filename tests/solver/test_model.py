"""The CVXPY model, as a user gets it and as the solver poses it."""

import cvxpy as cp
import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import sdp


@pytest.fixture(scope="module", params=["squared", "norm"])
def optimum(request, iris30):
    source = np.diag([1.0, -0.5, 2, 1]) + 0.1
    return mc.solve(
        mc.Problem(*iris30, source=source, lam=0.03, margins=(0.5, 3), penalty=request.param), tol=1e-9
    )


def test_its_value_and_variables_are_the_optimum(optimum):
    problem = optimum.problem
    model, (i, j) = mc.to_cvxpy(problem), np.triu_indices(30, 1)
    assert type(model.problem) is cp.Problem
    assert model.problem.solve("CLARABEL") == pytest.approx(optimum.upper, rel=1e-6)
    assert model.M.value == pytest.approx(optimum.M, abs=1e-3)
    assert 2 / 30**2 * model.slack.value.sum() == pytest.approx(problem.loss(model.M.value), rel=1e-5)
    alpha = np.column_stack([i, j, (model.hinges.dual_value * 30**2 / 2).clip(0, 1)])
    assert mc.certify(problem, model.M.value, alpha).meets(1e-4)
    R = optimum.witness.R.floats()
    assert model.cone.dual_value == pytest.approx(R.T @ R, abs=1e-3)


def test_it_can_be_extended(optimum):
    model = mc.to_cvxpy(optimum.problem)
    bounded = cp.Problem(model.problem.objective, [model.hinges, model.cone, cp.trace(model.M) <= 0.5])
    assert bounded.solve("CLARABEL") == pytest.approx(optimum.problem.objective(model.M.value), rel=1e-6)
    assert bounded.value > optimum.upper and np.trace(model.M.value) == pytest.approx(0.5)


def test_a_linear_term_stands_for_the_active_pairs(optimum):
    problem = optimum.problem
    pairs = problem.terms.take(*problem.terms.indices())
    r = pairs.residuals(optimum.M)
    G, offset = pairs.linear(1.0 * (r > 0.2))
    assert np.linalg.norm(G) > 0.01
    data = problem.loss_function, problem.penalty_function
    model = sdp.formulate(pairs.take(np.abs(r) <= 0.2), *data, G, problem.feasible)
    assert model.problem.solve("CLARABEL") - offset == pytest.approx(optimum.upper, rel=1e-6)


def test_bad_input():
    with pytest.raises(mc.InputError, match="must be a Problem"):
        mc.to_cvxpy(np.eye(2))
    with pytest.raises(mc.InputError, match="GiB"):
        mc.to_cvxpy(mc.Problem(np.zeros((2000, 20)), np.zeros(2000)))
