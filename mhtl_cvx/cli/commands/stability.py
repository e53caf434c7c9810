"""`mhtl-cvx stability`."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DataOptions, JsonFlag, SolverOptions
from mhtl_cvx.cli.problem_options import ProblemOptions
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import collecting_failures, write_atomically

if TYPE_CHECKING:
    from mhtl_cvx.data import Dataset
    from mhtl_cvx.stability import Sweep
    from mhtl_cvx.stability.findings import Findings

PAGE, SUMMARY = "report.html", "report.json"
ROWS = re.compile(r"\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*")


def _option(metavar: str | None, text: str, *names: str, panel: str = "What to measure") -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True)
class SweepOptions:
    """The arguments of `stability.sweep`, as they are typed."""

    n: Annotated[list[str] | None, _option("N", "The size of T. Several: 10,20,40.", "--n")] = None
    lams: Annotated[str | None, _option("L,L,...", "Several values of λ, in place of --lam.")] = None
    draws: Annotated[int, _option("R", "Random draws for each n and λ. Default: 100.")] = 100
    design: Annotated[
        str,
        _option(
            "D",
            "random: draw T and the replacements. exact: every T, for a tiny pool. every: one T, each "
            "replacement in each place. worst: one T, and the proven worst of those replacements, from few "
            "solves. Default: exact if that is quick, else random.",
        ),
    ] = "auto"
    sample: Annotated[
        str | None, _option("ROWS", "Your own T: rows of DATA counted from 1, such as 1-20,51-70.")
    ] = None
    replacements: Annotated[
        str | None,
        _option("ROWS|FILE", "Your own replacements: rows of DATA, or a file like DATA, which is then T."),
    ] = None
    scan: Annotated[
        bool,
        _option(None, "Add a few draws around a lone n or λ, for the slopes (default).", "--scan/--no-scan"),
    ] = True
    jobs: Annotated[int, _option("J", "Processes; -1 is one a core. Default: 1.", panel="Long sweeps")] = 1
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Send the work to this Dask scheduler.", panel="Long sweeps")
    ] = None
    max_solves: Annotated[
        int | None,
        _option("N", "Stop the design worst after N solves, with wider intervals.", panel="Long sweeps"),
    ] = None
    max_seconds: Annotated[
        float | None, _option("S", "Or after S seconds. Ctrl-C does the same.", panel="Long sweeps")
    ] = None
    out: Annotated[
        str | None,
        _option(
            "FOLDER",
            "Save results here as they arrive, then report.html, report.json and the worst cases' "
            "certificates. The same command resumes.",
            panel="Long sweeps",
        ),
    ] = None


def command(
    data: DataOptions,
    sweep: SweepOptions,
    problem: ProblemOptions,
    solver: SolverOptions,
    as_json: JsonFlag = False,
) -> None:
    """Measure how far the metric moves when examples are replaced, against Theorems 1 and 3.

    DATA is the pool that T and the replacements are drawn from. The theorems are about all pairs of a
    sample, equally weighted, so `--pairs`, `--weights`, triplets, constraints and presets are refused.
    Try `mhtl-cvx stability iris --n 20 --out iris-20`.
    """
    from mhtl_cvx.report.stability import text
    from mhtl_cvx.report.summary import counted, describe_omissions
    from mhtl_cvx.stability.findings import findings

    problem.check(data)
    if problem.lam == "cv":
        raise InputError(
            "the theorems are about a fixed λ. Find one with solve --lam cv, and give it as --lam."
        )
    title = Path(data.data).name
    if sweep.out and os.path.isdir(sweep.out):
        output.check_outputs({"--out": Path(sweep.out, "sweep.json")})
    with (
        _progress_bar("replacements" if sweep.design == "worst" else "solves") as progress,
        collecting_failures() as unwritten,
    ):
        dataset = problem.load(data)
        result = _measure(data, dataset, sweep, problem, {**solver.keywords(), "progress": progress})
        found = findings(result, dataset, **solver.keywords())
        record = {**result.to_dict(), "findings": found.to_dict()}
        if sweep.out is not None:
            _write_reports(result, found, record, Path(sweep.out), title)
    if result.tally.uncertified:
        output.warn(
            f"{counted(result.tally.uncertified, 'solve')} missed the tolerance, which widens the intervals."
        )
    if sweep.out is not None and not unwritten:
        folder = Path(sweep.out)
        output.note(f"Wrote {folder / PAGE}, {SUMMARY} and the certificates in {folder / 'worst'}.")
    if as_json:
        output.print_json(record)
    else:
        output.show(describe_omissions(dataset) + text.summary(result, title=title, found=found))
    if result.replacement and result.replacement.stopped == "interrupt" and not unwritten:
        raise SystemExit(output.INTERRUPTED)
    output.finish(result.passed, unwritten)


def _measure(
    data: DataOptions, dataset: Dataset, sweep: SweepOptions, problem: ProblemOptions, options: dict[str, Any]
) -> Sweep:
    from mhtl_cvx import stability
    from mhtl_cvx.stability.measuring.requirements import check_pool

    sizes = None if sweep.n is None else _numbers("--n", ",".join(sweep.n), int)
    lams = None if sweep.lams is None else _numbers("--lams", sweep.lams, float)
    if lams is not None and problem.lam is not None:
        raise InputError("--lam and --lams both set λ. Give one of them.")
    names = ("draws", "design", "scan", "jobs", "scheduler", "max_solves", "max_seconds")
    passed_on = {name: getattr(sweep, name) for name in names}
    options = {**options, **passed_on, "seed": data.seed, "n": sizes, "lams": lams, "folder": sweep.out}
    pool = problem.build(dataset, lam=sorted(lams)[len(lams) // 2] if lams else None)
    check_pool(pool)
    if sweep.replacements is not None and not ROWS.fullmatch(sweep.replacements.replace(" ", "")):
        if sweep.sample is not None:
            raise InputError("with a file of replacements, all of DATA is T. Leave --sample out.")
        return stability.replace_each(pool, *_read_replacements(data, dataset, sweep.replacements), **options)
    if dataset.subsample and (sweep.sample or sweep.replacements):
        raise InputError(
            "--sample and --replacements name rows of DATA, which --subsample drops. Leave it out."
        )
    return stability.sweep(
        pool,
        sample=_rows("--sample", sweep.sample, pool.n),
        replacements=_rows("--replacements", sweep.replacements, pool.n),
        **options,
    )


def _read_replacements(data: DataOptions, dataset: Dataset, path: str) -> tuple[Any, Any]:
    """A file laid out like DATA, prepared with DATA's own categories, means, scales and axes."""
    from mhtl_cvx.data.cells import places_among

    if not os.path.isfile(path):
        raise InputError(f"--replacements {path} is neither a file nor rows of DATA, such as 1-20,25.")
    if data.label_file is not None:
        raise InputError(
            "--label-file has no labels for a file of replacements. Give both files a label column."
        )
    whole = replace(data, one_hot=None, subsample=None, standardize=False, pca=None)
    new = whole.load(data=Path(path), prepared_as=dataset.preprocessing)
    known = list(dict.fromkeys(dataset.y.tolist()))  # A file with only the label 01 would have a number.
    places = places_among(new.y, known).tolist()
    return new.X, [known[k] if k >= 0 else label for k, label in zip(places, new.y.tolist(), strict=True)]


