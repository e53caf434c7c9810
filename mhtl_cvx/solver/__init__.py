"""Finding witnesses. Everything here only proposes: `certificate` decides what has been proven."""

from mhtl_cvx.solver.attempt import best_effort
from mhtl_cvx.solver.interface import certify, check_options, solve, solve_path, solve_until_inside
from mhtl_cvx.solver.task import Ball, Target

__all__ = [
    "Ball",
    "Target",
    "best_effort",
    "certify",
    "check_options",
    "solve",
    "solve_path",
    "solve_until_inside",
]
