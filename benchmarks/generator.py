"""Seeded problems that mix everything known to trouble a conic solver. n ≤ 60 and d ≤ 15."""

from __future__ import annotations

import functools
import warnings

import numpy as np
from sklearn import datasets

import mhtl_cvx as mc
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.rules import named_source

MOST_ROWS, MOST_COLUMNS = 60, 15

DATA = ("real", "gaussian", "grid", "binary", "duplicates", "collinear", "wide", "one class", "separable")
SCALES = ("as is", "standardised", "one scale", "mixed scales")
SOURCES = ("identity", "zero", "mahalanobis", "random", "low rank", "ill-conditioned", "indefinite")
REAL = ("iris", "wine", "breast_cancer", "digits")


@functools.cache
def _real(name: str) -> tuple[np.ndarray, np.ndarray]:
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def _data(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    n, d = rng.integers(2, MOST_ROWS + 1), rng.integers(1, MOST_COLUMNS + 1)
    if kind == "real":
        X, y = _real(rng.choice(REAL))
        rows = rng.choice(len(X), n, replace=False)
        return X[rows][:, rng.permutation(X.shape[1])[:d]], y[rows]
    if kind == "wide":
        d = max(d, 3)
        n = rng.integers(2, d)
    y = rng.integers(1 if kind == "one class" else rng.integers(2, 5), size=n)
    X = rng.normal(size=(n, d)) + rng.normal(size=(4, d))[y] * (30 if kind == "separable" else 0.7)
    if kind == "grid":
        X = X.round() * rng.choice([1, 0.1])  # Tenths tie only up to rounding.
    elif kind == "binary":
        X = (X > 0).astype(float)
    elif kind == "duplicates":
        rows = rng.integers(max(n // 3, 2), size=n)
        X, y = X[rows], np.where(rng.random(n) < 0.9, y[rows], y)
    elif kind == "collinear":
        rank = max(d // 2, 1)
        X = X[:, :rank] @ rng.normal(size=(rank, d))
    return X, y


def _scaled(kind: str, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "standardised":
        return (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    if kind == "as is":
        return X
    return X * 10 ** rng.uniform(-6, 6, X.shape[1] if kind == "mixed scales" else 1)


def _source(kind: str, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind in ("identity", "zero", "mahalanobis"):
        with warnings.catch_warnings(action="ignore"):
            return named_source(kind, X)
    d = X.shape[1]
    values = {
        "random": rng.uniform(0.1, 2, d),
        "low rank": rng.uniform(0.1, 2, d) * (np.arange(d) < max(d // 3, 1)),
        "ill-conditioned": np.logspace(-8, 4, d),
        "indefinite": rng.uniform(0.1, 2, d) * (-1.0) ** np.arange(1, d + 1),
    }[kind]
    Q = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return (Q * values) @ Q.T


def other_terms(n: int, margin: float, rng: np.random.Generator) -> dict:
    """Keywords for a loss, with a smoothing relative to `margin`, and perhaps a list and weights."""
    terms = {"loss": str(rng.choice(RESIDUAL_LOSSES)), "smoothing": margin * 10 ** rng.uniform(-3, 0.5)}
    m = None
    if rng.random() < 0.5:
        m = int(np.exp(rng.uniform(np.log(n / 2), np.log(n * n / 2))))
        terms["pairs"] = rng.integers(n, size=(m, 2))
        if rng.random() < 0.3:
            terms["similar"] = rng.random(m) < 0.4
    if rng.random() < 0.5:
        weights = 10 ** rng.uniform(-2, 1, m or 2) * (rng.random(m or 2) < 0.9)
        weights[0] += not weights.any()
        terms["weights"] = weights / rng.choice([1, m or n * n])
    return terms


def generate(seed: int, *, general: bool = False) -> tuple[mc.Problem, dict[str, str]]:
    """The problem with this seed, and the kinds that it was drawn from. `general` draws `other_terms` too."""
    rng = np.random.default_rng(seed)
    kinds = {"data": DATA, "scale": SCALES, "source": SOURCES, "margins": ("fixed", "percentiles")}
    drawn = {name: str(rng.choice(options)) for name, options in kinds.items()}
    X, y = _data(drawn["data"], rng)
    X = _scaled(drawn["scale"], X, rng)
    source = _source(drawn["source"], X, rng)
    margins = [(1.0, 2.0), (1.0, 2.0), (0.0, 2.0), (2.0, 1.0)][rng.integers(4)]
    if drawn["margins"] == "percentiles" and np.ptp(X, axis=0).any():
        i, j = np.triu_indices(len(X), 1)
        squared = np.sum((X[i] - X[j]) ** 2, axis=1)
        margins = tuple(np.percentile(squared[squared > 0] ** rng.choice([0.5, 1]), [5, 95]))
    lam, terms = 10 ** rng.uniform(-8, 8), other_terms(len(X), max(margins), rng) if general else {}
    return mc.Problem(X, y, source=source, lam=lam, margins=margins, **terms), drawn
