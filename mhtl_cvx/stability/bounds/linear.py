"""The regime in which the optimum has a closed form, which steers the worst-case search.

Take the hinge, M_S = I, near = 0, λ ≥ k/2 and far ≥ 2k. Then every hinge is active and the cone does not
bind, so M* = I − G/(2λ), where G is the mean of g(z, z′) = ±(x − x′)(x − x′)ᵀ over the n² ordered pairs of T.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem, require_default
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.requirements import check_penalty


def scaled_loss_change(points: Floats, labels: Indices) -> float:
    """λn times Definition 4's supremum, when the last point replaces the one before it in T."""
    differences, signs = _pairs(points, labels)
    old, new = ((differences[row, :-2].T * signs[row, :-2]) @ differences[row, :-2] for row in (-2, -1))
    return float(np.abs((differences @ (new - old) * differences).sum(axis=2)).max()) / (len(points) - 1)


def scaled_epsilon(points: NDArray[Any], labels: Indices, n: int) -> Any:
    """λn·ε for D uniform on the points: (n − 1)/n² · [Var g + 2(n − 2) Var E(g | z)].

    Floats give a float, and Fractions the exact value.
    """
    m = len(points)
    differences, signs = _pairs(points, labels)
    given_one = (differences.transpose(0, 2, 1) * signs[:, None, :]) @ differences / m
    mean_squared = ((given_one.sum(axis=0) / m) ** 2).sum()
    of_pair = ((differences**2).sum(axis=2) ** 2).sum() / m**2 - mean_squared
    of_point = (given_one**2).sum() / m - mean_squared
    return (of_pair + 2 * (n - 2) * of_point) * (n - 1) / n**2


def exact_epsilon(pool: Problem, n: int) -> Fraction:
    """Definition 5's expectation on a pool in this regime, with no solve."""
    require_default(pool, "The closed form")
    check_penalty(pool)
    k = Domain(pool).k
    near, far = pool.margins
    from_identity = np.array_equal(pool.source, np.eye(pool.d))
    if not (from_identity and near == 0 and pool.lam >= k / 2 and far >= 2 * k):
        raise InputError("the closed form needs the identity as source, near = 0, λ ≥ k/2 and far ≥ 2k.")
    return scaled_epsilon(Dyadic.of(pool.X).fractions(), pool.codes, n) / (Fraction(pool.lam) * n)


def _pairs(points: NDArray[Any], labels: Indices) -> tuple[NDArray[Any], Indices]:
    return points[:, None] - points, np.where(labels[:, None] == labels, 1, -1)
