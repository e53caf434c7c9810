"""Running a sweep: plan it, do the chunks that are not yet saved, and sum up."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.designs.dispatch import Base, run_chunk
from mhtl_cvx.stability.designs.experiment import Context, tally_of
from mhtl_cvx.stability.designs.random import find_pilot
from mhtl_cvx.stability.designs.worst import Search
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.predictions import Queries
from mhtl_cvx.stability.measuring.records import Batch, Rows, Tally
from mhtl_cvx.stability.measuring.requirements import check_pool, check_solution
from mhtl_cvx.stability.plan import DEFAULT_DRAWS, Budget, Chunk, Setting, chunks, make_settings
from mhtl_cvx.stability.running.folder import WORST, Folder, describe
from mhtl_cvx.stability.running.workers import Progress, checked_options, workers
from mhtl_cvx.stability.summaries.results import Flips, Result, Sweep, WorstReplacement
from mhtl_cvx.stability.summaries.summary import summarise
from mhtl_cvx.stability.summaries.worst_cases import Solved, save_certificates, worst_cases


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
    X_test: ArrayLike | None = None,
    n_neighbors: int = 1,
    notes: Mapping[str, Any] | None = None,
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
      says more, also of `max_solves`, `max_seconds`, `X_test` and `n_neighbors`.

    `scan` adds a few cheaper settings around a lone n or λ, for the slopes. `jobs` is a number of processes
    (−1: one a core) and `scheduler` the address of a Dask scheduler; neither changes the results. With
    `folder`, results are saved as they arrive, and the same call resumes. `progress(done, total)` counts
    solves. `solver`, `method`, `tol` and `time_limit` go to `solve`, and `notes` into each certificate that
    is saved.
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
    options = checked_options(jobs, progress, solver=solver, method=method, tol=tol, time_limit=time_limit)

    if X_test is not None and design != "worst":
        raise InputError("test rows are for the design worst, and for leave-one-out. Choose one of those.")
    queries = Queries.of(X_test, n_neighbors, d=pool.d, voters=settings[0].n)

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
    with store or contextlib.nullcontext():
        if design == "worst":
            (only,) = settings
            base, certified = solved(only.lam, only.sample)
            search = Search(context, only, base, tally_of(domain, base, certified))
            replacement = search.run(store, jobs, scheduler, progress, budget)
            replacement = _with_flips(replacement, context, only, queries)
            results = (search.result(replacement),)
        else:
            planned = list(chunks(domain, settings))
            replacement = None
            batches = _gather(context, solved, planned, store, jobs, scheduler, progress)
            results = tuple(
                summarise(domain, setting, [batches[one.name] for one in planned if one.index == index])
                for index, setting in enumerate(settings)
            )

        worst = worst_cases(solved, results, replacement)
        if store is not None:
            save_certificates(store.path / WORST, worst, notes or {})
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
    X_test: ArrayLike | None = None,
    n_neighbors: int = 1,
) -> WorstReplacement:
    """Prove how far the optimum moves, at most, when one example is replaced by a row of `X_new`, `y_new`.

    The certificate bounds every replacement. Those whose bounds exceed the largest change found go to the
    solver, which stops early where it proves a smaller change. The smaller λ is, the more there are.
    The largest change of a loss is proven in the same way, and the worst two replacements are enclosed.
    With `X_test`, `flips` says which predictions by `n_neighbors` neighbours the worst replacement changes.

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
    options = checked_options(jobs, progress, solver=solver, method=method, tol=tol, time_limit=time_limit)
    queries = Queries.of(X_test, n_neighbors, d=problem.d, voters=problem.n)
    store = None if folder is None else Folder(folder, describe(domain.pool, (setting,), 0, options), ())
    tally = Tally()
    if not solution.meets(tol or problem.penalty_function.default_tolerance):
        solution, certified = measure.solve_or_widen(problem, start=solution, **options)
        tally = tally_of(domain, solution, certified)
    context = Context(domain, 0, options)
    with store or contextlib.nullcontext():
        found = Search(context, setting, solution, tally).run(store, jobs, scheduler, progress, budget)
    found = _with_flips(found, context, setting, queries)
    return replace(
        found, row=found.row - problem.n, rows_two=tuple(row - problem.n for row in found.rows_two)
    )


def _with_flips(
    found: WorstReplacement, context: Context, setting: Setting, queries: Queries
) -> WorstReplacement:
    if len(queries.X) == 0 or found.stopped == "interrupt":
        return found
    pool = context.domain.pool
    options = context.options
    sample = replaced(setting.sample, (found.place,), (found.row,))
    problem = measure.subsample(pool, sample, setting.lam)
    moved, _ = measure.solve_or_widen(problem, start=found.solution, **options)
    before, _ = queries.predict(found.solution, pool.codes[list(setting.sample)], **options)
    after, _ = queries.predict(moved, pool.codes[list(sample)], **options)
    changed = tuple(np.flatnonzero(before.codes != after.codes).tolist())
    tied = tuple(np.flatnonzero(before.tied | after.tied).tolist())
    return replace(found, flips=Flips(changed, tied, len(queries.X), queries.n_neighbors))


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
    """The outcome of every chunk, by name: read if it is saved, else computed and saved.

    A saved batch of random draws may lack their risks. Those then make a batch of their own, beside it.
    """

    def read(wanted: Iterable[Chunk]) -> dict[str, Batch]:
        return {chunk.name: batch for chunk in wanted if store and (batch := store.read(chunk.name))}

    batches = read(planned)
    additions = {
        chunk.name: replace(chunk, kind="risks")
        for chunk in planned
        if chunk.setting.design == "random" and chunk.name in batches and not batches[chunk.name].risks
    }
    batches |= read(additions.values())
    wanted = [*planned, *additions.values()]
    missing = [chunk for chunk in wanted if chunk.name not in batches]
    total = sum(chunk.solves for chunk in wanted)
    done = sum(batch.tally.solves for batch in batches.values())
    report = progress or (lambda done, total: None)
    report(done, total)
    with workers(jobs if missing else 1, scheduler if missing else None) as run:
        if store is not None:
            store.begin()
        settings = {chunk.index: chunk.setting for chunk in missing}
        bases = {index: _base(context, solved, setting) for index, setting in settings.items()}
        for name, batch in run(run_chunk, ((context, chunk, bases[chunk.index]) for chunk in missing)):
            if store is not None:
                store.write(name, batch)
            batches[name] = batch
            done += batch.tally.solves
            report(done, total)
    for name, addition in additions.items():
        batches[name] = replace(batches[name], risks=batches[addition.name].risks)
    return batches


def _base(context: Context, solved: Solved, setting: Setting) -> Base:
    if setting.sample:
        return solved(setting.lam, setting.sample)
    return find_pilot(context, setting) if setting.design == "random" else None
