"""Cross-validation of λ and the spread, and the time limit. Exits with 1 if a target is missed.

Run:  python -m benchmarks.tuning --data FOLDER [SECTION ...]

FOLDER has the paper's data, and the sentence embeddings in clinc/.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from benchmarks.measuring import Row, gaussian_classes, peak_gib, timed, unit_seconds
from examples import embeddings
from examples.paper import datasets, experiment
from mhtl_cvx.certificate.witness import Witness

LABELS = 5
DRAWS = 3
UCI_SPLITS = 10
"""As in the paper's Table 1."""

MOST_UNITS = 120
LEAST_GAIN = 2.0
LARGEST_LOSS = 0.5

TIME_LIMIT = 2.0
PROOF_NOISE = 1.3
"""Two timings of one proof differ by up to this factor. Two proofs would show as 2."""

REPEATS = 3
"""The least of so many timings counts."""

START_SECONDS = 2.0
"""For Python to start, and for the one proof on 200 × 64."""


def speed_rows(folder: Path) -> Iterator[Row]:
    """75 × 384 from each of four domains, with a source that was learned on the other four."""
    data = embeddings.read(folder / "clinc")
    names = np.unique(data.domain).tolist()
    known, _ = data.of(names[:4]).split(embeddings.SOURCE_LABELS, draw=0)
    source = mc.MHTL().fit(known.X, known.y)
    for spreads in None, embeddings.SPREADS:
        for name in names[4:]:
            train, _ = data.of([name]).split(LABELS, draw=0)
            unit = unit_seconds()
            began = time.process_time()
            mc.MHTLCV(source=source, spreads=spreads).fit(train.X, train.y)
            units = (time.process_time() - began) / unit
            figure = f"{units:.0f} units, {peak_gib():.2f} GiB"
            yield f"{name}, spreads={spreads}", figure, f"≤ {MOST_UNITS}", units <= MOST_UNITS


def embedding_rows(folder: Path) -> Iterator[Row]:
    """Five labels a class and the identity source, in every domain."""
    data = embeddings.read(folder / "clinc")
    scores = []
    for name in np.unique(data.domain):
        for draw in range(DRAWS):
            train, test = data.of([name]).split(LABELS, draw)
            metrics = [
                model.fit(train.X, train.y) for model in (mc.MHTL(), mc.MHTLCV(spreads=embeddings.SPREADS))
            ]
            lda = 100 * embeddings.shrinkage_lda().fit(train.X, train.y).score(test.X, test.y)
            scores.append([*(embeddings.accuracy(metric, "knn", train, test) for metric in metrics), lda])
    default, tuned, lda = np.mean(scores, axis=0)
    yield "embeddings, MHTLCV with spreads", f"{tuned:.2f}%", "", None
    yield "  MHTL()", f"{default:.2f}%", f"{LEAST_GAIN} points lower", tuned >= default + LEAST_GAIN
    yield "  shrinkage LDA", f"{lda:.2f}%", "no higher", tuned >= lda


def _with_and_without_spreads(split: datasets.Split) -> list[float]:
    models = mc.MHTLCV(spreads=embeddings.SPREADS), mc.MHTLCV()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"β\* = 0", mc.MhtlWarning)
        factors = [model.fit(split.train.X, split.train.y).components_ for model in models]
    return [experiment.accuracy(split.train, split.test, L=L) for L in factors]


def paper_rows(folder: Path) -> Iterator[Row]:
    """The splits of the paper's two tables, with the identity source."""
    tables = {
        "Table 1": {
            name: [datasets.uci_split(datasets.read_uci(folder, name), run) for run in range(UCI_SPLITS)]
            for name in datasets.UCI
        },
        "Table 2": {
            task: [datasets.office_split(folder, task, run) for run in range(DRAWS)]
            for task in datasets.TASKS
        },
    }
    for title, table in tables.items():
        means = []
        for name, splits in table.items():
            means.append(np.mean([_with_and_without_spreads(split) for split in splits], axis=0))
            yield f"  {name}", "{:.2f}% with spreads, {:.2f}% without".format(*means[-1]), "", None
        tuned, plain = np.mean(means, axis=0)
        figure = f"{tuned:.2f}% with spreads, {plain:.2f}% without"
        yield f"the data of {title}", figure, f"at most {LARGEST_LOSS} lower", tuned >= plain - LARGEST_LOSS


def _proof_seconds(problem: mc.Problem, witness: Witness) -> float:
    began = time.process_time()
    mc.Solution.prove(problem, witness)
    return time.process_time() - began


def limit_rows() -> Iterator[Row]:
    problem = mc.from_rules(*gaussian_classes(1500, 10), loss="logistic")
    witness = mc.solve(problem).witness
    for limit in TIME_LIMIT / 4, TIME_LIMIT:
        runs = [
            (_proof_seconds(problem, witness), timed(problem, time_limit=limit)[1]) for _ in range(REPEATS)
        ]
        proof, seconds = np.min(runs, axis=0)
        figure = f"{seconds:.1f} s, where one proof takes {proof:.1f} s"
        met = seconds <= limit + PROOF_NOISE * proof
        yield f"logistic, 1,500 × 10, limit {limit:g} s", figure, "the limit and one proof", met

    command = f"solve digits --subsample 200 --lam cv --time-limit {TIME_LIMIT:g}"
    began = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-m", "mhtl_cvx", *command.split()], capture_output=True)
    seconds = sum(os.times()[2:4]) - began
    met = b"optimum" in done.stdout and seconds <= TIME_LIMIT + START_SECONDS
    yield command, f"{seconds:.1f} s", "the limit and one proof", met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    sections = {
        "speed": lambda: speed_rows(options.data),
        "embeddings": lambda: embedding_rows(options.data),
        "paper": lambda: paper_rows(options.data),
        "limit": limit_rows,
    }
    parser.add_argument("sections", nargs="*", help=f"out of {', '.join(sections)}; by default all")
    parser.add_argument("--data", type=Path, required=True, help="the paper's data, and the embeddings")
    options = parser.parse_args()
    if not set(options.sections) <= set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    missed = False
    with threadpool_limits(1):
        for section in options.sections or sections:
            for name, figure, target, met in sections[section]():
                verdict = "" if met is None else f"  [{'met' if met else 'MISSED'}: {target}]"
                print(f"{name + ':':<44} {figure}{verdict}", flush=True)
                missed |= met is not None and not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
