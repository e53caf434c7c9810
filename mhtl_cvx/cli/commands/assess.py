"""`mhtl-cvx assess`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import JsonFlag

FeasibilityOption = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="The share of its norm by which M may miss being symmetric and PSD. "
        "Default: 1e-9, or 1e-5 if every entry is a float32 number.",
    ),
]


def command(
    certificate: Annotated[
        Path, Argument(metavar="CERTIFICATE", help="The problem and its optimum, from `solve --out`.")
    ],
    matrix: Annotated[Path, Argument(metavar="MATRIX_FILE", help="Your M, as text, NPY, NPZ or MAT.")],
    tol: Annotated[float, Option(metavar="T", help="The relative error in F that passes.")] = 1e-6,
    feasibility: FeasibilityOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether your matrix M is optimal, how far off it is, and if it is wrong, why."""
    import mhtl_cvx as mc
    from mhtl_cvx.data import read_matrix
    from mhtl_cvx.data.preprocessing import feature_names
    from mhtl_cvx.report.validation import describe_assessment

    with output.progress("assessing"):
        solution = mc.load(certificate)
        M = read_matrix(matrix, size=solution.problem.d, names=feature_names(solution.notes), square=False)
        result = mc.validation.assess(solution, M, tol=tol, feasibility=feasibility)
    if as_json:
        output.print_json(result.to_dict())
    else:
        output.show(describe_assessment(result))
    if not result.passed:
        raise typer.Exit(output.NO)
