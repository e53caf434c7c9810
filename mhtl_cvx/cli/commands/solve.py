"""`mhtl-cvx solve`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DataOptions, JsonFlag, SolverOptions, panel_option
from mhtl_cvx.cli.problem_options import ProblemOptions
from mhtl_cvx.errors import MhtlError
from mhtl_cvx.files import collecting_failures

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution

OUTPUT = "Output"


def command(
    data: DataOptions,
    problem: ProblemOptions,
    solver: SolverOptions,
    out: Annotated[
        str | None,
        panel_option(OUTPUT, "CERTIFICATE", "Write the certificate, which other commands and --source take."),
    ] = None,
    metric_out: Annotated[
        str | None,
        panel_option(OUTPUT, "FILE", "Write the metric M as .csv, .tsv, .txt, .npy, .parquet or .mat."),
    ] = None,
    factor_out: Annotated[
        str | None, panel_option(OUTPUT, "FILE", "Write the factor L of M = L'L, in the same formats.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn the optimal metric, with an interval that provably holds the optimum.

    Example: `mhtl-cvx solve wine --standardize --out wine.cert.json --metric-out M.csv`

    Exits with 1 if the tolerance is not reached. The bounds that it shows and saves are true all the same.
    It also exits with 1, and writes nothing, if it finds no M that meets the constraints.
    """
    from mhtl_cvx.clock import Clock

    clock = Clock.of(solver.time_limit)

    from mhtl_cvx.data.writing import check_matrix_path, write_matrix

    problem.check(data)
    outputs = {"--out": out, "--metric-out": metric_out, "--factor-out": factor_out}
    output.check_outputs(outputs, inputs=data.files + problem.files)
    matrices = {name: path for name, path in (("M", metric_out), ("L", factor_out)) if path is not None}
    for path in matrices.values():
        check_matrix_path(path)

    with output.progress("solving") as progress, collecting_failures() as unwritten:
        progress("reading the data")
        dataset = problem.load(data)
        progress("choosing the parameters")
        posed = problem.build(dataset)
        progress("loading the solver")
        from mhtl_cvx.solver import best_effort, check_options, solve

        options: dict[str, Any] = {"solver": solver.solver, "method": solver.method, "tol": solver.tol}
        curve = None
        if problem.cross_validates:
            from mhtl_cvx.estimator.tuning import choose_lam

            check_options(posed, **options)
            curve = choose_lam(
                posed, random_state=data.seed, progress=progress, time_limit=clock, **problem.grids()
            )
            posed = curve.problem
        outcome = best_effort(solve, posed, progress=progress, time_limit=clock, **options)
        solution = outcome.solution
        progress("writing")
        if out is not None:
            try:
                solution.save(out, notes=dataset.notes())
            except MhtlError as refusal:  # It is beyond the limits of the format.
                unwritten[out] = f"cannot write {out}: {refusal}"
        for name, path in matrices.items():
            write_matrix(path, getattr(solution, name), variable=name)

    if as_json:
        searched = {"cv": curve.facts()} if curve else {}
        facts = {
            "certified": outcome.certified,
            "preset": problem.preset,
            **_result(solution),
            **searched,
            **dataset.notes(),
        }
        output.print_json(facts)
    else:
        from mhtl_cvx.report.summary import describe_solve
        from mhtl_cvx.report.tuning import describe_curve

        written = [path for path in outputs.values() if path is not None and path not in unwritten]
        output.show(
            describe_solve(
                dataset,
                solution,
                certified=outcome.certified,
                source=problem.source,
                preset=problem.preset,
                written=written,
            )
        )
        if curve:
            output.show(f"\n{describe_curve(curve)}")
    if not outcome.certified:
        output.note(str(outcome.error))
    output.finish(outcome.certified, unwritten)


def _result(solution: Solution) -> dict[str, Any]:
    from mhtl_cvx.report.summary import proven_facts

    problem = solution.problem
    return {
        **proven_facts(solution),
        "beta": None if problem.source is None else problem.beta,
        "rules": problem.rules,
        "classes": problem.classes,
        "M": solution.M,
        "info": solution.info,
    }
