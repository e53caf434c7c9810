"""Looking for two replacements that move the optimum far, among those that do so alone.

It is a search, and gives only the low end of an interval. To close that would take a solve for nearly every
pair of replacements.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.one_solve import Moves
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.designs.experiment import Context, Experiment
from mhtl_cvx.stability.measuring.records import Batch, Rows, Trial
from mhtl_cvx.stability.plan import Setting

PLACES = 12
ROWS_A_PLACE = 4
"""The single replacements with the largest bounds: so many places, and so many rows in each."""

SOLVED_SINGLES = 8
"""Besides those, so many of the solved ones, which have the largest changes."""

TRIES = 8
"""So many pairs are solved by each of the two rankings."""

MOST_ENTRIES = 2**24
"""The moves of the single replacements are held at once, in at most so many numbers."""

Single = tuple[int, int]
"""A place, and the row of the pool that is put there."""


@dataclass(frozen=True)
class TwoReplacements:
    """A chunk of one solve."""

    name: str
    places: Rows
    rows: Rows


def solve_two(
    context: Context, setting: Setting, base: Solution, chunk: TwoReplacements
) -> tuple[str, Batch]:
    with threads.alone():
        experiment = Experiment(context, setting)
        experiment.try_replacing(base, chunk.places, chunk.rows)
        return chunk.name, experiment.batch()


def promising(
    moves: Moves, bounds: Floats, rows: Indices, trials: Iterable[Trial], d: int
) -> list[TwoReplacements]:
    """The pairs to solve. `bounds` has a row for every place, and a column for each of `rows`.

    With a large λ, the two moves that one solve predicts nearly add up. With a small one they say little, and
    the changes that were solved are the better guide. So pairs are ranked in both ways.
    """
    by_size = sorted(trials, key=lambda trial: -trial.shift[0])[:SOLVED_SINGLES]
    solved = {(trial.places[0], trial.rows[0]): trial.shift[0] for trial in by_size}
    singles = list(dict.fromkeys([*solved, *_largest_bounds(bounds, rows)]))[: MOST_ENTRIES // d**2]
    centres = np.array([moves.ball(*single)[0].ravel() for single in singles])
    with np.errstate(all="ignore"):
        centres = np.nan_to_num(centres / np.abs(centres).max())
    products = centres @ centres.T
    sizes = products.diagonal()[:, None] + products.diagonal() + 2 * products
    index = {single: k for k, single in enumerate(singles)}

    predicted = sorted(_in_two_places(singles), key=lambda pair: -sizes[index[pair[0]], index[pair[1]]])
    added = sorted(_in_two_places(list(solved)), key=lambda pair: -solved[pair[0]] - solved[pair[1]])
    # The row that does most alone often does more still if it comes twice.
    doubled = [(first, (second[0], first[1])) for first, second in added[:TRIES]]
    chosen = dict.fromkeys(tuple(sorted(pair)) for pair in [*predicted[:TRIES], *added[:TRIES], *doubled])
    return [
        TwoReplacements(f"000-two-{i}-{j}-{row_i}-{row_j}", (i, j), (row_i, row_j))
        for (i, row_i), (j, row_j) in chosen
    ]


def _largest_bounds(bounds: Floats, rows: Indices) -> Iterator[Single]:
    for place in np.argsort(-bounds.max(axis=1), kind="stable")[:PLACES].tolist():
        for column in np.argsort(-bounds[place], kind="stable")[:ROWS_A_PLACE]:
            yield place, int(rows[column])


def _in_two_places(singles: Sequence[Single]) -> list[tuple[Single, Single]]:
    return [(first, second) for first, second in itertools.combinations(singles, 2) if first[0] != second[0]]
