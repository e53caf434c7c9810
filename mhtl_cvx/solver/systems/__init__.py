"""The linear systems of the Newton steps. A problem's size decides, once, how they are solved."""

from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.systems.base import SystemInDoubles
from mhtl_cvx.solver.systems.dense import Dense
from mhtl_cvx.solver.systems.diagonal import Diagonal
from mhtl_cvx.solver.systems.iterative import Iterative

__all__ = ["FACTORED_COLUMNS", "Dense", "Iterative", "SystemInDoubles", "system_for"]

FACTORED_COLUMNS = 100
"""Up to so many columns, a matrix of order d(d+1)/2 can be factored. With more, a problem is *wide*."""


def system_for(problem: Problem) -> type[SystemInDoubles]:
    if problem.feasible.diagonal:
        return Diagonal
    return Dense if problem.d <= FACTORED_COLUMNS else Iterative
