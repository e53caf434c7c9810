"""Few rows and many columns: the paper's 800 SURF features, and seeded problems of up to 1,024 columns."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from benchmarks.measuring import Row, gaussian_classes, in_fresh_process, peak_gib, timed, unit_seconds
from mhtl_cvx.certificate import checker

ROWS, COLUMNS = (10, 200), (101, 1024)
KINDS = tuple(
    itertools.product(
        ("dense", "sparse", "unit length", "low rank"),
        ("identity", "zero", "low rank", "mahalanobis", "full rank"),
    )
)
"""Of the rows and of the source. The seeds go through them in turn."""


def _rows(kind: str, n: int, d: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    classes = int(rng.integers(2, 11))
    y = rng.permutation(n) % min(classes, n // 2)
    rank = int(rng.integers(3, 40)) if kind == "low rank" else d
    spectrum = np.arange(1, rank + 1) ** -rng.uniform(0, 0.75)
    latent = (
        rng.normal(size=(n, rank)) + rng.normal(size=(classes, rank))[y] * rng.uniform(0.2, 1)
    ) * spectrum
    X = latent @ rng.normal(size=(rank, d)) / np.linalg.norm(spectrum)
    if kind == "sparse":  # Counts of words, most of them 0.
        return rng.poisson(np.exp(X / 2 + rng.normal(-3, 1, d))).astype(float), y
    if kind == "unit length":  # Embeddings, which share a mean.
        X += rng.normal(size=d) / 2
        return X / np.linalg.norm(X, axis=1)[:, None], y
    return X, y


def _source(kind: str, d: int, rng: np.random.Generator) -> str | np.ndarray:
    if kind not in ("low rank", "full rank"):
        return kind
    factor = rng.normal(size=(int(rng.integers(2, 60)) if kind == "low rank" else 2 * d, d))
    return factor.T @ factor / len(factor)


def generate(seed: int) -> mc.Problem:
    """The problem with this seed, with the rule's margins and λ."""
    rng, (rows, source) = np.random.default_rng([3, seed]), KINDS[seed % len(KINDS)]
    n, d = (int(rng.integers(low, high + 1)) for low, high in (ROWS, COLUMNS))
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        return mc.from_rules(*_rows(rows, n, d, rng), source=_source(source, d, rng))


def generated_rows(count: int = 60) -> Iterator[Row]:
    mc.solve(mc.Problem([[0], [2]], [0, 0]))  # Imports are not timed.
    for share, name in (1, "the rule's λ"), (0.01, "a hundredth of it"):
        units, missed = [], []
        for seed in range(count):
            if seed % 10 == 0:
                unit = unit_seconds()
            began, problem = time.process_time(), generate(seed)
            solution, _ = timed(problem.with_changes(lam=share * problem.lam))
            units.append((time.process_time() - began) / unit)
            missed += [] if solution.meets(1e-9) and (share == 1 or units[-1] <= 300) else [seed]
        figure = f"{count - len(missed)} certified" + (f"; missed seeds {missed}" if missed else "")
        yield f"{count} wide problems, {name}", figure, "all" if share == 1 else "all, ≤ 300", not missed
        figure = f"median {np.median(units):.0f}, most {max(units):.0f} (seed {np.argmax(units)})"
        yield "  units", f"{figure}; {peak_gib():.2f} GiB", "< 2 GiB", peak_gib() < 2


def _histograms(folder: Path, domain: str) -> tuple[np.ndarray, np.ndarray]:
    content = loadmat(folder / "office-caltech" / f"{domain}_SURF_L10.mat")
    counts = content["fts"].astype(float)
    return scale(counts / counts.sum(axis=1)[:, None]), content["labels"].ravel()


def _solved(make: Callable[[], mc.Problem]) -> tuple[mc.Solution, str, float]:
    """The solution, a figure, and the units from the rules to the proof, or infinity for a failure."""
    mc.solve(mc.Problem([[0], [2]], [0, 0]))
    before, began = unit_seconds(), time.process_time()
    solution, _ = timed(make(), time_limit=3600)
    units, gib = 2 * (time.process_time() - began) / (before + unit_seconds()), peak_gib()
    figure = f"{units:.0f} units, {gib:.2f} GiB, relative gap {solution.gap / solution.upper:.0e}"
    return solution, figure, units if solution.meets(1e-9) and gib < 2 else np.inf


def _surf(folder: Path, n: int, general: bool, path: Path) -> tuple[str, float]:
    (X, y), rng, source = _histograms(folder, "webcam"), np.random.default_rng(0), "identity"
    rows = np.concatenate([rng.permutation(np.flatnonzero(y == k))[: n // 10] for k in np.unique(y)])
    if general:
        source = np.linalg.inv(np.eye(X.shape[1]) + np.cov(_histograms(folder, "amazon")[0].T))
    solution, figure, units = _solved(lambda: mc.from_rules(X[rows], y[rows], source=source))
    solution.save(path)
    return figure, units


def _seconds(*arguments: object) -> float:
    """The CPU time of a whole Python process."""
    began = sum(os.times()[2:4])
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return sum(os.times()[2:4]) - began


def surf_rows(folder: Path | None) -> Iterator[Row]:
    if folder is None:
        yield "SURF histograms", "skipped: they need --data", "", None
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "certificate.json"
        for n, general, most in (30, False, 15), (200, False, 30), (110, True, 80):
            figure, units = in_fresh_process(_surf, folder, n, general, path)
            name = f"SURF, {n} × 800, {'a full-rank source' if general else 'the identity'}"
            yield name, figure, f"≤ {most}, < 2 GiB", units <= most
            units = _seconds("-m", "mhtl_cvx", "verify", path) / unit_seconds()
            yield "  verify", f"{units:.0f} units, {path.stat().st_size / 2**20:.0f} MiB", "≤ 15", units <= 15
            seconds = _seconds("-I", checker.__file__, path)
            yield "  checker.py", f"{seconds:.0f} s", "≤ 300", seconds <= 300


def _largest(n: int, d: int, pairs: int | None) -> str:
    listed = pairs and np.random.default_rng(0).integers(n, size=(pairs, 2))
    return _solved(lambda: mc.from_rules(*gaussian_classes(n, d), pairs=listed))[1]


def largest_rows() -> Iterator[Row]:
    for n, d, pairs in (9900, 101, None), (3000, 333, None), (976, 1024, None), (1953, 1024, 10**6):
        name = f"Gaussian, {n:,} × {d:,}" + (f", {pairs:,} pairs" if pairs else "")
        yield name, in_fresh_process(_largest, n, d, pairs), "", None
