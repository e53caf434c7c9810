"""Learn a metric on some domains of sentence embeddings, and adapt it to the others with a few labels.

Run:  python examples/embeddings.py FOLDER [--labels 3 5 10] [--draws 3] [--sources DOMAIN ...]

FOLDER holds one NPZ file with X (an embedding in each row), y (its class) and domain. docs/transfer.md says
how to make one. Every metric that is learned here is certified.
"""

from __future__ import annotations

import argparse
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer

import mhtl_cvx as mc
from mhtl_cvx.estimator.classifiers import Classifier
from mhtl_cvx.report.symbols import spell_out_symbols

SPREADS = (1, 4, 16)

SOURCE_LABELS = 10
"""The source learns from so many rows of each class of its domains."""

TARGETS = 2
"""For the triplets: with three labels a class, a row has only two others of its class."""

LOGISTIC_C = 100
"""Rows of unit length are so short that scikit-learn's default of 1 would shrink the weights too far."""

CLASSIFIERS = {"knn": "1-NN", "centroid": "centroid"}


class Sentences(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    domain: np.ndarray

    def take(self, rows: np.ndarray) -> Sentences:
        return Sentences(self.X[rows], self.y[rows], self.domain[rows])

    def of(self, domains: list[str]) -> Sentences:
        return self.take(np.isin(self.domain, domains))

    def split(self, labels: int, draw: int) -> tuple[Sentences, Sentences]:
        """So many random rows of each class to learn from, and the rest to test. The draw is the seed."""
        rng = np.random.default_rng(draw)
        is_labelled = np.zeros(len(self.y), dtype=bool)
        for label in np.unique(self.y):
            is_labelled[rng.permutation(np.flatnonzero(self.y == label))[:labels]] = True
        return self.take(is_labelled), self.take(~is_labelled)


def read(folder: Path) -> Sentences:
    """The folder's one NPZ file."""
    paths = sorted(folder.glob("*.npz"))
    if len(paths) != 1:
        raise mc.InputError(
            f"{folder} holds {len(paths)} NPZ files. Give a folder with one, of X, y and domain."
        )
    try:
        with np.load(paths[0]) as content:
            data = Sentences(content["X"].astype(float), content["y"], content["domain"].astype(str))
    except (KeyError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise mc.InputError(
            f"cannot read {paths[0]}: {error}. Save X, y and domain with np.savez."
        ) from error
    if data.X.ndim != 2 or not data.y.shape == data.domain.shape == data.X.shape[:1]:
        raise mc.InputError(f"{paths[0]} needs a y and a domain for each row of X. Save them so.")
    return data


def accuracy(metric: Any, classifier: str, train: Sentences, test: Sentences) -> float:
    """The per cent of test rows that the classifier gets right, in the space of the fitted `metric`."""
    return 100 * Classifier(classifier).accuracy(
        metric.transform(train.X), train.y, metric.transform(test.X), test.y
    )


def shrinkage_lda() -> LinearDiscriminantAnalysis:
    """With the shrinkage of Ledoit and Wolf."""
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")


def accuracies(source: mc.MHTL, train: Sentences, test: Sentences) -> Iterator[tuple[str, float]]:
    """Each method's name, and its accuracy in per cent."""
    metrics = {
        "Euclidean": FunctionTransformer(),
        "source alone": source,
        "defaults": mc.MHTL(source=source).fit(train.X, train.y),
        "tuned": mc.MHTLCV(source=source, spreads=SPREADS).fit(train.X, train.y),
        "triplets": mc.MHTL(source=source, targets=TARGETS).fit(train.X, train.y),
    }
    for classifier, title in CLASSIFIERS.items():
        for name, metric in metrics.items():
            yield f"{name}, {title}", accuracy(metric, classifier, train, test)
    others = {"shrinkage LDA": shrinkage_lda(), "logistic regression": LogisticRegression(C=LOGISTIC_C)}
    for name, model in others.items():
        yield name, 100 * model.fit(train.X, train.y).score(test.X, test.y)


def _domains(data: Sentences, sources: list[str] | None) -> tuple[list[str], list[str]]:
    """Those of the source, by default the first half, and the others."""
    names = np.unique(data.domain).tolist()
    sources = names[: len(names) // 2] if sources is None else sources
    if not sources or not set(sources) < set(names):
        raise mc.InputError(f"--sources must name some, but not all, of the domains: {', '.join(names)}.")
    return sources, [name for name in names if name not in sources]


def main(folder: Path, labels: list[int], draws: int, sources: list[str] | None) -> None:
    data = read(folder)
    sources, targets = _domains(data, sources)
    smallest_class = np.unique(data.of(targets).y, return_counts=True)[1].min()
    if draws < 1 or not TARGETS < min(labels) <= max(labels) < smallest_class:
        raise mc.InputError(
            f"Give --draws of 1 or more, and --labels from {TARGETS + 1} to {smallest_class - 1}."
        )
    known, _ = data.of(sources).split(SOURCE_LABELS, draw=0)
    print(f"source: {len(known.y)} rows of {', '.join(sources)}", flush=True)
    source = mc.MHTL().fit(known.X, known.y)
    for count in labels:
        runs = [
            dict(accuracies(source, *data.of([domain]).split(count, draw)))
            for domain in targets
            for draw in range(draws)
        ]
        print(
            f"\n{count} labels a class: per cent right, over {draws} draw(s) of each of {', '.join(targets)}"
        )
        for name in runs[0]:
            scores = [run[name] for run in runs]
            print(f"  {name:<24}{np.mean(scores):5.1f}  ({min(scores):.1f} to {max(scores):.1f})", flush=True)


if __name__ == "__main__":
    spell_out_symbols()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it holds one NPZ file: X, y and domain")
    parser.add_argument("--labels", type=int, nargs="+", default=[3, 5, 10], help="how many rows a class")
    parser.add_argument("--draws", type=int, default=3, help="of the labelled rows, in each domain")
    parser.add_argument("--sources", nargs="+", metavar="DOMAIN", help="by default the first half")
    try:
        main(**vars(parser.parse_args()))
    except mc.MhtlError as error:
        sys.exit(f"error: {error}")
