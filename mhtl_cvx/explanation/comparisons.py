"""Each triplet's or quadruplet's two distances and multiplier at a witness, and its side of the margin."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.enclosures.sides import Picked
from mhtl_cvx.explanation.examiner import Examiner
from mhtl_cvx.explanation.table import TermTable
from mhtl_cvx.problem.terms import ComparisonTerms, ListedComparisons, Targets
from mhtl_cvx.problem.terms.blocks import BLOCK_ENTRIES, Grid, Run


@dataclass(frozen=True, eq=False)
class Comparisons(TermTable):
    """Some comparisons, as arrays of one length: rows i and j should be nearer than k and l, by the margin.

    A triplet has k = i. The distances under M and `residual` have at least nine correct digits.
    """

    place: Indices
    """The place in the problem's list. With targets, it is the place of the target pair (i, j)."""
    i: Indices
    j: Indices
    k: Indices
    l: Indices  # noqa: E741
    weight: Floats
    source_distance: Floats | None
    """d(i, j) under the source, in plain floating point. None if the problem has no source."""
    other_source_distance: Floats | None
    """The same of d(k, l)."""
    distance: Floats
    """d(i, j), the squared distance under M."""
    other_distance: Floats
    """d(k, l)."""
    margin: Floats
    residual: Floats
    """r = margin + d(i, j) − d(k, l)."""
    alpha: Floats
    """The multiplier that the proof uses, listed or not."""
    status_code: NDArray[np.int8]
    """The place of `status` in ("violated", "tight", "satisfied")."""

    @property
    def ends(self) -> dict[str, Indices]:
        return {"i": self.i, "j": self.j, "k": self.k, "l": self.l}


def examine_list(terms: ListedComparisons, examiner: Examiner) -> Iterator[Comparisons]:
    """Every comparison in order, a block at a time."""
    for start in range(0, len(terms), BLOCK_ENTRIES):
        key = (np.arange(start, min(start + BLOCK_ENTRIES, len(terms))),)
        i, j, k, l = terms.ends(*key)  # noqa: E741
        each = np.arange(len(i))
        first = Picked(Run(0, len(i), i, j), each, i, j)
        second = Picked(Run(0, len(k), k, l), each, k, l)
        yield _examined(terms, examiner, key, first, second)


def examine_targets(terms: Targets, examiner: Examiner) -> Iterator[Comparisons]:
    """Every triplet, a block at a time: by the class of i, then by the target pair, and then by l."""
    for places, others in terms.layout():
        anchors, targets = terms.pairs[places].T
        pair = np.repeat(np.arange(len(places)), len(others))
        key = (places[pair], np.tile(others, len(places)))
        i, j, k, l = terms.ends(*key)  # noqa: E741
        first = Picked(Run(0, len(places), anchors, targets), pair, i, j)
        second = Picked(Grid(anchors, others), np.arange(len(pair)), k, l)
        yield _examined(terms, examiner, key, first, second)


def _examined(
    terms: ComparisonTerms, examiner: Examiner, key: tuple[Indices, ...], first: Picked, second: Picked
) -> Comparisons:
    count = len(first.i)
    margin = np.full(count, terms.margin)
    found = examiner.examine(key, [first, second], sign=np.ones(count, dtype=np.intp), margin=-margin)
    return Comparisons(
        place=key[0],
        i=first.i,
        j=first.j,
        k=second.i,
        l=second.j,
        weight=found.weight,
        source_distance=examiner.source_distance(first),
        other_source_distance=examiner.source_distance(second),
        distance=found.distances[0],
        other_distance=found.distances[1],
        margin=margin,
        residual=found.residual,
        alpha=found.alpha,
        status_code=found.status_code,
    )
