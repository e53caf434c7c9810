"""Seeded problems of ordinary size, mostly on real data: 60 to 600 rows and 9 to 64 columns."""

from __future__ import annotations

import functools
import warnings
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from benchmarks.generator import other_terms

ROWS, COLUMNS = (60, 600), (9, 64)

BUNDLED = ("wine", "breast_cancer", "digits", "diabetes")
MADE_UP = ("survey", "counts")
PAPERS = ("breast", "amazon", "Caltech10", "dslr", "webcam")
"""The paper's other UCI sets have fewer than nine columns, or are bundled."""


@functools.cache
def _real(name: str, folder: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if name in BUNDLED:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        return X, np.digitize(y, np.percentile(y, [33, 67])) if name == "diabetes" else y
    if name == "breast":
        table = np.genfromtxt(folder / "uci" / "breast-cancer-wisconsin.data", delimiter=",")
        table = table[np.isfinite(table).all(axis=1)]
        return table[:, 1:-1], table[:, -1]
    content = loadmat(folder / "office-caltech" / f"{name}_SURF_L10.mat")
    return content["fts"].astype(float), content["labels"].ravel()


def _data(name: str, folder: Path | None, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    n, d = (int(rng.integers(low, high + 1)) for low, high in (ROWS, COLUMNS))
    if name in MADE_UP:
        y = rng.integers(rng.integers(2, 7), size=n)
        traits = rng.normal(size=(n, 3)) + rng.normal(size=(6, 3))[y]
        latent = traits @ rng.normal(size=(3, d)) / 2 + rng.normal(size=(n, d)) * 0.7
        if name == "survey":
            return (latent + 3).round().clip(1, 5), y
        return rng.poisson(np.exp(latent / 2 + rng.uniform(-3, 4, d))).astype(float), y
    X, y = _real(name, folder)
    rows = rng.permutation(len(X))[:n]
    X, y = X[rows], y[rows]
    if X.shape[1] > COLUMNS[1]:
        by_pca = rng.random() < 0.5
        X = (
            PCA(min(d, len(X) - 1), svd_solver="full").fit_transform(X)
            if by_pca
            else X[:, rng.permutation(800)[:d]]
        )
    return X, y


def generate(
    seed: int, folder: Path | None = None, *, general: bool = False
) -> tuple[mc.Problem, dict[str, object]]:
    """The problem with this seed, and what it was drawn from. `folder` has the paper's data."""
    rng = np.random.default_rng([2, seed])
    kinds = {
        "data": BUNDLED + MADE_UP + (PAPERS if folder else ()),
        "scale": ("raw", "standardised"),
        "source": ("identity", "zero", "mahalanobis"),
        "beta": (1.0, "auto"),
    }
    drawn = {name: options[rng.integers(len(options))] for name, options in kinds.items()}
    X, y = _data(drawn["data"], folder, rng)
    X, drawn["factor"] = scale(X) if drawn["scale"] == "standardised" else X, 10 ** rng.uniform(-6, 2)
    with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
        problem = mc.from_rules(X, y, source=drawn["source"], beta=drawn["beta"])
        if general:
            terms = other_terms(len(X), problem.margins[1], rng)
            problem = mc.from_rules(X, y, source=drawn["source"], beta=drawn["beta"], **terms)
    return problem.with_changes(lam=problem.lam * drawn["factor"]), drawn
