"""Few rows and many columns: the paper's 800 SURF features, and seeded problems of up to 1,024 columns."""

from __future__ import annotations

import itertools
import warnings

import numpy as np

import mhtl_cvx as mc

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
