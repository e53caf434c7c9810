"""The generated problems: what is certified, what the checker says, and how plain solvers fare."""

from __future__ import annotations

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

import mhtl_cvx as mc
from benchmarks import textbook
from benchmarks.generator import generate
from mhtl_cvx.certificate import checker

TOLERANCES = (1e-9, 1e-40)

PLAIN = {"SCS": {"max_iters": 2500}, "CLARABEL": {}}
"""CVXPY's defaults, but SCS's 100,000 iterations would take hours. A run cut short is not "optimal"."""


def _accepted(solution: mc.Solution) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "c.json"
        solution.save(path)
        try:
            checker.check(checker.parse(checker.read(path)))
        except checker.Refused:
            return False
    return True


def _trial(seed: int) -> dict:
    problem, result = generate(seed)[0], {}
    for tol in TOLERANCES:
        began = time.process_time()
        try:
            solution = mc.solve(problem, tol=tol)
        except mc.NotCertifiedError as error:
            solution = error.solution
            print(f"seed {seed}: {error}", file=sys.stderr, flush=True)
        seconds = time.process_time() - began
        last = solution.info["trace"][-1]["stage"]
        result[tol] = solution.meets(tol), _accepted(solution), last, seconds
    return result | {
        solver: textbook.run(solution, solver, None, 3600, **options) for solver, options in PLAIN.items()
    }


def rows(count: int, jobs: int) -> Iterator[tuple[str, str, str, bool | None]]:
    work = Parallel(jobs, return_as="generator")(delayed(_trial)(seed) for seed in range(count))
    trials = list(track(work, "generated problems", count, console=Console(stderr=True), transient=True))
    for tol in TOLERANCES:
        certified, accepted, stages, seconds = zip(*(trial[tol] for trial in trials), strict=True)
        missed = [seed for seed, good in enumerate(certified) if not good]
        measured = f"{sum(certified)} certified, {count - sum(accepted)} refused by the checker"
        measured += f"; missed seeds {missed}" if missed else ""
        yield f"{count} generated problems, tol={tol:g}", measured, "all, none", all(certified + accepted)
        furthest = ", ".join(f"{stage} {number}" for stage, number in Counter(stages).most_common())
        yield "  last stage", furthest, "", None
        yield "  CPU seconds", f"median {np.median(seconds):.2f}, most {max(seconds):.1f}", "", None
    for solver in PLAIN:
        errors = np.array([trial[solver].error for trial in trials if trial[solver].status == "optimal"])
        wrong = ", ".join(f"{np.sum(errors > level)} over {level:g} off" for level in (1e-6, 1e-2))
        yield f"plain {solver}", f'"optimal" on {len(errors)}; of those {wrong}', "", None
