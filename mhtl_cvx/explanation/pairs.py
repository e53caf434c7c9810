"""Each pair's distance and multiplier at a witness, and its side of the margin at the optimum.

r_p(M*) is within radius · ‖d_p‖² of r_p(M), by Cauchy–Schwarz. Floating point compares that reach with
|r_p(M)| where its proven error allows, and integers do the rest. M is the witness's LᵀL, exactly.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.listed import ListedAlpha
from mhtl_cvx.certificate.signs import UNDERFLOW, Signs
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.problem.terms.blocks import Block, distance_factors

STATUSES = ("violated", "tight", "satisfied")
VIOLATED, TIGHT, SATISFIED = range(3)

ACCURACY = 2.0**-30
"""A distance or a residual whose relative error could be larger than this is worked out exactly."""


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
        exact = exact_terms(problem)
        self.problem, self.radius = problem, solution.radius
        self.pair_set = problem.terms
        self.learned, self.plain = exact.at_factor(solution.witness.L), Signs(problem.terms, exact.X, exact.X)
        with np.errstate(all="ignore"):
            self.source = distance_factors(self.pair_set.centred, self.pair_set.centred @ problem.source)
        self.listed = ListedAlpha(problem, solution.witness)

    def __iter__(self) -> Iterator[Pairs]:
        done = 0
        for block, similar in self.pair_set.blocks():
            with np.errstate(all="ignore"):  # What overflows fails each comparison, and so goes to integers.
                pairs = self._examine(block, similar, done)
            done += len(pairs)
            if len(pairs):
                yield pairs

    def _examine(self, block: Block, similar: Mask, first: int) -> Pairs:
        pair_set, real = self.pair_set, block.unpad(np.ones_like(similar))
        key, similar = block.keys(real), similar[real]
        i, j = pair_set.ends(*key)
        distance, error = _estimate(self.learned, block, real)
        r = pair_set.residuals_of(distance.copy(), similar)
        positive, zero = r > 0, np.zeros(len(r), dtype=bool)

        rough = ~((error < ACCURACY * np.minimum(distance, np.abs(r))) & np.isfinite(distance))
        if rough.any():
            lengths, exact, kind = self._exactly(i[rough], j[rough], similar[rough])
            distance[rough], r[rough] = lengths.floats()[kind], exact.floats()[kind]
            positive[rough], zero[rough] = (exact.ints > 0)[kind], (exact.ints == 0)[kind]

        proven = np.zeros(len(r), dtype=bool)
        if math.isfinite(self.radius):
            length, error = _estimate(self.plain, block, real)
            size = np.abs(r)
            proven = size * (1 - 2 * ACCURACY) > self.radius * (length + error) + UNDERFLOW
            within = size * (1 + 2 * ACCURACY) + UNDERFLOW < self.radius * (length - error)
            doubtful = ~((proven | within | zero) & np.isfinite(size + length))
            if doubtful.any():
                proven[doubtful] = self._beyond_reach(i[doubtful], j[doubtful], similar[doubtful])

        loss, (listed, given) = self.problem.loss_function, self.listed.find(*key)
        return Pairs(
            place=np.arange(first, first + len(r)),
            i=i,
            j=j,
            similar=similar,
            weight=float(pair_set.weight) * pair_set.factors(*key),
            source_distance=block.products(*self.source)[real],
            distance=distance,
            margin=pair_set.margins_of(similar),
            residual=r,
            alpha=np.where(listed, given, loss.slope(r) if loss.smooth else positive),
            status_code=TIGHT + proven * (1 - 2 * positive.view(np.int8)),
        )

    def _exactly(self, i: Indices, j: Indices, similar: Mask) -> tuple[Dyadic, Dyadic, Indices]:
        """The distance and r of each kind of pair, and each pair's kind."""
        lengths, different, kind = self.learned.exact_distances(i, j, similar)
        return lengths, (lengths - self.learned.margins[different]) * (1 - 2 * different), kind

    def _beyond_reach(self, i: Indices, j: Indices, similar: Mask) -> Mask:
        """|r_p| > radius · ‖d_p‖², exactly."""
        _, r, kind = self._exactly(i, j, similar)
        reach = self.plain.distances.between(i, j) * Dyadic.of(self.radius)
        return (Dyadic(np.abs(r.ints[kind]), r.exponent) - reach).ints > 0


def _estimate(signs: Signs, block: Block, real: Mask) -> tuple[Floats, Floats]:
    """The squared distances of a block's pairs in floating point, and twice a bound on each one's error."""
    values, errors = block.products(signs.A, signs.B), np.add(*block.ends(signs.error))
    return np.ldexp(values[real], signs.exponent), np.ldexp(errors[real], signs.exponent) + UNDERFLOW
