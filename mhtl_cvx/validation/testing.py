"""An assertion for the user's own tests. It needs no pytest, but suits it."""

from __future__ import annotations

import math
from fractions import Fraction

from mhtl_cvx.certificate.rounding import to_decimal
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.assessment import DEFAULT_TOL, Assessment, assess
from mhtl_cvx.validation.candidate import as_candidate
from mhtl_cvx.validation.reference import as_reference
from mhtl_cvx.validation.suite import Case

OBJECTIVE_DIGITS = 10
"""Enough to show where F(M) and F* part, at the default tolerance."""

ERROR_DIGITS = 3
"""Of an error, the order of magnitude matters most."""


def assert_optimal(
    problem: Problem | Solution | Case,
    M: object,
    *,
    tol: float = DEFAULT_TOL,
    feasibility: float | None = None,
    diagnose: bool | float = True,
) -> Assessment:
    """Raise AssertionError, with the measurements and the diagnosis, unless `M` passes `assess`."""
    __tracebackhide__ = True  # pytest then points at the caller's line.
    where: object
    if isinstance(problem, Case):
        reference = problem.solution
        where = f"{problem.name}, which is there to expose {problem.exposes}"
    else:
        reference = as_reference(problem)
        where = reference.problem
    try:
        candidate = as_candidate(M, reference.problem.d)
    except InputError as error:
        raise AssertionError(f"{error}\n  problem        {where}") from None
    result = assess(reference, candidate, tol=tol, feasibility=feasibility, diagnose=diagnose)
    if not result.passed:
        raise AssertionError(_message(result, where))
    return result


def _message(result: Assessment, where: object) -> str:
    """The diagnosis, and the upper end of each proven interval."""
    rows = {
        "problem": where,
        "causes": ", ".join(result.causes) or "none found",
        "F(M)": _rounded_up(result.objective[1], OBJECTIVE_DIGITS),
        "F*": _rounded_up(result.reference.upper, OBJECTIVE_DIGITS),
        "F(M) − F*": _rounded_up(result.suboptimality[1]),
        "relative error": f"{_rounded_up(result.error[1])}, against tol = {result.tol:g}",
        "‖M − M*‖_F": _rounded_up(result.distance[1]),
    }
    if result.projection is not None:
        rows["once projected"] = f"relative error {_rounded_up(result.projection.error[1])}"
    lines = [f"  {name:<15}{value}" for name, value in rows.items()]
    return "\n".join([f"M is not optimal. {result.diagnosis}", *lines])


def _rounded_up(bound: float, digits: int = ERROR_DIGITS) -> str:
    """An upper bound with few digits, which is still an upper bound."""
    return to_decimal(Fraction(bound), digits, up=True) if math.isfinite(bound) else str(bound)
