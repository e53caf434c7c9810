"""The command: run the claims, print what was found, and say whether it is what each module documents."""

from __future__ import annotations

import importlib
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mhtl_cvx.cli import output, running
from mhtl_cvx.cli.options import JsonFlag
from mhtl_cvx.errors import InputError
from proofs_check import CLAIMS

if TYPE_CHECKING:
    from proofs_check.common.findings import Finding

WIDTH = 110
DISCLAIMER = (
    "A check that holds is evidence, not a proof of the claim. A violated one is a proven counterexample."
)


def main(argv: Sequence[str]) -> int:
    """Run on `argv`, and return the exit status."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(command)
    return running.run(app, argv, program="python -m proofs_check")


def command(
    claims: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(CLAIMS)}. Default: all.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer draws and a shorter search.")] = False,
    jobs: Annotated[
        int | None, typer.Option(help="Processes; -1 is one a core. Default: 1 with --quick, else -1.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Save the certificates of witnesses and counterexamples."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the paper's claims against proven optima. Exit status 0: every verdict is the documented one."""
    names = list(dict.fromkeys(map(_known, claims or CLAIMS)))
    if jobs is not None and (jobs == 0 or jobs < -1):
        raise InputError("--jobs must be at least 1, or -1 for one process a core.")
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
    from proofs_check.common.evidence import FULL, QUICK, Evidence

    evidence = Evidence(QUICK if quick else FULL, jobs=jobs or (1 if quick else -1))
    found: dict[str, list[Finding]] = {}
    for name in names:
        with output.progress(name) as evidence.progress:
            found[name] = list(_module(name).run(evidence))
        if out is not None:
            _save(out, name, found[name])
        if not as_json:
            output.show(_section(name, found[name]))
    passed = all(finding.as_documented for findings in found.values() for finding in findings)
    if as_json:
        checks = [
            {**one.check.to_dict(), "expected": one.expected} for part in found.values() for one in part
        ]
        verdicts = {name: _verdict(findings) for name, findings in found.items()}
        output.print_json(
            {"passed": passed, "claims": verdicts, "coverage": evidence.coverage(), "checks": checks}
        )
    else:
        output.show(_ending(found, evidence.coverage(), passed))
    raise typer.Exit(output.YES if passed else output.NO)


def _known(name: str) -> str:
    for claim in CLAIMS:
        if re.sub(r"[-_ ]", "", name.lower()) == claim.replace("_", ""):
            return claim
    raise InputError(f"there is no claim called {name!r}. Choose from {', '.join(CLAIMS)}.")


def _module(name: str) -> Any:
    return importlib.import_module(f"proofs_check.{name}")


def _save(folder: Path, name: str, findings: list[Finding]) -> None:
    checks: dict[Any, list[str]] = {}
    for finding in findings:
        for solution in finding.certificates:
            checks.setdefault(solution, []).append(finding.check.name)
    for number, (solution, names) in enumerate(checks.items(), 1):
        solution.save(folder / f"{name}-{number:02d}.cert.json", notes={"checks": names})


def _section(name: str, findings: list[Finding]) -> str:
    from mhtl_cvx.report.outward import interval, rounded
    from mhtl_cvx.report.stability import text

    title, *paragraphs = (_module(name).__doc__ or name).strip().split("\n\n")
    lines = [f"{name}: {title}"]
    for paragraph in paragraphs:
        lines += textwrap.wrap(paragraph, WIDTH, initial_indent="  ", subsequent_indent="    ")
    for finding in findings:
        check = finding.check
        surprise = f"   <-- DOCUMENTED AS {finding.expected.upper()}" * (not finding.as_documented)
        details = [f"{interval(check.observed)} against {rounded(check.bound)}"]
        if check.ratio > 0:
            details.append(f"share {text.share(check)}")
        if check.confidence is not None:
            details.append("95% confidence [{:.3g}, {:.3g}]".format(*check.confidence))
        if check.expectation_bound is not None:
            details.append(f"the expectation is at most {rounded(check.expectation_bound)}")
        details += [check.note] * bool(check.note)
        lines += [f"  {text.verdict(check):<18} {check.name}{surprise}"]
        lines += textwrap.wrap("; ".join(details), WIDTH, initial_indent=" " * 21, subsequent_indent=" " * 21)
    return "\n".join([*lines, ""])


def _verdict(findings: list[Finding]) -> str:
    verdicts = {finding.check.verdict for finding in findings}
    return next(name for name in ("violated", "undecided", "holds") if name in verdicts)


def _ending(found: dict[str, list[Finding]], coverage: dict[str, Any], passed: bool) -> str:
    from mhtl_cvx.report.stability import text

    table = [["Claim", "Verdict", "Checks", "Vacuous", "As documented"]]
    for name, findings in found.items():
        vacuous = sum(finding.check.vacuous for finding in findings)
        documented = "yes" if all(finding.as_documented for finding in findings) else "NO"
        table.append([name, _verdict(findings), str(len(findings)), str(vacuous), documented])
    lines = [*text.aligned(table, indent=""), ""]
    if coverage:
        sizes, lams = coverage["n"], coverage["lam"]
        lines += textwrap.wrap(
            f"Random draws: {coverage['solves']:,} solves on the pools {'; '.join(coverage['pools'])}. "
            f"n runs from {sizes[0]} to {sizes[-1]} and λ from {lams[0]:g} to {lams[-1]:g}. "
            f"{coverage['singular']:,} optima are on the boundary of the PSD cone, "
            f"and {coverage['uncertified']:,} solves missed the tolerance.",
            WIDTH,
        )
    ending = (
        "Every verdict is the documented one." if passed else "SOME VERDICTS ARE NOT THE DOCUMENTED ONES."
    )
    return "\n".join([*lines, DISCLAIMER, ending])
