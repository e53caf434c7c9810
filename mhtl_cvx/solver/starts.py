"""Where the interior-point method begins. A run can jam if that is not above M*."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.point import Point

SEMIDEFINITE = 1e-14
"""An eigenvalue that is below this share of the largest is taken for rounding."""


def starts(near: Point) -> Iterator[tuple[Floats, Floats]]:
    """W and its inverse, for runs that begin at M = W Wᵀ. They grow, and take more steps.

    With a penalty that bounds M*, the last two are sure to be above it.
    """
    choices = near.relaxation.choices
    for W, W_inverse in _growing(choices, near):
        yield _suited_to_constraints(choices, W, W_inverse)


def _growing(choices: Choices, near: Point) -> Iterator[tuple[Floats, Floats]]:
    penalty = choices.problem.penalty_function
    assert isinstance(penalty, NewtonPenalty)
    coordinates = choices.coordinates
    yield coordinates.W, coordinates.W_inverse
    yield coordinates.around(near.L)
    rows = np.vstack([near.L, psd_factor(penalty.source) if penalty.curvature else coordinates.W.T])
    yield coordinates.around(10 * rows)
    largest = penalty.largest_optimum(near.value)
    above_optimum = np.sqrt(largest) * np.eye(rows.shape[1]) if np.isfinite(largest) else rows[:0]
    for factor in 100, 1000:
        yield coordinates.around(np.vstack([factor * rows, above_optimum]))


def _suited_to_constraints(choices: Choices, W: Floats, W_inverse: Floats) -> tuple[Floats, Floats]:
    """Stretched to reach each lower bound on M, and then shrunk to the size of each upper bound."""
    feasible = choices.problem.feasible.mapped(W)
    if len(feasible.b) == 0:
        return W, W_inverse
    reaching = [W[:0]]
    bounding = [W[:0]]
    for values, vectors, b in zip(*np.linalg.eigh(feasible.A), feasible.b, strict=True):
        if b < 0 and values[0] < 0:
            reaching.append((W @ vectors[:, :1]).T * np.sqrt(b / values[0]))
        elif b > 0 and values[0] >= -SEMIDEFINITE * values[-1]:
            kept = values > SEMIDEFINITE * values[-1]
            bounding.append((vectors[:, kept] * np.sqrt(values[kept] / b)).T @ W_inverse)
    coordinates = choices.coordinates
    return coordinates.shrunk(*coordinates.stretched(W, W_inverse, np.vstack(reaching)), np.vstack(bounding))
