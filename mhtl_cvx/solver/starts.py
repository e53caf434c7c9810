"""Where the interior-point method begins. A run can jam if that is not above M*."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.inside import within_constraints
from mhtl_cvx.solver.screening.point import Point

HEIGHTS = (1e8, 1e25, 1e50)
"""How many times larger a far start is than any one constraint needs."""

LIFT = 0.01
"""A warm start adds so much of N = I to the metric, to be well inside the cone."""


def starts(near: Point) -> Iterator[tuple[Floats, Floats]]:
    """W and its inverse, for runs that begin at M = W Wᵀ. They grow, and take more steps.

    With a penalty that bounds M*, the last two are sure to be above it.
    """
    choices = near.relaxation.choices
    for W, W_inverse in _growing(choices, near):
        yield within_constraints(choices.problem.feasible, W, W_inverse)


def far_starts(near: Point) -> Iterator[tuple[Floats, Floats, float]]:
    """Those for high precision, which can come down from any height, each with a factor for the multipliers.

    A start that has been fitted to the constraints may be below the optimum. So with constraints, the later
    ones are not fitted, but are so large that beside them each b is next to nothing.
    """
    choices = near.relaxation.choices
    feasible = choices.problem.feasible
    if len(feasible.b) == 0:
        yield from ((W, W_inverse, 1.0) for W, W_inverse in itertools.islice(starts(near), 1, None))
        return
    W, W_inverse = choices.coordinates.around(near.L)
    yield *within_constraints(feasible, W, W_inverse), 1.0
    sizes = np.linalg.norm(feasible.mapped(W).A, axis=(1, 2))
    needed = np.max(-feasible.b[sizes > 0] / sizes[sizes > 0], initial=1.0)
    for height in HEIGHTS:
        root = np.sqrt(height * needed)
        yield W * root, W_inverse / root, height


def warm_start(near: Point) -> tuple[Floats, Floats]:
    """The same for a run that begins at about the point's own metric."""
    choices = near.relaxation.choices
    coordinates = choices.coordinates
    root = np.sqrt(LIFT)
    W, W_inverse = coordinates.stretched(coordinates.W * root, coordinates.W_inverse / root, near.L)
    return within_constraints(choices.problem.feasible, W, W_inverse)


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
