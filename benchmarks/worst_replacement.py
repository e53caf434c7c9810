"""The worst replacement on standardised Pima: 120 examples, against all 768 rows.

python -m benchmarks.worst_replacement DATA_FOLDER [--shares 1 0.01] [--jobs J] [--out FOLDER]

DATA_FOLDER holds UCI's pima-indians-diabetes.data. At a hundredth of the rule's λ nearly every replacement
has to be tightened, which is long; with --out, the same command resumes.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset
from mhtl_cvx.stability.measuring.measure import subsample

N, WIDTH, SOLVES = 120, 1e-3, 1000
"""With the rule's λ, the worst change must be enclosed to this share of itself, in at most so many solves."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[1, 0.01], help="of the rule's λ")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    pima = load_dataset(given.data / "pima-indians-diabetes.data", standardize=True)
    pool = mc.from_rules(pima.X, pima.y)
    sample = np.random.default_rng(0).permutation(pool.n)[:N].tolist()
    print("| λ | Worst change | Bound from one solve | Definition 4 | Solves | Tightened | Of | Seconds |")
    print("|---|---|---|---|---|---|---|---|")
    met = True
    for share in given.shares:
        began, lam = time.perf_counter(), share * pool.lam
        options = {"jobs": given.jobs, "folder": given.out and given.out / f"share-{share:g}"}
        worst = mc.stability.worst_replacement(
            mc.solve(subsample(pool, sample, lam)), pool.X, pool.y, **options
        )
        (low, high), losses = worst.distance, worst.loss_change
        met &= share != 1 or (high - low <= WIDTH * low and worst.solves <= SOLVES)
        print(
            f"| {lam:.3g} | {low:.7f} to {high:.7f} | {worst.one_solve_bound:.3g} "
            f"| {losses[0]:.3g} to {losses[1]:.3g} | {worst.solves:,} | {worst.tightened:,} "
            f"| {worst.replacements:,} | {time.perf_counter() - began:,.0f} |",
            flush=True,
        )
        if worst.stopped:
            return 1
    return 0 if met else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        try:
            sys.exit(main())
        except mc.InputError as error:
            sys.exit(str(error))
