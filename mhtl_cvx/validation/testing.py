"""An assertion for the user's own tests. It needs no pytest, but suits it."""

from __future__ import annotations

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.assessment import DEFAULT_TOL, Assessment, assess
from mhtl_cvx.validation.candidate import as_candidate
from mhtl_cvx.validation.reference import as_reference
from mhtl_cvx.validation.suite import Case


def assert_optimal(
    problem: Problem | Solution | Case,
    M: object,
    *,
    tol: float = DEFAULT_TOL,
    feasibility: float | None = None,
) -> Assessment:
    """Raise AssertionError, with the measurements and the diagnosis, unless `M` passes `assess`."""
    __tracebackhide__ = True  # pytest then points at the caller's line.
    reference = problem.solution if isinstance(problem, Case) else as_reference(problem)
    where = (
        f"{problem.name}, which is there to expose {problem.exposes}"
        if isinstance(problem, Case)
        else reference.problem
    )
    try:
        candidate = as_candidate(M, reference.problem.d)
    except InputError as error:
        raise AssertionError(f"{error}\n  problem        {where}") from None
    result = assess(reference, candidate, tol=tol, feasibility=feasibility)
    if not result.passed:
        raise AssertionError(_message(result, where))
    return result


def _message(result: Assessment, where: object) -> str:
    rows = {
        "problem": where,
        "causes": ", ".join(result.causes) or "none found",
        "F(M)": f"{result.objective[1]:.10g}",
        "F*": f"{result.reference.upper:.10g}",
        "F(M) − F*": f"{result.suboptimality[1]:.3g}",
        "relative error": f"{result.error[1]:.3g}, against tol = {result.tol:g}",
        "‖M − M*‖_F": f"{result.distance[1]:.3g}",
    }
    if result.projection is not None:
        rows["once projected"] = f"relative error {result.projection.error[1]:.3g}"
    lines = [f"  {name:<15}{value}" for name, value in rows.items()]
    return "\n".join([f"M is not optimal. {result.diagnosis}", *lines])
