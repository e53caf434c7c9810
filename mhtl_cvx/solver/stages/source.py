"""M = Π₊(M_S). It is optimal when it meets every margin, or for a large λ with penalty="norm"."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.linalg import exact_factor, graded_factor
from mhtl_cvx.solver.task import Events, Task

FIRST_PAIRS, SAMPLED_PAIRS = 50, 1000
"""The first catch most sources, and the others one that misses a margin in a hundred."""

ROUNDING = 1e-9
"""A margin that is missed by less than this share of the far one may be met exactly."""


def run(task: Task) -> Events:
    yield bare_witness(task.problem, graded_factor(task.problem.source))


def bare_witness(problem: Problem, L: Floats) -> Witness:
    """The metric LᵀL alone. The driver finds it a Z."""
    return Witness.of_metric(problem, exact_factor(L))


def may_be_optimal(problem: Problem) -> bool:
    """Whether it meets the margins of a few pairs. A proof on all pairs is then worth its time."""
    pair_set = problem.terms
    first = pair_set.take(*pair_set.draw(FIRST_PAIRS, np.random.default_rng(0)))
    too_far = first.residuals(problem.source) > ROUNDING * problem.margins[1]
    if np.any(too_far & (first.sign * first.weight > 0)):
        return False  # Π₊ only lengthens distances, so these need no eigendecomposition.
    pairs = pair_set.take(*pair_set.draw(SAMPLED_PAIRS, np.random.default_rng(0))).with_rows()
    missed = pairs.weight * problem.loss_function.slope(pairs.residuals_at(graded_factor(problem.source))) > 0
    return not pairs.differences.rows(missed).any()
