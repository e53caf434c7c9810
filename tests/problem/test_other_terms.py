"""The keywords for a loss, a list and weights, and the rules with them."""

import pickle

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import rules
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES

X, Y, PAIRS = [[0.0], [1.0], [3.0]], ["a", "a", "b"], [(1, 0), (2, 1), (2, 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [(0, 3)]}, r"pairs\[0, 1\] is 3: the rows of X are 0 to 2"),
        ({"pairs": [(0, 1), (-1, 1)]}, r"pairs\[1, 0\]"),
        ({"pairs": [(0, 1.5)]}, r"pairs\[0, 1\] is 1.5: give a whole"),
        ({"pairs": []}, "empty"),
        ({"pairs": [0, 1]}, "shape"),
        ({"pairs": PAIRS, "similar": [1, 1]}, "similar has shape"),
        ({"pairs": PAIRS, "similar": [1, 0, 1]}, r"similar\[1\]"),
        ({"similar": [True]}, "Give pairs too"),
        ({"pairs": PAIRS, "weights": [1, 1]}, "weights has shape"),
        ({"pairs": PAIRS, "weights": [1, -1, 1]}, r"weights\[1\]"),
        ({"pairs": PAIRS, "weights": [1, 1, np.inf]}, r"weights\[2\]"),
        ({"weights": (0, 0)}, "every weight is 0"),
        ({"weights": -1}, "weights"),
        ({"weights": (1, 1, 1)}, "within, between"),
        ({"loss": "huber"}, "loss must be one of"),
        ({"smoothing": 0}, "smoothing"),
        ({"smoothing": 1e308}, "smoothing is 1e"),
        ({"weights": 1e300}, "weights is 1e"),
        ({"pairs": PAIRS, "y": None}, "Give y, or similar"),
        ({"y": None}, "y is missing"),
    ],
)
@pytest.mark.parametrize("make", [mc.Problem, mc.from_rules])
def test_bad_input(make, options, message):
    with pytest.raises(mc.InputError, match=message):
        make(**{"X": X, "y": Y} | options)


def test_signs_follow_the_labels_unless_they_were_given():
    by_labels = mc.Problem(X, Y, pairs=PAIRS, weights=[1, 2, 3], loss="logistic")
    given = pickle.loads(pickle.dumps(by_labels.with_changes(similar=[True, False, True])))
    assert by_labels.replace(1, [1], "b").similar.tolist() == [False, True, True]
    moved = given.replace(1, [2], "b")
    assert (moved.similar.tolist(), moved.weights.tolist(), moved.loss_name) == (
        [True, False, True],
        [1, 2, 3],
        "logistic",
    )
    assert given.with_changes(y=None).replace(0, [5]).X[0] == 5
    assert not given.pairs.flags.writeable
    with pytest.raises(mc.InputError, match="weights belongs to the old pairs"):
        by_labels.with_changes(pairs=PAIRS[::-1])


@pytest.mark.parametrize(
    ("shape", "pairs", "remedy"), [((100_001, 1), 1, "100,000"), ((2, 1), 10**6 + 1, "sample")]
)
def test_the_limits_of_a_list(shape, pairs, remedy):
    problem = mc.Problem(np.zeros(shape), pairs=np.zeros((pairs, 2)), similar=np.ones(pairs))
    with pytest.raises(mc.InputError, match=remedy):
        mc.solve(problem)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
@pytest.mark.parametrize("seed", range(4))
def test_the_rules_use_the_problems_own_terms(iris30, loss, seed):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(30, size=(50, 2)) if seed % 2 else None
    terms = {"loss": loss, "smoothing": 0.2, "pairs": pairs, "weights": rng.random(50 if seed % 2 else 2)}
    problem = mc.from_rules(iris30[0] * (1 + seed), iris30[1], beta="auto", **terms)
    i, j = np.triu_indices(30, 1) if pairs is None else pairs.T
    distances = np.linalg.norm(problem.X[i] - problem.X[j], axis=1)
    assert problem.margins == pytest.approx(np.percentile(distances, [5, 95]))
    assert problem.lam == pytest.approx(problem.loss(np.eye(4)) / 4)
    betas = np.r_[problem.beta, problem.beta * (1 + np.linspace(-0.01, 0.01, 21)), np.linspace(0, 2, 100)]
    values = [np.sqrt(problem.loss(beta * np.eye(4)) / problem.lam) + 2 * beta for beta in betas]
    assert rules.complexity(problem, betas) == pytest.approx(values)
    assert values[0] <= min(values) * (1 + 1e-12)


@pytest.mark.parametrize("size", [1e-6, 1e4, 1e8, 1e40])
@pytest.mark.parametrize("seed", range(5))
def test_the_two_searches_for_beta_agree_at_any_scale(size, seed):
    rng = np.random.default_rng(seed)
    data, options = (size * rng.normal(size=(7, 2)), np.arange(7) // 3), {"lam": 0.01, "margins": (1, 2)}
    sort, cuts = (mc.from_rules(*data, beta="auto", weights=w, **options) for w in (None, 2 / 49))
    least, found = rules.complexity(sort, [sort.beta, cuts.beta])
    assert found == pytest.approx(least, rel=1e-7)
