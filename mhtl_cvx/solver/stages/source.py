"""M = Π₊(M_S). It is optimal when it meets every margin, or for a large λ with penalty="norm"."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.factors import graded_factor
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Task

FIRST_PAIRS = 50
"""Most sources miss the margin of one of so many random pairs."""

SAMPLED_PAIRS = 1000
"""So many catch a source that misses one margin in a hundred."""

ROUNDING = 1e-9
"""A margin that is missed by less than this share of the far one may be met exactly."""


@stage(Needs(terms=PairTerms))
def run(task: Task) -> Events:
    yield task.choices.witness_of_metric(graded_factor(task.problem.source))


def may_be_optimal(problem: Problem) -> bool:
    """Whether it meets the margins of a few pairs. A proof on all pairs is then worth its time."""
    terms = problem.terms
    first = terms.take(*terms.draw(FIRST_PAIRS, np.random.default_rng(0)))
    too_far = first.residuals(problem.source) > ROUNDING * problem.margins[1]
    if np.any(too_far & (first.sign * first.weight > 0)):
        return False  # Π₊ only lengthens distances, so these need no eigendecomposition.
    pairs = terms.take(*terms.draw(SAMPLED_PAIRS, np.random.default_rng(0))).with_rows()
    r = pairs.residuals_at(graded_factor(problem.source))
    missed = pairs.weight * problem.loss_function.slope(r) > 0
    return not pairs.differences.rows(missed).any()
