"""Naming the mistake behind a failed candidate. In floating point: a diagnosis, not a proof."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.validation.diagnosis.clearance import starting_points, yardstick
from mhtl_cvx.validation.diagnosis.lam_factor import LEAST_RATIO, FactorSearch, usual_factors
from mhtl_cvx.validation.diagnosis.neighbours import CLOSE, WIDE_SECONDS, Suspect
from mhtl_cvx.validation.diagnosis.other_loss import NamedLoss, describe_losses, fitting_losses
from mhtl_cvx.validation.diagnosis.unconstrained import is_small_enough, unconstrained_optimum
from mhtl_cvx.validation.feasibility import project
from mhtl_cvx.validation.reference import is_wide

CAUSES = {
    "lam-factor": "the optimum for λ times a constant",
    "unsquared": "the optimum for the penalty λ‖M − M_S‖, without its square",
    "source-ignored": "the optimum with the source ignored, for the penalty λ‖M‖²",
    "margins-swapped": "the optimum with the margins near and far swapped",
    "no-psd": "the optimum without the constraint M ⪰ 0",
    "late-projection": "the optimum without the constraint M ⪰ 0, projected only at the end",
    "factor-returned": "a factor L of the optimum, returned in place of M = LᵀL",
    "other-loss": "the optimum for another of the four losses, or another smoothing",
}
"""Each cause, and what a matrix with that cause is."""

NOISE = 1e-7
"""Matrices that differ by this share of their size count as the same: single precision, roughly."""

LARGEST_ENTRY = 1e100
"""Beyond this, squared norms could overflow. No neighbour's optimum is that large."""

SINGULAR = 1e-4
"""A projected matrix has an eigenvalue below this share of its norm, even if printed with few digits."""

UNEXPLAINED = "No known mistake fits: M is merely unconverged, or unexplained."
NOT_TRIED = "(no-psd and late-projection are tried only on small problems with the squared penalty.)"

Found = TypeVar("Found")


@dataclass(frozen=True)
class Diagnosis:
    """The `causes` that fit, the factors of λ and the losses if those do, and a `text` that says it."""

    text: str
    causes: tuple[str, ...] = ()
    lam_factors: tuple[float, ...] = ()
    other_losses: tuple[NamedLoss, ...] = ()


def diagnose(reference: Solution, M: np.ndarray, *, feasible: bool) -> Diagnosis:
    """Compare the d × d matrix `M`, which has failed, with the optima of the neighbouring problems."""
    if np.abs(M).max() > LARGEST_ENTRY:
        return Diagnosis(
            f"M has entries beyond {LARGEST_ENTRY:g}: the solver is unconverged, or has diverged."
        )
    deadline = time.monotonic() + WIDE_SECONDS if is_wide(reference.problem) else math.inf
    noise = NOISE * np.linalg.norm(M)
    for name, start in starting_points(reference.problem).items():
        if np.linalg.norm(M - start) <= noise < np.linalg.norm(M - reference.M):
            return Diagnosis(f"M is {name}, where solvers often start: it is unconverged, or unexplained.")
    with np.errstate(all="ignore"):
        suspect = Suspect(reference, M, yardstick(reference.problem, reference.M, M), deadline)
        if suspect.yardstick > noise:
            return _compare(suspect, feasible)
    return Diagnosis(
        "M is merely unconverged, or unexplained. It lies where a correct solver may pause (one gradient "
        "step from a usual start, or on the straight way to the optimum), so no mistake can be told from it. "
        "If the solver has converged, try a smaller λ, or the conformance suite."
    )


def is_factor(reference: Solution, L: np.ndarray) -> bool:
    """Whether LᵀL or LLᵀ is the optimum, relative to its size. `L` need not be d × d."""
    with np.errstate(all="ignore"):
        return _factor_miss(reference.M, L) < CLOSE * np.linalg.norm(reference.M)


def _describe_factors(factors: tuple[float, ...], problem: Problem) -> str:
    """What a matrix is that is optimal at each of these multiples of λ."""
    if len(factors) > 1:
        return f"the optimum for λ times any of {', '.join(f'{factor:.4g}' for factor in factors)}"
    for slip, factor in usual_factors(problem).items():
        if factor == factors[0]:
            return f"the optimum for {slip} (a factor of {factor:.4g})"
    return f"the optimum for λ × {factors[0]:.4g}"


