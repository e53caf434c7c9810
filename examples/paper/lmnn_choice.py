"""Does it matter which optimum of LMNN the tables use? Every split is run again with two other choices."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

if not __package__:  # Run as a file, not with -m.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import mhtl_cvx as mc
from examples.paper import table1, table2
from examples.paper.datasets import Split
from examples.paper.experiment import accuracy, solution_of
from examples.paper.summary import markdown
from mhtl_cvx.report.symbols import spell_out_symbols

TIE_BREAK = 1e-7
"""The share of F* that λ‖M‖² is given, so that it chooses among the optima and hardly moves them."""

TIGHT = 1e-12
"""The tolerance with that penalty. It must be far below TIE_BREAK, or the solver could ignore the choice."""

CHOICES = ("least norm", "rows reversed")

HEADER = ("Data", "Choice", "M, largest", "Accuracy, mean", "Accuracy, largest")


@dataclass(frozen=True)
class Change:
    """From the tables' M to another: their distance over its norm, and the gain in points of accuracy."""

    distance: float
    gain: float
    gain_as_source: float


def least_norm(solution: mc.Solution) -> mc.Solution:
    """Nearly the optimum of least Frobenius norm. It gives no weight to a direction that no term sees."""
    lam = TIE_BREAK * solution.upper / np.sum(solution.M**2)
    zero = np.zeros_like(solution.M)
    return mc.solve(solution.problem.with_changes(penalty="squared", source=zero, lam=lam), tol=TIGHT)


def changes(split: Split) -> dict[str, Change]:
    """Reversing the rows makes the last row win a tie between neighbours, and so can change the targets."""
    X, y = split.source.X, split.source.y
    used = mc.LMNN().fit(X, y).solution_
    others = least_norm(used), mc.LMNN().fit(X[::-1], y[::-1]).solution_
    before = _accuracies(split, used)
    return {
        choice: Change(
            float(np.linalg.norm(other.M - used.M) / np.linalg.norm(used.M)),
            *(_accuracies(split, other) - before),
        )
        for choice, other in zip(CHOICES, others, strict=True)
    }


def _accuracies(split: Split, lmnn: mc.Solution) -> np.ndarray:
    """Of the metric as it is, and of the method with it as the source."""
    transferred = solution_of(mc.MHTL(source=lmnn), split.train)
    return np.array([accuracy(split.train, split.test, L=solution.L) for solution in (lmnn, transferred)])


def spans_every_direction(split: Split) -> bool:
    X = split.source.X
    return bool(np.linalg.matrix_rank(X - X[0]) == X.shape[1])


def lines(name: str, splits: Sequence[Split], *, as_source: bool) -> list[list[str]]:
    """A line of `HEADER` for each choice, and with `as_source` one more for the method with that source."""
    measured = []
    for number, split in enumerate(splits, 1):
        print(f"{name}: {number} of {len(splits)}", file=sys.stderr, flush=True)
        measured.append(changes(split))
    found = []
    for choice in CHOICES:
        distance = max(one[choice].distance for one in measured)
        gains = {name: [one[choice].gain for one in measured]}
        if as_source:
            gains[f"{name}, as the source"] = [one[choice].gain_as_source for one in measured]
        found += [
            [row, choice, f"{distance:.1e}", f"{np.mean(values):+.2f}", f"{max(values, key=abs):+.2f}"]
            for row, values in gains.items()
        ]
    return found


def main(argv: Sequence[str] | None = None) -> int:
    spell_out_symbols()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the data, as for the two tables")
    folder = parser.parse_args(argv).folder
    uci, office = table1.TABLE, table2.TABLE
    try:
        sets = {row: [uci.split(folder, row, run) for run in range(uci.runs)] for row in uci.rows}
        tasks = [office.split(folder, row, run) for row in office.rows for run in range(office.runs)]
    except mc.InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    with threadpool_limits(1):
        found = [line for name, splits in sets.items() for line in lines(name, splits, as_source=False)]
        found += lines("Office-Caltech", tasks, as_source=True)
    print(markdown("The change from the tables' LMNN, over the splits", HEADER, found))
    spanning = [spans_every_direction(split) for splits in (*sets.values(), tasks) for split in splits]
    print(f"\nThe training rows span every direction in {sum(spanning)} of {len(spanning)} splits.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
