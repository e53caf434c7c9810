"""What k nearest neighbours predict under the true optimum, which is known only to within a radius."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.enclosures.nearest import nearest
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.stability.measuring import measure

TIGHTER_TOLERANCES = (1e-13, 1e-20, 1e-40)
"""Tried in turn while a prediction is open. The last leaves a radius near 1e-20 of ‖M‖."""

BLOCK_ENTRIES = 2**21
"""So many distances are held at a time."""


class Predictions(NamedTuple):
    codes: Indices
    """A vote that is level goes to the lowest class, as in scikit-learn."""
    tied: Mask
    """Where neighbours that cannot be told apart decide the vote. The first rows were then taken."""


@dataclass(frozen=True, eq=False)
class Queries:
    """Rows to classify, each by its `n_neighbors` nearest rows of a sample."""

    X: Floats
    n_neighbors: int

    @staticmethod
    def of(X_test: ArrayLike | None, n_neighbors: int, *, d: int, voters: int) -> Queries:
        """From a caller's arguments, for samples of d columns and at least `voters` rows."""
        k = arguments.whole("n_neighbors", n_neighbors, 1, voters)
        X = np.zeros((0, d)) if X_test is None else arguments.real_array("X_test", X_test)
        if X.shape[1:] != (d,):
            raise InputError(f"X_test has shape {X.shape}. Give rows of {d} value(s), prepared as X was.")
        return Queries(X, k)

    def predict(self, solution: Solution, codes: Indices, **options: Any) -> tuple[Predictions, Solution]:
        """Under the optimum of `solution.problem`, whose rows have these class `codes`.

        That problem is solved more tightly where the radius leaves a vote open, and the solution that was
        used is returned too. `options` go to `solve`.
        """
        found = self._under(solution, codes)
        for tol in TIGHTER_TOLERANCES:
            if not found.tied.any():
                break
            if solution.meets(tol):
                continue
            again, certified = measure.solve_or_widen(
                solution.problem, start=solution, **options | {"tol": tol}
            )
            solution = min(solution, again, key=lambda one: one.exact_gap)
            found = self._under(solution, codes)
            if not certified:
                break
        return found, solution

    def _under(self, solution: Solution, codes: Indices) -> Predictions:
        X = solution.problem.X
        size = max(BLOCK_ENTRIES // len(X), 1)
        blocks = np.split(self.X, range(size, len(self.X), size))
        # The radius of LᵀL, not of M: `nearest` bounds the rounding of M more tightly, entry by entry.
        radius = math.inf if solution.bounds.radius is None else round_up(solution.bounds.radius)
        found = [
            self._vote(*nearest(X, block, solution.M, radius, self.n_neighbors), codes) for block in blocks
        ]
        return Predictions(*map(np.concatenate, zip(*found, strict=True)))

    def _vote(self, sure: Mask, undecided: Mask, codes: Indices) -> Predictions:
        classes, columns = np.unique(codes, return_inverse=True)
        membership = np.eye(len(classes))[columns]
        votes = sure @ membership
        open_votes = undecided @ membership
        seats = self.n_neighbors - sure.sum(axis=1, keepdims=True)
        first_rows = undecided & (undecided.cumsum(axis=1) <= seats)
        winner = (votes + first_rows @ membership).argmax(axis=1, keepdims=True)

        # A rival does best if it takes all the open seats that it can, and the winner as few as it must.
        winner_open = np.take_along_axis(open_votes, winner, axis=1)
        rival_gain = np.minimum(open_votes, seats)
        third_parties = open_votes.sum(axis=1, keepdims=True) - open_votes - winner_open
        winner_gain = (seats - rival_gain - third_parties).clip(0)
        winner_least = np.take_along_axis(votes, winner, axis=1) + winner_gain
        lead = votes + rival_gain - winner_least
        rivals = np.arange(len(classes))
        tied = (((lead > 0) & (rivals != winner)) | ((lead == 0) & (rivals < winner))).any(axis=1)
        return Predictions(classes[winner[:, 0]], tied)
