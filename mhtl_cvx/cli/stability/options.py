"""The options of `mhtl-cvx stability`, and which of them go with each design."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import panel_option
from mhtl_cvx.errors import InputError

MEASURE = "What to measure"
PREDICT = "Predictions"
LONG = "Long sweeps"
OUTPUT = "Output"

LEAVE_ONE_OUT = "leave-one-out"
DESIGNS = ("auto", "random", "exact", "every", "worst", LEAVE_ONE_OUT)

ONE_METRIC = ("worst", LEAVE_ONE_OUT)
"""These designs draw no replacements, have no scan, and can compare predictions."""

TABLES = ("csv", "latex", "markdown")


@dataclass(frozen=True)
class SweepOptions:
    """The arguments of `stability.sweep` and `stability.leave_one_out`, as they are typed."""

    n: Annotated[list[str] | None, panel_option(MEASURE, "N", "The size of T. Several: 10,20,40.", "--n")] = (
        None
    )
    lams: Annotated[
        str | None, panel_option(MEASURE, "L,L,...", "Several values of λ, in place of --lam.")
    ] = None
    draws: Annotated[int, panel_option(MEASURE, "R", "Random draws for each n and λ. Default: 100.")] = 100
    design: Annotated[
        str,
        panel_option(
            MEASURE,
            "D",
            "random: draw T and the replacements. exact: every T, for a tiny pool. every: one T, each "
            "replacement in each place. worst: one T, and the proven worst of those replacements, from few "
            "solves. leave-one-out: one T (by default all of DATA), without each example in turn. Default: "
            "exact if that is quick, else random.",
        ),
    ] = "auto"
    sample: Annotated[
        str | None,
        panel_option(MEASURE, "ROWS", "Your own T: rows of DATA counted from 1, such as 1-20,51-70."),
    ] = None
    replacements: Annotated[
        str | None,
        panel_option(
            MEASURE, "ROWS|FILE", "Your own replacements: rows of DATA, or a file like DATA, which is then T."
        ),
    ] = None
    scan: Annotated[
        bool,
        panel_option(
            MEASURE,
            None,
            "Add a few draws around a lone n or λ, for the slopes (default).",
            "--scan/--no-scan",
        ),
    ] = True
    test: Annotated[
        str | None,
        panel_option(
            PREDICT,
            "FILE",
            "Count the predictions that change, for the rows of this file. It is like DATA, and needs no "
            "labels. For the designs worst and leave-one-out.",
        ),
    ] = None
    neighbors: Annotated[int | None, panel_option(PREDICT, "K", "How many neighbours vote. Default: 1.")] = (
        None
    )
    jobs: Annotated[int, panel_option(LONG, "J", "Processes; -1 is one a core. Default: 1.")] = 1
    scheduler: Annotated[
        str | None, panel_option(LONG, "ADDRESS", "Send the work to this Dask scheduler.")
    ] = None
    max_solves: Annotated[
        int | None, panel_option(LONG, "N", "Stop the design worst after N solves, with wider intervals.")
    ] = None
    max_seconds: Annotated[
        float | None, panel_option(LONG, "S", "Or after S seconds. Ctrl-C does the same.")
    ] = None
    out: Annotated[
        str | None,
        panel_option(
            OUTPUT,
            "FOLDER",
            "Save results here as they arrive, then report.html, report.json and the worst cases' "
            "certificates. The same command resumes.",
        ),
    ] = None
    tables: Annotated[
        str | None,
        panel_option(OUTPUT, "|".join(TABLES), "Also write each table, and each figure as PDF, into --out."),
    ] = None

    @property
    def sizes(self) -> list[int] | None:
        return None if self.n is None else _numbers("--n", ",".join(self.n), int)

    @property
    def weights(self) -> list[float] | None:
        """The values of --lams."""
        return None if self.lams is None else _numbers("--lams", self.lams, float)

    def n_neighbors(self, voters: int) -> int:
        """How many neighbours vote, where there are so many."""
        if self.neighbors is not None and self.neighbors > voters:
            raise InputError(
                f"--neighbors is {self.neighbors}, and only {voters} examples can vote. Give fewer."
            )
        return self.neighbors or 1

    def check(self, was_typed: Callable[[str], bool]) -> None:
        """Before any file is read, refuse options that do not go together, and warn of those ignored."""
        if self.design not in DESIGNS:
            raise InputError(f"--design must be one of {', '.join(DESIGNS)}, not {self.design!r}.")
        if self.tables not in (None, *TABLES):
            raise InputError(f"--tables must be one of {', '.join(TABLES)}, not {self.tables!r}.")
        if self.tables is not None and self.out is None:
            raise InputError("--tables writes files into the folder of --out. Give --out FOLDER too.")
        for option, value in (("--test", self.test), ("--neighbors", self.neighbors)):
            if value is not None and self.design not in ONE_METRIC:
                raise InputError(
                    f"{option} is for predictions, which only the designs worst and leave-one-out compare. "
                    f"Give one of those as --design, or leave {option} out."
                )
        if self.neighbors is not None and self.neighbors < 1:
            raise InputError(f"--neighbors must be at least 1, not {self.neighbors}.")
        if self.design == LEAVE_ONE_OUT:
            self._check_leave_one_out()
        for option, reason in self._ignored(was_typed).items():
            ignore(option, reason)

    def _check_leave_one_out(self) -> None:
        if self.replacements is not None:
            raise InputError(
                "the design leave-one-out replaces nothing. Leave --replacements out, or choose the "
                "design worst."
            )
        if (self.max_solves, self.max_seconds) != (None, None):
            raise InputError(
                "only the design worst can stop early. Leave the limits out: with --out, an interrupted run "
                "resumes."
            )
        if len(set(self.sizes or ())) > 1 or len(set(self.weights or ())) > 1:
            raise InputError("the design leave-one-out is about one metric. Give one n and one λ.")

    def _ignored(self, was_typed: Callable[[str], bool]) -> dict[str, str]:
        """Each option that was typed and has no effect, and why."""
        ignored = {}
        scan = self.scan and was_typed("scan")
        if was_typed("draws") and self.design in ONE_METRIC:
            ignored["--draws"] = f"the design {self.design} draws no replacements"
        if scan and self.design in ONE_METRIC:
            ignored["--scan"] = f"the design {self.design} is about one n and one λ"
        elif scan and len(set(self.sizes or ())) > 1 and len(set(self.weights or ())) > 1:
            ignored["--scan"] = "there are already several values of n and of λ"
        if self.neighbors is not None and self.design == "worst" and self.test is None:
            ignored["--neighbors"] = "the design worst predicts only the rows of --test"
        return ignored


def ignore(option: str, reason: str) -> None:
    output.warn(f"{option} has no effect: {reason}.")


def _numbers(option: str, given: str, kind: Callable[[str], Any]) -> list[Any]:
    try:
        return [kind(part) for part in given.split(",")]
    except ValueError:
        example = "20 or 10,20,40" if kind is int else "0.1,1,10"
        raise InputError(f"{option} cannot be {given!r}. Give numbers such as {example}.") from None
