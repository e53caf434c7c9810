"""Witnesses for a metric that is already chosen: the best Z, or another solution's multipliers."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.bounds import NO_PAIRS, Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import Signs, active_hinges, centred_data, weighted_sums
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver.relaxation import graded_factor, psd_factor
from mhtl_cvx.solver.search import Search

MOST_LISTED = 1_000_000
"""A certificate that lists more pairs than this would pass the limit on its size."""


def offer_completed(search: Search, L: Dyadic, multipliers: tuple[Indices, Dyadic] | None = None) -> None:
    """Offer LᵀL and the given α, with the Z that suits them: 2λ Π₊(G/(2λ) − M_S)."""
    problem = search.problem
    pairs, alpha = multipliers or (NO_PAIRS, Dyadic.of(np.zeros(0)))
    X = centred_data(problem)
    Y = X @ L.T
    active = active_hinges(problem, X, Y, Y, pairs)
    scatter, _ = weighted_sums(problem, X, pairs, alpha - Dyadic.of(active.listed))
    G = (active.scatter + scatter).floats() * (2 / problem.n**2)
    slopes = [2 * problem.lam]
    if problem.penalty == "norm":
        shift = np.linalg.norm((L.T @ L).floats() - problem.source)
        slopes = [problem.lam / shift, np.nan]
    for slope in slopes:
        Z = G - slope * problem.source
        R = psd_factor(Z) if np.isfinite(Z).all() else Z[:0]
        search.offer(Witness(L, Dyadic.of(R), pairs, alpha))


def offer_source(search: Search) -> None:
    """Offer M = Π₊(M_S). It is optimal when it meets every margin, or for a large λ with penalty="norm"."""
    offer_completed(search, Dyadic.of(graded_factor(search.problem.source)))


def offer_with_multipliers_of(search: Search, L: Dyadic, other: Solution) -> None:
    """Offer LᵀL with the α and Z of `other`, which means listing each pair whose sign differs."""
    problem, theirs = search.problem, other.witness
    X = centred_data(problem)
    here, there = (Signs(problem, Y, Y) for Y in (X @ L.T, X @ theirs.L.T))
    listed, pairs, alpha = theirs.pairs @ [problem.n, 1], [theirs.pairs], [theirs.alpha]
    for block, similar in problem.pair_set.blocks():
        mine, active = (signs.of_block(block, similar) for signs in (here, there))
        i, j = block.pairs(mine != active)
        new = ~np.isin(i * problem.n + j, listed)
        pairs.append(np.column_stack([i, j])[new])
        alpha.append(Dyadic.of(active[i - block.start, j - block.start][new]))
        if sum(map(len, pairs)) > MOST_LISTED:
            return
    search.offer(Witness(L, theirs.R, np.concatenate(pairs), Dyadic.stack(alpha)))
