"""Each pair's distance and multiplier at a witness, and its side of the margin at the optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.enclosures.losses import rounded_twin_of_loss
from mhtl_cvx.certificate.enclosures.sides import Sides
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.blocks import Block, distance_factors

STATUSES = ("violated", "tight", "satisfied")
"""Where a pair can lie at the optimum."""

VIOLATED, TIGHT, SATISFIED = range(3)
"""The places of those names."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some pairs, as arrays of one length. `distance` and `residual` have at least nine correct digits."""

    place: Indices
    """The place in the problem's list, or in `numpy.triu_indices(n, 1)`."""
    i: Indices
    j: Indices
    similar: Mask
    weight: Floats
    source_distance: Floats
    """d_pᵀ M_S d_p, in plain floating point."""
    distance: Floats
    """d_pᵀ M d_p."""
    margin: Floats
    residual: Floats
    """r_p, which is positive on the wrong side of the margin."""
    alpha: Floats
    """The multiplier that the proof uses, listed or not."""
    status_code: NDArray[np.int8]
    """The place of `status` in ("violated", "tight", "satisfied")."""

    @property
    def status(self) -> NDArray[np.str_]:
        """At the optimum: "violated" or "satisfied" where the radius proves it, and otherwise "tight"."""
        return np.array(STATUSES)[self.status_code]

    def __len__(self) -> int:
        return len(self.place)

    def take(self, which: Any) -> Pairs:
        """The pairs that a mask, a slice or an array of places picks."""
        return Pairs(*(column[which] for column in vars(self).values()))

    @staticmethod
    def join(parts: list[Pairs]) -> Pairs:
        """One after the other."""
        return Pairs(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def columns(self) -> dict[str, list[Any]]:
        """Plain lists by name, for JSON or `pandas.DataFrame`."""
        named = vars(self) | {"status": self.status}
        return {name: column.tolist() for name, column in named.items() if name != "status_code"}


class Examiner:
    """Goes through the pairs of a solution, and never holds more than one block of them."""

    def __init__(self, solution: Solution) -> None:
        problem = solution.problem
        terms = problem.terms
        if not isinstance(terms, PairTerms):
            raise InputError(f"explain is written for pairs, and this problem has {terms.description}.")
        self._terms = terms
        self._loss = rounded_twin_of_loss(problem.loss_function)
        self._sides = Sides(solution)
        self._listed = ListedAlpha(problem, solution.witness)
        with np.errstate(all="ignore"):
            self._source_factors = distance_factors(terms.centred, terms.centred @ problem.source)

    def __iter__(self) -> Iterator[Pairs]:
        done = 0
        for block, similar in self._terms.blocks():
            with np.errstate(all="ignore"):  # A number that is only shown may overflow.
                pairs = self._examine(block, similar, done)
            done += len(pairs)
            if len(pairs):
                yield pairs

    def _examine(self, block: Block, similar: Mask, first: int) -> Pairs:
        """The pairs of one block, without its padding. `first` is the place of the first."""
        terms = self._terms
        real = block.unpad(np.ones_like(similar))
        key = block.keys(real)
        i, j = terms.ends(*key)
        similar = similar[real]

        placed = self._sides.of_block(block, real)
        side = np.where(placed.positive, np.int8(VIOLATED), np.int8(SATISFIED))
        listed, given = self._listed.find(*key)
        return Pairs(
            place=np.arange(first, first + len(i)),
            i=i,
            j=j,
            similar=similar,
            weight=float(terms.weight) * terms.factors(*key),
            source_distance=block.products(*self._source_factors)[real],
            distance=placed.distance,
            margin=terms.margins_of(similar),
            residual=placed.residual,
            alpha=np.where(listed, given, self._loss.rough_slope(placed.residual, placed.positive)),
            status_code=np.where(placed.proven, side, np.int8(TIGHT)),
        )
