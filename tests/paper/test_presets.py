"""`lmnn_problem` and `itml_problem` pose the problems that metric-learn works on."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mhtl_cvx as mc

pytestmark = pytest.mark.filterwarnings("ignore:'force_all_finite' was renamed")

X, y = (values[::4] for values in load_wine(return_X_y=True))
X = scale(X[:, :5])

rng = np.random.default_rng(0)
L = rng.normal(size=(5, 5)) / 2
PAIRS = np.array([rng.choice(35, size=2, replace=False) for _ in range(40)])
SIGNS = np.where(y[PAIRS[:, 0]] == y[PAIRS[:, 1]], 1, -1)


@pytest.mark.parametrize(("k", "regularization"), [(3, 0.5), (1, 0.9), (5, 0.0)])
def test_lmnn_has_the_objective_that_metric_learn_prints(metric_learn, k, regularization, capsys):
    model = metric_learn.LMNN(n_neighbors=k, regularization=regularization, init=L, max_iter=3, verbose=True)
    model.fit(X, y)
    (last_step,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("2 ")]
    ours = mc.lmnn_problem(X, y, k, regularization).objective(model.get_mahalanobis_matrix())
    assert ours == pytest.approx(float(last_step.split()[1]), rel=1e-12)


@pytest.mark.parametrize(
    ("prior", "gamma", "bounds"),
    [("identity", 1.0, None), ("covariance", 0.2, None), (L.T @ L, 5.0, [2.0, 9.0])],
)
def test_metric_learns_itml_converges_to_the_certified_optimum(metric_learn, prior, gamma, bounds):
    model = metric_learn.ITML(prior=prior, gamma=gamma, tol=1e-13, max_iter=10_000)
    theirs = model.fit(X[PAIRS], SIGNS, bounds=bounds).get_mahalanobis_matrix()
    problem = mc.itml_problem(X, PAIRS, SIGNS, prior, gamma, bounds)
    solution = mc.solve(problem)
    assert problem.margins == pytest.approx(model.bounds_, rel=1e-12)
    assert problem.objective(theirs) == pytest.approx(solution.lower, rel=1e-9)
    assert np.linalg.norm(theirs - solution.M) <= solution.radius
