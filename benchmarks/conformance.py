"""The figures of docs/validation.md:  python -m benchmarks.conformance [PART ...]

The parts are tiers, mistakes, false-causes, budget and overhead; all of them by default. The exit status is 1
if the reference or the dual example fails, a planted mistake goes unnamed, a correct solver is given a cause,
or a time is missed.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from benchmarks.correct_methods import truncated_runs
from benchmarks.measuring import gaussian_classes, unit_seconds
from examples.solvers import dual, mistakes, subgradient
from mhtl_cvx import validation
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.validation import columns

SMALL_TIERS = ("basic", "pairs", "triplets", "lmnn", "itml", "constraints")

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
    """What the suite says of each planted mistake."""
    rows = [("solver", "tier", "cases failed", "named in", "causes of the run")]
    good = True
    planted = {solver: (cause, ("basic",)) for solver, cause in mistakes.CAUSE_OF.items()}
    for solver, (cause, showing) in (planted | mistakes.CAUSE_AND_TIERS_OF).items():
        for tier in showing:
            run = validation.conform(solver, tier=tier, isolate=False)
            failed = sum(not case.passed for case in run.cases)
            named = sum(cause in case.causes for case in run.cases)
            rows.append((solver.__name__, tier, str(failed), str(named), ", ".join(run.causes)))
            good &= run.causes == (cause,)
    print(columns(rows))
    return good


def false_causes() -> bool:
    """How often a correct solver, cut short, is given a cause."""
    rows = [("tier", "iterates that fail", "given a cause", "out of time")]
    for tier in SMALL_TIERS:
        failed = named = unfinished = 0
        for case in validation.cases(tier):
            for name, M in truncated_runs(case.problem):
                result = validation.assess(case.solution, M)
                failed += not result.passed
                named += bool(result.causes)
                unfinished += bool(result.unfinished)
                if result.causes:
                    print(f"{case.name}, {name}: {result.diagnosis}", flush=True)
        rows.append((tier, f"{failed:,}", str(named), str(unfinished)))
    print(columns(rows))
    return all(row[2] == "0" for row in rows[1:])


def budget() -> bool:
    """The units to the verdict (at most 3) and to the end (20), for wrong matrices on 2,000 × 10."""
    unit = unit_seconds()
    problem = mc.from_rules(*gaussian_classes(2000, 10))
    solution = mc.solve(problem)
    random = np.random.default_rng(0).normal(size=(10, 10))
    wrong = {
        "1.05 M*": 1.05 * solution.M,
        "a random PSD matrix": random.T @ random / 10,
        "a random matrix": random,
        "the optimum for 2λ": reference(problem.with_changes(lam=2 * problem.lam)),
        "the optimum for 3.7λ": reference(problem.with_changes(lam=3.7 * problem.lam)),
        "the optimum for the squared hinge": reference(problem.with_changes(loss="squared_hinge")),
        "the optimum for the logistic loss": reference(problem.with_changes(loss="logistic")),
    }
    rows = [("matrix", "verdict", "end", "causes", "unfinished")]
    good = True
    for name, M in wrong.items():
        began = time.perf_counter()
        moments: list[float] = []
        result = validation.assess(solution, M, progress=lambda _, at=moments: at.append(time.perf_counter()))
        verdict, end = ((moment - began) / unit for moment in (moments[0], time.perf_counter()))
        found = ", ".join(result.causes), ", ".join(result.unfinished)
        rows.append((name, f"{verdict:.1f}", f"{end:.1f}", *found))
        good &= verdict <= 3 and end <= 20 and not result.passed
    print(columns(rows), f"A unit is {unit:.2f} s.", sep="\n")
    return good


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


PARTS = {
    "tiers": tiers,
    "mistakes": planted_mistakes,
    "false-causes": false_causes,
    "budget": budget,
    "overhead": overhead,
}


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