@dataclass(eq=False)
class _Inquiry:
    """What has been found out about one suspect so far."""

    suspect: Suspect
    fits: dict[str, bool] = field(default_factory=dict)
    lam_factors: tuple[float, ...] = ()
    other_losses: tuple[NamedLoss, ...] = ()
    unfinished: list[str] = field(default_factory=list)
    """The causes that the deadline cut short."""
    remarks: list[str] = field(default_factory=list)
    """Sentences on the causes that were not tried, and why. They are shown if no other cause fits."""

    def test(self, cause: str, search: Callable[[], Found]) -> Found:
        """Run the search for one cause, which fits if the search finds anything."""
        skipped_before = self.suspect.skipped
        found = search()
        self.fits[cause] = bool(found)
        if not found and self.suspect.skipped > skipped_before:
            self.unfinished.append(cause)
        return found

    def test_neighbour(self, cause: str, **changes: Any) -> None:
        """The cause fits if M is the optimum of the problem with these changes."""
        self.test(cause, lambda: self.suspect.matches(self.suspect.neighbour(**changes)))

    def diagnosis(self) -> Diagnosis:
        causes = tuple(cause for cause in CAUSES if self.fits.get(cause))
        if causes:
            sentences = [f"M matches {'; it also matches '.join(map(self._describe, causes))}."]
        else:
            sentences = [UNEXPLAINED, *self.remarks]
        if self.unfinished:
            sentences.append(
                f"With so many columns the diagnosis stops after {WIDE_SECONDS:g} s, and it did not finish "
                f"trying {', '.join(self.unfinished)}."
            )
        return Diagnosis(" ".join(sentences), causes, self.lam_factors, self.other_losses)

    def _describe(self, cause: str) -> str:
        if cause == "lam-factor":
            return _describe_factors(self.lam_factors, self.suspect.problem)
        if cause == "other-loss":
            return describe_losses(self.other_losses)
        return CAUSES[cause]


def _compare(suspect: Suspect, feasible: bool) -> Diagnosis:
    """Try each cause that is written for this problem. The order matters if the time runs out."""
    problem = suspect.problem
    inquiry = _Inquiry(suspect)
    # What each cause below assumes of the problem.
    pulls_to_source = type(problem.penalty_function) in LEAST_RATIO
    is_squared = type(problem.penalty_function) is Squared
    has_pairs = isinstance(problem.terms, PairTerms)

    if pulls_to_source:
        search = FactorSearch(suspect)
        if is_squared:
            inquiry.test("unsquared", lambda: _is_unsquared(search))
        inquiry.lam_factors = inquiry.test("lam-factor", search.fitting_factors)
    else:
        inquiry.remarks.append(
            f"(lam-factor and source-ignored are not tried with the penalty {problem.penalty!r}.)"
        )

    if has_pairs:
        near, far = problem.margins
        if near != far:
            inquiry.test_neighbour("margins-swapped", margins=(far, near))
    else:
        inquiry.remarks.append(
            f"(margins-swapped, no-psd and late-projection are not tried with {problem.terms.description}.)"
        )

    if pulls_to_source and problem.source.any():
        inquiry.test_neighbour("source-ignored", source=0 * problem.source)
    inquiry.other_losses = inquiry.test("other-loss", lambda: fitting_losses(suspect))
    inquiry.test("factor-returned", lambda: _is_returned_factor(suspect))

    if has_pairs and _is_outside_or_on_the_cone(suspect.M):
        if is_squared and is_small_enough(problem):
            inquiry.fits |= _constraint_mistakes(suspect, feasible)
        else:
            inquiry.remarks.append(NOT_TRIED)
    return inquiry.diagnosis()


def _is_unsquared(search: FactorSearch) -> bool:
    """M ≠ M_S is optimal for λ‖M − M_S‖ exactly when it is for the square with λ/(2‖M − M_S‖)."""
    return search.miss(1 / (2 * search.reach)) <= CLOSE


def _is_returned_factor(suspect: Suspect) -> bool:
    """Whether M is a factor of the optimum, by the suspect's yardstick as well as by the optimum's size."""
    if not is_factor(suspect.reference, suspect.M):
        return False
    return _factor_miss(suspect.reference.M, suspect.M) <= CLOSE * suspect.yardstick


def _constraint_mistakes(suspect: Suspect, feasible: bool) -> dict[str, bool]:
    free = unconstrained_optimum(suspect.problem)
    if not np.isfinite(free).all():
        return {}
    return {
        "no-psd": not feasible and suspect.matches(free),
        "late-projection": suspect.matches(project(free)),
    }


def _is_outside_or_on_the_cone(M: np.ndarray) -> bool:
    return bool(np.linalg.eigvalsh((M + M.T) / 2)[0] <= SINGULAR * np.linalg.norm(M))


def _factor_miss(optimum: np.ndarray, L: np.ndarray) -> float:
    products = [A.T @ A for A in (L, L.T) if A.shape[1] == len(optimum)]
    return min((float(np.linalg.norm(product - optimum)) for product in products), default=np.inf)
