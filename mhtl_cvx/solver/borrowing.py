"""One metric with the multipliers of another solution."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms import Terms
from mhtl_cvx.problem.terms.batches import Batch
from mhtl_cvx.problem.terms.blocks import distance_factors
from mhtl_cvx.problem.terms.differences import squared_rows
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.policy import CLEAR

MOST_LISTED = 1_000_000
"""A certificate that lists more terms than this would pass the limit on its size."""


def with_multipliers_of(choices: Choices, L: Dyadic, other: Solution) -> Witness | None:
    """LᵀL with the rest of the witness of a solution on the same terms.

    Each term whose default α differs is listed. None if those are too many.
    """
    theirs = other.witness
    if choices.problem.lists_every_alpha:
        return replace(theirs, L=L)
    terms = choices.problem.terms
    policy = choices.policy
    here = exact_terms(choices.problem).at_factor(L)
    there = exact_terms(other.problem).at_factor(theirs.L)
    alike = terms.merges_alike
    already_listed = terms.serials(*theirs.keys.T, alike=alike)
    keys = [theirs.keys]
    alpha = [theirs.alpha]
    for (batch, doubt), (their_batch, their_doubt) in zip(
        _batches(terms, L), _batches(other.problem.terms, theirs.L), strict=True
    ):
        doubtful = ~(np.abs(batch.r) > doubt) | ~(np.abs(their_batch.r) > their_doubt)
        key = batch.keys(batch.unpad(doubtful | policy.other_defaults(batch.r > 0, their_batch.r > 0)))
        serials = terms.serials(*key, alike=alike)
        is_first_of_its_like = serials == terms.serials(*key)
        new = np.column_stack(key)[is_first_of_its_like & ~np.isin(serials, already_listed)]
        if len(new) == 0:
            continue
        their_r = there.residuals(new)
        differs = policy.other_defaults(here.residuals(new).ints > 0, their_r.ints > 0)
        keys.append(new[differs])
        alpha.append(Dyadic.of(policy.exact_defaults(their_r[differs])))
        if sum(map(len, keys)) > MOST_LISTED:
            return None
    return replace(theirs, L=L, keys=np.concatenate(keys), alpha=Dyadic.stack(alpha), alike=alike)


def _batches(terms: Terms, L: Dyadic) -> Iterator[tuple[Batch, float]]:
    """Each with a size above which a residual's sign is taken to be right."""
    factor = L.floats()
    doubt = CLEAR * (squared_rows(np.abs(terms.centred) @ np.abs(factor.T)).max() + terms.margin_unit)
    Y = terms.centred @ factor.T
    return ((batch, doubt) for batch in terms.batches(*distance_factors(Y, Y)))
