"""The bounds for the neighbours of Problem (1), against a plain evaluation of their formulas."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.problem import LOSSES, PENALTIES
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from tests.certificate import naive

NAIVE_ERROR = Fraction(1, 10**62)
"""The plain evaluation has 70 digits, and its numbers are below a million."""

ENCLOSURE_WIDTH = Fraction(1, 10**40)

COMBINATIONS = [
    (terms, loss)
    for terms, loss in itertools.product(naive.TERMS, LOSSES)
    if "pairs" in terms or loss in RESIDUAL_LOSSES
]


def assert_as_naive(problem, witness):
    """Each bound is on the safe side of the formula's value, and very near it."""
    dual, upper = naive.bounds(problem, witness)
    solution = mc.Solution.prove(problem, witness)
    assert -NAIVE_ERROR <= solution.exact_upper - upper <= ENCLOSURE_WIDTH
    assert (solution.bounds.failed_condition is None) == (dual is not None)
    assert -NAIVE_ERROR <= (dual or 0) - solution.bounds.dual <= ENCLOSURE_WIDTH
    return solution


@pytest.mark.parametrize(("terms", "loss"), COMBINATIONS)
def test_random_witnesses_prove_what_the_formulas_say(terms, loss):
    rng = np.random.default_rng(COMBINATIONS.index((terms, loss)))
    for penalty in 2 * PENALTIES:
        assert_as_naive(*naive.draw(rng, terms, loss, penalty))
