"""Real problems that are hard for their size: derived columns, raw products, embeddings and texts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import PolynomialFeatures

import mhtl_cvx as mc
from benchmarks.measuring import Row, in_fresh_process, peak_gib, timed, unit_seconds

EMBEDDINGS = Path("clinc", "clinc150_minilm.npz")

DRAWS = 20
"""Besides the first of each kind, which has a target."""

PATIENCE = 5
"""A solve is stopped after so many times its kind's target."""


def derived(seed: int, n: int) -> mc.Problem:
    """Twelve Gaussian columns and three that are sums of them, all rounded as in a real table."""
    rng = np.random.default_rng(seed)
    y = rng.integers(5, size=n)
    X = 50 + 10 * rng.normal(size=(n, 12)) + 8 * rng.normal(size=(5, 12))[y]
    if seed:
        X = rng.permutation(X, axis=1) * 10 ** rng.uniform(-1, 1, 12)
    sums = [X[:, :3].mean(axis=1), 2 * X[:, 0] - X[:, 1] - X[:, 2], X[:, 3] - X[:, 4]]
    decimals = int(rng.integers(3, 7)) if seed else 5
    return mc.from_rules(np.column_stack([X, *sums]).round(decimals), y, source="mahalanobis")


def products(seed: int) -> mc.Problem:
    """Raw columns with their products of degree 2: all of wine, or 13 to 15 columns of rows of wdbc."""
    rng = np.random.default_rng(seed)
    if seed == 0:
        X, y = load_wine(return_X_y=True)
    else:
        X, y = (load_wine, load_breast_cancer)[seed % 2](return_X_y=True)
        rows = rng.permutation(len(X))[: rng.integers(120, min(len(X), 250))]
        X = X[rows][:, rng.permutation(X.shape[1])[: rng.integers(13, 16)]]
        y = y[rows]
    return mc.from_rules(PolynomialFeatures(2, include_bias=False).fit_transform(X), y, source="mahalanobis")


def embeddings(seed: int, folder: Path, n: int, share: float) -> mc.Problem:
    """Rows of two domains, at this share of the rule's λ."""
    rng = np.random.default_rng(seed)
    with np.load(folder / EMBEDDINGS) as data:
        domains = rng.permutation(np.unique(data["domain"]))[:2]
        rows = rng.permutation(np.flatnonzero(np.isin(data["domain"], domains)))[:n]
        return _at_share(mc.from_rules(data["X"][rows].astype(float), data["y"][rows]), share)


def texts(seed: int, n: int = 400, words: int = 1000) -> mc.Problem:
    """The tf-idf of made-up short texts. Their words follow Zipf's law, and a third are their class's own."""
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(4, 21))
    y = np.arange(n) % classes
    zipf = 1 / np.arange(1, words + 1)
    own = rng.permuted(np.tile(zipf, (classes, 1)), axis=1)
    chances = (2 * zipf + own) / (3 * zipf.sum())
    counts = rng.multinomial(3 + rng.poisson(rng.uniform(4, 12), n), chances[y])
    return _at_share(mc.from_rules(TfidfTransformer().fit_transform(counts).toarray(), y), 0.01)


def _at_share(problem: mc.Problem, share: float) -> mc.Problem:
    return problem.with_changes(lam=share * problem.lam)


class Kind(NamedTuple):
    draw: Callable[[int, Path], mc.Problem]
    most_units: int
    needs_data: bool = False


KINDS = {
    "derived, 600 rows": Kind(lambda seed, _: derived(seed, 600), 20),
    "derived, 1,500 rows": Kind(lambda seed, _: derived(seed, 1500), 60),
    "raw products": Kind(lambda seed, _: products(seed), 300),
    "400 embeddings, λ/100": Kind(lambda seed, folder: embeddings(seed, folder, 400, 0.01), 50, True),
    "1,000 embeddings, λ/10": Kind(lambda seed, folder: embeddings(seed, folder, 1000, 0.1), 200, True),
    "tf-idf, λ/100": Kind(lambda seed, _: texts(seed), 200),
}


def measured(name: str, seed: int, folder: Path) -> tuple[bool, float, float]:
    """Whether it is certified, its units, and the process's peak memory."""
    kind = KINDS[name]
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        problem = kind.draw(seed, folder)
    unit = unit_seconds()
    solution, seconds = timed(problem, time_limit=PATIENCE * kind.most_units * unit)
    return solution.meets(1e-9), seconds / unit, peak_gib()


def rows(folder: Path | None, draws: int = DRAWS) -> Iterator[Row]:
    for name, kind in KINDS.items():
        if kind.needs_data and folder is None:
            continue
        (certified, units, gib), *others = (
            in_fresh_process(measured, name, k, folder) for k in range(draws + 1)
        )
        figure = f"{'' if certified else 'not certified, '}{units:.0f} units, {gib:.2f} GiB"
        yield (
            name,
            figure,
            f"≤ {kind.most_units}, < 2 GiB",
            certified and units <= kind.most_units and gib < 2,
        )
        if others:
            met, times, peaks = zip(*others, strict=True)
            figure = f"{sum(met)} certified; median {np.median(times):.0f} units, most {max(times):.0f}"
            yield f"  {draws} more draws", f"{figure}; {max(peaks):.2f} GiB", "", None
