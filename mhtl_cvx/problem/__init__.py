"""What is asked: the problem, its pairs and its loss."""

from mhtl_cvx.problem.problem import PENALTIES, Problem, require_problem

__all__ = ["PENALTIES", "Problem", "require_problem"]
