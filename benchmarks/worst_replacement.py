"""Stability on standardised Pima, with 120 examples: the worst replacements among all 768 rows, and ε.

python -m benchmarks.worst_replacement DATA_FOLDER [--shares 1 0.01] [--jobs J] [--out FOLDER]

DATA_FOLDER holds UCI's pima-indians-diabetes.data. At a hundredth of the rule's λ nearly every replacement
has to be tightened, which is long; with --out, the same command resumes. The exit status is 1 if a target at
the rule's λ is missed.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from benchmarks.measuring import unit_seconds
from mhtl_cvx.data import load_dataset
from mhtl_cvx.report.outward import interval
from mhtl_cvx.stability.measuring.measure import subsample

N = 120

WIDTH = 1e-3
"""Both suprema must be enclosed to this share of themselves."""

MOST_SOLVES = 1000
MOST_UNITS = 100

FACTOR_FOR_TWO = 2.5
"""The two ends for two replacements must be within this factor."""

DRAWS = 200
EPSILON_SHARE = 0.1
"""So many draws must give ε to within this share."""

MOMENT_FACTOR = 10
"""The bound in moments must be within so many times ε."""


def worst_cases(pool: mc.Problem, lam: float, unit: float, **options: object) -> bool:
    sample = np.random.default_rng(0).permutation(pool.n)[:N].tolist()
    began = time.perf_counter()
    worst = mc.stability.worst_replacement(mc.solve(subsample(pool, sample, lam)), pool.X, pool.y, **options)
    units = (time.perf_counter() - began) / unit
    print(f"λ = {lam:.3g}, {worst.replacements:,} replacements, {units:,.0f} units of {unit:.2f} s")
    print(f"  from one solve    {worst.one_solve_bound:.3g}")
    print(f"  worst change      {interval(worst.distance, digits=7)}")
    print(f"  Definition 4      {interval(worst.loss_change, digits=7)}")
    print(f"  two replacements  {interval(worst.distance_two, digits=3)}")
    print(
        f"  {worst.solves:,} solves, {worst.tightened:,} tightened, {worst.solves_two} solves of two",
        flush=True,
    )
    narrow = all(high - low <= WIDTH * low for low, high in (worst.distance, worst.loss_change))
    low, high = worst.distance_two
    return narrow and high <= FACTOR_FOR_TWO * low and worst.solves <= MOST_SOLVES and units <= MOST_UNITS


def epsilon(pool: mc.Problem, lam: float, jobs: int) -> bool:
    (result,) = mc.stability.sweep(pool, n=N, lams=[lam], draws=DRAWS, jobs=jobs).results
    estimate = result.epsilon_estimate
    direct = result.check("epsilon", "sharper")
    print(f"  ε by the identity  {estimate.mean:.3g}, in {interval(estimate.confidence, digits=3)}")
    print(f"  ε by its draws     {direct.observed[0]:.3g}, in {interval(direct.confidence, digits=3)}")
    bounds = estimate.moment_bound, direct.expectation_bound, result.check("epsilon").bound
    print("  bounds: in moments {:.3g}, sharper {:.4g}, the paper's {:.4g}".format(*bounds), flush=True)
    low, high = estimate.confidence
    precise = (high - low) / 2 <= EPSILON_SHARE * estimate.mean
    return precise and estimate.moment_bound <= MOMENT_FACTOR * estimate.mean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[1, 0.01], help="of the rule's λ")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    pima = load_dataset(given.data / "pima-indians-diabetes.data", standardize=True)
    pool = mc.from_rules(pima.X, pima.y)
    unit = unit_seconds()
    met = True
    for share in given.shares:
        folder = given.out and given.out / f"share-{share:g}"
        good = worst_cases(pool, share * pool.lam, unit, jobs=given.jobs, folder=folder)
        good &= epsilon(pool, share * pool.lam, given.jobs)
        met &= good or share != 1
    return 0 if met else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        try:
            sys.exit(main())
        except mc.InputError as error:
            sys.exit(str(error))
