"""`mhtl-cvx explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import CertificateArgument, JsonFlag
from mhtl_cvx.files import collecting_failures, write_atomically


def command(
    certificate: CertificateArgument,
    html: Annotated[str | None, Option(metavar="FILE", help="Write a page with pictures.")] = None,
    pairs_out: Annotated[
        str | None, Option(metavar="FILE", help="Write every pair, triplet or quadruplet as CSV.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show why a metric is optimal: its terms, constraints and multipliers, its gap, and its features.

    A pair or a triplet is violated or satisfied only where the radius proves that of the optimum. Any other
    is tight. Where there is no radius, a status is that of M, and is not proven of the optimum.
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.explanation import explain
    from mhtl_cvx.report.explanation.pairs_file import pairs_csv
    from mhtl_cvx.report.explanation.text import describe
    from mhtl_cvx.report.summary import describe_verified, proven_facts

    output.check_outputs({"--html": html, "--pairs-out": pairs_out}, inputs=[certificate])
    with output.progress("explaining") as progress, collecting_failures() as unwritten:
        progress("verifying the certificate")
        solution = load(certificate)
        progress("going through the terms")
        explanation = explain(solution)
        if html is not None:
            from mhtl_cvx.report.explanation.page import page

            progress("drawing")
            write_atomically(html, page(explanation, title=Path(certificate).name))
        if pairs_out is not None:
            write_atomically(pairs_out, pairs_csv(explanation, progress))

    if as_json:
        output.print_json(proven_facts(solution) | explanation.to_dict())
    else:
        output.show(f"{describe_verified(certificate, solution)}\n\n{describe(explanation)}")
        if written := [path for path in (html, pairs_out) if path is not None and path not in unwritten]:
            output.show(f"\nwritten   {', '.join(written)}")
    output.finish(True, unwritten)
