"""The estimators, `transform` and `score` on the problems next to Problem (1)."""

import numpy as np
import pytest
from sklearn.base import clone

import mhtl_cvx as mc
from mhtl_cvx.estimator.scoring import score, transform
from tests import known_optima
from tests.known_optima import CASES, CHAIN, TRACE_AND_CORNER, X, y


@pytest.mark.parametrize("name", ["targets, none", "trace", "logdet", "diagonal", "constraints"])
def test_a_known_optimum(name):
    keywords = CASES[name][0]
    margins = None if "targets" in keywords else (1, 2)
    model = clone(mc.MHTL(beta=1, margins=margins, **keywords)).fit(X, y)
    solution = model.solution_
    low, high = known_optima.optimum(name)
    assert low <= solution.lower <= solution.upper <= high

    assert transform(solution, X) == pytest.approx(model.transform(X))
    scores = score(solution, X, y)
    assert scores.accuracy == 1  # Each row is its own neighbour.
    assert (scores.source_accuracy is None) == (model.penalty in ("trace", "none"))


def test_the_rules_choose_lam_and_beta_for_targets():
    model = mc.MHTL(targets=2, margin=3).fit(X, y)
    problem = mc.from_rules(X, y, targets=2, margin=3, beta="auto")
    assert (model.lam_, model.beta_, model.margins_) == (problem.lam, problem.beta, None)


def test_a_penalty_without_a_source_needs_no_beta():
    assert mc.MHTL(penalty="trace", lam=0.1).fit(X, y).solution_.problem.source is None


def test_pairs_take_a_diagonal_and_constraints():
    signs = np.where(y[CHAIN[:, 0]] == y[CHAIN[:, 1]], 1, -1)
    model = mc.MHTLPairs(beta=1, diagonal=True, constraints=TRACE_AND_CORNER).fit(X[CHAIN], signs)
    M = model.get_mahalanobis_matrix()
    assert np.array_equal(M, np.diag(np.diag(M)))
    assert np.trace(M) == pytest.approx(1)


def test_cross_validation_keeps_the_penalty_and_the_diagonal():
    model = mc.MHTLCV([0.01, 1], cv=2, penalty="trace", diagonal=True).fit(X, y)
    problem = model.solution_.problem
    assert (problem.penalty, problem.diagonal) == ("trace", True)
    assert problem.lam in (0.01, 1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (mc.MHTL(penalty="trace"), "no rule .* give lam"),
        (mc.MHTL(penalty="logdet", lam=1), "give a number for beta"),
        (mc.MHTL(penalty="l1"), "penalty must be one of"),
        (mc.MHTL(margin=2), "margin is for triplets.*give margins"),
        (mc.MHTL(pull=1), "pull .* Give targets"),
        (mc.MHTL(targets=2, margins=(1, 3)), "are for pairs.*give one margin"),
        (mc.MHTLCV(penalty="trace"), "no rule .* Give lams"),
        (mc.MHTLCV(penalty="none"), "no λ to choose"),
    ],
)
def test_parameters_that_do_not_go_together(model, message):
    with pytest.raises(mc.InputError, match=message):
        model.fit(X, y)


def test_a_fit_without_a_feasible_metric_leaves_no_model():
    model = mc.MHTL(beta=1, constraints=[(np.eye(4), -1)], time_limit=0.2)
    with pytest.raises(mc.NotCertifiedError, match="No M was found") as raised:
        model.fit(X, y)
    assert raised.value.solution is None
    assert not hasattr(model, "components_")
