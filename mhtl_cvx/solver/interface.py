"""`solve`, `solve_path` and `certify`: their arguments, and what they promise."""

from __future__ import annotations

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError, NotCertifiedError
from mhtl_cvx.limits import check_full_model, check_size
from mhtl_cvx.problem import Problem, require_problem
from mhtl_cvx.solver import strategy
from mhtl_cvx.solver.clock import Clock, OutOfTime
from mhtl_cvx.solver.relaxation import graded_factor
from mhtl_cvx.solver.search import Search

METHODS = ("auto", "full")
DEFAULT_TOLERANCE = {"squared": 1e-9, "norm": 1e-6}

_LOCK = threading.RLock()
_thread_pools = functools.cache(ThreadpoolController)


@contextlib.contextmanager
def _solving() -> Iterator[None]:
    """One solve at a time, since CVXPY is not thread-safe, on one BLAS thread, so that the bits repeat."""
    with _LOCK, _thread_pools().limit(limits=1), np.errstate(all="ignore"):
        yield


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
    """Solve the problem, and prove that gap ≤ tol · max(upper, 1e-6 · max(margins)).

    Args:
        solver: the first conic solver to try: any that CVXPY has installed and that handles SDPs.
        method: "auto" keeps slacks only for the pairs near their margins; "full" has one for every pair.
        tol: 1e-9 by default, and 1e-6 for penalty="norm". Below about 1e-15 the witness is refined
            beyond double precision.
        time_limit: seconds after which the search stops. The proof of what it found may take a little more.
        start: a Solution or a (d, d) matrix to begin from, such as the optimum of a nearby problem.
        progress: called with a short phrase as each stage begins.

    Raises:
        NotCertifiedError: the tolerance was not reached. Its `solution` has true but wider bounds.
    """
    check_size(require_problem(problem).n, problem.d)
    if arguments.choice("method", method, METHODS) == "full":
        check_full_model(problem.n, problem.d)
    tol = DEFAULT_TOLERANCE[problem.penalty] if tol is None else arguments.number("tol", tol, positive=True)
    if time_limit is not None:
        unlimited = isinstance(time_limit, float) and time_limit == math.inf
        time_limit = None if unlimited else arguments.number("time_limit", time_limit, positive=True)
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of one string, not {progress!r}.")
    L = None if start is None else _factor("start", start, problem)

    from mhtl_cvx.solver.backends import solver_name  # CVXPY takes a second to import.

    name, reason = solver_name(solver), "every stage has run"
    with _solving():
        search = Search(problem, name, method, tol, Clock(time_limit), progress)
        try:
            strategy.run(search, L)
        except OutOfTime:
            reason = f"the time limit of {time_limit:g} s ran out"
            strategy.fall_back(search, L)
        solution = search.result()
    if not solution.meets(tol):
        raise NotCertifiedError(
            f"Not certified to tol={tol:g}: {reason}. What is proven is {solution.lower!r} ≤ F* ≤ "
            f"{solution.upper!r} (gap {solution.gap:.2g}). Allow more time, ask for a wider tolerance, or "
            "standardise the columns.",
            solution,
        )
    return solution


def solve_path(problem: Problem, lams: Iterable[float], **options: Any) -> tuple[Solution, ...]:
    """A certified solution for each λ, in the order given, each started from the last.

    `options` are those of `solve`. The time limit is for each solve, and `start` is for the first.
    """
    lams = arguments.items("lams", lams, "numbers above 0")
    values = [arguments.number(f"lams[{k}]", lam, positive=True) for k, lam in enumerate(lams)]
    path = []
    for lam in values:
        options["start"] = solve(require_problem(problem).with_changes(lam=lam), **options)
        path.append(options["start"])
    return tuple(path)


def certify(problem: Problem, M: ArrayLike, alpha: Iterable[Any] | None = None) -> Solution:
    """Prove what can be proven of someone else's answer, however little, without a conic solve.

    The upper bound is the objective at the PSD projection of `M`, which is also the solution's `M`. The
    lower bound comes from `alpha`: rows (i, j, value) with i < j and value in [0, 1], where a pair that
    is not listed has 1 if its hinge is active at M, else 0. Without `alpha`, a dual method looks for them.
    """
    check_size(require_problem(problem).n, problem.d)
    L = _factor("M", M, problem)
    with _solving():
        search = Search(problem, "", "certify", DEFAULT_TOLERANCE[problem.penalty], Clock())
        strategy.bound_candidate(search, L, None if alpha is None else _multipliers(alpha, problem.n))
        return search.result()


def _factor(name: str, value: Solution | ArrayLike, problem: Problem) -> Floats:
    M = arguments.square_matrix(name, value.M if isinstance(value, Solution) else value, problem.d)
    return graded_factor((M + M.T) / 2)


def _multipliers(rows: Any, n: int) -> tuple[Indices, Dyadic]:
    values: dict[tuple[int, int], float | Fraction] = {}
    for k, row in enumerate(arguments.items("alpha", rows, "rows (i, j, value)")):
        try:
            i, j, value = row
            value = Fraction(value) if isinstance(value, str | Fraction) else float(value)
            usable = i == int(i) and j == int(j) and 0 <= i < j < n and 0 <= value <= 1
        except (TypeError, ValueError, ArithmeticError):
            usable = False
        if not usable:
            raise InputError(
                f"alpha[{k}] is {row!r}. Give rows (i, j, value) with 0 ≤ i < j < {n} and value in [0, 1]."
            )
        if (int(i), int(j)) in values:
            raise InputError(f"alpha[{k}] repeats the pair ({int(i)}, {int(j)}). List each pair once.")
        values[int(i), int(j)] = value if value.as_integer_ratio()[1].bit_count() == 1 else float(value)
    pairs = np.array(list(values), dtype=np.intp).reshape(-1, 2)
    return pairs, Dyadic.of_numbers(values.values(), (len(pairs),))
