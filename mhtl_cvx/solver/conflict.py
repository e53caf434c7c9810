"""Looking for constraints that contradict each other. The proof that they do is exact."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.feasible import ExactFeasible
from mhtl_cvx.problem.feasible import Feasible

SHARES = (1e-2, 1e-6, 0.0)
"""Multipliers below each of these shares of the largest are left out in turn, so as to name few."""


def conflicting(feasible: Feasible, nu: Floats) -> list[int]:
    """Constraints that no M meets together, or none. `nu` is from a method that found no feasible point."""
    exact = ExactFeasible(feasible)
    for candidate in _candidates(feasible, nu):
        if candidate @ feasible.b < 0 and exact.is_refuted_by(Dyadic.of(candidate)):
            return np.flatnonzero(candidate).tolist()
    return []


def _candidates(feasible: Feasible, nu: Floats) -> Iterator[Floats]:
    alone = np.eye(len(nu))
    yield from alone
    yield from (alone[one] + alone[other] for one, other in feasible.opposites())
    pulls = nu * (np.abs(feasible.b) + np.linalg.norm(feasible.A, axis=(1, 2)))
    yield from (nu * (pulls > share * pulls.max()) for share in SHARES)
