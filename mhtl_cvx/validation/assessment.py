"""Judging one candidate matrix against the certified optimum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mhtl_cvx.arguments import LARGEST_VALUE, number
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.solution import Solution, distance_to_optimum
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation import diagnosis, measures, wording
from mhtl_cvx.validation.candidate import as_candidate
from mhtl_cvx.validation.diagnosis.other_loss import NamedLoss
from mhtl_cvx.validation.diagnosis.rounding import blame_rounding
from mhtl_cvx.validation.feasibility import Feasibility, as_allowance, check_feasibility, project
from mhtl_cvx.validation.reference import as_reference, ever_tighter

DEFAULT_TOL = 1e-6


@dataclass(frozen=True, eq=False)
class Assessment(ShownAsTable):
    """The verdict on a candidate M. Every pair of numbers is a proven interval (low, high).

    Attributes:
        objective: F(M).
        suboptimality: F(M) − F*, which an infeasible M can make negative.
        error: |F(M) − F*| / max(F*, 1e-6 · problem.scale), the number that `tol` limits.
        distance: ‖M − M*‖_F.
        decided: False if even the tightest reference leaves `tol` inside `error`, or if M may or may not be
            feasible; M then does not pass.
        diagnosis: the verdict in words, and then what is known of its causes.
        causes: the mistakes that explain M, as keys of `CAUSES`.
        lam_factors: the c for which M is optimal at c·λ.
        other_losses: the (loss, smoothing) for which M is optimal. A loss that has no smoothing has None.
        tried: the causes that were looked for.
        unfinished: those for which the time ran out.
        rounding: whether M misses the feasible set, or the optimum, by no more than rounding would.
        projection: for an M that is not symmetric or not PSD, the assessment of the nearest that is.
        reference: the solution measured against: the one given, or a tighter one.
    """

    passed: bool
    """Whether M is feasible, and its `error` is proven to be at most `tol`."""
    decided: bool
    tol: float
    objective: Span
    suboptimality: Span
    error: Span
    distance: Span
    feasibility: Feasibility
    """Which conditions M misses, and by how much."""
    diagnosis: str
    reference: Solution = field(repr=False)
    causes: tuple[str, ...] = ()
    lam_factors: tuple[float, ...] = ()
    projection: Assessment | None = None
    other_losses: tuple[NamedLoss, ...] = ()
    rounding: bool = False
    tried: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()

    @property
    def feasible(self) -> bool:
        """Whether M is symmetric and PSD, and meets the constraints, to within the allowance."""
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
            "tried": self.tried,
            "unfinished": self.unfinished,
            "rounding": self.rounding,
            "diagnosis": self.diagnosis,
            "projection": None if self.projection is None else self.projection.to_dict(),
        }


def assess(
    solution: Solution | Problem,
    M: object,
    *,
    tol: float = DEFAULT_TOL,
    feasibility: float | None = None,
    diagnose: bool | float = True,
    progress: Callable[[str], None] | None = None,
) -> Assessment:
    """Say whether the d × d matrix `M` is optimal, how far off it is, and if it fails, why.

    M passes when it is feasible and |F(M) − F*| ≤ tol · max(F*, 1e-6 · problem.scale) is proven. A `Problem`
    is solved first, and a `Solution` too wide to decide is solved again, tighter.

    Args:
        feasibility: the share of ‖M‖_F by which M may miss being symmetric and PSD, or a constraint. By
            default it is 1e-9, or 1e-5 if every entry is a float32 number.
        diagnose: False gives the verdict alone. True looks for the cause of a failure for up to 5 seconds,
            and a number for that many seconds.
        progress: called with the verdict as soon as it is proven, and then with each cause that is tried.
    """
    tol = number("tol", tol, positive=True)
    share = as_allowance(feasibility)
    seconds = diagnosis.as_seconds(diagnose)
    reference = as_reference(solution)
    candidate = as_candidate(M, reference.problem.d)
    result = _with_remarks(_measure(reference, candidate, tol, share), candidate)
    if progress:
        progress(result.diagnosis)
    return with_diagnosis(result, candidate, seconds, progress)


def with_diagnosis(
    result: Assessment, M: np.ndarray, seconds: float, progress: Callable[[str], None] | None = None
) -> Assessment:
    """The verdict on `M`, with the causes that are found in so many seconds."""
    if result.passed or not result.decided or seconds == 0:
        return result
    found = diagnosis.diagnose(result.reference, M, result.feasibility, seconds, progress)
    rounding_explains_all = result.rounding and (result.feasible or result.error[1] <= result.tol)
    nothing_to_add = rounding_explains_all and not found.causes
    return replace(
        result,
        causes=found.causes,
        lam_factors=found.lam_factors,
        other_losses=found.other_losses,
        tried=found.tried,
        unfinished=found.unfinished,
        diagnosis=result.diagnosis if nothing_to_add else f"{result.diagnosis} {found.text}",
    )


def _measure(solution: Solution, M: np.ndarray, tol: float, share: float | None) -> Assessment:
    """What is proven of M."""
    feasibility = check_feasibility(M, share, solution.problem.feasible)
    objective = measures.objective_at(solution.problem, M)
    for reference in ever_tighter(solution):
        errors = measures.errors(reference, objective)
        decided = not feasibility.feasible or not errors.error[0] <= tol < errors.error[1]
        if decided and _is_sharp(reference):
            break
    low, high = errors.suboptimality
    return Assessment(
        passed=feasibility.feasible and errors.error[1] <= tol,
        decided=decided and feasibility.decided,
        tol=tol,
        objective=errors.objective,
        suboptimality=(max(low, 0.0) if feasibility.needs_no_allowance else low, high),
        error=errors.error,
        distance=distance_to_optimum(reference, M),
        feasibility=feasibility,
        diagnosis=wording.verdict(errors, feasibility, tol),
        reference=reference,
    )


def _is_sharp(reference: Solution) -> bool:
    """A rough certificate may settle the verdict, but its M is no base for a distance or a diagnosis."""
    return reference.meets(reference.problem.penalty_function.default_tolerance)


def _with_remarks(result: Assessment, M: np.ndarray) -> Assessment:
    """What can be said of a failure without solving another problem."""
    if result.passed or not result.decided:
        return result
    sentences = [result.diagnosis]
    if rounding := blame_rounding(M, result.feasibility, result.distance):
        sentences.append(rounding)
    elif result.suboptimality[1] < 0:
        sentences.append("It scores below the optimum, which only an infeasible matrix can.")
    projection = None
    if not result.feasibility.in_cone:
        nearest = project(M).clip(-LARGEST_VALUE, LARGEST_VALUE)
        projection = _measure(result.reference, nearest, result.tol, None)
        if projection.passed:
            sentences.append("Its PSD projection passes.")
    return replace(result, rounding=bool(rounding), projection=projection, diagnosis=" ".join(sentences))
