"""`mhtl-cvx export`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import CertificateArgument, JsonFlag


def command(
    certificate: CertificateArgument,
    out: Annotated[str, Option(metavar="FILE.dat-s", help="The file to write.")],
    as_json: JsonFlag = False,
) -> None:
    """Write the problem as an SDP in SDPA's sparse format, for CSDP, SDPA, SeDuMi, YALMIP or JuMP.

    Its optimal value is the optimum that the certificate bounds, and its first variables are the upper
    triangle of M, row by row, or the diagonal of a diagonal M. The losses logistic and itml and the penalty
    logdet make no SDP, and are refused.
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.sdpa import write_sdpa
    from mhtl_cvx.sdpa.metric import describe_entries

    output.check_outputs({"--out": out}, inputs=[certificate])
    with output.progress("exporting"):
        solution = load(certificate)
        program = write_sdpa(solution, out)
    problem = solution.problem
    variables = len(program.costs)
    blocks = len(program.sizes)
    if as_json:
        sizes = {"variables": variables, "blocks": blocks, "d": problem.d, "diagonal": problem.diagonal}
        output.print_json({"file": out, **sizes, "lower": solution.lower, "upper": solution.upper})
    else:
        output.show(
            f"written   {out}: {variables:,} variables, {blocks:,} blocks\n"
            f"M         variables {describe_entries(problem)}\n"
            f"optimum   {' <= F* <= '.join(solution.decimal_bounds())}"
        )
