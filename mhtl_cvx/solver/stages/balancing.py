"""Without a penalty, make G exactly 0 along the directions in which M could grow for ever at no cost.

The proof needs G ⪰ 0, so a rounding error there loses the whole bound. G is a sum over pairs. A pair whose
coefficient is next to nothing is *idle*, and gets exactly 0: a term that hardly pulls gets α = 0, and
comparisons that pull it both ways are balanced in exact arithmetic.
"""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.penalties import NoPenalty
from mhtl_cvx.problem.terms import PairTerms, Terms
from mhtl_cvx.problem.terms.base import first_equal_rows
from mhtl_cvx.solver.echelon import Echelon
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Task

NEGLIGIBLE = 1e3
"""A multiplier is next to nothing if it changes the objective by less than so many times the gap."""

SHORTEST_IDLE = (0, 10, 300)
"""In margins, each in turn. The cone may need even the tiny coefficient of a short pair."""

MOST_BALANCED = 2000
"""Balancing so many comparisons exactly takes about a second."""


@stage(Needs(penalty=NoPenalty, whole_cone=False))
def run(task: Task) -> Events:
    point = task.point.lifted()
    for shortest in SHORTEST_IDLE:
        yield _without_idle_pairs(_without_idle_constraints(point, shortest), shortest)


def _without_idle_constraints(point: Point, shortest: float) -> Point:
    feasible = point.relaxation.problem.feasible
    sizes = np.linalg.norm(feasible.mapped(point.relaxation.choices.coordinates.W).A, axis=(1, 2))
    room = np.abs(feasible.excess(point.M))
    nu = point.nu.copy()
    for one, other in feasible.opposites():  # Of an equality, only the net pull counts.
        nu[[one, other]] -= min(nu[one], nu[other])
    idle = (room >= shortest * sizes) & (nu * np.maximum(room, sizes) < NEGLIGIBLE * point.gap)
    return replace(point, nu=nu * ~idle)


def _without_idle_pairs(point: Point, shortest: float) -> Witness:
    relaxation = point.relaxation
    terms = relaxation.terms
    lengths = np.array([part.lengths(point.L) for _, part in relaxation.rows.differences.parts()])
    is_long = lengths > shortest * terms.margin_unit
    negligible = NEGLIGIBLE * point.gap / np.maximum(lengths, terms.margin_unit)
    flows = relaxation.rows.weight * point.alpha * relaxation.varies
    if isinstance(terms, PairTerms):
        return point.with_alpha(point.alpha * ~(is_long & (flows < negligible))[0]).witness()

    pairs = _pairs(terms, relaxation.keys)  # Each comparison has a row of its own.
    coefficients = np.bincount(pairs.ravel(), np.r_[flows, -flows])[pairs]
    idle = is_long & (np.abs(coefficients) < negligible)
    touched = idle.any(axis=0) & relaxation.varies
    torn = touched & (flows > negligible.min(axis=0))
    cleared = point.with_alpha(point.alpha * ~touched)
    witness = relaxation.witness(cleared, relaxation.choices.policy.to_list(cleared, 0.0) & ~torn)
    if not 0 < torn.sum() <= MOST_BALANCED:
        return witness
    keys = relaxation.keys[torn]
    incidence = _incidence(pairs[:, torn], idle[:, torn])
    alpha = _balanced(incidence, terms.factors(*keys.T), point.alpha[torn], relaxation.loss.max_slope)
    return replace(
        witness,
        keys=np.concatenate([witness.keys, keys]),
        alpha=Dyadic.stack([witness.alpha, Dyadic.of_numbers(alpha, (len(alpha),))]),
    )


def _pairs(terms: Terms, keys: Indices) -> Indices:
    """For each comparison, a number for its nearer pair and one for its farther. Equal rows count as one."""
    i, j, k, l = first_equal_rows(terms.X)[np.array(terms.ends(*keys.T))]  # noqa: E741
    serials = [np.minimum(a, b) * len(terms.X) + np.maximum(a, b) for a, b in ((i, j), (k, l))]
    return np.unique(serials, return_inverse=True)[1].reshape(2, -1)


def _incidence(pairs: Indices, idle: Mask) -> Dyadic:
    """A row for each idle pair: 1 where it is a comparison's nearer pair, and −1 where it is the farther."""
    _, row = np.unique(pairs[idle], return_inverse=True)
    side, column = np.nonzero(idle)
    incidence = np.zeros((row.max() + 1, pairs.shape[1]))
    np.add.at(incidence, (row, column), 1 - 2 * side)
    return Dyadic.of(incidence)


def _balanced(incidence: Dyadic, factors: Floats, alpha: Floats, most: float) -> list[Fraction]:
    """Dyadic α near the given ones, whose products with the factors are a flow: a sum of cycles."""
    flows = factors * alpha
    echelon = Echelon.of(incidence, np.argsort(-np.minimum(flows, factors * most - flows), kind="stable"))
    weights = [Fraction(factor) for factor in factors]
    balanced = [Fraction(0)] * len(alpha)
    for column in echelon.others:
        cycle = echelon.null_vector(column)
        members = np.flatnonzero(cycle)
        # Each member's weight divides this, and leaves a dyadic number.
        unit = Fraction(math.lcm(*(weights[member].numerator for member in members)))
        unit /= 2 ** (unit.numerator.bit_length() - 1)
        flow = unit * Fraction(math.nextafter(flows[column] / float(unit), 0)) / cycle[column]
        for member in members:
            balanced[member] += flow * cycle[member] / weights[member]
    excess = max(balanced) / Fraction(most) if math.isfinite(most) else 0
    shrink = Fraction(math.nextafter(1 / float(excess), 0)) if excess > 1 else 1
    return [max(value * shrink, Fraction(0)) for value in balanced]