def _numbers(option: str, given: str, kind: Callable[[str], Any]) -> list[Any]:
    try:
        return [kind(part) for part in given.split(",")]
    except ValueError:
        example = "20 or 10,20,40" if kind is int else "0.1,1,10"
        raise InputError(f"{option} cannot be {given!r}. Give numbers such as {example}.") from None


def _rows(option: str, given: str | None, size: int) -> list[int] | None:
    """Rows such as "1-20,25", counted from 1, as indices."""
    if given is None:
        return None
    listed = given.replace(" ", "")
    if not ROWS.fullmatch(listed):
        raise InputError(f"{option} cannot be {given!r}. Give rows of DATA, such as 1-20,25.")
    rows: list[int] = []
    for part in listed.split(","):
        first, last = (int(part.split("-")[end]) for end in (0, -1))
        if not 1 <= first <= last <= size:
            raise InputError(
                f"{option} has {part}, and the rows of DATA run from 1 to {size}. Give some of those."
            )
        rows += range(first - 1, last)
    return rows


@contextlib.contextmanager
def _progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich import progress

    screen = output.console(stderr=True)
    if not screen.is_terminal:
        with output.progress("stability") as log:
            yield lambda done, total: log(f"{done:,} of {total:,} {unit}")
        return
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), unit, progress.TimeRemainingColumn())
    with output.guarded_stdout(), progress.Progress(*columns, console=screen, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _write_reports(result: Sweep, found: Findings, record: dict[str, Any], folder: Path, title: str) -> None:
    from mhtl_cvx.report.stability.page import page

    write_atomically(folder / SUMMARY, output.json_text(record) + "\n")
    write_atomically(folder / PAGE, page(result, title=title, found=found))
