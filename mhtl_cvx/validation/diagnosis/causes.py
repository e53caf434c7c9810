"""Naming the mistake behind a failed candidate. In floating point: a diagnosis, not a proof."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem.penalties import Norm, Squared, Trace
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver import threads
from mhtl_cvx.validation.diagnosis import on_factor, unconstrained
from mhtl_cvx.validation.diagnosis.budget import Budget
from mhtl_cvx.validation.diagnosis.clearance import starting_points, yardstick
from mhtl_cvx.validation.diagnosis.findings import CAUSES, Diagnosis, Inquiry
from mhtl_cvx.validation.diagnosis.lam_factor import LEAST_RATIO, FactorSearch, describe_factors
from mhtl_cvx.validation.diagnosis.neighbours import miss_with
from mhtl_cvx.validation.diagnosis.other_loss import LossSearch, describe_losses
from mhtl_cvx.validation.diagnosis.suspect import CLOSE, Suspect
from mhtl_cvx.validation.feasibility import Feasibility, project

NOISE = 1e-7
"""Matrices that differ by this share of their size count as the same: single precision, roughly."""

LARGEST_ENTRY = 1e100
"""Beyond this, squared norms could overflow. No neighbour's optimum is that large."""

SINGULAR = 1e-4
"""A projected matrix has an eigenvalue below this share of its norm, even if printed with few digits."""

INNOCENT = (
    "It lies one gradient step from a usual start, or on the straight way from there to the optimum. A right "
    "solver and a wrong one can both end there, so no cause was tried. A smaller λ, or the conformance "
    "suite, may tell them apart."
)


def diagnose(
    reference: Solution,
    M: np.ndarray,
    feasibility: Feasibility,
    seconds: float,
    progress: Callable[[str], None] | None = None,
) -> Diagnosis:
    """Compare the d × d matrix `M`, which has failed, with the optima of the neighbouring problems."""
    if np.abs(M).max() > LARGEST_ENTRY:
        return Diagnosis(f"It has entries beyond {LARGEST_ENTRY:g}, as if the solver has diverged.")
    with threads.alone(), np.errstate(all="ignore"):
        budget = Budget(seconds)
        noise = NOISE * np.linalg.norm(M)
        starts = starting_points(reference.problem)
        for name, start in starts.items():
            if np.linalg.norm(M - start) <= noise < np.linalg.norm(M - reference.M):
                return Diagnosis(f"It is {name}, where solvers often start, so no cause was tried.")
        length = yardstick(reference, M, starts.values(), budget)
        if not length > noise:
            return Diagnosis(INNOCENT)
        return _compare(Suspect(reference, M, feasibility, length, budget), Inquiry(budget, progress))


def is_factor(reference: Solution, L: np.ndarray) -> bool:
    """Whether LᵀL or LLᵀ is the optimum, relative to its size. `L` need not be d × d."""
    with np.errstate(all="ignore"):
        return _factor_miss(reference.M, L) < CLOSE * np.linalg.norm(reference.M)


def _compare(suspect: Suspect, inquiry: Inquiry) -> Diagnosis:
    """Try each cause that has a meaning in this problem. Those that are quick to rule out come first."""
    problem = suspect.problem
    inquiry.test("factor-returned", lambda: _is_returned_factor(suspect))
    _try_left_out_parts(suspect, inquiry)

    losses = LossSearch(suspect)
    inquiry.other_losses = inquiry.test("other-loss", losses.usual, describe_losses) or ()

    if problem.constraints:
        inquiry.leave_out("rank-limited, penalty-on-factor, unsquared-distances", "with linear constraints")
    else:
        _try_mistakes_on_factor(suspect, inquiry)

    if type(problem.penalty_function) in LEAST_RATIO:
        search = FactorSearch(suspect)
        describe = functools.partial(describe_factors, problem=problem)
        inquiry.lam_factors = inquiry.test("lam-factor", search.fitting_factors, describe) or ()
        if type(problem.penalty_function) is Squared:
            inquiry.test("unsquared", search.fits_unsquared)

    inquiry.other_losses = inquiry.test("other-loss", losses.best, describe_losses) or inquiry.other_losses
    _try_no_cone(suspect, inquiry)
    return inquiry.diagnosis()


