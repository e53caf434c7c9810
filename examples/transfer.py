"""Carry a metric from clean digits to badly lit ones, of which only three in each class are labelled.

Run:  python examples/transfer.py [FOLDER]      It writes transfer.png and sources.png there.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.preprocessing import FunctionTransformer

import mhtl_cvx as mc
from mhtl_cvx.report.sources import describe, plot, plot_points
from mhtl_cvx.report.symbols import spell_out_symbols
from mhtl_cvx.sources import compare_sources

DIGITS = (1, 3, 8, 9)
"""Four that are easily confused, and few enough to tell apart in a picture."""

LABELLED = 3 * len(DIGITS)


def domains() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Source rows and labels, then target rows and labels: other images, lit unevenly from one side."""
    digits = load_digits()
    kept = np.isin(digits.target, DIGITS)
    images, labels = digits.images[kept] / 16, digits.target[kept]
    source = images[::2].reshape(-1, 64)
    slopes = np.random.default_rng(0).uniform(-1, 1, size=(len(images[1::2]), 1, 1))
    target = (images[1::2] + slopes * np.linspace(-0.5, 0.5, 8)).reshape(-1, 64)
    pca = PCA(20, svd_solver="full").fit(np.vstack([source, target]))
    return pca.transform(source), labels[::2], pca.transform(target), labels[1::2]


def main(folder: Path, *, draws: int = 20) -> dict[str, float]:
    X_source, y_source, X, y = domains()
    source = NeighborhoodComponentsAnalysis(random_state=0).fit(X_source, y_source)

    scores: dict[str, list[float]] = {}
    for train, test in StratifiedShuffleSplit(draws, train_size=LABELLED, random_state=0).split(X, y):
        metrics = {
            "Euclidean": FunctionTransformer(),
            "no source": mc.MHTL(source="zero").fit(X[train], y[train]),
            "source alone": source,
            "transferred": mc.MHTL(source=source).fit(X[train], y[train]),
        }
        for name, metric in metrics.items():
            nearest = KNeighborsClassifier(1).fit(metric.transform(X[train]), y[train])
            scores.setdefault(name, []).append(100 * nearest.score(metric.transform(X[test]), y[test]))
    print(f"1-NN accuracy on the target, over {draws} draws of {LABELLED} labels:")
    for name, values in scores.items():
        print(f"  {name:<13}{np.mean(values):5.1f} ± {np.std(values):.1f}")

    # The rest shows the last draw.
    views = {
        f"{title}: 1-NN {scores[name][-1]:.0f}%": metrics[name].transform(X[test])
        for title, name in [("Before", "Euclidean"), ("After", "transferred")]
    }
    plot_points(views, y[test], path=folder / "transfer.png")
    candidates = {"identity": "identity", "NCA on clean digits": source}
    comparison = compare_sources(X[train], y[train], candidates, shared=True)
    plot(comparison, path=folder / "sources.png")
    print(f"\n{describe(comparison)}\n\nThe pictures are transfer.png and sources.png in {folder.resolve()}.")
    return {name: float(np.mean(values)) for name, values in scores.items()}


if __name__ == "__main__":
    spell_out_symbols()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="where the pictures go")
    destination = parser.parse_args().folder
    if not destination.is_dir():
        parser.error(f"{destination} is not a folder. Make it first.")
    main(destination)
