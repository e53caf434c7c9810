"""Each term's distances at a witness, and its side of the margin at the optimum.

A term has r_t = s_t (v_t − γ_t), where v_t is the squared distance of one pair, or that less the distance of
a second. By Cauchy–Schwarz, a pair's distance under M* is within radius · ‖d_p‖² of that under M. So r_t(M*)
is within the sum of those of r_t(M). Floating point compares that *reach* with |r_t(M)| where its proven
error allows, and integers do the rest. M is the witness's LᵀL, exactly.

Without a radius nothing is known of the optimum. The reach is then a narrow band, and the side is that of M.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.distances import Distances, centred
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem.terms.blocks import Block, Grid

ACCURACY = 2.0**-30
"""A distance or a residual whose relative error could be larger than this is worked out exactly."""

BAND = 1e-6
"""Without a radius, the reach is this share of the margin. A solver leaves its ties about so near."""


class Picked(NamedTuple):
    """One pair for each of some terms, from a block in which their distances are quick to work out."""

    block: Block | Grid
    places: Indices
    """In the flattened block. They may repeat."""
    i: Indices
    j: Indices

    def of(self, values: Any) -> Any:
        """Those of the picked pairs, from a value for each pair of the block."""
        return values.ravel()[self.places]


class Placed(NamedTuple):
    """Where some terms lie. `distances` and `residual` are within the share `ACCURACY`, if doubles can be."""

    distances: list[Floats]
    """Of each term's first pair, and of its second if it has one."""
    residual: Floats
    positive: Mask
    """Whether r_t(M) > 0, exactly."""
    beyond_reach: Mask
    """Whether |r_t(M)| exceeds its reach, exactly. With a radius, r_t(M*) then has the same sign."""


class _Lengths:
    """‖Y_i − Y_j‖², for an exact Y."""

    def __init__(self, Y: Dyadic) -> None:
        self.exact = Distances(Y, Y)
        self._magnitude = Y.magnitude()
        scaled = Y.scaled(-self._magnitude).floats()
        self._rounded = RoundedDistances.of_rows(scaled, scaled)

    def estimates(self, pairs: Sequence[Picked]) -> tuple[list[Floats], Floats]:
        """The length of each of a term's pairs, and twice a bound on the sum of their errors."""
        rounded = self._rounded
        lengths = [np.ldexp(one.of(rounded.in_block(one.block)), 2 * self._magnitude) for one in pairs]
        error = sum(rounded.error[one.i] + rounded.error[one.j] for one in pairs)
        return lengths, np.ldexp(error, 2 * self._magnitude) + UNDERFLOW


class _Exact(NamedTuple):
    """Some terms in integers. Rows that coincide under M tie in bulk, so each kind is worked out once."""

    distances: list[Dyadic]
    residual: Dyadic
    kind: Indices
    """The place of each term in those."""


class Sides:
    """Places the terms of a solution, some at a time."""

    def __init__(self, solution: Solution) -> None:
        X = centred(solution.problem.X)
        self._learned = _Lengths(X @ solution.witness.L.T)
        self._euclidean = _Lengths(X)
        self._radius = solution.radius
        self._band = BAND * solution.problem.terms.margin_unit

    @np.errstate(all="ignore")  # What overflows fails each comparison, and so goes to integers.
    def of(self, pairs: Sequence[Picked], sign: Indices, margin: Floats) -> Placed:
        """For terms with one pair or two, and with these s_t and γ_t. Terms of one sign share their γ_t."""
        # The room in `error` covers the rounding of the difference of two distances.
        distances, error = self._learned.estimates(pairs)
        r = sign * (_first_less_second(distances) - margin)
        positive = r > 0
        zero = np.zeros(len(r), dtype=bool)
        least = np.min([*distances, np.abs(r)], axis=0)
        rough = ~((error < ACCURACY * least) & np.isfinite(r))
        if rough.any():
            exact = self._exactly(pairs, sign, margin, rough)
            for distance, exact_distance in zip(distances, exact.distances, strict=True):
                distance[rough] = exact_distance.floats()[exact.kind]
            r[rough] = exact.residual.floats()[exact.kind]
            positive[rough] = (exact.residual.ints > 0)[exact.kind]
            zero[rough] = (exact.residual.ints == 0)[exact.kind]

        # One `ACCURACY` is for the error of r. The second covers the rounding of these comparisons.
        least_reach, most_reach = self._reach_between(pairs)
        size = np.abs(r)
        beyond = size * (1 - 2 * ACCURACY) > most_reach + UNDERFLOW
        within = size * (1 + 2 * ACCURACY) + UNDERFLOW < least_reach
        doubtful = ~((beyond | within | zero) & np.isfinite(size + most_reach))
        if doubtful.any():
            exact = self._exactly(pairs, sign, margin, doubtful)
            exact_size = Dyadic(np.abs(exact.residual.ints), exact.residual.exponent)[exact.kind]
            beyond[doubtful] = (exact_size - self._reach(pairs, doubtful)).ints > 0
        return Placed(distances, r, positive, beyond)

    def _exactly(self, pairs: Sequence[Picked], sign: Indices, margin: Floats, chosen: Mask) -> _Exact:
        sign = sign[chosen]
        of_pairs = [self._learned.exact.of_kinds(one.i[chosen], one.j[chosen]) for one in pairs]
        serials = (sign > 0).astype(np.intp)
        for values, kind in of_pairs:
            serials = serials * len(values) + kind
        _, firsts, kind_of_term = np.unique(serials, return_index=True, return_inverse=True)
        distances = [values[kind[firsts]] for values, kind in of_pairs]
        residual = (_first_less_second(distances) - Dyadic.of(margin[chosen][firsts])) * sign[firsts]
        return _Exact(distances, residual, kind_of_term)

    def _reach_between(self, pairs: Sequence[Picked]) -> tuple[Any, Any]:
        """Two numbers round each term's reach, but for a few roundings relative to themselves."""
        if math.isinf(self._radius):
            return self._band, self._band
        lengths, error = self._euclidean.estimates(pairs)
        length = sum(lengths)
        return self._radius * (length - error), self._radius * (length + error)

    def _reach(self, pairs: Sequence[Picked], chosen: Mask) -> Dyadic:
        if math.isinf(self._radius):
            return Dyadic.of(self._band)
        lengths = (self._euclidean.exact.between(one.i[chosen], one.j[chosen]) for one in pairs)
        return sum(lengths, Dyadic.of(0.0)) * Dyadic.of(self._radius)


def _first_less_second(distances: Sequence[Any]) -> Any:
    """v_t."""
    first, *second = distances
    return first - second[0] if second else first
