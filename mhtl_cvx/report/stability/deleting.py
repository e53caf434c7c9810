"""The report of leaving out each example: its true influence, the accuracy, and the predictions changed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.solution import distance_to_optimum
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.stability import examples, metric, parameters, predictions
from mhtl_cvx.report.stability.parts import (
    COUNTING,
    EXAMPLES,
    HIGH,
    LOW,
    METRIC,
    PREDICTIONS,
    Lesson,
    Note,
    Part,
    Report,
    Section,
    Table,
    ends,
    of_its_size,
    percent,
    sentences,
)
from mhtl_cvx.report.summary import counted
from mhtl_cvx.solver import threads
from mhtl_cvx.stability import LeaveOneOut
from mhtl_cvx.stability.findings import INFLUENTIAL
from mhtl_cvx.stability.measuring.records import Rows
from mhtl_cvx.stability.summaries.examples import example

if TYPE_CHECKING:
    from mhtl_cvx.data import Dataset


@dataclass(frozen=True, eq=False)
class Deletions:
    """`left` is about the rows `sample` of `pool`, whose rows and columns `dataset` names."""

    left: LeaveOneOut
    pool: Problem
    sample: Rows
    dataset: Dataset | None
    origins: dict[str, str]
    seed: int

    @cached
    def size(self) -> Span:
        """‖M*‖_F."""
        with threads.alone():
            return distance_to_optimum(self.left.solution, 0 * self.pool.source)

    @cached
    def from_source(self) -> Span:
        """‖M* − M_S‖_F."""
        with threads.alone():
            return distance_to_optimum(self.left.solution, self.pool.source)

    @property
    def change(self) -> Span:
        """Around the largest change by one deletion."""
        low, high = self.left.distances.max(axis=0).tolist()
        return low, high

    def to_dict(self) -> dict[str, Any]:
        """The object that `mhtl-cvx stability --design leave-one-out --json` prints."""
        pool = self.pool
        return {
            **self.left.to_dict(),
            "sample": self.sample,
            "change": self.change,
            "size": self.size,
            "from_source": self.from_source,
            "pool": {"rows": pool.n, "d": pool.d, "classes": len(pool.classes)},
            "lam": pool.lam,
            "beta": pool.beta,
            "margins": pool.margins,
            "origins": self.origins,
            "seed": self.seed,
        }


def report(run: Deletions) -> Report:
    left = run.left
    missed = f", {left.uncertified:,} short of the tolerance" * (left.uncertified > 0)
    work = f"T was solved without each of its examples: {counted(left.solves, 'solve')}{missed}."
    return Report(
        lessons=[_metric_lesson(run), _prediction_lesson(left)],
        sections=[
            _metric(run),
            _predictions(left),
            _examples(run),
            parameters.section(run.pool, run.origins, [run.pool.lam], work),
        ],
        appendix=[_each_example(run), *_each_test_row(left)],
    )


def _metric_lesson(run: Deletions) -> Lesson:
    low, high = run.change
    words = (
        f"Deleting one of {len(run.sample):,} examples moves the metric by at most {rounded(high, digits=3)}"
        f"{of_its_size(high, run.size)}."
    )
    if low > high / 2:
        most = example(run.pool, run.sample[run.left.order[0]], run.dataset)
        words += f" The largest change found is that of {most.name}."
    elif low == 0 < high:
        words += " No change can be told from 0."
    elif high > 0:
        words += " The error bars of the solves are wide, so the change may be well below this bound."
    return Lesson(METRIC, words)


def _prediction_lesson(left: LeaveOneOut) -> Lesson:
    words = (
        f"The leave-one-out accuracy of {left.n_neighbors}-NN is {left.accuracy:.1%}: "
        f"{left.correct.sum():,} of {len(left.correct):,} examples."
    )
    ties = predictions.on_ties(int(left.tied.sum() + np.count_nonzero(left.test_ties)))
    if not len(left.flips):
        hint = "To count the predictions that a deletion changes, give --test FILE."
        return Lesson(PREDICTIONS, sentences(words, ties, hint))
    tested = counted(len(left.flips), "test row")
    if left.flips.any():
        changed = (
            f"For {np.count_nonzero(left.flips):,} of {tested}, some deletion changes the prediction. No "
            f"deletion changes more than {left.flips_by_example.max():,}."
        )
    else:
        changed = f"No deletion changes a prediction for the {tested}."
    return Lesson(PREDICTIONS, sentences(words, changed, ties))


def _metric(run: Deletions) -> Section:
    # The middle one of the low ends and that of the high ends enclose the middle change.
    low, high = np.sort(run.left.distances, axis=0)[len(run.sample) // 2].tolist()
    rows = [
        list(metric.HEADER),
        *metric.size_rows(run.size, run.from_source),
        ["Largest change, one deleted", *ends(run.change), percent(run.change[1], run.size)],
        ["Median change, one deleted", *ends((low, high)), percent(high, run.size)],
    ]
    words = (
        "Each change is proven, in the Frobenius norm. It is the distance from M* to the optimum of the "
        "other rows, as a problem of their own. The paper's theorems are about replacing an example, so "
        "this design checks none: the design worst does."
    )
    return Section(METRIC, [words, Table("metric", rows)])


def _predictions(left: LeaveOneOut) -> Section:
    words = (
        "Each example is classified by the others, under the metric learned without it. The preparation of "
        "the data, the source, λ and the margins stay those of the whole pool."
    )
    _, copies = np.unique(left.solution.problem.X, axis=0, return_counts=True)
    if repeated := int(copies[copies > 1].sum()):
        words += f" {repeated:,} examples have a copy in T, which stays their nearest neighbour."
    counts = [
        ("Examples", len(left.correct)),
        ("Examples classified correctly", left.correct.sum()),
        ("Examples whose prediction rests on a tie", left.tied.sum()),
    ]
    if len(left.flips):
        words += " A deletion can change a test row's prediction through the metric, or as a lost neighbour."
        counts += [
            ("Test rows", len(left.flips)),
            ("Test rows that some deletion changes", np.count_nonzero(left.flips)),
            ("The most that one deletion changes", left.flips_by_example.max()),
            ("Test rows whose prediction ever rests on a tie", np.count_nonzero(left.test_ties)),
        ]
    rows = [["Rows", "Count"], *([name, str(count)] for name, count in counts)]
    parts: list[Part] = [words, Table("predictions", rows)]
    if left.tied.any() or left.test_ties.any():
        parts.append(Note(predictions.TIES))
    return Section(PREDICTIONS, parts)


def _examples(run: Deletions) -> Section:
    left = run.left

    def cells(place: int) -> list[str]:
        return examples.cells(example(run.pool, run.sample[place], run.dataset), run.pool.d)

    moving = [[*ends(left.distances[place]), *cells(place)] for place in left.order[:INFLUENTIAL]]
    parts: list[Part] = [
        "Deleting one of these examples moves the metric most:",
        Table("influential", [[LOW, HIGH, *examples.HEADER], *moving], has_users_text=True),
    ]
    flips = left.flips_by_example
    most_flips = np.argsort(-flips, kind="stable")[:INFLUENTIAL]
    if flipping := [[str(flips[place]), *cells(place)] for place in most_flips if flips[place]]:
        parts += [
            "Deleting one of these changes the most predictions:",
            Table("decisive", [["Test rows", *examples.HEADER], *flipping], has_users_text=True),
        ]
    return Section(EXAMPLES, [*parts, Note(COUNTING)])


def _each_example(run: Deletions) -> Table:
    left = run.left
    rows = [["Place in T", "Row", LOW, HIGH, "Label", "Predicted", "Correct", "Tied", "Test rows changed"]]
    for place, row in enumerate(run.sample):
        labels = [str(run.pool.y[row]), str(left.predictions[place])]
        counts = [str(int(one[place])) for one in (left.correct, left.tied, left.flips_by_example)]
        rows.append([str(place + 1), str(row + 1), *ends(left.distances[place]), *labels, *counts])
    return Table("influence", rows if len(left.flips) else [row[:-1] for row in rows], has_users_text=True)


def _each_test_row(left: LeaveOneOut) -> list[Table]:
    counts = enumerate(zip(left.flips, left.test_ties, strict=True), start=1)
    rows = [[str(row), str(flips), str(ties)] for row, (flips, ties) in counts]
    return [Table("test-rows", [["Test row", "Changes", "Ties"], *rows])] if rows else []
