"""`mhtl-cvx solve`."""

from __future__ import annotations

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DataOptions, JsonFlag, ProblemOptions, SolverOptions


def command(
    data: DataOptions, problem: ProblemOptions, solver: SolverOptions, as_json: JsonFlag = False
) -> None:
    """Learn the optimal metric, with an interval that provably holds the optimum."""
    import mhtl_cvx as mc

    solution = mc.solve(problem.build(data.load()), **solver.keywords())
    output.print_json({"lower": solution.lower, "upper": solution.upper})
