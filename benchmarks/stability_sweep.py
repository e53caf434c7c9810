"""A replace-one sweep on standardised wine, proofs included, against the textbook model on the same problems.

python -m benchmarks.stability_sweep
"""

from __future__ import annotations

import math
import statistics
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from benchmarks import textbook
from mhtl_cvx.data import load_dataset
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.measure import subsample

CASES = {36: (8, 40), 160: (2, 400)}
"""For each n: the replacements put in every place, and the ratio to reach."""

TEXTBOOK_PROBLEMS = 3
"""The baseline is the median over this many of the sweep's own problems."""


def measure(pool: mc.Problem, n: int, replacements: int) -> tuple[mc.stability.Sweep, float, textbook.Run]:
    """The sweep, its seconds a solve with all its measuring and reporting, and the median textbook run."""
    rows = np.random.default_rng(0).permutation(pool.n).tolist()
    sample = rows[:n]
    began = time.perf_counter()
    sweep = mc.stability.sweep(pool, sample=sample, replacements=rows[n : n + replacements], draws=0)
    seconds = (time.perf_counter() - began) / sweep.solves

    trials = sweep.results[0].trials
    chosen = (trials[place * len(trials) // TEXTBOOK_PROBLEMS] for place in range(TEXTBOOK_PROBLEMS))
    problems = (subsample(pool, replaced(sample, one.places, one.rows), pool.lam) for one in chosen)
    runs = [textbook.fastest(mc.solve(problem)) for problem in problems]
    median = statistics.median_low(run.seconds for run in runs)
    return sweep, seconds, next(run for run in runs if run.seconds == median)


def main() -> int:
    wine = load_dataset("wine", standardize=True)
    pool = mc.from_rules(wine.X, wine.y)
    mc.stability.sweep(pool, n=10, draws=1)  # Imports are not timed, on either side.
    print("| n | Solves | Uncertified | Sweep, a solve | Textbook, a solve | Ratio | Target |")
    print("|---|---|---|---|---|---|---|")
    met = True
    for n, (replacements, target) in CASES.items():
        sweep, seconds, baseline = measure(pool, n, replacements)
        ratio = baseline.seconds / seconds
        met &= target <= ratio < math.inf and sweep.tally.uncertified == 0
        print(
            f"| {n} | {sweep.solves} | {sweep.tally.uncertified} | {1000 * seconds:.1f} ms "
            f"| {1000 * baseline.seconds:,.0f} ms ({baseline.solver}) | {ratio:.1f} | {target} |",
            flush=True,
        )
    return 0 if met else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
