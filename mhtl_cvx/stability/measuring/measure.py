"""From proven optima to proven intervals. A radius ρ moves the losses of a matrix by at most kρℓ′."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import enclosed_loss
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.errors import CertificateError, InputError
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem import Problem, require_problem
from mhtl_cvx.problem.problem import on_rows
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.requirements import require_all_pairs

if TYPE_CHECKING:
    from mhtl_cvx.solver import Target

AUDIT_ROUNDING = 1e-11
"""Far above the rounding of an objective in doubles, relative to its terms: a true solution passes."""


class Enclosure(Protocol):
    """A matrix, and a proven bound on its distance from an optimum. A `Solution` is one."""

    @property
    def M(self) -> Floats: ...

    @property
    def radius(self) -> float: ...


@dataclass(frozen=True)
class Comparison(ShownAsTable):
    """Two problems solved, and `distance`, a proven interval around ‖M* − M′*‖_F."""

    first: Solution
    second: Solution
    distance: Span
    certified: bool
    """Whether both solves met their tolerance. If not, `distance` is still true, only wider."""


def compare(problem: Problem, other: Problem, **options: Any) -> Comparison:
    """Solve both problems, the second from the optimum of the first. `options` go to `solve`.

    With `penalty="norm"` the optimum need not be unique, and the distance is (0, inf).
    """
    for one in (problem, other):
        require_all_pairs(require_problem(one))
    if problem.d != other.d:
        raise InputError(f"the problems have {problem.d} and {other.d} features. Give both the same ones.")
    first, first_certified = solve_or_widen(problem, **options)
    second, second_certified = solve_or_widen(other, **{**options, "start": first})
    bounded = math.isfinite(first.radius + second.radius)
    distance = shift(first, second).floats() if bounded else (0.0, math.inf)
    return Comparison(first, second, distance, first_certified and second_certified)


def solve_or_widen(problem: Problem, **options: Any) -> tuple[Solution, bool]:
    """The best solution found, and whether it met the tolerance. Its bounds are true either way."""
    from mhtl_cvx import solver  # Reading a finished sweep or a report does not need CVXPY.

    outcome = solver.best_effort(solver.solve, problem, **options)
    _audit(problem, outcome.solution)
    return outcome.solution, outcome.certified


def solve_until_inside(
    problem: Problem, base: Solution, target: Target, **options: Any
) -> tuple[Solution, bool]:
    """The same from `base`, but stop once the optimum is shown to be in `target`."""
    from mhtl_cvx import solver

    solution = solver.solve_until_inside(problem, target, start=base, **options)
    certified = solution.meets(solution.info["tol"])
    if certified:  # Between wide bounds, the audit could catch next to nothing.
        _audit(problem, solution)
    return solution, certified


def _audit(problem: Problem, solution: Solution) -> None:
    """Refuse a matrix that is not the one the bounds are about: every error bar here is drawn around it."""
    M = solution.M
    if not np.isfinite(M).all():
        return
    allowed = _audit_allowance(problem, solution)
    value = problem.rough_objective(M)
    if value > solution.upper + allowed or value < solution.lower - allowed:
        raise CertificateError(
            f"the solver returned a matrix whose objective, {value!r}, is outside its own bounds "
            f"[{solution.lower!r}, {solution.upper!r}]. Do not trust this installation."
        )


def _audit_allowance(problem: Problem, solution: Solution) -> float:
    """How far the objective of a true solution's M, taken in doubles, may lie outside its bounds."""
    M = solution.M
    size = frobenius(M)
    largest_residual = float(np.square(np.ptp(problem.X, axis=0)).sum()) * size + problem.terms.margin_unit
    largest_loss = math.prod([largest_residual] * problem.loss_function.degree)

    # Rounding moves M, and the penalty by its slope times that move. At a kink the subgradient can be 0,
    # and then the slope is taken one such move away.
    penalty = problem.penalty_function
    move = AUDIT_ROUNDING * size
    with np.errstate(all="ignore"):
        slope = frobenius(penalty.subgradient(M)) or frobenius(penalty.subgradient(M * (1 + AUDIT_ROUNDING)))
    return AUDIT_ROUNDING * (largest_loss + solution.upper) + (slope + penalty.growth * move) * move


def subsample(pool: Problem, rows: Sequence[int], lam: float) -> Problem:
    """The problem on those rows of the pool, with the pool's source and margins."""
    sample = on_rows(pool, rows)
    return sample if lam == pool.lam else sample.with_changes(lam=lam)


def shift(first: Enclosure, second: Enclosure) -> Interval:
    """‖M* − M′*‖_F."""
    return Interval.distance(first.M, second.M).widened(joint_radius(first, second)).nonnegative()


def loss_change(domain: Domain, first: Enclosure, second: Enclosure) -> Interval:
    """Definition 4's supremum of |l(M*, z, z′) − l(M′*, z, z′)|, over the pool."""
    error = _loss_error(domain, first) + _loss_error(domain, second)
    return domain.largest_change(first.M, second.M, error).widened(error).nonnegative()


def pair_losses(domain: Domain, optimum: Enclosure, pairs: list[tuple[int, int]]) -> list[Interval]:
    """l(M*, z_a, z_b) for each pair of rows of the pool."""
    error = _loss_error(domain, optimum) + domain.loss_error
    return [Interval.of(loss).widened(error).nonnegative() for loss in domain.losses(optimum.M, pairs)]


def risk(domain: Domain, sample: Problem, optimum: Enclosure) -> Interval:
    """L_T(M*) for a sample T of the pool; L_D(M*) if `sample` is the pool itself.

    This is the paper's mean over all n² ordered pairs. It has the terms i = j, which the objective leaves
    out: for the logistic loss they add l(M, z, z)/n.
    """
    require_all_pairs(sample)
    error = _loss_error(domain, optimum)
    return (enclosed_loss(sample, optimum.M) + domain.own_loss / sample.n).widened(error).nonnegative()


def risks(domain: Domain, sample: Sequence[int], optimum: Enclosure) -> tuple[Interval, Interval]:
    """L_D(M*), and L_T(M*) for these rows of the pool. It is far quicker than `risk`, and a little wider."""
    drawn = np.bincount(domain.pool.all_pairs.kinds[list(sample)], minlength=domain.pool.n)[domain.rows]
    error = _loss_error(domain, optimum)
    true, empirical = domain.mean_losses(optimum.M, np.array([domain.counts, drawn]))
    return true.widened(error).nonnegative(), empirical.widened(error).nonnegative()


def _loss_error(domain: Domain, optimum: Enclosure) -> Fraction:
    """At least |l(M*, z, z′) − l(M, z, z′)| on every pair of the pool. ℓ′ does not fall as r grows."""
    reach = domain.k * joint_radius(optimum)
    return reach * domain.slope(optimum.M, reach)


def joint_radius(*optima: Enclosure) -> Fraction:
    """The sum of their radii."""
    if not all(math.isfinite(optimum.radius) for optimum in optima):
        raise InputError("a solve ended with no bound on its error. Rescale the data, or allow it more time.")
    return sum((Fraction(optimum.radius) for optimum in optima), Fraction(0))
