"""M = Π₊(M_S), or 0 without a source.

It is optimal when it meets every margin, or for a large λ with penalty="norm".
"""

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


@stage(Needs(whole_cone=False))
def run(task: Task) -> Events:
    yield task.choices.witness_of_metric(graded_factor(task.problem.penalty_function.source))


def may_be_optimal(problem: Problem) -> bool:
    """Whether it meets the margins of a few pairs. A proof on all pairs is then worth its time."""
    terms = problem.terms
    source = problem.penalty_function.source
    if np.vdot(terms.linear_part, source) > 0 or problem.feasible.excess(source).max(initial=0) > 0:
        return False
    first = terms.take(*terms.draw(FIRST_PAIRS, np.random.default_rng(0)))
    too_far = first.residuals(source) > ROUNDING * terms.margin_unit
    if isinstance(terms, PairTerms) and np.any(too_far & (first.sign * first.weight > 0)):
        return False  # Π₊ only lengthens distances, so these need no eigendecomposition.
    key = terms.draw(SAMPLED_PAIRS, np.random.default_rng(0))
    held = terms.take(*key).with_rows()
    missed = held.weight * problem.loss_function.of(held).slope(held.residuals_at(graded_factor(source))) > 0
    return bool(terms.is_constant(*key)[missed].all())
