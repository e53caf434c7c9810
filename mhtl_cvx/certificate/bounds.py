"""Putting the exact twins together: the sums of a witness, and the objective of any matrix."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.feasible import ExactFeasible
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.penalties import exact_penalty
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.symmetric import squared_norm
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import WHOLE, Witness
from mhtl_cvx.problem import Problem

OBJECTIVE_FLOOR = 1e-6
"""Below this share of the problem's `scale`, an objective counts as 0 and the tolerance becomes absolute."""

ENCLOSURE = Fraction(1, 10**36)
"""A loss that is not rational is enclosed to this share of F, if one of its precisions is enough."""


class Terms:
    """The solutions that the first two releases pickled name this class, and `Witness`, in this module.

    It held their bounds. Those are dropped, and proven again.
    """


def term_sums(problem: Problem, witness: Witness, progress: Callable[[int], None] | None = None) -> TermSums:
    """One pass over the terms. A witness that has no ν at all has ν = 0.

    If the pass is long, `progress` is told now and then how many terms are done.

    Raises:
        ValueError: the witness does not suit the problem.
        InfeasibleMetric: LᵀL is not feasible, or its loss is infinite.
    """
    loss = exact_twin_of_loss(problem.loss_function)
    terms = exact_terms(problem)
    terms.progress = progress
    feasible = ExactFeasible(problem.feasible)
    require_width(witness.L, problem)
    counts = terms.counts(witness)
    if not loss.of(terms, witness.keys).allows(witness.alpha):
        raise ValueError(f"a witness has an α outside the range of the loss {problem.loss_name!r}")
    if witness.nu.shape == (0,) and len(problem.feasible.b):
        witness = replace(witness, nu=Dyadic.of(np.zeros(len(problem.feasible.b))))
    constraints = feasible.combination(witness.nu)
    M = witness.L.gram
    feasible.require(M)

    P = feasible.visible(terms.P)
    pull = symmetric.inner(P, M) if problem.pull else 0
    sum_losses = loss.sums_of_listed if problem.lists_every_alpha else loss.sums
    for bits in loss.precisions:
        found = sum_losses(terms, witness, counts, bits)
        if witness.nu.ints.any():
            found = found.plus(constraints)
        found = replace(found, loss=found.loss + pull, scatter=feasible.visible(found.scatter))
        sums = TermSums(**vars(found), problem=problem, feasible=feasible, P=P)
        if _is_sharp(sums):
            break
    return sums


def require_width(factor: Dyadic, problem: Problem) -> None:
    """The triangle of a single column would broadcast, and the sums over it would be wrong."""
    if factor.shape[1:] != (problem.d,):
        raise ValueError("a witness's factors have one column for each of X")


def _is_sharp(sums: TermSums) -> bool:
    """Whether the enclosures are too narrow to matter. This only chooses the precision."""
    if sums.error == 0 and sums.slack <= ENCLOSURE * sums.loss:
        return True
    L = sums.witness.L
    upper = exact_penalty(sums.problem).of(sums, L[:0], WHOLE).upper
    if sums.error == 0:
        return sums.slack <= ENCLOSURE * upper
    lam = Fraction(sums.problem.lam)
    # Roughly the size of M, of M_S and of their difference: the error of G is multiplied by those.
    sizes = sqrt_up(squared_norm(L.gram)) + sqrt_up(squared_norm(sums.source))
    sizes += sqrt_up(upper / lam) + upper / lam
    return sums.error * (sizes + sums.error / lam) <= ENCLOSURE * upper


def enclosed_loss(problem: Problem, M: ArrayLike) -> Interval:
    """L_T(M), with any pull, for any (d, d) matrix of doubles, PSD and symmetric or not.

    It is a point if the loss is rational.
    """
    matrix = Dyadic.of(arguments.square_matrix("M", M, problem.d))
    loss = exact_twin_of_loss(problem.loss_function)
    terms = exact_terms(problem)
    pull = symmetric.unfolded(terms.P).dot(matrix) if problem.pull else 0
    return loss.at_matrix(terms, matrix) * problem.terms.weight + pull


def exact_loss(problem: Problem, M: ArrayLike) -> Fraction:
    """The same, for a loss that is rational."""
    loss = enclosed_loss(problem, M)
    if loss.low != loss.high:
        raise ValueError(f"the {problem.loss_name} loss has no exact value")
    return loss.low


def exact_objective(problem: Problem, M: ArrayLike) -> tuple[Fraction, Fraction]:
    """An interval round F(M) for any (d, d) matrix of doubles. Where that is rational, it is a point."""
    matrix = arguments.square_matrix("M", M, problem.d)
    objective = enclosed_loss(problem, matrix) + exact_penalty(problem).penalty_at(problem, matrix)
    return objective.low, objective.high


def allowed_gap(problem: Problem, upper: Fraction | float, tol: float) -> Fraction:
    """tol · max(upper, 1e-6 · scale): the widest interval that meets the tolerance."""
    # The scale of a problem from a file can overflow. The least floor then claims no more than is true.
    scale = problem.scale if math.isfinite(problem.scale) else math.ulp(0)
    return Fraction(tol) * max(Fraction(upper), Fraction(OBJECTIVE_FLOOR) * Fraction(scale))
