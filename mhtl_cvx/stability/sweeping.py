"""Running a sweep: plan it, do the chunks that are not yet saved, and sum up."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.designs.dispatch import run_chunk
from mhtl_cvx.stability.designs.experiment import Context, tally_of
from mhtl_cvx.stability.designs.worst import Search
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Batch, Rows, Tally
from mhtl_cvx.stability.measuring.requirements import check_pool, check_solution
from mhtl_cvx.stability.plan import DEFAULT_DRAWS, Budget, Chunk, chunks, make_settings
from mhtl_cvx.stability.running.folder import WORST, Folder, describe
from mhtl_cvx.stability.running.workers import Progress, workers
from mhtl_cvx.stability.summaries.results import Result, Sweep, WorstCase, WorstReplacement
from mhtl_cvx.stability.summaries.summary import SUPREMA, measured, summarise

Solved = Callable[..., tuple[Solution, bool]]


def sweep(
    pool: Problem,
    *,
    n: int | Iterable[int] | None = None,
    lams: Iterable[float] | None = None,
    draws: int = DEFAULT_DRAWS,
    design: str = "auto",
    sample: Iterable[int] | None = None,
    replacements: Iterable[int] | None = None,
    scan: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    folder: PathLike | None = None,
    progress: Progress | None = None,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    max_solves: int | None = None,
    max_seconds: float | None = None,
) -> Sweep:
    """Measure how far the optimum moves when one or two examples are replaced, at every n with every λ.

    D is uniform on the rows of `pool`, whose loss, source and margins serve for every sample, as does its λ
    unless `lams` is given. The designs:

    - "random": `draws` times, draw T, two places and two replacements, and solve on T, Tⁱ and Tⁱʲ.
    - "exact": solve on every T, and take exact expectations. "auto" does so for a tiny pool.
    - "every": on one T (the rows `sample`, or a random one), put each of the rows `replacements` (by default
      all) in each place, and then `draws` random pairs of them.
    - "worst": on one T, prove the largest change over those replacements of one example, solving only a few.
      It takes one n and one λ, has no draws or scan, and sets `Sweep.replacement`. `worst_replacement`
      says more, also of `max_solves` and `max_seconds`.

    `scan` adds a few cheaper settings around a lone n or λ, for the slopes. `jobs` is a number of processes
    (−1: one a core) and `scheduler` the address of a Dask scheduler; neither changes the results. With
    `folder`, results are saved as they arrive, and the same call resumes. `progress(done, total)` counts
    solves. `solver`, `method`, `tol` and `time_limit` go to `solve`.
    """
    check_pool(pool)
    seed = arguments.whole("seed", seed, 0)
    budget = Budget.of(design, max_solves, max_seconds)
    domain = Domain(pool)
    settings = make_settings(
        domain,
        n=n,
        lams=lams,
        draws=draws,
        design=design,
        sample=sample,
        replacements=replacements,
        scan=scan,
        seed=seed,
    )
    options = _checked(jobs, progress, solver=solver, method=method, tol=tol, time_limit=time_limit)

    store = None
    if folder is not None:
        store = Folder(folder, describe(pool, settings, seed, options))
        saved = store.manifest
        as_saved = pool.with_changes(source=saved["source"], margins=tuple(saved["margins"]))
        pool = as_saved.with_origin(pool.beta, pool.base_source, pool.rules)
        domain = Domain(pool)
        settings = tuple(replace(one, lam=lam) for one, lam in zip(settings, saved["lams"], strict=True))
    k = domain.k
    context = Context(domain, seed, options)

    @functools.cache  # The chunks and the worst cases share samples.
    def solved(lam: float, sample: Rows, start: Solution | None = None) -> tuple[Solution, bool]:
        return measure.solve_or_widen(measure.subsample(pool, sample, lam), start=start, **options)

    results: tuple[Result, ...]
    if design == "worst":
        (only,) = settings
        base, certified = solved(only.lam, only.sample)
        search = Search(context, only, base, tally_of(domain, base, certified))
        replacement = search.run(store, jobs, scheduler, progress, budget)
        results = (search.result(replacement),)
    else:
        planned = list(chunks(domain, settings))
        replacement = None
        batches = _gather(context, solved, planned, store, jobs, scheduler, progress)
        results = tuple(
            summarise(domain, setting, [batches[chunk.name] for chunk in planned if chunk.index == index])
            for index, setting in enumerate(settings)
        )

    worst = {key: case for key in SUPREMA if (case := _worst_case(solved, results, key))}
    if store is not None:
        for key, case in worst.items():
            for side, solution in (("before", case.before), ("after", case.after)):
                notes = {"stability": {"quantity": key, "side": side, **case.to_dict()}}
                solution.save(store.path / WORST / f"{key}-{side}.cert.json", notes=notes)
    origins = {name: pool.rules.get(name, "given") for name in ("source", "beta", "lam", "margins")}
    if lams is not None:
        origins["lam"] = "given"
    return Sweep(pool, k, origins, seed, results, worst, replacement)


def replace_each(problem: Problem, X: ArrayLike, y: ArrayLike, **options: Any) -> Sweep:
    """Put each labelled point of `X`, `y` in each place of your own sample, `problem`.

    The parameters stay those of `problem`, and the domain is its examples with the replacements. `options`
    go to `sweep`.
    """
    pool = _joined(problem, X, y)
    result = sweep(pool, sample=range(problem.n), replacements=range(problem.n, pool.n), **options)
    fixed = {key: rule for key, rule in problem.rules.items() if key != "lam" or options.get("lams") is None}
    return replace(result, origins={**result.origins, **fixed})


def worst_replacement(
    solution: Solution,
    X_new: ArrayLike,
    y_new: ArrayLike,
    *,
    max_solves: int | None = None,
    max_seconds: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    folder: PathLike | None = None,
    progress: Progress | None = None,
    solver: str = "SCS",
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
) -> WorstReplacement:
    """Prove how far the optimum moves, at most, when one example is replaced by a row of `X_new`, `y_new`.

    The certificate bounds every replacement. Those whose bounds exceed the largest change found go to the
    solver, which stops early where it proves a smaller change. The smaller λ is, the more there are.
    A `solution` that misses the tolerance is solved again first. Labels may be new.

    The search stops early on Ctrl-C, once it has solved `max_solves` replacements, or `max_seconds` after the
    call, when the solves under way end. It then warns, and returns wider intervals with `stopped` set. With
    `folder` it resumes, under any limits. `progress(done, total)` counts the replacements that need work;
    the total falls as larger changes are found. The other arguments are those of `sweep`.
    """
    budget = Budget.of("worst", max_solves, max_seconds)
    problem = check_solution(solution).problem
    domain = Domain(_joined(problem, X_new, y_new))
    sample = range(problem.n)
    rows = range(problem.n, domain.pool.n)
    (setting,) = make_settings(domain, design="worst", sample=sample, replacements=rows)
    options = _checked(jobs, progress, solver=solver, method=method, tol=tol, time_limit=time_limit)
    store = None if folder is None else Folder(folder, describe(domain.pool, (setting,), 0, options), ())
    tally = Tally()
    if not solution.meets(tol or problem.penalty_function.default_tolerance):
        solution, certified = measure.solve_or_widen(problem, start=solution, **options)
        tally = tally_of(domain, solution, certified)
    search = Search(Context(domain, 0, options), setting, solution, tally)
    found = search.run(store, jobs, scheduler, progress, budget)
    return replace(found, row=found.row - problem.n)


def _checked(jobs: int, progress: Progress | None, **options: Any) -> dict[str, Any]:
    """The options for `solve`, which refuses bad ones now, before a folder records them."""
    if arguments.whole("jobs", jobs, -1) == 0:
        raise InputError("jobs must be at least 1, or -1 for one process a core.")
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of two counts, done and total, not {progress!r}.")
    measure.solve_or_widen(Problem([[0.0], [1.0]], [0, 0], source=[[1.0]], lam=1, margins=(2, 2)), **options)
    return {**options, "solver": options["solver"].upper()}


def _joined(problem: Problem, X: ArrayLike, y: ArrayLike) -> Problem:
    """The pool of the problem's examples, followed by the replacements."""
    check_pool(problem)
    points = arguments.real_array("X of the replacements", X)
    count = np.shape(np.asarray(y, dtype=object))
    if points.shape[1:] != (problem.d,) or count != points.shape[:1] or not len(points):
        raise InputError(
            f"the replacements need X of shape (r, {problem.d}) and y of shape (r,) with r ≥ 1, "
            f"not {points.shape} and {count}."
        )
    labels = arguments.labels(y, len(points))[0]
    if problem.y.dtype == np.float32 and labels.dtype.kind == "f":
        labels = labels.astype(np.float32)  # As in `Problem.replace`.
    old = problem.y.tolist()
    new = labels.tolist()
    if {isinstance(label, str) for label in old}.isdisjoint(isinstance(label, str) for label in new):
        raise InputError(
            f"the sample has labels like {old[0]!r}, and the replacements like {new[0]!r}. Make both text, "
            "or both numbers."
        )
    return problem.with_changes(X=np.vstack([problem.X, points]), y=old + new)


