"""Each pair's distance and multiplier at a witness, and its side of the margin."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.enclosures.sides import Picked
from mhtl_cvx.explanation.examiner import Examiner
from mhtl_cvx.explanation.table import TermTable
from mhtl_cvx.problem.terms import PairTerms


@dataclass(frozen=True, eq=False)
class Pairs(TermTable):
    """Some pairs, as arrays of one length. `distance` and `residual` have at least nine correct digits."""

    place: Indices
    """The place in the problem's list, or in `numpy.triu_indices(n, 1)`."""
    i: Indices
    j: Indices
    similar: Mask
    weight: Floats
    source_distance: Floats | None
    """d_pᵀ M_S d_p, in plain floating point. None if the problem has no source."""
    distance: Floats
    """d_pᵀ M d_p."""
    margin: Floats
    residual: Floats
    """r_p, which is positive on the wrong side of the margin."""
    alpha: Floats
    """The multiplier that the proof uses, listed or not."""
    status_code: NDArray[np.int8]
    """The place of `status` in ("violated", "tight", "satisfied")."""

    @property
    def ends(self) -> dict[str, Indices]:
        return {"i": self.i, "j": self.j}


def examine_pairs(terms: PairTerms, examiner: Examiner) -> Iterator[Pairs]:
    """Every pair in order, a block at a time."""
    done = 0
    for block, similar in terms.blocks():
        real = block.unpad(np.ones_like(similar))
        if not real.any():
            continue
        key = block.keys(real)
        picked = Picked(block, np.flatnonzero(real), *terms.ends(*key))
        similar = similar[real]
        margin = terms.margins_of(similar)
        found = examiner.examine(key, [picked], terms.signs(*key), margin)
        yield Pairs(
            place=np.arange(done, done + len(similar)),
            i=picked.i,
            j=picked.j,
            similar=similar,
            weight=found.weight,
            source_distance=examiner.source_distance(picked),
            distance=found.distances[0],
            margin=margin,
            residual=found.residual,
            alpha=found.alpha,
            status_code=found.status_code,
        )
        done += len(similar)
