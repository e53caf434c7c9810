"""Running a design of `mhtl-cvx stability`, from the options to all that is reported."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mhtl_cvx import stability
from mhtl_cvx.cli.options import DataOptions, SolverOptions
from mhtl_cvx.cli.problem_options import ProblemOptions
from mhtl_cvx.cli.stability import inputs
from mhtl_cvx.cli.stability.options import LEAVE_ONE_OUT, SweepOptions, ignore
from mhtl_cvx.data import Dataset
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.report.stability import deleting, replacing
from mhtl_cvx.report.stability.parts import Report
from mhtl_cvx.stability.findings import Findings, findings
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.requirements import check_pool
from mhtl_cvx.stability.running.workers import Progress, checked_options

if TYPE_CHECKING:
    from collections.abc import Callable

    from mhtl_cvx.report.stability.pictures import Picture


@dataclass(frozen=True)
class Outcome:
    report: Report
    record: dict[str, Any]
    """For the JSON."""
    draw: Callable[[], list[Picture]]
    """Only a folder needs the figures, and Matplotlib is slow to import."""
    uncertified: int
    passed: bool = True
    interrupted: bool = False


@dataclass(frozen=True)
class Run:
    data: DataOptions
    sweep: SweepOptions
    problem: ProblemOptions
    solver: SolverOptions
    dataset: Dataset
    progress: Progress

    def outcome(self) -> Outcome:
        lams = self.sweep.weights
        pool = self.problem.build(self.dataset, lam=sorted(lams)[len(lams) // 2] if lams else None)
        check_pool(pool)
        options = {
            **self.solver.keywords(),
            "X_test": inputs.rows_to_predict(self.data, self.dataset, self.sweep.test),
            "jobs": self.sweep.jobs,
            "scheduler": self.sweep.scheduler,
            "folder": self.sweep.out,
            "progress": self.progress,
        }
        if self.sweep.design == LEAVE_ONE_OUT:
            return _of_deletions(self._delete(pool, options))
        swept = self._replace(pool, options)
        if self.problem.was_typed("draws") and all(
            one.setting.design == "exact" for one in swept.results if not one.setting.scan
        ):
            ignore(
                "--draws", "the design exact was used, which takes every sample. Give --design random to draw"
            )
        return _of_sweep(swept, findings(swept, self.dataset, **self.solver.keywords()))

    def _replace(self, pool: Problem, options: dict[str, Any]) -> stability.Sweep:
        sweep = self.sweep
        sizes = sweep.sizes
        options = options | {
            "n": sizes,
            "lams": sweep.weights,
            "draws": sweep.draws,
            "design": sweep.design,
            "scan": sweep.scan,
            "seed": self.data.seed,
            "max_solves": sweep.max_solves,
            "max_seconds": sweep.max_seconds,
            "notes": self.dataset.notes(),
        }
        if sweep.replacements is not None and not inputs.names_rows(sweep.replacements):
            if sweep.sample is not None:
                raise InputError("with a file of replacements, all of DATA is T. Leave --sample out.")
            X, y = inputs.replacements(self.data, self.dataset, sweep.replacements)
            return stability.replace_each(pool, X, y, n_neighbors=sweep.n_neighbors(pool.n), **options)
        sample = inputs.rows("--sample", sweep.sample, self.dataset)
        return stability.sweep(
            pool,
            sample=sample,
            replacements=inputs.rows("--replacements", sweep.replacements, self.dataset),
            n_neighbors=sweep.n_neighbors(len(sample) if sample else max(sizes or [pool.n])),
            **options,
        )

    def _delete(self, pool: Problem, options: dict[str, Any]) -> deleting.Deletions:
        sizes = self.sweep.sizes
        seed = self.data.seed
        sample = inputs.sample_to_delete_from(
            self.dataset, self.sweep.sample, sizes[0] if sizes else None, seed
        )
        n_neighbors = self.sweep.n_neighbors(len(sample) - 1)
        solving = checked_options(self.sweep.jobs, self.progress, **self.solver.keywords())
        solution, _ = measure.solve_or_widen(measure.subsample(pool, sample, pool.lam), **solving)
        left = stability.leave_one_out(solution, n_neighbors=n_neighbors, **options)
        origins = {name: pool.rules.get(name, "given") for name in ("source", "beta", "lam", "margins")}
        return deleting.Deletions(left, pool, sample, self.dataset, origins, seed)


def _of_sweep(sweep: stability.Sweep, found: Findings) -> Outcome:
    def draw() -> list[Picture]:
        from mhtl_cvx.report.stability import pictures

        return pictures.of_sweep(sweep, found)

    return Outcome(
        replacing.report(sweep, found),
        {**sweep.to_dict(), "findings": found.to_dict()},
        draw,
        sweep.tally.uncertified,
        passed=sweep.passed,
        interrupted=sweep.replacement is not None and sweep.replacement.stopped == "interrupt",
    )


def _of_deletions(run: deleting.Deletions) -> Outcome:
    def draw() -> list[Picture]:
        from mhtl_cvx.report.stability import pictures

        return pictures.of_deletions(run)

    return Outcome(deleting.report(run), run.to_dict(), draw, run.left.uncertified)
