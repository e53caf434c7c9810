"""Finding witnesses. Everything here only proposes: `certificate` decides what has been proven."""

from mhtl_cvx.solver.attempt import best_effort
from mhtl_cvx.solver.interface import certify, solve, solve_path

__all__ = ["best_effort", "certify", "solve", "solve_path"]
