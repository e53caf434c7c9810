"""Putting the three exact twins together: the sums of a witness, and the objective of any matrix."""

from __future__ import annotations

from fractions import Fraction

from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.penalties import exact_penalty
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.symmetric import squared_norm
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem

OBJECTIVE_FLOOR = 1e-6
"""Below this share of the problem's `scale`, an objective counts as 0 and the tolerance becomes absolute."""

ENCLOSURE = Fraction(1, 10**36)
"""A loss that is not rational is enclosed to this share of F, if one of its precisions is enough."""


class Terms:
    """The solutions that the first two releases pickled name this class, and `Witness`, in this module.

    It held their bounds. Those are dropped, and proven again.
    """


def term_sums(problem: Problem, witness: Witness) -> TermSums:
    """One pass over the terms. ValueError if the witness does not suit the problem."""
    loss = exact_twin_of_loss(problem.loss_function)
    terms = exact_terms(problem)
    require_width(witness.L, problem)
    if not loss.allows(witness.alpha):
        raise ValueError(f"a witness has an α outside the range of the loss {problem.loss_name!r}")
    for bits in loss.precisions:
        sums = loss.sums(problem, terms, witness, bits)
        if _is_sharp(sums):
            break
    return sums


def require_width(factor: Dyadic, problem: Problem) -> None:
    """The triangle of a single column would broadcast, and the sums over it would be wrong."""
    if factor.shape[1:] != (problem.d,):
        raise ValueError("a witness's factors have one column for each of X")


def _is_sharp(sums: TermSums) -> bool:
    """Whether the error of G is too small to matter. This only chooses the precision."""
    if sums.error == 0:
        return True
    L = sums.witness.L
    lam = Fraction(sums.problem.lam)
    upper = exact_penalty(sums.problem).of(sums, L[:0]).upper
    # Roughly the size of M, of M_S and of their difference: the error of G is multiplied by those.
    sizes = sqrt_up(squared_norm(L.gram)) + sqrt_up(squared_norm(sums.source))
    sizes += sqrt_up(upper / lam) + upper / lam
    return sums.error * (sizes + sums.error / lam) <= ENCLOSURE * upper


def enclosed_loss(problem: Problem, M: ArrayLike) -> Interval:
    """L_T(M) for any (d, d) matrix of doubles, PSD and symmetric or not. It is a point unless logistic."""
    matrix = Dyadic.of(arguments.square_matrix("M", M, problem.d))
    loss = exact_twin_of_loss(problem.loss_function)
    return loss.at_matrix(exact_terms(problem), matrix) * problem.terms.weight


def exact_loss(problem: Problem, M: ArrayLike) -> Fraction:
    """The same, for a loss that is rational."""
    loss = enclosed_loss(problem, M)
    if loss.low != loss.high:
        raise ValueError("the logistic loss has no exact value")
    return loss.low


def exact_objective(problem: Problem, M: ArrayLike) -> tuple[Fraction, Fraction]:
    """An interval round F(M) for any (d, d) matrix of doubles. Where that is rational, it is a point."""
    matrix = arguments.square_matrix("M", M, problem.d)
    objective = enclosed_loss(problem, matrix) + exact_penalty(problem).penalty_at(problem, matrix)
    return objective.low, objective.high


def allowed_gap(problem: Problem, upper: Fraction | float, tol: float) -> Fraction:
    """tol · max(upper, 1e-6 · scale): the widest interval that meets the tolerance."""
    return Fraction(tol) * max(Fraction(upper), Fraction(OBJECTIVE_FLOOR) * Fraction(problem.scale))
