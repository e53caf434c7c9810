"""The generated problems: what is certified, what the checker says, and how plain solvers fare."""

from __future__ import annotations

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

import mhtl_cvx as mc
from benchmarks import textbook
from benchmarks.generator import generate
from benchmarks.measuring import Row, timed
from mhtl_cvx.certificate import checker

TOLERANCES = {False: (1e-9, 1e-40), True: (1e-9, 1e-12)}

PLAIN = {"SCS": {"max_iters": 2500}, "CLARABEL": {}}
"""CVXPY's defaults, but SCS's 100,000 iterations would take hours. A run cut short is not "optimal"."""


def accepted_by_checker(solution: mc.Solution) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "c.json"
        solution.save(path)
        try:
            checker.check(checker.parse(checker.read(path)))
        except checker.Refused:
            return False
    return True


def _trial(seed: int, general: bool, plain: bool) -> dict:
    problem, result = generate(seed, general=general)[0], {}
    for tol in TOLERANCES[general]:
        solution, seconds = timed(problem, tol=tol)
        result[tol] = (
            solution.meets(tol),
            accepted_by_checker(solution),
            solution.info["trace"][-1]["stage"],
            seconds,
        )
    if general:
        result["Clarabel"] = _against_clarabel(solution)
    elif plain:
        result |= {
            name: textbook.run(solution, name, None, 3600, **options) for name, options in PLAIN.items()
        }
    return result


def _against_clarabel(solution: mc.Solution) -> tuple[float, bool] | None:
    """None unless it says "optimal". Then how far its value is outside the interval, and whether F at the PSD
    part of its matrix is at or above the lower bound, as it must be."""
    problem, model = solution.problem, mc.to_cvxpy(solution.problem)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = model.problem.solve("CLARABEL", max_threads=1)
    except BaseException as error:
        if not isinstance(error, cp.SolverError) and type(error).__name__ != "PanicException":
            raise
    if model.problem.status != "optimal":
        return None
    outside = max(solution.lower - value, value - solution.upper, 0) / max(solution.upper, problem.scale)
    return outside, mc.certify(problem, model.M.value, []).exact_upper >= solution.exact_lower


def rows(count: int, jobs: int, *, general: bool = False, plain: bool = False) -> Iterator[Row]:
    """`general` draws losses, lists and weights too. `plain` also runs the textbook model."""
    work = Parallel(jobs, return_as="generator")(
        delayed(_trial)(seed, general, plain) for seed in range(count)
    )
    trials = list(track(work, "generated problems", count, console=Console(stderr=True), transient=True))
    for tol in TOLERANCES[general]:
        certified, accepted, stages, seconds = zip(*(trial[tol] for trial in trials), strict=True)
        missed = [seed for seed, good in enumerate(certified) if not good]
        measured = f"{sum(certified)} certified, {count - sum(accepted)} refused by the checker"
        measured += f"; missed seeds {missed}" if missed else ""
        yield f"{count} generated problems, tol={tol:g}", measured, "all, none", all(certified + accepted)
        yield (
            "  last stage",
            ", ".join(f"{stage} {k}" for stage, k in Counter(stages).most_common()),
            "",
            None,
        )
        yield "  CPU seconds", f"median {np.median(seconds):.2f}, most {max(seconds):.1f}", "", None
    if general:
        outside, consistent = zip(*(trial["Clarabel"] for trial in trials if trial["Clarabel"]), strict=True)
        figure = (
            f'"optimal" on {len(outside)}; of those {np.sum(np.array(outside) > 1e-6)} over 1e-6 outside, '
        )
        figure += f"{consistent.count(False)} with a PSD part below the lower bound"
        yield "Clarabel on to_cvxpy", figure, "none below", all(consistent)
    for solver in PLAIN if plain else ():
        errors = np.array([trial[solver].error for trial in trials if trial[solver].status == "optimal"])
        wrong = ", ".join(f"{np.sum(errors > level)} over {level:g} off" for level in (1e-6, 1e-2))
        yield f"plain {solver}", f'"optimal" on {len(errors)}; of those {wrong}', "", None
