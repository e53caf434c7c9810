import numpy as np
import pytest

import mhtl_cvx as mc
from tests import known_optima

RNG = np.random.default_rng(3)
X, Y = RNG.normal(size=(9, 3)), np.arange(9) % 3
LIST = {
    "pairs": [(3, 0), (0, 3), (2, 2), (1, 5), (8, 4), (7, 6), (1, 4), (5, 5)],
    "similar": [1, 1, -1, 1] * 2,
}

PROBLEMS = {
    "hinge": mc.Problem(X, Y, lam=0.02),
    "squared hinge": mc.Problem(X, Y, lam=0.1, loss="squared_hinge"),
    "smooth hinge": mc.Problem(X, Y, lam=0.1, loss="smooth_hinge", smoothing=0.3),
    "logistic": mc.Problem(X, Y, lam=0.1, loss="logistic", smoothing=0.5),
    "weights": mc.Problem(X, Y, lam=0.5, weights=(0.25, 0.03)),
    "list without labels": mc.Problem(X, lam=0.05, weights=[1, 2, 1, 0, 0.5, 1, 3, 1], **LIST),
    "repeated rows": mc.Problem(np.tile(X[:5], (3, 1)), np.tile(Y[:5], 3), lam=0.01),
    "indefinite source": mc.Problem(X, Y, source=np.diag([1, -2, 0.5]), lam=0.1),
    "one column": mc.Problem(X[:, :1], Y, lam=0.1),
    "F* = 0": mc.Problem(X, Y, margins=(100, 0.01)),
    "M = 0": mc.Problem(X, Y, source=-np.eye(3), lam=10, margins=(0, 1)),
    "norm": mc.Problem(X, Y, lam=0.05, penalty="norm"),
    "norm, smooth list": mc.Problem(X, lam=0.05, penalty="norm", loss="smooth_hinge", **LIST),
}


@pytest.fixture(scope="session")
def solutions():
    """Refined far beyond doubles, where the penalty allows."""
    return {
        name: mc.solve(problem, tol=1e-25 if problem.penalty == "squared" else 1e-8)
        for name, problem in PROBLEMS.items()
    }


@pytest.fixture(params=PROBLEMS)
def solution(request, solutions):
    return solutions[request.param]


@pytest.fixture(scope="session", params=known_optima.CASES)
def neighbour(request):
    """The solution of a problem next to Problem (1)."""
    return mc.solve(known_optima.problem(request.param))
