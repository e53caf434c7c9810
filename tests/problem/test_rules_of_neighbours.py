"""`from_rules` with comparisons, the distance losses, the penalties that have no rule, and constraints."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import mhtl_cvx as mc
from mhtl_cvx import rules
from tests.known_optima import CASES, CHAIN, LMNN, QUADRUPLETS, TRACE_AND_CORNER, TRIPLETS, X, problem, y

SOURCE = np.diag([0.1, 0.2, 0.3, 0.4]) + 0.05

WITH_RULES = {
    "triplets": {"triplets": TRIPLETS, "margin": 2.0},
    "weighted triplets": {"triplets": TRIPLETS, "weights": np.arange(60) / 100, "loss": "logistic"},
    "quadruplets": {"quadruplets": QUADRUPLETS, "loss": "squared_hinge"},
    "targets": {"targets": 2, "margin": 3.0},
    "pull": LMNN,
    "contrastive": {"loss": "contrastive"},
    "itml": {"pairs": CHAIN, "loss": "itml", "weights": 1.0},
    "constraints": {"constraints": TRACE_AND_CORNER},
}


@pytest.mark.parametrize("name", CASES)
def test_with_every_value_given_it_is_that_problem(name):
    expected = problem(name)
    made = mc.from_rules(X, y, margins=expected.margins, **CASES[name][0])
    assert repr(made) == repr(expected)
    assert made.objective(SOURCE) == expected.objective(SOURCE)
    assert np.array_equal(made.feasible.A, expected.feasible.A)


@pytest.mark.parametrize("name", WITH_RULES)
def test_lam_is_the_problems_own_loss_over_the_squared_norm(name):
    made = mc.from_rules(X, y, source=SOURCE, beta=0.5, **WITH_RULES[name])
    assert made.lam == pytest.approx(made.loss(SOURCE) / np.sum(SOURCE**2), rel=1e-10)


@pytest.mark.parametrize("lam", [1e-4, 1e-2, 10])
@pytest.mark.parametrize("name", WITH_RULES)
def test_no_beta_on_a_grid_is_better(name, lam):
    made = mc.from_rules(X, y, source=SOURCE, beta="auto", lam=lam, **WITH_RULES[name])
    betas = np.r_[made.beta, np.geomspace(1e-4, 100, 40), made.beta * np.array([0.999, 1.001])]
    direct = [np.sqrt(made.loss(beta * SOURCE) / lam) + beta * np.linalg.norm(SOURCE) for beta in betas]
    assert direct[0] <= min(direct) * (1 + 1e-9)
    assert rules.complexity(made, betas) == pytest.approx(direct, rel=1e-7)


def test_triplets_that_are_not_held_give_the_same_values(monkeypatch):
    held = mc.from_rules(X, y, targets=2, beta="auto")
    monkeypatch.setattr("mhtl_cvx.problem.scaled_source.HELD_COMPARISONS", 0)
    streamed = mc.from_rules(X, y, targets=2, beta="auto")
    assert (streamed.lam, streamed.beta) == (held.lam, held.beta)


def test_comparisons_need_no_labels_and_have_no_margins():
    made = mc.from_rules(X, None, triplets=TRIPLETS)
    assert (made.y, made.margins, made.margin) == (None, None, 1.0)
    assert set(made.rules) == {"source", "beta", "lam"}


def test_a_penalty_without_a_source_takes_the_margins_from_one():
    made = mc.from_rules(X, y, source=SOURCE, penalty="none", lam=5)
    assert made.margins == pytest.approx(np.percentile(pdist(X, "mahalanobis", VI=SOURCE), [5, 95]))
    assert (made.source, made.base_source, made.lam) == (None, None, 0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"penalty": "trace"}, "no rule .* 'trace', so give lam"),
        ({"penalty": "logdet"}, "no rule .* 'logdet', so give lam"),
        ({"penalty": "logdet", "lam": 1, "beta": "auto"}, "give a number for beta"),
        ({"penalty": "trace", "lam": 1, "beta": "auto"}, "leave beta out"),
        ({"penalty": "none", "beta": "auto"}, "leave beta out"),
        ({"penalty": "none", "beta": 2}, "has none. Leave beta out"),
        ({"penalty": "none", "source": SOURCE, "margins": (1, 2)}, "source would be ignored"),
        ({"penalty": "logdet", "lam": 1, "beta": 0}, "beta is 0.*Give beta above 0"),
        ({"targets": 1, "margins": (1, 2)}, "for pairs. With targets, give one margin"),
        ({"targets": 1, "margin_rule": "squared"}, "for pairs. With targets, give one margin"),
        ({"targets": 1, "triplets": TRIPLETS}, "exclude each other"),
        ({"triplets": [[0, 1, 29]]}, "already meets every margin. Give lam"),
        ({"loss": "itml", "source": np.diag([1.0, 0, 0, 0])}, "infinite loss. Give lam"),
        ({"loss": "itml", "source": np.diag([1.0, 0, 0, 0]), "lam": 1, "beta": "auto"}, "no beta is best"),
    ],
)
def test_what_has_no_rule_is_asked_for(keywords, message):
    with pytest.raises(mc.InputError, match=message):
        mc.from_rules(X, y, **keywords)
