"""Validate a solver, and see a bug caught:  python examples/validate_solver.py"""

import numpy as np
from solvers import dual

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.report.symbols import spell_out_symbols
from mhtl_cvx.report.validation import describe_assessment, describe_conformance


def buggy(problem: mc.Problem) -> np.ndarray:
    """The dual method as it would be with w = 1/n², the pairs i < j not counted twice."""
    return dual.solve(problem.with_changes(lam=2 * problem.lam))


def main() -> None:
    run = validation.conform(buggy)
    print(describe_conformance(run), end="\n\n")

    (case,) = validation.cases(names="iris")
    print(describe_assessment(validation.assess(case.solution, buggy(case.problem))), end="\n\n")

    mended = validation.conform(dual.solve)
    print(f"With the bug mended: {mended.diagnosis}")
    assert run.causes == ("lam-factor",) and mended.passed


if __name__ == "__main__":
    spell_out_symbols()
    main()
