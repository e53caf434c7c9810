"""Each linear constraint's slack and multiplier."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic, to_float
from mhtl_cvx.certificate.enclosures.sides import BAND
from mhtl_cvx.certificate.solution import Solution


class Constraint(NamedTuple):
    """One constraint ⟨A, M⟩ ≤ b. Each number is the double nearest to the exact one."""

    value: float
    """⟨A, M⟩."""
    bound: float
    """b."""
    slack: float
    """b − ⟨A, M⟩, which is at least 0."""
    nu: float
    """The multiplier that the proof uses. At the optimum, raising b by a small ε lowers F* by at most νε."""
    status: str
    """It is "satisfied" where the slack is more than the radius can change, and otherwise "tight"."""


def constraints(solution: Solution) -> tuple[Constraint, ...]:
    """One for each of the problem's constraints, in their order."""
    feasible = solution.problem.feasible
    M = solution.witness.L.gram
    rows = zip(feasible.visible_matrices, feasible.b.tolist(), _multipliers(solution), strict=True)
    found = []
    for matrix, b, nu in rows:
        A = Dyadic.of(symmetric.upper(matrix))
        value = symmetric.inner(A, M)
        slack = Fraction(b) - value
        status = "satisfied" if slack**2 > _squared_reach(solution, A) else "tight"
        found.append(Constraint(_nearest(value), b, _nearest(slack), _nearest(nu), status))
    return tuple(found)


def weighted_slack(solution: Solution) -> Fraction:
    """Σ ν_k (b_k − ⟨A_k, M⟩), exactly."""
    M = solution.witness.L.gram
    rows = zip(solution.problem.constraints, _multipliers(solution), strict=True)
    terms = (nu * (Fraction(b) - symmetric.inner(Dyadic.of(symmetric.upper(A)), M)) for (A, b), nu in rows)
    return sum(terms, Fraction(0))


def _multipliers(solution: Solution) -> list[Fraction]:
    """A witness that has no ν at all has ν = 0."""
    return solution.witness.nu.fractions().tolist() or [Fraction(0)] * len(solution.problem.constraints)


def _squared_reach(solution: Solution, A: Dyadic) -> Fraction:
    """The square of the most that ⟨A, M*⟩ can differ from ⟨A, M⟩.

    Without a radius the reach is a narrow band, as for a term: a share of the sum of |A_ab M_ab|.
    """
    if math.isfinite(solution.radius):
        return Fraction(solution.radius) ** 2 * symmetric.squared_norm(A)
    A_sizes, M_sizes = (Dyadic(np.abs(part.ints), part.exponent) for part in (A, solution.witness.L.gram))
    return (Fraction(BAND) * symmetric.inner(A_sizes, M_sizes)) ** 2


def _nearest(value: Fraction) -> float:
    return to_float(*value.as_integer_ratio())
