"""`mhtl-cvx stability`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DataOptions, JsonFlag, SolverOptions
from mhtl_cvx.cli.problem_options import ProblemOptions
from mhtl_cvx.cli.stability.options import LEAVE_ONE_OUT, SweepOptions
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import collecting_failures


def command(
    data: DataOptions,
    sweep: SweepOptions,
    problem: ProblemOptions,
    solver: SolverOptions,
    as_json: JsonFlag = False,
) -> None:
    """Measure how far the metric and its predictions move when examples are replaced or deleted.

    DATA is the pool that T and the replacements are drawn from. Replacements are set against Theorems 1 and
    3. Those are about all pairs of a sample, equally weighted, so `--pairs`, `--weights`, triplets,
    constraints and presets are refused. Try `mhtl-cvx stability iris --n 20 --out iris-20`.
    """
    from mhtl_cvx.cli.stability.runs import Run
    from mhtl_cvx.report.stability import text
    from mhtl_cvx.report.summary import counted, describe_omissions

    problem.check(data)
    sweep.check(problem.was_typed)
    if problem.lam == "cv":
        raise InputError(
            "the theorems are about a fixed λ. Find one with solve --lam cv, and give it as --lam."
        )
    if problem.spread == "cv":
        raise InputError(
            "the theorems are about a fixed spread. Find one with solve --spread cv, and give it as --spread."
        )
    if sweep.lams is not None and problem.lam is not None:
        raise InputError("--lam and --lams both set λ. Give one of them.")
    title = Path(data.data).name
    if sweep.out and os.path.isdir(sweep.out):
        output.check_outputs({"--out": Path(sweep.out, "sweep.json")})
    written = ""
    with (
        _progress_bar("replacements" if sweep.design == "worst" else "solves") as progress,
        collecting_failures() as unwritten,
    ):
        dataset = problem.load(data)
        outcome = Run(data, sweep, problem, solver, dataset, progress).outcome()
        if sweep.out is not None:
            from mhtl_cvx.cli.stability.saving import save

            try:
                written = save(outcome, Path(sweep.out), title=title, tables=sweep.tables)
            except InputError as refusal:  # Another run has taken the folder since.
                unwritten[sweep.out] = f"the reports were not written: {refusal}"
    if outcome.uncertified:
        output.warn(
            f"{counted(outcome.uncertified, 'solve')} missed the tolerance, which widens the intervals."
        )
    if sweep.out is not None and not unwritten:
        certificates = f" The certificates are in {Path(sweep.out, 'worst')}."
        output.note(written if sweep.design == LEAVE_ONE_OUT else written + certificates)
    if as_json:
        output.print_json(outcome.record)
    else:
        output.show(describe_omissions(dataset) + text.render(outcome.report, title=title))
    if outcome.interrupted and not unwritten:
        raise SystemExit(output.INTERRUPTED)
    output.finish(outcome.passed, unwritten)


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
