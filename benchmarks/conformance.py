"""The figures of docs/validation.md:  python -m benchmarks.conformance [PART ...]

The parts are tiers, mistakes, false-causes and overhead; all of them by default. The exit status is 1 if the
reference or the dual example fails, a planted mistake goes unnamed, or a correct solver is given a cause.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from examples.solvers import dual, mistakes, subgradient
from mhtl_cvx import validation
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.validation import columns

STOPS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
"""The iterations at which a correct solver is cut short."""

AMPLE_SECONDS = 600
"""The examples stop by their own counts of steps, so that the errors do not depend on the machine."""


def reference(problem: mc.Problem) -> np.ndarray:
    return mc.solve(problem).M


def tiers() -> bool:
    """How each solver fares on each tier."""
    rows = [("solver", "tier", "passed", "median error", "worst error", "seconds", "causes")]
    good = True
    solvers = {"reference": reference, "dual": dual.solve, "subgradient": subgradient.solve}
    for (name, solver), tier in itertools.product(solvers.items(), ("basic", "medium", "hard")):
        run = validation.conform(solver, tier=tier, time_limit=AMPLE_SECONDS)
        errors = [np.inf if case.error is None else case.error for case in run.cases]
        passed = f"{sum(case.passed for case in run.cases)} of {len(run.cases)}"
        seconds = f"{sum(case.seconds for case in run.cases):.1f}"
        figures = scientific(statistics.median(errors)), scientific(max(errors)), seconds
        rows.append((name, tier, passed, *figures, ", ".join(run.causes) or "none"))
        must_pass = name == "reference" or (name, tier) == ("dual", "basic")
        good &= not run.causes and (run.passed or not must_pass)
    print(columns(rows))
    return good


def planted_mistakes() -> bool:
    """What the basic tier says of each planted mistake."""
    rows = [("solver", "cases failed", "named in", "causes of the run")]
    good = True
    for solver, cause in mistakes.CAUSE_OF.items():
        run = validation.conform(solver, isolate=False)
        failed = sum(not case.passed for case in run.cases)
        named = sum(cause in case.causes for case in run.cases)
        rows.append((solver.__name__, str(failed), str(named), ", ".join(run.causes)))
        good &= run.causes == (cause,)
    print(columns(rows))
    return good


def descent(
    problem: mc.Problem, start: np.ndarray, step: Callable[[int], float], *, smoothing: float = 0.0
) -> Iterator[np.ndarray]:
    """Projected gradient steps of length step(t)/(2λ), on the hinge or on a smoothed hinge."""
    i, j = np.triu_indices(problem.n, 1)
    D = problem.X[i] - problem.X[j]
    s = np.where(problem.codes[i] == problem.codes[j], 1.0, -1.0)
    gamma = np.where(s > 0, *problem.margins)
    M = start
    for t in itertools.count(1):
        yield M
        r = s * (np.sum(D @ M * D, axis=1) - gamma)
        slope = np.clip(r / (smoothing / t), 0, 1) if smoothing else r > 0
        G = 2 / problem.n**2 * (D.T * (s * slope)) @ D
        M = dual.psd_part(M - step(t) * (G / (2 * problem.lam) + M - problem.source))


def truncated_runs(problem: mc.Problem, stops: tuple[int, ...] = STOPS) -> Iterator[tuple[str, np.ndarray]]:
    """The iterates at `stops` of correct methods, from the usual starts and with the usual step sizes."""
    last = max(stops)
    runs: dict[str, list[np.ndarray]] = {"dual": [], "averaged subgradient": []}
    dual.solve(problem, max_steps=last + 1, callback=runs["dual"].append)
    subgradient.solve(problem, steps=last, callback=runs["averaged subgradient"].append)
    starts = {"source": problem.source, "0": 0 * problem.source, "I": np.eye(problem.d)}
    steps = {"1/t": lambda t: 1 / t, "1/(t+1)": lambda t: 1 / (t + 1), "0.05/√t": lambda t: 0.05 / t**0.5}
    for (origin, start), (rule, step) in itertools.product(starts.items(), steps.items()):
        runs[f"step {rule} from {origin}"] = list(itertools.islice(descent(problem, start, step), last + 1))
    smoothed = descent(problem, problem.source, lambda t: 0.01, smoothing=max(problem.margins))
    runs["smoothed"] = list(itertools.islice(smoothed, last + 1))
    for name, iterates in runs.items():
        distinct = {iterates[t].tobytes(): t for t in stops if t < len(iterates)}
        yield from ((f"{name}, iteration {t}", iterates[t]) for t in distinct.values())


def false_causes() -> bool:
    """How often a correct solver, cut short, is given a cause."""
    failed = named = 0
    for case in validation.cases("basic"):
        for name, M in truncated_runs(case.problem):
            result = validation.assess(case.solution, M)
            failed += not result.passed
            named += bool(result.causes)
            if result.causes:
                print(f"{case.name}, {name}: {result.diagnosis}")
    print(f"{named} of {failed:,} unconverged iterates of correct solvers were given a cause")
    return named == 0


def overhead() -> bool:
    """The time of the whole command on the basic tier, less the solver's own."""
    rows = [("solver", "command s", "solver s", "overhead s")]
    for name in ("dual:solve", "subgradient:solve", "mistakes:odd_factor"):
        command = [
            sys.executable,
            "-m",
            "mhtl_cvx",
            "conform",
            "--python",
            f"examples.solvers.{name}",
            "--json",
        ]
        started = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, check=False)
        total = time.perf_counter() - started
        own = sum(case["seconds"] for case in json.loads(finished.stdout)["cases"])
        rows.append((name, f"{total:.1f}", f"{own:.1f}", f"{total - own:.1f}"))
    print(columns(rows))
    return True


PARTS = {"tiers": tiers, "mistakes": planted_mistakes, "false-causes": false_causes, "overhead": overhead}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    good = True
    with threadpool_limits(1):
        for name in names:
            print(f"\n{PARTS[name].__doc__}", flush=True)
            good &= PARTS[name]()
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
