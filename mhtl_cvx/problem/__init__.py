"""What is asked: a problem is terms, a loss, a penalty and a feasible set, and each has one owner here."""

from mhtl_cvx.problem.losses import LOSSES
from mhtl_cvx.problem.penalties import PENALTIES
from mhtl_cvx.problem.problem import (
    Problem,
    check_solvable,
    require_default,
    require_problem,
    require_problem_one,
)

__all__ = [
    "LOSSES",
    "PENALTIES",
    "Problem",
    "check_solvable",
    "require_default",
    "require_problem",
    "require_problem_one",
]
