"""A solver that moves a linear layer L, with M = LᵀL, by BFGS on a hinge that is ever less rounded.

It takes the hinge on any terms, with the penalty "squared", "trace" or "none", and no constraints.

    mhtl-cvx conform --tier triplets --python examples.solvers.layer:solve
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from examples.solvers.dual import pairs_of

Slope = tuple[float, np.ndarray]
"""A value, and its gradient in L."""

WIDTHS = (1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
"""The hinge is replaced by a softplus of each of these widths in turn."""


def squared_distances(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the mapped differences Y: each distance, and its gradient in its row of Y."""
    return np.sum(Y**2, axis=1), 2 * Y


def penalty(problem: Any, L: np.ndarray) -> Slope:
    if problem.penalty == "squared":
        shift = L.T @ L - problem.source
        return problem.lam * np.sum(shift**2), 4 * problem.lam * L @ shift
    return problem.lam * np.sum(L**2), 2 * problem.lam * L  # Without a penalty, λ is 0.


def solve(
    problem: Any,
    *,
    rows: int | None = None,
    distances: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = squared_distances,
    penalty: Callable[[Any, np.ndarray], Slope] = penalty,
    widths: Sequence[float] = WIDTHS,
    callback: Callable[[np.ndarray], None] | None = None,
) -> np.ndarray:
    """M. The defaults are right, and `mistakes.py` gives other `rows`, `distances` and `penalty`."""
    parts, offset, weights = terms_of(problem)
    pulled = differences(problem, *problem.targets.T) if problem.pull else np.zeros((0, problem.d))
    spread = np.where(problem.X.std(axis=0) > 0, problem.X.std(axis=0), 1)

    def layer(unknowns: np.ndarray) -> np.ndarray:
        return unknowns.reshape(-1, problem.d) / spread

    def objective(unknowns: np.ndarray, width: float) -> Slope:
        L = layer(unknowns)
        measured = [(sign, D, *distances(D @ L.T)) for sign, D in parts]
        r = offset + sum(sign * distance for sign, _, distance, _ in measured)
        pull, pull_slopes = distances(pulled @ L.T)
        value, gradient = penalty(problem, L)
        value += width * weights @ np.logaddexp(0, r / width) + problem.pull * pull.sum()
        gradient += problem.pull * pull_slopes.T @ pulled
        for sign, D, _, slopes in measured:
            gradient += slopes.T * (sign * weights * expit(r / width)) @ D
        return value, (gradient / spread).ravel()

    def report(unknowns: np.ndarray) -> None:
        if callback:
            callback(layer(unknowns).T @ layer(unknowns))

    unknowns = np.eye(problem.d)[:rows].ravel()
    for width in widths:
        # A row that a wide softplus has shrunk to nothing could not grow again without this.
        unknowns = unknowns + 0.01 * width**0.5 * np.random.default_rng(0).normal(size=unknowns.shape)
        options = {"gtol": 1e-10, "maxiter": 500}
        unknowns = minimize(objective, unknowns, (width,), jac=True, callback=report, options=options).x
    return layer(unknowns).T @ layer(unknowns)


def differences(problem: Any, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    return problem.X[i] - problem.X[j]


def terms_of(problem: Any) -> tuple[list[tuple[Any, np.ndarray]], Any, np.ndarray]:
    """Each r is an offset plus signed distances. Gives the signed differences, offsets and weights."""
    if problem.margin is None:
        i, j, same, weights = pairs_of(problem)
        sign = np.where(same, 1.0, -1.0)
        return [(sign, differences(problem, i, j))], -sign * np.where(same, *problem.margins), weights
    if problem.targets is not None:
        place, other = np.nonzero(problem.y[problem.targets[:, :1]] != problem.y)
        ends = np.column_stack([problem.targets[place], problem.targets[place, 0], other])
    else:
        ends = problem.quadruplets if problem.triplets is None else problem.triplets[:, [0, 1, 0, 2]]
    parts = [(1, differences(problem, *ends.T[:2])), (-1, differences(problem, *ends.T[2:]))]
    weight = 1 / len(ends) if problem.weights is None else problem.weights
    return parts, problem.margin, np.broadcast_to(weight, len(ends))
