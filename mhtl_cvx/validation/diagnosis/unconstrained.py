"""Problem (1) without M ⪰ 0: a support vector machine. In floating point, for a diagnosis, not a proof."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm
from mhtl_cvx.solver.systems import Dense
from mhtl_cvx.validation.reference import is_wide

MAX_ENTRIES = 5_000_000
"""Pairs times unknowns. This many take a few seconds."""

MAX_STEPS = 80
FINAL_GAP = 1e-13
"""The duality gap at which to stop, as a share of the larger margin: near the limit of doubles."""


def is_small_enough(problem: Problem) -> bool:
    return not is_wide(problem) and len(problem.terms) * problem.d * (problem.d + 1) // 2 <= MAX_ENTRIES


def unconstrained_optimum(problem: Problem) -> np.ndarray:
    """The symmetric matrix that minimises F, for the squared penalty.

    It is M_S + W N Wᵀ, where W spans the differences, which are few when d > n.
    """
    W = Coordinates.of(problem).W[:, : problem.n - 1]
    P = W.T @ W
    pairs = problem.pair_set.take(*problem.terms.indices()).with_rows()
    pairs = pairs.take(pairs.weight > 0)
    from_source = replace(pairs, margin=pairs.margin - pairs.differences.distances(problem.source))
    form = StandardForm(
        system=Dense(from_source.mapped(W)),
        weight=pairs.weight,
        loss=problem.loss_function,
        C=0 * P,
        P=P,
        curvature=2 * problem.lam,
        cone=0.0,
        feasible=problem.feasible.mapped(W),
    )
    iterate = Iterate.first(form, problem.terms.margin_unit)
    for _ in range(MAX_STEPS):
        if not iterate.gap > FINAL_GAP * problem.scale:
            break
        try:
            iterate = iterate.step()
        except np.linalg.LinAlgError:  # Rounding has taken over, and this iterate is as good as they get.
            break
    return problem.source + W @ iterate.x.N @ W.T
