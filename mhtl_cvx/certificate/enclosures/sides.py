"""Each pair's distance at a witness, and its side of the margin at the optimum.

r_p(M*) is within radius · ‖d_p‖² of r_p(M), by Cauchy–Schwarz. Floating point compares that *reach* with
|r_p(M)| where its proven error allows, and integers do the rest. M is the witness's LᵀL, exactly.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW
from mhtl_cvx.certificate.signs import Signs
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.problem.terms.blocks import Block

ACCURACY = 2.0**-30
"""A distance or a residual whose relative error could be larger than this is worked out exactly."""


class Placed(NamedTuple):
    """Where some pairs lie. `distance` and `residual` are within the share `ACCURACY`, if a double can be."""

    distance: Floats
    residual: Floats
    positive: Mask
    """Whether r_p(M) > 0, exactly."""
    proven: Mask
    """Whether |r_p(M)| exceeds its reach, exactly. Then r_p(M*) has the same sign."""


class Sides:
    """Places the pairs of a solution, a block at a time."""

    def __init__(self, solution: Solution) -> None:
        exact = exact_terms(solution.problem)
        self._terms = exact.terms
        self._radius = solution.radius
        self._learned = exact.at_factor(solution.witness.L)
        self._euclidean = Signs(exact.terms, exact.X, exact.X)

    @np.errstate(all="ignore")  # What overflows fails each comparison, and so goes to integers.
    def of_block(self, block: Block, chosen: Mask) -> Placed:
        """For the pairs of the block that are `chosen`, in order."""
        key = block.keys(chosen)
        i, j = self._terms.ends(*key)
        similar = self._terms.similar(*key)

        distance, error = _estimate(self._learned, block, chosen)
        r = self._terms.residuals_of(distance.copy(), similar)
        positive = r > 0
        zero = np.zeros(len(r), dtype=bool)
        rough = ~((error < ACCURACY * np.minimum(distance, np.abs(r))) & np.isfinite(distance))
        if rough.any():
            exact_distance, exact_r, kind = self._exactly(i[rough], j[rough], similar[rough])
            distance[rough] = exact_distance.floats()[kind]
            r[rough] = exact_r.floats()[kind]
            positive[rough] = (exact_r.ints > 0)[kind]
            zero[rough] = (exact_r.ints == 0)[kind]

        if not math.isfinite(self._radius):
            return Placed(distance, r, positive, proven=np.zeros(len(r), dtype=bool))

        # One `ACCURACY` is for the error of r. The second covers the rounding of these comparisons.
        length, error = _estimate(self._euclidean, block, chosen)
        size = np.abs(r)
        proven = size * (1 - 2 * ACCURACY) > self._radius * (length + error) + UNDERFLOW
        within = size * (1 + 2 * ACCURACY) + UNDERFLOW < self._radius * (length - error)
        doubtful = ~((proven | within | zero) & np.isfinite(size + length))
        if doubtful.any():
            proven[doubtful] = self._beyond_reach(i[doubtful], j[doubtful], similar[doubtful])
        return Placed(distance, r, positive, proven)

    def _exactly(self, i: Indices, j: Indices, similar: Mask) -> tuple[Dyadic, Dyadic, Indices]:
        """The distance and r of each kind of pair, and each pair's kind."""
        distances, dissimilar, kind = self._learned.exact_distances(i, j, similar)
        r = (distances - self._learned.margins[dissimilar]) * (1 - 2 * dissimilar)
        return distances, r, kind

    def _beyond_reach(self, i: Indices, j: Indices, similar: Mask) -> Mask:
        """|r_p| > radius · ‖d_p‖², exactly."""
        _, r, kind = self._exactly(i, j, similar)
        reach = self._euclidean.distances.between(i, j) * Dyadic.of(self._radius)
        return (Dyadic(np.abs(r.ints[kind]), r.exponent) - reach).ints > 0


def _estimate(signs: Signs, block: Block, chosen: Mask) -> tuple[Floats, Floats]:
    """The chosen pairs' squared distances in the data's units, and twice a bound on each one's error."""
    distances = signs.rounded.in_block(block)[chosen]
    errors = np.add(*block.ends(signs.rounded.error))[chosen]
    return np.ldexp(distances, signs.exponent), np.ldexp(errors, signs.exponent) + UNDERFLOW
