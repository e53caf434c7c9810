"""`solve`, `solve_path` and `certify`: their arguments, and what they promise."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.feasible import ExactFeasible
from mhtl_cvx.certificate.solution import Solution, annotated
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import InputError, MhtlWarning, NotCertifiedError
from mhtl_cvx.factors import graded_factor
from mhtl_cvx.limits import check_full_model
from mhtl_cvx.problem import Problem, check_solvable, require_problem
from mhtl_cvx.problem.terms.differences import triangle
from mhtl_cvx.solver import given, shortfall, threads
from mhtl_cvx.solver.backends import solver_name
from mhtl_cvx.solver.borrowing import with_multipliers_of
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.log import Log, ProgressFailed
from mhtl_cvx.solver.stages import conic, interior
from mhtl_cvx.solver.task import Request, Target

METHODS = ("auto", "full")


def solve(
    problem: Problem,
    *,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | Clock | None = None,
    start: Solution | ArrayLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> Solution:
    """Solve the problem, and prove that gap ≤ tol · max(upper, 1e-6 · problem.scale).

    Args:
        solver: the conic solver: any that CVXPY has installed and that handles SDPs. With method="auto" it
            takes the first step for the hinge on pairs, with the squared penalty, no constraints, no `start`
            and at most 24 columns.
        method: "auto" keeps slacks only for the pairs near their margins; "full" has one for every pair.
        tol: 1e-9 by default, and 1e-6 for penalty="norm". Below about 1e-15 the witness is refined
            beyond double precision, if there are at most 100 columns.
        time_limit: seconds, a wait for another thread's solve included. One proof may come after them.
        start: a Solution or a (d, d) matrix to begin from, such as the optimum of a nearby problem.
        progress: called with a short phrase as each stage begins, and during a long proof.

    Raises:
        NotCertifiedError: the tolerance was not reached. Its `solution` has true but wider bounds, or is
            None if no M was found that meets the constraints.
    """
    log = _log(time_limit, progress)
    request = _request(problem, solver, method, tol, start)
    solution = _run(request, log)
    if not solution.meets(request.tol):
        raise NotCertifiedError(shortfall.of_tolerance(solution, request.tol, log), solution)
    return solution


def solve_until_inside(
    problem: Problem,
    target: Target,
    *,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    start: Solution | ArrayLike | None = None,
) -> Solution:
    """Like `solve`, but stop as soon as the optimum is shown to lie in `target`.

    Falling short is no error here. The solution's own radius and gap say what was reached.
    """
    log = _log(time_limit, None)
    return _run(replace(_request(problem, solver, method, tol, start), target=target), log)


def check_options(
    problem: Problem, *, solver: str = "SCS", method: str = "auto", tol: float | None = None
) -> None:
    """Refuse now what `solve` would refuse, so that no long search ends in an error."""
    with warnings.catch_warnings(action="ignore", category=MhtlWarning):  # The solve will give them.
        _request(problem, solver, method, tol, None)


def _log(time_limit: float | Clock | None, progress: Callable[[str], None] | None) -> Log:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of one string, not {progress!r}.")
    clock = Clock.of(time_limit)
    return Log(clock.limit, progress, clock.began)


def _request(
    problem: Problem, solver: str, method: str, tol: float | None, start: Solution | ArrayLike | None
) -> Request:
    check_solvable(problem)
    full_model = arguments.choice("method", method, METHODS) == "full"
    if full_model:
        check_full_model(len(problem.terms), problem.d)
    if tol is None:
        tol = problem.penalty_function.default_tolerance
    request = Request(
        problem,
        arguments.number("tol", tol, positive=True),
        start=None if start is None else _factor("start", start, problem),
        solver=solver_name(solver),
        full_model=full_model,
    )
    if request.solver != "SCS" and not full_model and (reason := _why_no_conic_solver(problem)):
        warnings.warn(
            f"{request.solver} is not used: with {reason}, method='auto' needs no conic solver. To run it, "
            "choose method='full' (--method full).",
            MhtlWarning,
            stacklevel=3,
        )
    return request


def _why_no_conic_solver(problem: Problem) -> str | None:
    """The penalty "norm" has no method of its own, so it hands any small problem to the conic solver."""
    choices = Choices(problem)
    if interior.run.needs.are_met(choices) or problem.d > conic.MOST_COLUMNS:
        return conic.on_few_terms.needs.unmet(choices)
    return None


def _run(request: Request, log: Log) -> Solution:
    with threads.alone(log.seconds_left()) as in_time, np.errstate(all="ignore"):
        driver = Driver(request, log)
        shortfall.warn_of_collinear_columns(driver.choices)
        try:
            solution = driver.solve() if in_time else driver.finish()
        except ProgressFailed as failed:
            raise failed.error from None
    if solution is None:
        raise NotCertifiedError(shortfall.of_feasibility(request.problem.feasible, log), None)
    return annotated(solution, info=log.info("full" if request.full_model else "auto", request.tol))


def solve_path(problem: Problem, lams: Iterable[float], **options: Any) -> tuple[Solution, ...]:
    """A certified solution for each λ, in the order given, each started from the last.

    `options` are those of `solve`. The time limit is for each solve, and `start` is for the first.
    """
    path = []
    for lam in arguments.positive_numbers("lams", lams):
        options["start"] = solve(require_problem(problem).with_changes(lam=lam), **options)
        path.append(options["start"])
    return tuple(path)


def certify(
    problem: Problem, M: ArrayLike, alpha: Iterable[Any] | None = None, nu: ArrayLike | None = None
) -> Solution:
    """Prove what can be proven of someone else's answer, however little, without a conic solve.

    The upper bound is the objective at the PSD projection of `M`, which is also the solution's `M`. The
    lower bound comes from `alpha` and `nu`. Without either, the package's own methods look for them.

    Args:
        alpha: rows (i, j, value) with i < j; for a list (place, value); for targets (place, l, value).
            A term that is not listed has its default, which in most problems is the slope of its loss at M.
        nu: one multiplier, at least 0, for each constraint.

    Raises:
        InputError: M breaks a constraint, or F is infinite there.
    """
    check_solvable(problem)
    L = _factor("M", M, problem)
    if not problem.feasible.is_whole_cone:
        ExactFeasible(problem.feasible).require(_exact_triangle(M, problem.d))
    tol = problem.penalty_function.default_tolerance
    request = Request(problem, tol, solver=None, start=L, may_raise_precision=False)
    log = Log()
    driver = Driver(request, log)
    witness = driver.choices.witness_of_metric(L)
    if alpha is not None:
        keys, values = given.checked_alpha(alpha, problem)
        witness = replace(witness, keys=keys, alpha=values)
    if nu is not None:
        witness = replace(witness, nu=given.checked_nu(nu, problem))
    with threads.alone(), np.errstate(all="ignore"):
        proof = driver.prove(witness)
        if not proof.meets(tol) and alpha is None and nu is None:
            optimum = Driver(request, log).solve()
            if optimum and (borrowed := with_multipliers_of(driver.choices, proof.witness.L, optimum)):
                driver.prove(borrowed)
        return annotated(driver.best or proof, info=log.info("certify", tol))


def _exact_triangle(M: Solution | ArrayLike, d: int) -> Dyadic:
    if isinstance(M, Solution):
        return M.witness.L.gram
    exact = Dyadic.of(arguments.square_matrix("M", M, d))
    return (exact + exact.T).scaled(-1)[triangle(d)]


def _factor(name: str, value: Solution | ArrayLike, problem: Problem) -> Floats:
    M = arguments.square_matrix(name, value.M if isinstance(value, Solution) else value, problem.d)
    if isinstance(value, Solution):
        return value.L[value.L.any(axis=1)]
    return graded_factor((M + M.T) / 2)
