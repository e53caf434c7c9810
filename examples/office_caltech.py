"""Learn a metric on one Office-Caltech domain, and carry it to another that has three labels a class.

Run:  python examples/office_caltech.py FOLDER [--tasks 'A->W' ...] [--splits 3]

Each split is run on all 800 columns, and again after PCA to 20. Every solve is certified.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

if not __package__:  # Run as a file, not with -m.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

import mhtl_cvx as mc
from examples.paper import datasets
from mhtl_cvx.report.symbols import spell_out_symbols

METRICS = ("Euclidean", "source alone", "target alone", "transferred")


def accuracies(split: datasets.Split) -> list[float]:
    """For each of `METRICS`, the per cent of test rows that 1-NN on the target's labelled rows gets right."""
    train, test = split.train, split.test
    source = mc.MHTL(source="identity").fit(split.source.X, split.source.y)
    target = mc.MHTL(source="identity").fit(train.X, train.y)
    transferred = mc.MHTL(source=source).fit(train.X, train.y)
    scores = []
    for metric in (FunctionTransformer(), source, target, transferred):
        nearest = KNeighborsClassifier(1).fit(metric.transform(train.X), train.y)
        scores.append(100 * nearest.score(metric.transform(test.X), test.y))
    return scores


def main(folder: Path, tasks: list[str], splits: int) -> None:
    for task in tasks:
        for title, dimensions in (("800 columns", None), ("PCA to 20", 20)):
            runs = (datasets.office_split(folder, task, run, dimensions) for run in range(splits))
            means = np.mean([accuracies(split) for split in runs], axis=0)
            cells = (f"{name} {mean:4.1f}" for name, mean in zip(METRICS, means, strict=True))
            print(task, f"{title:<11}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    spell_out_symbols()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], epilog=datasets.OFFICE_ORIGIN)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it holds office-caltech/")
    parser.add_argument(
        "--tasks", nargs="+", choices=datasets.TASKS, default=["A->W", "C->A", "W->D", "D->C"]
    )
    parser.add_argument("--splits", type=int, choices=range(1, 21), default=3, metavar="1..20")
    try:
        main(**vars(parser.parse_args()))
    except mc.MhtlError as error:
        sys.exit(f"error: {error}")
