"""The tier "constraints": the hinge on all pairs with the squared penalty, over a smaller feasible set."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import blobs, bundled, iris30, noisy

CONSTRAINTS = Tier("constraints")


@CONSTRAINTS.case("a wrong sign, on a problem to solve on paper: M = 1.1, F = 0.46 with the hinge")
def one_bound() -> Problem:
    return Problem([[0], [1]], [0, 1], constraints=[([[1.0]], 1.1)])


@CONSTRAINTS.case("ignoring a bound on the trace, or only scaling M down to meet it")
def trace_bound() -> Problem:
    return Problem(*iris30(), lam=0.02, constraints=[(np.eye(4), 1.5)])


@CONSTRAINTS.case("taking an inequality for an equality, where the optimum is well inside it")
def slack_constraint() -> Problem:
    return Problem(*blobs(101, 18, 3), lam=0.1, constraints=[(np.eye(3), 50.0)])


@CONSTRAINTS.case("counting the entries of A off its diagonal once, or needing the source to be feasible")
def least_distance() -> Problem:
    u = np.array([1.0, -1.0, 0.5])
    return Problem(*blobs(102, 18, 3), lam=0.1, constraints=[(-np.outer(u, u), -4.0)])


@CONSTRAINTS.case("meeting two constraints one after the other, so that the second breaks the first")
def two_constraints() -> Problem:
    corner = -np.diag([1.0, 0, 0, 0])
    return Problem(*iris30(), lam=0.01, constraints=[(np.eye(4), 1.0), (corner, -0.25)])


@CONSTRAINTS.case("failing on an equality, which is written as two inequalities a little apart")
def fixed_trace() -> Problem:
    both_ways = [(np.eye(4), 4.0 + 1e-6), (-np.eye(4), -4.0 + 1e-6)]
    return Problem(*blobs(103, 20, 4), lam=0.1, constraints=both_ways)


@CONSTRAINTS.case("projecting on the cone and on the half-space in turn, where both bind")
def bound_and_psd() -> Problem:
    return Problem(*noisy(104, 16, 4), lam=0.05, constraints=[(np.eye(4), 1.0)])


@CONSTRAINTS.case("solving for a full M, and then returning it or only its diagonal")
def diagonal() -> Problem:
    return Problem(*iris30(), lam=0.01, diagonal=True)


@CONSTRAINTS.case("any slip on real data, with a diagonal M and a bound on its trace")
def diagonal_wine() -> Problem:
    X, y = bundled("wine", every=3, standardize=True)
    return Problem(X, y, lam=0.2, margins=(8.0, 25.0), diagonal=True, constraints=[(np.eye(13), 8.0)])
