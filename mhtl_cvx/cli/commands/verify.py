"""`mhtl-cvx verify`."""

from __future__ import annotations

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import CertificateArgument, JsonFlag
from mhtl_cvx.errors import CertificateError


def command(certificate: CertificateArgument, as_json: JsonFlag = False) -> None:
    """Check a certificate in exact arithmetic, without a solver, and show what it proves.

    Exits with 1 if it is damaged or does not prove its claim. A valid certificate may still have a wide gap.
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.report.summary import describe_verified, proven_facts

    try:
        with output.progress("verifying"):
            solution = load(certificate)
    except CertificateError as refusal:
        if as_json:
            output.print_json({"valid": False, "lower": None, "upper": None, "reason": str(refusal)})
        raise
    if as_json:
        output.print_json({"valid": True, **proven_facts(solution)})
    else:
        output.show(describe_verified(certificate, solution))
