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
from mhtl_cvx.certificate.solution import Solution, annotated
from mhtl_cvx.errors import InputError, MhtlWarning, NotCertifiedError
from mhtl_cvx.limits import check_full_model
from mhtl_cvx.problem import Problem, check_solvable, require_problem
from mhtl_cvx.solver import completion, threads
from mhtl_cvx.solver.backends import solver_name
from mhtl_cvx.solver.driver import Driver, Log
from mhtl_cvx.solver.linalg import NARROW, graded_factor
from mhtl_cvx.solver.plan import CONIC_COLUMNS, DOUBLES
from mhtl_cvx.solver.stages.source import bare_witness
from mhtl_cvx.solver.task import Request

METHODS = ("auto", "full")
DEFAULT_TOLERANCE = {"squared": 1e-9, "norm": 1e-6}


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
    check_solvable(problem)
    if arguments.choice("method", method, METHODS) == "full":
        check_full_model(len(problem.terms), problem.d)
    tol = DEFAULT_TOLERANCE[problem.penalty] if tol is None else arguments.number("tol", tol, positive=True)
    limit = math.inf
    if time_limit is not None and not (isinstance(time_limit, float) and time_limit == math.inf):
        limit = arguments.number("time_limit", time_limit, positive=True)
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of one string, not {progress!r}.")
    log, L = Log(limit, progress or Log.progress), None if start is None else _factor("start", start, problem)
    request = Request(problem, tol, method, solver_name(solver), L)
    if request.solver != "SCS" and method == "auto" and problem.d > CONIC_COLUMNS:
        warnings.warn(
            f"{request.solver} is not used: with more than {CONIC_COLUMNS} columns, method='auto' needs no "
            "conic solver. To run it, choose method='full' (--method full).",
            MhtlWarning,
            stacklevel=2,
        )

    with threads.alone(log.seconds_left()) as in_time, np.errstate(all="ignore"):
        driver = Driver(request, log)
        solution = driver.solve() if in_time else driver.finish()
    solution = annotated(solution, info=log.info(request))
    if not solution.meets(tol):
        reason, remedy = "every stage has run", "Ask for a wider tolerance, or standardise the columns."
        if problem.d > NARROW and tol < DOUBLES:
            reason = f"with more than {NARROW} columns the witness has only the precision of doubles"
            remedy = f"Ask for tol={DOUBLES:g} or more, or reduce the columns by PCA."
        elif log.seconds_left() <= 0:
            reason = f"the time limit of {limit:g} s ran out"
            remedy = "Allow more time, ask for a wider tolerance, or standardise the columns."
        raise NotCertifiedError(
            f"Not certified to tol={tol:g}: {reason}. What is proven is {solution.lower!r} ≤ F* ≤ "
            f"{solution.upper!r} (gap {solution.gap:.2g}). {remedy}",
            solution,
        )
    return solution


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
    request = Request(problem, DEFAULT_TOLERANCE[problem.penalty], "certify", "", L)
    log, witness = Log(), bare_witness(problem, L)
    if alpha is not None:
        pairs, values = _multipliers(alpha, problem)
        witness = replace(witness, keys=pairs, alpha=values)
    with threads.alone(), np.errstate(all="ignore"):
        driver = Driver(request, log)
        if not driver.prove(witness).meets(request.tol) and alpha is None:
            optimum = Driver(request, log).solve()
            if borrowed := completion.with_multipliers_of(problem, witness.L, optimum):
                driver.prove(borrowed)
        return annotated(driver.finish(), info=log.info(request))


def _factor(name: str, value: Solution | ArrayLike, problem: Problem) -> Floats:
    M = arguments.square_matrix(name, value.M if isinstance(value, Solution) else value, problem.d)
    if isinstance(value, Solution):
        return value.L[value.L.any(axis=1)]
    return graded_factor((M + M.T) / 2)


def _multipliers(rows: Any, problem: Problem) -> tuple[Indices, Dyadic]:
    top, listed = problem.loss_function.max_slope, problem.pairs is not None
    count = len(problem.terms) if listed else problem.n
    form = f"(p, value) with 0 ≤ p < {count}" if listed else f"(i, j, value) with 0 ≤ i < j < {count}"
    values: dict[tuple[int, ...], float | Fraction] = {}
    for k, row in enumerate(arguments.items("alpha", rows, f"rows {form}")):
        try:
            *places, value = row
            key = tuple(map(int, places))
            value = Fraction(value) if isinstance(value, str | Fraction) else float(value)
            named = len(key) == 2 - listed and sorted({*key}) == places and key[0] >= 0 and key[-1] < count
            usable = named and 0 <= value <= top and math.isfinite(value)
        except (TypeError, ValueError, ArithmeticError):
            usable = False
        if not usable:
            raise InputError(f"alpha[{k}] is {row!r}. Give rows {form} and value in [0, {top:g}].")
        if key in values:
            raise InputError(f"alpha[{k}] repeats the pair {key[0] if listed else key}. List each pair once.")
        values[key] = value if value.as_integer_ratio()[1].bit_count() == 1 else float(value)
    pairs = np.array(list(values), dtype=np.intp).reshape(-1, 2 - listed)
    return pairs, Dyadic.of_numbers(values.values(), (len(pairs),))
