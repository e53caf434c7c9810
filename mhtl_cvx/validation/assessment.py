"""Judging one candidate matrix against the certified optimum."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mhtl_cvx.arguments import LARGEST_VALUE, number
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.solution import Solution, distance_to_optimum
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation import measures
from mhtl_cvx.validation.candidate import as_candidate
from mhtl_cvx.validation.diagnosis import Diagnosis, diagnose
from mhtl_cvx.validation.diagnosis.other_loss import NamedLoss
from mhtl_cvx.validation.diagnosis.rounding import blame_rounding
from mhtl_cvx.validation.feasibility import Feasibility, as_allowance, check_feasibility, project
from mhtl_cvx.validation.reference import as_reference, ever_tighter

DEFAULT_TOL = 1e-6


@dataclass(frozen=True, eq=False)
class Assessment:
    """The verdict on a candidate M. Every pair is a proven interval (low, high).

    objective      F(M)
    suboptimality  F(M) − F*, which an infeasible M can make negative
    error          |F(M) − F*| / max(F*, 1e-6 · problem.scale), the number that `tol` limits
    distance       ‖M − M*‖_F
    decided        False if even the tightest reference leaves `tol` inside `error`, or if M may or may not be
                   feasible; M then does not pass
    causes         the mistakes that explain M; `lam_factors` are the c for which M is optimal at c·λ
    other_losses   the (loss, smoothing) for which M is optimal; the smoothing is None where it plays no part
    rounding       whether M misses the cone, or the optimum, by no more than rounding would
    projection     for an infeasible M, the assessment of the nearest PSD matrix
    reference      the solution measured against: the one given, or a tighter one
    """

    passed: bool
    decided: bool
    tol: float
    objective: Span
    suboptimality: Span
    error: Span
    distance: Span
    feasibility: Feasibility
    diagnosis: str
    reference: Solution = field(repr=False)
    causes: tuple[str, ...] = ()
    lam_factors: tuple[float, ...] = ()
    projection: Assessment | None = None
    other_losses: tuple[NamedLoss, ...] = ()
    rounding: bool = False

    @property
    def feasible(self) -> bool:
        """Whether M is symmetric and PSD to within the allowance."""
        return self.feasibility.feasible

    @property
    def status(self) -> str:
        """One word: passed, suboptimal, infeasible or undecided."""
        if not self.decided:
            return "undecided"
        return "passed" if self.passed else "suboptimal" if self.feasible else "infeasible"

    def __bool__(self) -> bool:
        """So that `assert assess(...)` cannot pass by accident."""
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, as `mhtl-cvx assess --json` prints them."""
        return {
            "passed": self.passed,
            "feasible": self.feasible,
            "status": self.status,
            "tol": self.tol,
            "optimum": (self.reference.lower, self.reference.upper),
            "objective": self.objective,
            "suboptimality": self.suboptimality,
            "error": self.error,
            "distance": self.distance,
            **vars(self.feasibility),
            "causes": self.causes,
            "lam_factors": self.lam_factors,
            "other_losses": self.other_losses,
            "rounding": self.rounding,
            "diagnosis": self.diagnosis,
            "projection": None if self.projection is None else self.projection.to_dict(),
        }


def assess(
    solution: Solution | Problem, M: object, *, tol: float = DEFAULT_TOL, feasibility: float | None = None
) -> Assessment:
    """Say whether the d × d matrix `M` is optimal, how far off it is, and if it fails, why.

    M passes when it is feasible and |F(M) − F*| ≤ tol · max(F*, 1e-6 · problem.scale) is proven. A `Problem`
    is solved first, and a `Solution` too wide to decide is solved again, tighter.

    `feasibility` is the share of ‖M‖_F by which M may miss being symmetric and PSD. By default it is 1e-9,
    or 1e-5 if every entry is a float32 number.
    """
    tol = number("tol", tol, positive=True)
    share = as_allowance(feasibility)
    reference = as_reference(solution)
    candidate = as_candidate(M, reference.problem.d)
    result = _measure(reference, candidate, tol, share)
    if result.passed or not result.decided:
        return result
    found = diagnose(result.reference, candidate, feasible=result.feasible)
    projection = None
    if not result.feasible:
        nearest = project(candidate).clip(-LARGEST_VALUE, LARGEST_VALUE)
        projection = _measure(result.reference, nearest, tol, None)
    rounding = blame_rounding(candidate, result.feasibility, result.distance)
    return replace(
        result,
        causes=found.causes,
        lam_factors=found.lam_factors,
        other_losses=found.other_losses,
        rounding=bool(rounding),
        diagnosis=_explanation(result, found, projection, rounding),
        projection=projection,
    )


def _measure(solution: Solution, M: np.ndarray, tol: float, share: float | None) -> Assessment:
    """Everything but the causes."""
    feasibility = check_feasibility(M, share)
    objective = Interval(*exact_objective(solution.problem, M))
    for reference in ever_tighter(solution):
        suboptimality, error = measures.errors(reference, objective)
        decided = not feasibility.feasible or not error.low <= tol < error.high
        if decided and _is_sharp(reference):
            break
    passed = feasibility.feasible and error.high <= tol
    if feasibility.least_eigenvalue[0] >= 0:
        suboptimality = suboptimality.nonnegative()
    return Assessment(
        passed=passed,
        decided=decided and feasibility.decided,
        tol=tol,
        objective=objective.floats(),
        suboptimality=suboptimality.floats(),
        error=error.floats(),
        distance=distance_to_optimum(reference, M),
        feasibility=feasibility,
        diagnosis=_verdict(passed, tol, feasibility) if decided else _out_of_reach(tol, error.floats()),
        reference=reference,
    )


def _is_sharp(reference: Solution) -> bool:
    """A rough certificate may settle the verdict, but its M is no base for a distance or a diagnosis."""
    return reference.meets(reference.problem.penalty_function.default_tolerance)


def _out_of_reach(tol: float, error: Span) -> str:
    return (
        f"The optimum could not be enclosed tightly enough to decide at {tol:g}: the relative error is "
        f"between {error[0]!r} and {error[1]!r}. Use a larger tol."
    )


def _verdict(passed: bool, tol: float, feasibility: Feasibility) -> str:
    if passed:
        return f"M is feasible, and optimal to within {tol:g}."
    if not feasibility.decided:
        return (
            "With so many columns, the least eigenvalue could not be enclosed tightly enough to say whether "
            f"M is PSD to within {feasibility.relative_allowance:g} ‖M‖_F. Allow more with feasibility "
            "(--feasibility)."
        )
    faults = []
    if not feasibility.symmetric:
        faults.append(f"not symmetric (‖M − Mᵀ‖ = {feasibility.asymmetry:.2g})")
    if feasibility.psd_decided and not feasibility.psd:
        faults.append(f"not PSD (least eigenvalue {feasibility.least_eigenvalue[1]:.2g})")
    return f"M is {' and '.join(faults)}." if faults else f"M is feasible, but not optimal to within {tol:g}."


def _explanation(result: Assessment, found: Diagnosis, projection: Assessment | None, rounding: str) -> str:
    sentences = [] if result.feasible else [result.diagnosis]
    if rounding:
        sentences.append(rounding)
    elif result.suboptimality[1] < 0:
        sentences.append("It scores below the optimum, which only a matrix outside the PSD cone can.")
    if found.causes or not rounding or (not result.feasible and result.error[1] > result.tol):
        sentences.append(found.text)
    if projection is not None and projection.passed:
        sentences.append("Its PSD projection passes.")
    return " ".join(sentences)
