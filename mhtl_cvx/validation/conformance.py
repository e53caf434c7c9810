"""Running a solver on the conformance suite."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mhtl_cvx.arguments import number
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.errors import InputError
from mhtl_cvx.solver import best_effort
from mhtl_cvx.validation.adapters.attempt import BAD_OUTPUT, Attempt
from mhtl_cvx.validation.adapters.command import Command
from mhtl_cvx.validation.adapters.running import AnySolver, running
from mhtl_cvx.validation.assessment import DEFAULT_TOL, Assessment, assess
from mhtl_cvx.validation.candidate import as_candidate
from mhtl_cvx.validation.consensus import consensus
from mhtl_cvx.validation.diagnosis import as_seconds, is_factor
from mhtl_cvx.validation.exchange import check_writable
from mhtl_cvx.validation.feasibility import as_allowance
from mhtl_cvx.validation.suite import Case, Extra, cases

DEFAULT_TIME_LIMIT = 60.0


@dataclass(frozen=True, eq=False)
class CaseResult:
    """One case of a run.

    Attributes:
        status: passed, suboptimal, infeasible, undecided, crashed, timed-out or bad-output.
        reason: the diagnosis, or what went wrong.
        seconds: the solver's own time.
        assessment: None if there was no d × d matrix to assess.
        output: the end of what the solver printed, if the case failed.
    """

    case: Case
    status: str
    reason: str
    seconds: float
    causes: tuple[str, ...] = ()
    assessment: Assessment | None = field(default=None, repr=False)
    M: np.ndarray | None = field(default=None, repr=False)
    """The solver's answer, if it gave one."""
    output: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def error(self) -> float | None:
        """A proven upper bound on the relative error in F, if there was a matrix to assess."""
        return None if self.assessment is None else self.assessment.error[1]

    def to_dict(self) -> dict[str, Any]:
        own = ("passed", "status", "error", "seconds", "causes", "reason", "output")
        return {
            **self.case.to_dict(),
            **{key: getattr(self, key) for key in own},
            "assessment": None if self.assessment is None else self.assessment.to_dict(),
        }


@dataclass(frozen=True, eq=False)
class Conformance(ShownAsTable):
    """A run of the suite. `causes` and `diagnosis` weigh the evidence of all its `cases` together."""

    cases: tuple[CaseResult, ...]
    tol: float
    time_limit: float
    causes: tuple[str, ...]
    diagnosis: str

    @property
    def passed(self) -> bool:
        """Whether every case passed. `bool(run)` says the same, and `run[name]` gives one case."""
        return all(case.passed for case in self.cases)

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, name: str) -> CaseResult:
        """The result of the case with this name."""
        return {case.name: case for case in self.cases}[name]

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, as `mhtl-cvx conform --json` prints them."""
        own = ("passed", "tol", "time_limit", "causes", "diagnosis")
        return {**{key: getattr(self, key) for key in own}, "cases": [case.to_dict() for case in self.cases]}


def conform(
    solver: AnySolver,
    *,
    tol: float = DEFAULT_TOL,
    tier: str = "basic",
    time_limit: float = DEFAULT_TIME_LIMIT,
    names: str | Iterable[str] | None = None,
    extra: Extra | None = None,
    loss: str | None = None,
    smoothing: float | None = None,
    feasibility: float | None = None,
    diagnose: bool | float = True,
    isolate: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Conformance:
    """Run `solver` on each case, and assess each answer. A crash or a hang fails that case alone.

    Args:
        solver: a function from a `Problem` to M, its name as "module:function", or a `Command`.
        tol: the relative error in F that passes, as in `assess`.
        tier: "basic", "medium", "hard", "all" (those three), "pairs", "triplets", "lmnn", "itml",
            "constraints", or "own" (the `extra` ones alone).
        time_limit: seconds for each case.
        names: run only the cases with these names.
        extra: further problems or solutions, by name.
        loss, smoothing: pose every case with these. By default every tier but "itml" has the hinge.
        feasibility: the share of ‖M‖_F by which M may miss being feasible, as in `assess`.
        diagnose: as in `assess`, for each case that fails.
        isolate: False runs a Python solver in this process, for a debugger. Nothing then stops a hang.
        progress: called with a phrase before each case.
    """
    tol = number("tol", tol, positive=True)
    time_limit = number("time_limit", time_limit, positive=True)
    share = as_allowance(feasibility)
    chosen = cases(tier, names=names, extra=extra, loss=loss, smoothing=smoothing)
    seconds = as_seconds(diagnose)
    problems = [case.problem for case in chosen]  # One that cannot be posed is refused before the first run.
    if isinstance(solver, Command):
        for problem in problems:
            check_writable(problem)
    results = []
    with running(solver, time_limit=time_limit, isolate=isolate) as attempt:
        for count, case in enumerate(chosen, 1):
            if progress:
                progress(f"{case.name} ({count} of {len(chosen)})")
            results.append(_judge(case, attempt(case.problem), tol, share, seconds))
    return Conformance(tuple(results), tol, time_limit, *consensus(results))


def _judge(case: Case, attempt: Attempt, tol: float, feasibility: float | None, seconds: float) -> CaseResult:
    if attempt.M is None:
        return CaseResult(case, attempt.failure, attempt.reason, attempt.seconds, output=attempt.output)
    reference = best_effort(lambda: case.solution).solution
    try:
        M = as_candidate(attempt.M, case.problem.d)
    except InputError as error:
        causes = ("factor-returned",) if seconds and is_factor(reference, attempt.M) else ()
        return CaseResult(
            case, BAD_OUTPUT, str(error), attempt.seconds, causes, None, attempt.M, attempt.output
        )
    found = assess(reference, M, tol=tol, feasibility=feasibility, diagnose=seconds)
    output = "" if found.passed else attempt.output
    return CaseResult(case, found.status, found.diagnosis, attempt.seconds, found.causes, found, M, output)
