"""The order in which the stages run. Each starts only if those before it left the gap too wide."""

from __future__ import annotations

import contextlib

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.limits import full_model_bytes
from mhtl_cvx.solver import completion, norm, refinement, working_set
from mhtl_cvx.solver.relaxation import graded_factor
from mhtl_cvx.solver.search import BREAKDOWNS, Search

SMALL_FULL_MODEL = 40e6
"""Bytes. For penalty="norm", method="auto" uses the full model up to here, where it takes a second."""

SAMPLED_ROWS = 40


def run(search: Search, start: Floats | None) -> None:
    problem = search.problem
    if search.method == "auto" and _source_may_be_optimal(search):
        search.begin("source")
        completion.offer_source(search)
    if problem.penalty == "squared":
        _squared(search, start)
    else:
        if not search.reached() and (
            search.method == "full" or full_model_bytes(problem.n, problem.d) < SMALL_FULL_MODEL
        ):
            with contextlib.suppress(*BREAKDOWNS):
                working_set.solve_full(search)
        fall_back(search, start)
        if not search.reached():
            norm.solve_through_squared(search, run)


def _squared(search: Search, start: Floats | None) -> None:
    if not search.reached():
        with contextlib.suppress(*BREAKDOWNS):
            if search.method == "full":
                working_set.solve_full(search)
            else:
                working_set.solve_reduced(search, start)
    if search.best is None:
        fall_back(search, start)
    if not search.reached():
        refinement.refine(search)


def _source_may_be_optimal(search: Search) -> bool:
    """Whether Π₊(M_S) meets every margin among a few rows. A proof on all pairs is then worth its time."""
    problem = search.problem
    X, codes = problem.X[:SAMPLED_ROWS], problem.codes[:SAMPLED_ROWS]
    Y = X @ graded_factor(problem.source).T
    q, (near, far) = np.sum((Y[:, None] - Y) ** 2, axis=2), problem.margins
    return bool(np.all(np.where(codes[:, None] == codes, q <= near, (q >= far) | ~(X[:, None] - X).any(2))))


def fall_back(search: Search, start: Floats | None) -> None:
    """Make sure that there is a proof, however wide."""
    if not search.reached():
        for L in (start, search.guess):
            if L is not None and np.isfinite(L).all():
                completion.offer_completed(search, Dyadic.of(L))
        completion.offer_source(search)


def bound_candidate(search: Search, L: Floats, multipliers: tuple[Indices, Dyadic] | None) -> None:
    """The narrowest interval whose upper end is the objective at LᵀL."""
    factor = Dyadic.of(L)
    if multipliers is not None:
        completion.offer_completed(search, factor, multipliers)
        return
    completion.offer_completed(search, factor)
    if search.reached():
        return
    dual = Search(search.problem, "", "auto", search.tol, search.clock, stages=search.stages)
    with contextlib.suppress(*BREAKDOWNS):
        if search.problem.penalty == "squared":
            _without_conic(dual, L)
        else:
            dual.keep(search.solution)
            norm.solve_through_squared(dual, _without_conic)
    if dual.best is not None:
        completion.offer_with_multipliers_of(search, factor, dual.best)


def _without_conic(search: Search, start: Floats | None) -> None:
    with contextlib.suppress(*BREAKDOWNS):
        working_set.solve_reduced(search, start, conic=False)
    fall_back(search, start)
