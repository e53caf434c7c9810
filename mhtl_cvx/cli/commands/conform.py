"""`mhtl-cvx conform`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.commands.assess import DiagnosisOptions, FeasibilityOption
from mhtl_cvx.cli.options import JsonFlag
from mhtl_cvx.cli.running import termination_as_interrupt
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import collecting_failures


@dataclass(frozen=True)
class CaseOptions:
    """Which cases to run, list or export."""

    tier: Annotated[
        str,
        Option(
            "--tier",
            metavar="TIER",
            help="basic, medium, hard, all (those three), pairs, triplets, lmnn, itml, constraints, or own.",
        ),
    ] = "basic"
    case: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this case, of any tier. May be repeated.")
    ] = None
    add: Annotated[
        list[Path] | None,
        Option(metavar="CERTIFICATE", help="Add a problem of your own, from `solve --out`. May be repeated."),
    ] = None
    loss: Annotated[
        str | None,
        Option(
            "--loss",
            metavar="LOSS",
            help="Pose every case with hinge, squared_hinge, smooth_hinge, logistic, contrastive or itml.",
        ),
    ] = None
    smoothing: Annotated[
        float | None, Option(metavar="H", help="The h of smooth_hinge and logistic. Default: 1.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        import mhtl_cvx as mc

        extra = {}
        for path in self.add or ():
            name = path.name.removesuffix(".json").removesuffix(".cert")
            if name in extra:
                raise InputError(f"two files of --add would both make the case {name!r}. Rename one.")
            extra[name] = mc.load(path)
        posed = {"loss": self.loss, "smoothing": self.smoothing}
        return {"tier": self.tier, "names": self.case or None, "extra": extra, **posed}


def command(
    chosen: CaseOptions,
    diagnosis: DiagnosisOptions,
    python: Annotated[
        str | None,
        Option(metavar="MODULE:FUNCTION", help="A function from a Problem to M. MODULE may be a .py file."),
    ] = None,
    program: Annotated[
        str | None,
        Option(
            "--command",
            metavar="COMMAND",
            help="A program, run without a shell on a folder. It reads problem.mat, .npz, .json or .txt "
            "there, and writes M.txt, .csv, .npy or .mat.",
        ),
    ] = None,
    tol: Annotated[float, Option(metavar="T", help="The relative error in F that passes.")] = 1e-6,
    feasibility: FeasibilityOption = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="The time allowed for each case.")] = 60.0,
    listing: Annotated[bool, Option("--list", help="List the cases instead of running a solver.")] = False,
    export: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write the cases and their optima instead of running a solver."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run your solver, in any language, on problems whose optima are proven."""
    if [python is not None, program is not None, listing, export is not None].count(True) != 1:
        raise InputError(
            "give exactly one of --python MODULE:FUNCTION, --command COMMAND, --list and --export."
        )
    if listing:
        _list(chosen, as_json)
    elif export is not None:
        _export(chosen, export, as_json)
    else:
        from mhtl_cvx.validation import Command

        solver = Command(program) if program is not None else python
        limits = {"tol": tol, "feasibility": feasibility, "time_limit": time_limit}
        _run(solver, chosen.keywords() | limits | {"diagnose": diagnosis.seconds()}, as_json)


def _run(solver: Any, options: dict[str, Any], as_json: bool) -> None:
    from mhtl_cvx.report.validation import describe_conformance
    from mhtl_cvx.validation import conform

    with termination_as_interrupt(), output.progress("conform") as progress:
        run = conform(solver, progress=progress, **options)
    if as_json:
        output.print_json(run.to_dict())
    else:
        output.show(describe_conformance(run))
        if not run.passed and len(run.cases) > 1:
            output.show("For the details of one case, add --case NAME.")
    if not run.passed:
        raise typer.Exit(output.NO)


def _list(chosen: CaseOptions, as_json: bool) -> None:
    from mhtl_cvx.report.validation import describe_cases
    from mhtl_cvx.validation import cases

    found = cases(**chosen.keywords())
    if as_json:
        output.print_json({"cases": [case.to_dict() for case in found]})
    else:
        output.show(describe_cases(found))


def _export(chosen: CaseOptions, folder: Path, as_json: bool) -> None:
    from mhtl_cvx.validation import cases, export

    options = chosen.keywords()
    if folder.is_dir():
        certificates = {f"--export ({case})": folder / f"{case}.cert.json" for case in cases(**options)}
        output.check_outputs(certificates, inputs=chosen.add or ())
    with output.progress("exporting") as progress, collecting_failures() as unwritten:
        written = export(folder, progress=progress, **options)
    if as_json:
        output.print_json({"folder": folder, "cases": [case.to_dict() for case in written]})
    else:
        ending = f", but for {len(unwritten)} file(s)" if unwritten else "; index.json lists them"
        output.show(f"Wrote {len(written)} case(s) to {folder}{ending}.")
    output.finish(True, unwritten)
