"""Which terms, losses, penalties and feasible sets go together, and up to what size."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.losses import DistanceLoss, Itml
from mhtl_cvx.problem.terms import PairTerms

if TYPE_CHECKING:
    from mhtl_cvx.problem.problem import Problem


def check_parts(problem: Problem) -> None:
    """Refuse parts that are each valid, but make no problem together."""
    loss = problem.loss_function
    if isinstance(loss, DistanceLoss) and not isinstance(problem.terms, PairTerms):
        raise InputError(
            f"The loss {loss.name!r} is for pairs, and this problem has {problem.terms.description}. Choose "
            "'hinge', 'squared_hinge', 'smooth_hinge' or 'logistic', or give pairs."
        )
    if isinstance(loss, Itml):
        _check_itml_is_finite(problem.pair_set)
    if problem.diagonal:
        _check_source_is_diagonal(problem)
    problem.penalty_function.check_source()


def _check_itml_is_finite(terms: PairTerms) -> None:
    if terms.margins[0] == 0:
        raise InputError(
            "margins[0] (near) is 0, and the loss 'itml' divides by it. Give margins above 0 "
            "(--margins NEAR FAR)."
        )
    if (pair := terms.equal_but_dissimilar()) is not None:
        raise InputError(
            f"Rows {pair[0]} and {pair[1]} of X (counted from 0) are equal but dissimilar, so the loss "
            "'itml' is infinite for every M. Leave out that pair or one of the rows, or choose another loss."
        )


def _check_source_is_diagonal(problem: Problem) -> None:
    source = problem.penalty_function.source
    off = np.argwhere(source != problem.feasible.visible(source))
    if len(off):
        a, b = off[0]
        raise InputError(
            f"source[{a}, {b}] is {source[a, b]}, and a diagonal M needs a diagonal source. Give its "
            "diagonal alone, np.diag(np.diag(source)), or the identity."
        )


def check_size(problem: Problem) -> None:
    """Refuse a problem that is too large to solve."""
    problem.terms.check_size(problem.d)
    loss = f"the loss {problem.loss_name!r}"
    penalty = f"the penalty {problem.penalty!r}"
    if problem.penalty_function.narrow_only:
        limits.check_narrow(problem.d, penalty)
    if isinstance(problem.loss_function, Itml):
        limits.check_narrow(problem.d, loss)
    if not problem.feasible.is_whole_cone:
        limits.check_narrow(problem.d, problem.feasible.description)
    if problem.lists_every_alpha:
        parts = loss if isinstance(problem.loss_function, DistanceLoss) else f"{loss} and {penalty}"
        limits.check_every_alpha(len(problem.terms), parts)
