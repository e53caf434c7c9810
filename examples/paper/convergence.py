"""How far metric-learn's ITML and LMNN get, beside L-BFGS on the same losses.

This is why the tables minimise most of them by L-BFGS. It runs the first split of Wine and of A->C.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

if not __package__:  # Run as a file, not with -m.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from examples.paper import command, datasets, itml, lmnn, table1
from examples.paper.experiment import accuracy
from examples.paper.summary import markdown
from mhtl_cvx import InputError

HEADER = ("", "fit", "loss", "accuracy", "CPU seconds")


def measure(name: str, split: datasets.Split) -> list[list[str]]:
    """A line of `HEADER` for each way to fit each of the two metrics."""
    from metric_learn import LMNN, ITML_Supervised

    X, y = split.source.X, split.source.y
    losses = {"ITML": itml.Pairs.of(X, y, 0).loss, "LMNN": lmnn.Triplets.of(X, y).loss}
    fits: dict[tuple[str, str], Callable[[], np.ndarray]] = {
        ("ITML", "metric-learn"): lambda: ITML_Supervised(random_state=0).fit(X, y).components_,
        ("ITML", "L-BFGS"): lambda: itml.fit_by_lbfgs(X, y, 0)[0],
        ("LMNN", "metric-learn, 100 steps"): lambda: LMNN(max_iter=100).fit(X, y).components_,
        ("LMNN", "metric-learn"): lambda: LMNN().fit(X, y).components_,
        ("LMNN", "L-BFGS"): lambda: lmnn.fit_by_lbfgs(X, y)[0],
    }
    lines = []
    for (metric, way), fit in fits.items():
        print(f"{name}: {metric}, {way}", file=sys.stderr, flush=True)
        start = time.process_time()
        L = fit()
        seconds = time.process_time() - start
        figures = losses[metric](L)[0], accuracy(split.train, split.test, L=L), seconds
        lines.append([name, f"{metric}, {way}", *(f"{figure:.2f}" for figure in figures)])
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the data, as for the two tables")
    folder = parser.parse_args().folder
    try:
        splits = {
            "Wine": table1.read_split(folder, "Wine", 0),
            "A->C": datasets.office_split(folder, "A->C", 0),
        }
        command.require_metric_learn()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    warnings.filterwarnings("ignore", itml.HARMLESS_WARNINGS)
    lines = [line for name, split in splits.items() for line in measure(name, split)]
    print(markdown("metric-learn with its defaults, and L-BFGS", HEADER, lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
