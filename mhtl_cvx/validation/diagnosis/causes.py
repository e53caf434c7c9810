"""Naming the mistake behind a failed candidate. In floating point: a diagnosis, not a proof."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.diagnosis.clearance import starting_points, yardstick
from mhtl_cvx.validation.diagnosis.lam_factor import FactorSearch, usual_factors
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
NOT_TRIED = " (no-psd and late-projection are tried only on small problems with the squared penalty.)"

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


def _compare(suspect: Suspect, feasible: bool) -> Diagnosis:
    problem = suspect.problem
    search, (near, far), untried = FactorSearch(suspect), problem.margins, []

    def tried(cause: str, test: Callable[[], Found]) -> Found:
        before, found = suspect.skipped, test()
        if suspect.skipped > before and not found:
            untried.append(cause)
        return found

    def matches(cause: str, **changes: Any) -> bool:
        return tried(cause, lambda: suspect.matches(suspect.neighbour(**changes)))

    # In this order, since on a wide problem the time may run out.
    unsquared = tried("unsquared", lambda: _is_unsquared(search))
    factors = tried("lam-factor", search.fitting_factors)
    fits = {
        "lam-factor": bool(factors),
        "unsquared": unsquared,
        "margins-swapped": near != far and matches("margins-swapped", margins=(far, near)),
        "source-ignored": problem.source.any() and matches("source-ignored", source=0 * problem.source),
        "other-loss": bool(losses := tried("other-loss", lambda: fitting_losses(suspect))),
        "factor-returned": is_factor(suspect.reference, suspect.M)
        and _factor_miss(suspect.reference.M, suspect.M) <= CLOSE * suspect.yardstick,
    }
    remark = ""
    if _is_outside_or_on_the_cone(suspect.M):
        if problem.penalty == "squared" and is_small_enough(problem):
            fits |= _constraint_mistakes(suspect, feasible)
        else:
            remark = NOT_TRIED
    causes = tuple(cause for cause in CAUSES if fits.get(cause))
    words = CAUSES | {"other-loss": describe_losses(losses)}
    phrases = [_describe_factors(factors, problem) if c == "lam-factor" else words[c] for c in causes]
    text = f"M matches {'; it also matches '.join(phrases)}." if causes else UNEXPLAINED + remark
    if untried:
        text += (
            f" With so many columns the diagnosis stops after {WIDE_SECONDS:g} s, and it did not finish "
            f"trying {', '.join(untried)}."
        )
    return Diagnosis(text, causes, factors, losses)


def _is_unsquared(search: FactorSearch) -> bool:
    """M ≠ M_S is optimal for λ‖M − M_S‖ exactly when it is for the square with λ/(2‖M − M_S‖)."""
    return search.suspect.problem.penalty == "squared" and search.miss(1 / (2 * search.reach)) <= CLOSE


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
