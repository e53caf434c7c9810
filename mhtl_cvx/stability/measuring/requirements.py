"""Which problems stability is measured on. Every other is refused here, by name."""

from __future__ import annotations

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem, require_problem, require_problem_one
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import AllPairs

MEASURING = "Measuring stability"
"""How a refusal of the neighbours of Problem (1) begins."""


def require_all_pairs(problem: Problem) -> None:
    """Refuse anything but Problem (1) on all pairs, with the paper's weights."""
    require_problem_one(problem, MEASURING)
    if not isinstance(problem.terms, AllPairs):
        raise InputError(
            "stability is measured on all pairs of a sample, and this problem has "
            f"{problem.terms.description}, which does not say what pairs a new example would be in. "
            "Leave the pairs out."
        )
    if problem.weights is not None:
        raise InputError(
            "stability is measured on all pairs with the weight 2/n², and this problem has its own weights, "
            "which do not follow n as the theorems need. Leave the weights out."
        )


def check_pool(pool: Problem) -> None:
    """Refuse a problem in which examples cannot be drawn and replaced, or the optimum is not unique."""
    require_all_pairs(require_problem(pool))
    check_penalty(pool)


def check_penalty(problem: Problem) -> None:
    """Refuse any penalty but the squared one, for which the theorems and the bound from one solve hold."""
    penalty = problem.penalty_function
    if isinstance(penalty, Squared):
        return
    message = f"stability is measured for the squared penalty only, and this problem has {penalty.name!r}."
    if penalty.growth == 0:
        message += (
            " With it the optimum need not be unique, and Theorem 3 can fail "
            "(python -m proofs_check printed_penalty)."
        )
    raise InputError(f"{message} Leave the penalty out.")


def check_solution(solution: Solution) -> Solution:
    """The argument itself, if it is a Solution of Problem (1) whose optimum is unique."""
    if not isinstance(solution, Solution):
        raise InputError(
            f"solution must be a Solution, not {type(solution).__name__}. Make one with solve or load."
        )
    require_problem_one(solution.problem, MEASURING)
    check_penalty(solution.problem)
    return solution
