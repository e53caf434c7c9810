"""`solve`, `solve_path` and `certify`: their arguments, and what they promise."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.rounding import to_decimal
from mhtl_cvx.certificate.solution import Solution, annotated
from mhtl_cvx.errors import InputError, MhtlWarning, NotCertifiedError
from mhtl_cvx.factors import graded_factor
from mhtl_cvx.limits import check_full_model
from mhtl_cvx.problem import Problem, check_solvable, require_problem
from mhtl_cvx.solver import completion, threads
from mhtl_cvx.solver.backends import solver_name
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.stages import conic
from mhtl_cvx.solver.systems import FACTORED_COLUMNS, system_for
from mhtl_cvx.solver.task import DOUBLES, Ball, Request

METHODS = ("auto", "full")


def solve(
    problem: Problem,
    *,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    start: Solution | ArrayLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> Solution:
    """Solve the problem, and prove that gap ≤ tol · max(upper, 1e-6 · problem.scale).

    Args:
        solver: the conic solver: any that CVXPY has installed and that handles SDPs. With method="auto" it
            takes the first step, if there is no `start` and there are at most 24 columns.
        method: "auto" keeps slacks only for the pairs near their margins; "full" has one for every pair.
        tol: 1e-9 by default, and 1e-6 for penalty="norm". Below about 1e-15 the witness is refined
            beyond double precision, if there are at most 100 columns.
        time_limit: seconds, a wait for another thread's solve included. One proof may come after them.
        start: a Solution or a (d, d) matrix to begin from, such as the optimum of a nearby problem.
        progress: called with a short phrase as each stage begins.

    Raises:
        NotCertifiedError: the tolerance was not reached. Its `solution` has true but wider bounds.
    """
    log = _log(time_limit, progress)
    request = _request(problem, solver, method, tol, start)
    solution = _run(request, log)
    if not solution.meets(request.tol):
        raise NotCertifiedError(_shortfall(solution, request.tol, log), solution)
    return solution


def solve_until_inside(
    problem: Problem,
    target: Ball,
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


def _log(time_limit: float | None, progress: Callable[[str], None] | None) -> Log:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of one string, not {progress!r}.")
    if time_limit is None or (isinstance(time_limit, float) and time_limit == math.inf):
        return Log(math.inf, progress)
    return Log(arguments.number("time_limit", time_limit, positive=True), progress)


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
    if request.solver != "SCS" and not full_model and problem.d > conic.MOST_COLUMNS:
        warnings.warn(
            f"{request.solver} is not used: with more than {conic.MOST_COLUMNS} columns, method='auto' needs "
            "no conic solver. To run it, choose method='full' (--method full).",
            MhtlWarning,
            stacklevel=3,
        )
    return request


def _run(request: Request, log: Log) -> Solution:
    with threads.alone(log.seconds_left()) as in_time, np.errstate(all="ignore"):
        driver = Driver(request, log)
        solution = driver.solve() if in_time else driver.finish()
    return annotated(solution, info=log.info("full" if request.full_model else "auto", request.tol))


def _shortfall(solution: Solution, tol: float, log: Log) -> str:
    """Why the tolerance was not reached, and what to do."""
    if tol < DOUBLES and not system_for(solution.problem).beyond_doubles:
        reason = f"with more than {FACTORED_COLUMNS} columns the witness has only the precision of doubles"
        remedy = f"Ask for tol={DOUBLES:g} or more, or reduce the columns by PCA."
    elif log.seconds_left() <= 0:
        reason = f"the time limit of {log.limit:g} s ran out"
        remedy = "Allow more time, ask for a wider tolerance, or standardise the columns."
    else:
        reason = "every stage has run"
        remedy = "Ask for a wider tolerance, or standardise the columns."
    return (
        f"Not certified to tol={tol:g}: {reason}. What is proven is {solution.lower!r} ≤ F* ≤ "
        f"{solution.upper!r} (gap {to_decimal(solution.exact_gap, 2, up=True)}). {remedy}"
    )


def solve_path(problem: Problem, lams: Iterable[float], **options: Any) -> tuple[Solution, ...]:
    """A certified solution for each λ, in the order given, each started from the last.

    `options` are those of `solve`. The time limit is for each solve, and `start` is for the first.
    """
    path = []
    for lam in arguments.positive_numbers("lams", lams):
        options["start"] = solve(require_problem(problem).with_changes(lam=lam), **options)
        path.append(options["start"])
    return tuple(path)


def certify(problem: Problem, M: ArrayLike, alpha: Iterable[Any] | None = None) -> Solution:
    """Prove what can be proven of someone else's answer, however little, without a conic solve.

    The upper bound is the objective at the PSD projection of `M`, which is also the solution's `M`. The
    lower bound comes from `alpha`: rows (i, j, value) with i < j, or for a list (place, value). A pair that
    is not listed has the slope of its loss at M. Without `alpha`, a dual method looks for them.
    """
    check_solvable(problem)
    L = _factor("M", M, problem)
    tol = problem.penalty_function.default_tolerance
    request = Request(problem, tol, solver=None, start=L, may_raise_precision=False)
    log = Log()
    driver = Driver(request, log)
    witness = driver.choices.witness_of_metric(L)
    if alpha is not None:
        keys, values = _multipliers(alpha, problem)
        witness = replace(witness, keys=keys, alpha=values)
    with threads.alone(), np.errstate(all="ignore"):
        if not driver.prove(witness).meets(tol) and alpha is None:
            optimum = Driver(request, log).solve()
            if borrowed := completion.with_multipliers_of(driver.choices, witness.L, optimum):
                driver.prove(borrowed)
        return annotated(driver.finish(), info=log.info("certify", tol))


def _factor(name: str, value: Solution | ArrayLike, problem: Problem) -> Floats:
    M = arguments.square_matrix(name, value.M if isinstance(value, Solution) else value, problem.d)
    if isinstance(value, Solution):
        return value.L[value.L.any(axis=1)]
    return graded_factor((M + M.T) / 2)


def _multipliers(rows: Any, problem: Problem) -> tuple[Indices, Dyadic]:
    """The keys and the values of the caller's rows of α."""
    terms = problem.terms
    most = problem.loss_function.max_slope
    values: dict[tuple[int, ...], float | Fraction] = {}
    for k, row in enumerate(arguments.items("alpha", rows, f"rows {terms.key_form}")):
        try:
            *places, value = row
            key = tuple(map(int, places))
            value = Fraction(value) if isinstance(value, str | Fraction) else float(value)
            names_a_term = list(key) == places and len(key) == terms.key_width and terms.exist(*np.array(key))
            usable = names_a_term and 0 <= value <= most and math.isfinite(value)
        except (TypeError, ValueError, ArithmeticError):
            usable = False
        if not usable:
            raise InputError(f"alpha[{k}] is {row!r}. Give rows {terms.key_form} and value in [0, {most:g}].")
        if key in values:
            shown = key if len(key) > 1 else key[0]
            raise InputError(f"alpha[{k}] repeats the pair {shown}. List each pair once.")
        is_dyadic = value.as_integer_ratio()[1].bit_count() == 1
        values[key] = value if is_dyadic else float(value)
    keys = np.array(list(values), dtype=np.intp).reshape(-1, terms.key_width)
    return keys, Dyadic.of_numbers(values.values(), (len(keys),))
