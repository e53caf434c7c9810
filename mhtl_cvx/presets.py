"""LMNN and ITML as ordinary problems. Each argument means what it does in metric-learn 0.7.0."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments, limits
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.rules import inverse_covariance

BOUND_PERCENTILES = (5, 95)

ZERO_BOUND = 1e-9
"""What metric-learn puts in place of a bound of 0, which ITML would divide by."""


def lmnn_problem(
    X: ArrayLike,
    y: ArrayLike,
    n_neighbors: int = 3,
    regularization: float = 0.5,
    *,
    targets: ArrayLike | None = None,
) -> Problem:
    """Large margin nearest neighbours (Weinberger and Saul), with metric-learn's objective.

    With d the squared distance under M, it minimises over M ⪰ 0:

        μ Σ d(i, j) + (1 − μ) Σ [1 + d(i, j) − d(i, l)]₊

    Here j is one of the `n_neighbors` rows of i's class that are nearest to i, l is any row of another class,
    and μ is `regularization`, from 0 to below 1. The neighbours are Euclidean, and the first row wins a tie.
    `targets` lists the pairs (i, j) in their place.
    """
    k = arguments.whole("n_neighbors", n_neighbors, 1)
    pull = arguments.number("regularization", regularization, positive=False)
    if pull >= 1:
        raise InputError(
            f"regularization is {pull:g}, which leaves the triplets no weight: they get 1 − regularization. "
            "Give a number from 0 to below 1."
        )
    chosen = k if targets is None else targets
    return Problem(X, y, targets=chosen, margin=1.0, pull=pull, weights=1 - pull, penalty="none")


def itml_problem(
    X: ArrayLike,
    pairs: ArrayLike | None,
    similar: ArrayLike | None,
    prior: Any = "identity",
    gamma: float = 1.0,
    bounds: ArrayLike | None = None,
    *,
    y: ArrayLike | None = None,
) -> Problem:
    """Information-theoretic metric learning (Davis et al., 2007), with metric-learn's objective.

    It minimises the LogDet divergence of M from the prior, plus `gamma` times the cost of each pair's slack.

    Args:
        X: the points, (n, d).
        pairs: m rows (i, j) of X, counted from 0. metric-learn's `fit` takes `X[pairs]`.
        similar: for each pair, True or 1, False or −1.
        prior: "identity", "covariance" for the inverse covariance of the different points in the pairs, a
            positive definite matrix, or a fitted model.
        gamma: the weight of the slacks, finite and above 0.
        bounds: the squared distances wanted of a similar pair (at most) and of another (at least). By
            default, the 5th and 95th percentiles of the table of Euclidean distances, not squared, between
            the different points in the pairs. That table's diagonal counts, and a bound of 0 becomes 1e-9.
        y: a label for each row. With it, `similar` may be None, and so may `pairs`, for all pairs.
    """
    weight = _slack_weight(gamma)
    terms = Problem(X, y, pairs=pairs, similar=similar, weights=weight)
    points = np.unique(terms.X if terms.pairs is None else terms.X[np.unique(terms.pairs)], axis=0)
    near, far = _default_bounds(points) if bounds is None else _given_bounds(bounds)
    problem = terms.with_changes(
        source=_prior(prior, points, getattr(X, "columns", None)),
        lam=1.0,
        margins=(near or ZERO_BOUND, far or ZERO_BOUND),
        penalty="logdet",
        loss="itml",
    )
    rules = {
        "source": prior if isinstance(prior, str) else "given",
        "beta": "given",
        "lam": "as in ITML",
        "margins": "metric-learn's percentiles of the Euclidean distances" if bounds is None else "given",
    }
    return problem.with_origin(1.0, problem.source, rules)


def _slack_weight(gamma: Any) -> float:
    if isinstance(gamma, numbers.Real) and gamma == math.inf:
        raise InputError(
            "gamma is infinite, which makes each bound a hard constraint, and often no M meets them all. "
            "Give a large gamma, such as 1e4: the optimum tends to that of the hard constraints, if any."
        )
    return arguments.number("gamma", gamma, positive=True)


def _given_bounds(bounds: ArrayLike) -> tuple[float, float]:
    values = arguments.real_array("bounds", bounds).ravel()
    if len(values) != 2:
        raise InputError(
            f"bounds has {len(values)} value(s). Give two: for similar pairs, and for the others."
        )
    arguments.refuse("bounds", values < 0, values, "a bound on a squared distance must be 0 or more.")
    return float(values[0]), float(values[1])


def _default_bounds(points: Floats) -> tuple[float, float]:
    """Percentiles of the n × n table of distances. In order, it has n zeros and then each distance twice."""
    from scipy.spatial.distance import pdist

    n = len(points)
    if not 2 <= n <= limits.MAX_ROWS:
        raise InputError(
            f"The pairs have {n:,} different point(s), and the default bounds are found for 2 to "
            f"{limits.MAX_ROWS:,}. Give bounds (--margins NEAR FAR)."
        )
    distances = pdist(points)
    distances.sort()

    def entry(place: int) -> float:
        return 0.0 if place < n else float(distances[(place - n) // 2])

    def percentile(percent: int) -> float:
        place, hundredths = divmod(percent * (n * n - 1), 100)
        return entry(place) + (entry(place + 1) - entry(place)) * hundredths / 100

    near, far = map(percentile, BOUND_PERCENTILES)
    return near, far


def _prior(prior: Any, points: Floats, column_names: Any) -> Floats:
    n, d = points.shape
    if not isinstance(prior, str):
        matrix = as_source(prior, feature_names=column_names)
        return arguments.source_matrix(matrix, d, "prior")
    if prior == "random":
        raise InputError(
            "prior='random' depends on a seed. Give the matrix that metric-learn draws: "
            f"sklearn.datasets.make_spd_matrix({d}, random_state=seed)."
        )
    if arguments.choice("prior", prior, ("identity", "covariance")) == "identity":
        return np.eye(d)
    inverse, rank = inverse_covariance(points) if n > 1 else (np.zeros((d, d)), 0)
    if rank < d:
        raise InputError(
            f"The covariance of the {n:,} different point(s) in the pairs has rank {rank} of {d}, and ITML "
            "needs a positive definite prior. Drop constant or collinear columns, or take the identity."
        )
    return inverse
