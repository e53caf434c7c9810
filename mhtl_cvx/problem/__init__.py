"""What is asked: the problem, its pairs and its loss."""

from mhtl_cvx.problem.losses import LOSSES
from mhtl_cvx.problem.problem import PENALTIES, Problem, check_solvable, require_default, require_problem

__all__ = ["LOSSES", "PENALTIES", "Problem", "check_solvable", "require_default", "require_problem"]