def _try_left_out_parts(suspect: Suspect, inquiry: Inquiry) -> None:
    """The causes that fit if M is the optimum with one argument of the problem changed."""
    problem = suspect.problem

    def fits(**changes: Any) -> bool:
        return miss_with(suspect, **changes) <= CLOSE

    if not problem.feasible.is_whole_cone:
        # The optimum without any constraints is also the optimum without those of them that it breaks.
        found = suspect.feasibility
        kept = [one for k, one in enumerate(problem.constraints) if k not in found.broken_constraints]
        diagonal = problem.diagonal and not found.breaks_diagonal
        inquiry.test(
            "constraint-ignored",
            lambda: not found.meets_constraints and fits(constraints=kept, diagonal=diagonal),
        )
    if problem.weights is not None:
        # A mean over the terms, a plain sum, and the weights' own mean for each term.
        evens = [None, 1.0, problem.terms.total_weight / len(problem.terms)]
        others = [even for even in evens if even is None or not np.allclose(problem.weights, even, atol=0)]
        inquiry.test("weights-ignored", lambda: any(fits(weights=even) for even in others))
    if isinstance(problem.terms, PairTerms) and problem.margins[0] != problem.margins[1]:
        inquiry.test("margins-swapped", lambda: fits(margins=problem.margins[::-1]))
    if isinstance(problem.penalty_function, Squared | Norm) and problem.source.any():
        inquiry.test("source-ignored", lambda: fits(source=0 * problem.source))
    elif problem.penalty_function.has_source and problem.source.any():
        identity = np.eye(problem.d)
        if not np.array_equal(problem.source, identity):
            words = "the optimum with the source ignored, and the identity in its place"
            inquiry.test("source-ignored", lambda: fits(source=identity), lambda _: words)


def _try_mistakes_on_factor(suspect: Suspect, inquiry: Inquiry) -> None:
    problem = suspect.problem
    inquiry.test(
        "rank-limited",
        lambda: on_factor.capped_rank(suspect),
        lambda rank: (
            f"{CAUSES['rank-limited']}: its rank is {rank}, and the optimum's is {suspect.reference.rank}"
        ),
    )
    # The trace is itself the penalty λ‖L‖².
    if problem.penalty_function.has_lam and not isinstance(problem.penalty_function, Trace):
        inquiry.test(
            "penalty-on-factor",
            lambda: on_factor.penalty_on_factor(suspect),
            lambda penalty: f"a minimum for the penalty {penalty} on the factor L, in place of the one on M",
        )
    if len(problem.terms) <= on_factor.MOST_UNSQUARED_TERMS:
        inquiry.test("unsquared-distances", lambda: on_factor.has_unsquared_distances(suspect))
    else:
        inquiry.leave_out("unsquared-distances", f"with over {on_factor.MOST_UNSQUARED_TERMS:,} terms")


def _try_no_cone(suspect: Suspect, inquiry: Inquiry) -> None:
    """Only a matrix outside the cone, or on its edge, can have these causes."""
    M = suspect.M
    possible = np.linalg.eigvalsh((M + M.T) / 2)[0] <= SINGULAR * np.linalg.norm(M)
    if reason := unconstrained.obstacle(suspect.problem):
        if possible:
            inquiry.leave_out("no-psd, late-projection", reason)
        return

    @functools.cache
    def free() -> np.ndarray | None:
        found = unconstrained.unconstrained_optimum(suspect.problem, suspect.budget) if possible else None
        return found if found is not None and np.isfinite(found).all() else None

    def is_projected() -> bool:
        return (found := free()) is not None and suspect.matches(project(found))

    inquiry.test("no-psd", lambda: not suspect.feasibility.feasible and suspect.matches(free()))
    inquiry.test("late-projection", is_projected)


def _is_returned_factor(suspect: Suspect) -> bool:
    """Whether M is a factor of the optimum, by the suspect's yardstick as well as by the optimum's size."""
    if not is_factor(suspect.reference, suspect.M):
        return False
    return _factor_miss(suspect.reference.M, suspect.M) <= CLOSE * suspect.yardstick


def _factor_miss(optimum: np.ndarray, L: np.ndarray) -> float:
    products = [A.T @ A for A in (L, L.T) if A.shape[1] == len(optimum)]
    return min((float(np.linalg.norm(product - optimum)) for product in products), default=np.inf)
