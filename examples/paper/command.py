"""The command line that both table scripts share."""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from examples.paper.datasets import Split
from examples.paper.experiment import Run
from examples.paper.summary import Results, read_printed
from mhtl_cvx import InputError
from mhtl_cvx.files import write_atomically
from mhtl_cvx.report.symbols import spell_out_symbols


@dataclass(frozen=True)
class Table:
    """What differs between the two scripts."""

    name: str
    description: str
    origin: str
    rows: tuple[str, ...]
    runs: int
    split: Callable[[Path, str, int], Split]
    run: Callable[[Split, int], Run]
    report: Callable[[Results], list[str]]


def main(table: Table, argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 all certified; 1 not so; 2 bad input; 130 interrupted."""
    spell_out_symbols()
    options = _parser(table).parse_args(argv)
    rows = [row for row in table.rows if row in (options.only or table.rows)]
    try:
        printed = read_printed(options.folder / f"{table.name}.csv")
        _check_before_starting(table, options.folder, rows, options.out)
        if not printed:
            _say(f"No figures in {options.folder / table.name}.csv, so the paper's are left out.")
        results = Results(_run_all(table, options.folder, rows, options.runs, options.jobs), printed)
        print("\n\n".join([*table.report(results), results.proofs()]))
        if options.out:
            runs = {row: list(map(dataclasses.asdict, runs)) for row, runs in results.runs.items()}
            write_atomically(options.out, json.dumps(runs, indent=1))
    except InputError as error:
        _say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _say("Interrupted.")
        return 130
    for failure in results.failures():
        _say(failure)
    return 1 if results.failures() else 0


def _parser(table: Table) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=table.description,
        epilog=f"{table.origin}\nFOLDER/{table.name}.csv, if it is there, holds the paper's printed figures.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="the data, laid out as described below")
    counts = range(1, table.runs + 1)
    add("--runs", type=int, choices=counts, default=table.runs, metavar="N", help="only the first N splits")
    add("--only", action="append", choices=table.rows, metavar="ROW", help=f"one of {', '.join(table.rows)}")
    add("--jobs", type=_jobs, default=-1, metavar="J", help="processes (default: one for each core)")
    add("--out", type=Path, metavar="FILE", help="also write every run's figures, as JSON")
    return parser


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"give a count of 1 or more, or -1 for every core, not {text!r}")
    return int(text)


def _check_before_starting(table: Table, folder: Path, rows: Sequence[str], out: Path | None) -> None:
    """A missing file should stop the script now, not after most of the work."""
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"cannot write {out}. Give the name of a file in a folder that exists.")
    for row in rows:
        table.split(folder, row, 0)


def _run_all(table: Table, folder: Path, rows: Sequence[str], runs: int, jobs: int) -> dict[str, list[Run]]:
    work = [(row, number) for row in rows for number in range(runs)]
    finished = Parallel(n_jobs=jobs, return_as="generator")(
        delayed(_run_one)(table, folder, row, number) for row, number in work
    )
    results: dict[str, list[Run]] = {row: [] for row in rows}
    start = time.monotonic()
    for count, ((row, number), run) in enumerate(zip(work, finished, strict=True), 1):
        results[row].append(run)
        _say(f"[{count}/{len(work)}] {row}, run {number + 1}, {time.monotonic() - start:.0f} s")
    return results


def _run_one(table: Table, folder: Path, row: str, number: int) -> Run:
    # One thread, so that the figures do not depend on --jobs.
    with threadpool_limits(1):
        return table.run(table.split(folder, row, number), number)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
