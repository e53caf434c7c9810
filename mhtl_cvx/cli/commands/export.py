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
    triangle of M, row by row. The logistic loss is no SDP, and is refused.
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.sdpa import write_sdpa

    output.check_outputs({"--out": out}, inputs=[certificate])
    with output.progress("exporting"):
        solution = load(certificate)
        program = write_sdpa(solution, out)
    d, variables, blocks = solution.problem.d, len(program.costs), len(program.sizes)
    if as_json:
        facts = {"lower": solution.lower, "upper": solution.upper}
        output.print_json({"file": out, "variables": variables, "blocks": blocks, "d": d, **facts})
    else:
        output.show(
            f"written   {out}: {variables:,} variables, {blocks:,} blocks\n"
            f"M         variables 1 to {d * (d + 1) // 2} are its upper triangle, row by row\n"
            f"optimum   {' <= F* <= '.join(solution.decimal_bounds())}"
        )
