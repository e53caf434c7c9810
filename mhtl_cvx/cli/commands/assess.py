"""`mhtl-cvx assess`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import JsonFlag
from mhtl_cvx.errors import InputError

FeasibilityOption = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="The share of its norm by which M may miss being symmetric and PSD, or a constraint. "
        "Default: 1e-9, or 1e-5 if every entry is a float32 number.",
    ),
]


@dataclass(frozen=True)
class DiagnosisOptions:
    """How long to look for the cause of a failure."""

    no_diagnosis: Annotated[
        bool, Option("--no-diagnosis", help="Give the verdict alone, and do not look for a cause.")
    ] = False
    diagnosis_seconds: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long to look for the cause of each failure. Default: 5."),
    ] = None

    def seconds(self) -> float:
        from mhtl_cvx.arguments import number
        from mhtl_cvx.validation.diagnosis import as_seconds

        if self.diagnosis_seconds is None:
            return as_seconds(not self.no_diagnosis)
        if self.no_diagnosis:
            raise InputError("--no-diagnosis and --diagnosis-seconds exclude each other. Give one of them.")
        return number("--diagnosis-seconds", self.diagnosis_seconds, positive=False)


def command(
    certificate: Annotated[
        Path, Argument(metavar="CERTIFICATE", help="The problem and its optimum, from `solve --out`.")
    ],
    matrix: Annotated[Path, Argument(metavar="MATRIX_FILE", help="Your M, as text, NPY, NPZ or MAT.")],
    diagnosis: DiagnosisOptions,
    tol: Annotated[float, Option(metavar="T", help="The relative error in F that passes.")] = 1e-6,
    feasibility: FeasibilityOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether your matrix M is optimal, how far off it is, and if it is wrong, why."""
    import mhtl_cvx as mc
    from mhtl_cvx.data import read_matrix
    from mhtl_cvx.data.preprocessing import feature_names
    from mhtl_cvx.report.validation import describe_diagnosis, describe_verdict
    from mhtl_cvx.validation.assessment import assess, with_diagnosis
    from mhtl_cvx.validation.candidate import as_candidate

    seconds = diagnosis.seconds()
    with output.progress("assessing"):
        solution = mc.load(certificate)
        d = solution.problem.d
        M = as_candidate(read_matrix(matrix, size=d, names=feature_names(solution.notes), square=False), d)
        result = assess(solution, M, tol=tol, feasibility=feasibility, diagnose=False)
    if not as_json:
        output.show(describe_verdict(result))
    with output.progress(f"{result.status}, and looking for the cause") as progress:
        result = with_diagnosis(result, M, seconds, progress)
    if as_json:
        output.print_json(result.to_dict())
    else:
        output.show(describe_diagnosis(result))
    if not result.passed:
        raise typer.Exit(output.NO)
