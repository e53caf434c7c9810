"""What is asked: a problem is terms, a loss and a penalty, and each of them has one owner here."""

from mhtl_cvx.problem.losses import LOSSES
from mhtl_cvx.problem.penalties import PENALTIES
from mhtl_cvx.problem.problem import Problem, check_solvable, require_default, require_problem

__all__ = ["LOSSES", "PENALTIES", "Problem", "check_solvable", "require_default", "require_problem"]
