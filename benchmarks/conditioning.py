"""Problems of ordinary size, and badly conditioned ones, in units of time."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

import mhtl_cvx as mc
from benchmarks import ordinary
from benchmarks.measuring import Row, gaussian_classes, in_fresh_process, peak_gib, timed, unit_seconds

MAHALANOBIS = {"source": "mahalanobis"}
HARD = {
    "raw wdbc, Mahalanobis": (lambda: load_breast_cancer(return_X_y=True), MAHALANOBIS, 20),
    "the first 60 digits, Mahalanobis": (
        lambda: [part[:60] for part in load_digits(return_X_y=True)],
        MAHALANOBIS,
        60,
    ),
    "all the digits, Mahalanobis": (lambda: load_digits(return_X_y=True), MAHALANOBIS, 150),
    "Gaussian, 100 × 100, λ = 1e-8": (lambda: gaussian_classes(100, 100), {"lam": 1e-8}, 300),
    "Gaussian, 10,000 × 100": (lambda: gaussian_classes(10_000, 100), {}, None),
}
"""The data, the options of `from_rules`, and the most units that it may take."""


def ordinary_rows(folder: Path | None, count: int = 200, *, general: bool = False) -> Iterator[Row]:
    mc.solve(mc.Problem([[0], [2]], [0, 0]))  # Imports are not timed.
    units, stages, missed = [], Counter(), []
    for seed in range(count):
        if seed % 20 == 0:
            unit = unit_seconds()
        solution, seconds = timed(ordinary.generate(seed, folder, general=general)[0])
        units.append(seconds / unit)
        stages[solution.info["trace"][-1]["stage"]] += 1
        missed += [] if solution.meets(1e-9) else [seed]
    figure = f"{count - len(missed)} certified" + (f"; missed seeds {missed}" if missed else "")
    yield f"{count} ordinary problems", figure, "all", not missed
    figure = f"median {np.median(units):.1f}, most {max(units):.0f} (seed {np.argmax(units)})"
    yield "  units", figure, "≤ 2, ≤ 60", np.median(units) <= 2 and max(units) <= 60
    yield "  last stage", ", ".join(f"{stage} {number}" for stage, number in stages.most_common()), "", None


def _hard(name: str) -> tuple[bool, float, float, float]:
    data, options, _ = HARD[name]
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        problem = mc.from_rules(*data(), **options)
    before, (solution, seconds), after = unit_seconds(), timed(problem), unit_seconds()
    return solution.meets(1e-9), solution.upper, 2 * seconds / (before + after), peak_gib()


def hard_rows() -> Iterator[Row]:
    for name, (_, _, most) in HARD.items():
        certified, value, units, gib = in_fresh_process(_hard, name)
        figure = (
            f"{'F* = ' if certified else 'not certified, F* ≤ '}{value:.6g}, {units:.0f} units, {gib:.2f} GiB"
        )
        yield name, figure, f"≤ {most}, < 2 GiB", most and certified and units <= most and gib < 2
