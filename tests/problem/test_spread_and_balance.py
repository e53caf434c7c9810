"""`spread` and `weights="balanced"`, against their definitions."""

import numpy as np
import pytest

import mhtl_cvx as mc

PAIRS = [(0, 1), (0, 10), (0, 20), (10, 20)]


@pytest.mark.parametrize("margins", [None, (1.0, 3.0)])
def test_the_spread_moves_the_margins_after_the_rules(iris30, margins):
    plain = mc.from_rules(*iris30, beta="auto", margins=margins)
    spread = mc.from_rules(*iris30, beta="auto", margins=margins, spread=4)
    assert spread.margins == (plain.margins[0] / 2, plain.margins[1] * 2)
    assert (spread.lam, spread.beta) == (plain.lam, plain.beta)
    assert spread.rules == {**plain.rules, "margins": plain.rules["margins"] + ", then spread by 4"}


def test_balanced_weights_halve_the_default_total(iris30):
    """Three classes of ten have 135 similar pairs and 300 others. The default's total is 435 · 2/30²."""
    within, between = mc.Problem(*iris30, weights="balanced").weights
    assert 135 * within == pytest.approx(435 / 900)
    assert 300 * between == pytest.approx(435 / 900)


def test_balanced_weights_of_a_list(iris30):
    by_labels = mc.from_rules(*iris30, pairs=PAIRS, weights="balanced")
    by_flags = mc.Problem(iris30[0], pairs=PAIRS, similar=[1, 1, 1, -1], weights="balanced")
    assert by_labels.weights == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])
    assert by_flags.weights == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_the_estimator_takes_both(iris30):
    options = {"beta": 1, "spread": 16, "weights": "balanced"}
    posed = mc.MHTL(**options).fit(*iris30).solution_.problem
    expected = mc.from_rules(*iris30, **options)
    assert (posed.margins, posed.lam) == (expected.margins, expected.lam)
    assert np.array_equal(posed.weights, expected.weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": 0}, "spread"),
        ({"spread": 4, "targets": 1}, "give a wider margin"),
        ({"weights": "balanced", "targets": 1}, "targets are neither"),
        ({"weights": "balanced", "pairs": PAIRS[:1]}, "no pair is dissimilar"),
        ({"weights": "balanced", "pairs": PAIRS[1:]}, "no pair is similar"),
    ],
)
def test_where_they_have_no_meaning(iris30, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.from_rules(*iris30, **options)
