"""What is found out about a term of any kind."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.sides import Picked, Placed, Sides
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.explanation.table import SATISFIED, TIGHT, VIOLATED
from mhtl_cvx.problem.terms.blocks import distance_factors


class Findings(NamedTuple):
    weight: Floats
    distances: list[Floats]
    residual: Floats
    alpha: Floats
    status_code: NDArray[np.int8]


class Examiner:
    """Examines the terms of a solution, some at a time. A number that is only shown may overflow."""

    def __init__(self, solution: Solution) -> None:
        problem = solution.problem
        self._problem = problem
        self._sides = Sides(solution)
        self._listed = ListedAlpha(problem, solution.witness)
        self._source_factors = None
        if problem.penalty_function.has_source:
            X = problem.terms.centred
            with np.errstate(all="ignore"):
                self._source_factors = distance_factors(X, X @ problem.source)

    @np.errstate(all="ignore")
    def examine(
        self, key: tuple[Indices, ...], pairs: Sequence[Picked], sign: Indices, margin: Floats
    ) -> Findings:
        """The terms with this key. `Sides.of` takes the other arguments."""
        terms = self._problem.terms
        placed = self._sides.of(pairs, sign, margin)
        side = np.where(placed.positive, np.int8(VIOLATED), np.int8(SATISFIED))
        listed, given = self._listed.find(*key)
        return Findings(
            weight=float(terms.weight) * terms.factors(*key),
            distances=placed.distances,
            residual=placed.residual,
            alpha=np.where(listed, given, self._unlisted_alpha(placed)),
            status_code=np.where(placed.beyond_reach, side, np.int8(TIGHT)),
        )

    @np.errstate(all="ignore")
    def source_distance(self, pairs: Picked) -> Floats | None:
        """In plain floating point. None if the problem has no source."""
        if self._source_factors is None:
            return None
        return pairs.of(pairs.block.products(*self._source_factors))

    def _unlisted_alpha(self, placed: Placed) -> Floats | float:
        if self._problem.lists_every_alpha:
            return 0.0
        # A positive r may have been rounded to 0, where the slope of the hinge jumps.
        r = np.where(placed.positive, np.maximum(placed.residual, math.ulp(0)), placed.residual)
        return self._problem.loss_function.slope(r)