def _gather(
    context: Context,
    solved: Solved,
    planned: list[Chunk],
    store: Folder | None,
    jobs: int,
    scheduler: str | None,
    progress: Progress | None,
) -> dict[str, Batch]:
    """The outcome of every chunk, by name: read if it is saved, else computed and saved."""
    batches = {chunk.name: batch for chunk in planned if store and (batch := store.read(chunk.name))}
    missing = [chunk for chunk in planned if chunk.name not in batches]
    total = sum(chunk.solves for chunk in planned)
    done = sum(batch.tally.solves for batch in batches.values())
    report = progress or (lambda done, total: None)
    report(done, total)
    with workers(jobs if missing else 1, scheduler if missing else None) as run:
        if store is not None:
            store.begin()
        fixed = {chunk.index: chunk.setting for chunk in missing if chunk.setting.sample}
        bases = {index: solved(one.lam, one.sample) for index, one in fixed.items()}
        for name, batch in run(run_chunk, ((context, chunk, bases.get(chunk.index)) for chunk in missing)):
            if store is not None:
                store.write(name, batch)
            batches[name] = batch
            done += batch.tally.solves
            report(done, total)
    return batches


def _worst_case(solved: Solved, results: tuple[Result, ...], key: str) -> WorstCase | None:
    """The trial proven to come nearest to the sharper bound, solved again for its certificates."""
    candidates = []
    for result in results:
        found = [(span, trial) for trial in result.trials if (span := measured(key, trial))]
        if found and not result.setting.scan:
            span, trial = max(found, key=lambda pair: pair[0])
            rate = QUANTITIES[key].sharper(Fraction(1), result.setting.lam, result.setting.n)
            candidates.append((Fraction(span[0]) / rate, result.setting, span, trial))
    if not candidates:
        return None
    _, setting, span, trial = max(candidates, key=lambda candidate: candidate[0])
    sample = trial.sample or setting.sample
    before, _ = solved(setting.lam, sample)
    after, _ = solved(setting.lam, replaced(sample, trial.places, trial.rows), before)
    return WorstCase(setting, sample, trial.places, trial.rows, span, before, after)
