"""The neighbours of Problem (1): generated ones, LMNN beside other solvers, and triplets of embeddings."""

from __future__ import annotations

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from benchmarks import neighbour_generator
from benchmarks.measuring import Row, in_fresh_process, peak_gib, timed, unit_seconds
from benchmarks.robustness import accepted_by_checker

TOL = 1e-9

LMNN = {
    ("wine", "standardised"): (208.911164, 2),
    ("wine", "raw"): (258.371838, 2),
    ("breast_cancer", "standardised"): (1555.69447, 30),
    ("breast_cancer", "raw"): (1833.27024, 30),
    ("digits", "standardised"): (None, 80),
    ("digits", "standardised before PCA"): (None, 80),
    ("digits", "raw"): (2757.83155, 80),
}
"""F* for k = 3, where a separate prototype found it, and the most units that a solve may take."""

TOLERANCE_SECONDS = 20
"""A small problem has so long to reach a tolerance beyond the default."""

PLAIN_SECONDS = 120
"""The plain CVXPY model is stopped after so long."""

PLAIN_TRIPLETS = 100_000
"""With more, its coefficients alone take gigabytes."""


def _small_trial(seed: int, tol: float) -> tuple[bool, bool, float]:
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        solution, seconds = timed(neighbour_generator.small(seed)[0], tol=tol)
    if solution is None:
        return False, True, seconds
    return solution.meets(tol), accepted_by_checker(solution), seconds


def small_rows(seeds: range, jobs: int) -> Iterator[Row]:
    trials = Parallel(jobs)(delayed(_small_trial)(seed, TOL) for seed in seeds)
    certified, accepted, seconds = zip(*trials, strict=True)
    missed = [seed for seed, good in zip(seeds, certified, strict=True) if not good]
    figure = f"{sum(certified)} certified, {accepted.count(False)} refused by the checker"
    figure += f"; missed seeds {missed}" if missed else ""
    yield f"{len(seeds)} small neighbours", figure, "all, none", all(certified + accepted)
    yield "  CPU seconds", f"median {np.median(seconds):.2f}, most {max(seconds):.1f}", "", None


def ordinary_rows(seeds: range, folder: Path | None) -> Iterator[Row]:
    mc.solve(mc.Problem([[0], [2]], [0, 0]))  # Imports are not timed.
    units = {}
    missed = []
    for seed in seeds:
        if len(units) % 20 == 0:
            unit = unit_seconds()
        with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
            solution, seconds = timed(neighbour_generator.of_ordinary_size(seed, folder)[0])
        units[seed] = seconds / unit
        missed += [] if solution is not None and solution.meets(TOL) else [seed]
    figure = f"{len(seeds) - len(missed)} certified" + (f"; missed seeds {missed}" if missed else "")
    yield f"{len(seeds)} ordinary neighbours", figure, "all", not missed
    median = float(np.median(list(units.values())))
    slowest = max(units, key=units.get)
    figure = f"median {median:.1f}, most {units[slowest]:.0f} (seed {slowest})"
    yield "  units", figure, "≤ 3, ≤ 100", median <= 3 and units[slowest] <= 100


def _reached(seed: int, tol: float) -> tuple[str, str, bool]:
    problem = neighbour_generator.small(seed)[0]
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        solution, _ = timed(problem, tol=tol, time_limit=TOLERANCE_SECONDS)
    return problem.penalty, problem.loss_name, solution is not None and solution.meets(tol)


def tolerance_rows(seeds: range, jobs: int) -> Iterator[Row]:
    """How many small neighbours reach each tolerance in time, by penalty and by loss."""
    for tol in 1e-12, 1e-20, 1e-40:
        trials = Parallel(jobs)(delayed(_reached)(seed, tol) for seed in seeds)
        for place, part in enumerate(("penalty", "loss")):
            drawn = Counter(trial[place] for trial in trials)
            reached = Counter(trial[place] for trial in trials if trial[2])
            figure = ", ".join(f"{name} {reached[name]}/{drawn[name]}" for name in sorted(drawn))
            yield f"tol={tol:g}, by {part}", figure, "", None


def _lmnn_data(name: str, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    if name == "digits":
        X = PCA(20, svd_solver="full").fit_transform(scale(X) if scaling.endswith("before PCA") else X)
    return scale(X) if scaling == "standardised" else X, y


def _in_units(problem: mc.Problem) -> tuple[mc.Solution, float, float, float]:
    """The solution, its seconds, its units and the process's peak GiB."""
    mc.solve(mc.Problem([[0], [2]], [0, 0]))  # Imports are not timed.
    before = unit_seconds()
    solution, seconds = timed(problem)
    return solution, seconds, 2 * seconds / (before + unit_seconds()), peak_gib()


def _plain_model(problem: mc.Problem, solver: str) -> tuple[np.ndarray | None, float]:
    began = time.process_time()
    model = mc.to_cvxpy(problem)
    options = {"time_limit_secs": PLAIN_SECONDS} if solver == "SCS" else {"time_limit": PLAIN_SECONDS}
    try:
        with warnings.catch_warnings(action="ignore"):
            model.problem.solve(solver, **options)
    except cp.SolverError:
        return None, time.process_time() - began
    return model.M.value, time.process_time() - began


def _beside(name: str, other: tuple[np.ndarray | None, float], solution: mc.Solution, seconds: float) -> Row:
    M, theirs = other
    figure = f"{theirs / seconds:.1f} times as long ({theirs:.1f} s), "
    if M is None:
        return f"  {name}", figure + "no answer", "", None
    excess = mc.certify(solution.problem, M, []).upper / solution.lower - 1
    return f"  {name}", figure + f"F/F* − 1 = {excess:.2g}", "", None


def lmnn_rows(*, others: bool) -> Iterator[Row]:
    """`others` also runs the plain CVXPY model."""
    for (name, scaling), (optimum, most) in LMNN.items():
        X, y = _lmnn_data(name, scaling)
        problem = mc.lmnn_problem(X, y)
        solution, seconds, units, gib = in_fresh_process(_in_units, problem)
        right = solution.meets(TOL) and (optimum is None or abs(solution.upper / optimum - 1) < 5e-9)
        figure = f"F* = {solution.upper:.9g}, {units:.1f} units ({seconds:.2f} s), {gib:.2f} GiB"
        yield f"LMNN, {name}, {scaling}", figure, f"≤ {most}, < 2 GiB", right and units <= most and gib < 2
        if others and len(problem.terms) <= PLAIN_TRIPLETS:
            for solver in "SCS", "CLARABEL":
                yield _beside(f"plain {solver}", _plain_model(problem, solver), solution, seconds)


def embedding_rows(folder: Path | None) -> Iterator[Row]:
    """All triplets of five rows from each of a domain's 15 classes, for every domain."""
    if folder is None:
        yield "triplets of embeddings", "skipped: give --data", "", None
        return
    content = np.load(folder / "clinc" / "clinc150_minilm.npz")
    X, y, domains = content["X"].astype(float), content["y"], content["domain"]
    for domain in np.unique(domains):
        rows = np.concatenate([np.flatnonzero(y == label)[:5] for label in np.unique(y[domains == domain])])
        problem = mc.from_rules(X[rows], y[rows], targets="all")
        solution, _, units, gib = in_fresh_process(_in_units, problem)
        figure = f"{len(problem.terms):,} triplets, {units:.1f} units, {gib:.2f} GiB"
        yield f"embeddings, {domain}", figure, "≤ 30", solution.meets(TOL) and units <= 30
