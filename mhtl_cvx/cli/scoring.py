"""The scores of a file that comes in pieces."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.data.loading import Pieces
from mhtl_cvx.estimator.scoring import Scores, class_codes, score

ACCURACIES = ("accuracy", "source_accuracy", "euclidean_accuracy")


def score_pieces(solution: Solution, pieces: Pieces, k: int, classifier: str) -> Scores:
    """What `score` gives for all the rows at once."""
    problem = solution.problem
    # One row is enough to check the arguments, and to learn which accuracies there are.
    trial = score(solution, problem.X[:1], problem.classes[:1], k, classifier)
    # Only all the labels together show whether an unknown one is a class under another name.
    y = pieces.dataset.y
    known = class_codes(y, problem.classes) >= 0
    own = {row.tobytes() for row in problem.X}
    hits = {name: 0 for name in ACCURACIES if getattr(trial, name) is not None}
    seen = 0
    start = 0
    for X in pieces.blocks():
        rows = slice(start, start + len(X))
        start = rows.stop
        seen += sum(row.tobytes() in own for row in X)
        if np.any(known[rows]):
            part = score(solution, X[known[rows]], y[rows][known[rows]], k, classifier)
            hits = {name: count + round(getattr(part, name) * part.n) for name, count in hits.items()}
    shares: dict[str, Any] = {name: count / pieces.n for name, count in hits.items()}
    return replace(trial, n=pieces.n, seen=seen, **shares)
