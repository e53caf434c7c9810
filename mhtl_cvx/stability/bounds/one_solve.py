"""What one certificate proves about every problem that differs from its own in one example.

`certificate/enclosures/one_solve.py` derives and proves the bounds. Here they run on one BLAS thread, so that
they have the same bits on any number of cores.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, frozen
from mhtl_cvx.certificate.enclosures import one_solve as proven
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.requirements import check_solution


@dataclass(frozen=True, eq=False)
class Influence(ShownAsTable):
    """How far each example can move a metric."""

    bounds: Floats
    """(n,): for each example, a proven bound on ‖M* − M′*‖_F, where M′* is the optimum without that
    example's pairs. The other pairs keep their weights. Deleting the row also raises those weights, and can
    move the optimum further: `leave_one_out` measures that. It is infinite where the doubles overflow."""

    @property
    def order(self) -> Indices:
        """The examples, counted from 0, from the largest bound to the smallest."""
        return np.argsort(-self.bounds, kind="stable")


def influence(solution: Solution) -> Influence:
    """Bound how far the optimum moves when one example's pairs are dropped, for each example, with no solve.

    It takes Problem (1) with any of its losses, pairs and weights, and the squared penalty. The bounds are
    true however wide the solution's interval is; each includes twice its radius.
    """
    check_solution(solution)
    with threads.alone():
        return Influence(frozen(proven.dropping_bounds(solution)))


def replacement_bounds(solution: Solution, pool: Problem, sample: Indices, rows: Indices) -> Floats:
    """At least ‖M* − Mⁱ*‖_F for each place i of `sample`, which `solution` solves, and each of `rows`."""
    with threads.alone():
        return proven.replacement_bounds(solution, pool, sample, rows)


def two_replacement_bound(solution: Solution, domain: Domain, by_place: Floats) -> float:
    """At least ‖M* − Mⁱʲ*‖_F for any two places, from the largest of each place's `replacement_bounds`.

    E moves by the sum of the two single moves, but for four terms in the pair (i, j). Each has the weight
    2/n² and a norm of at most αk. So no smaller bound on a single change may stand in `by_place`.
    """
    second, first = np.sort(by_place)[-2:].tolist()
    if second == 0 or math.isinf(first):  # With 0, only one place can get another example than it has.
        return first
    listed = max(solution.witness.alpha.fractions().tolist(), default=Fraction(0))
    alpha = max(listed, domain.slope(solution.M, domain.k * Fraction(solution.radius)))
    problem = solution.problem
    shared = 4 * alpha * domain.k / (Fraction(problem.lam) * problem.n**2)
    return round_up(Fraction(first) + Fraction(second) + shared)
