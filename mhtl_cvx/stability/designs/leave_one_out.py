"""The design "leave-one-out": solve without each example, and classify it and the test rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.predictions import Queries
from mhtl_cvx.stability.measuring.records import Batch, Deletion, Tally
from mhtl_cvx.stability.plan import Chunk


def delete_each(
    base: Solution, queries: Queries, predicted: Indices, options: dict[str, Any], chunk: Chunk
) -> tuple[str, Batch]:
    """The chunk's name and outcome. `predicted` has the classes that `base` gives the queries."""
    whole = base.problem
    deletions = []
    uncertified = 0
    # One BLAS thread: sums are then taken in the same order, whatever the number of workers.
    with threads.alone():
        for place in range(chunk.start, chunk.stop):
            others = [row for row in range(whole.n) if row != place]
            problem = measure.subsample(whole, others, whole.lam)
            solution, certified = measure.solve_or_widen(problem, start=base, **options)
            uncertified += not certified

            with_own_row = replace(queries, X=np.vstack([queries.X, whole.X[place]]))
            (codes, tied), solution = with_own_row.predict(solution, whole.codes[others], **options)
            deletion = Deletion(
                place,
                shift=measure.shift(base, solution).floats(),
                prediction=int(codes[-1]),
                tied=bool(tied[-1]),
                flipped=tuple(np.flatnonzero(codes[:-1] != predicted).tolist()),
                tied_rows=tuple(np.flatnonzero(tied[:-1]).tolist()),
            )
            deletions.append(deletion)
    return chunk.name, Batch((), (), Tally(len(deletions), uncertified), deletions=tuple(deletions))
