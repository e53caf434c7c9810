"""What an explanation says, as sections that the terminal and the page share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.explanation import Explanation, Feature
from mhtl_cvx.problem.losses import Hinge, Logistic, Loss, SmoothHinge, SquaredHinge
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.summary import counted
from mhtl_cvx.report.tables import Rows, as_text, one_line
from mhtl_cvx.report.validation import WIDTH

FEATURES = 10
"""The most features that the terminal lists."""

EIGENVALUES = 8
"""Of more eigenvalues than this, only those at the ends and around the rank are shown."""

MATRIX_COLUMNS = 4
"""Matrices with more columns are not printed."""

NAME_LENGTH = 28
"""A longer name or label loses its middle."""

MULTIPLIERS: dict[type[Loss], str] = {
    Hinge: "α is 1 for a violated pair, 0 for a satisfied one, and in [0, 1] on the margin",
    SquaredHinge: "α = 2 max(r, 0)",
    SmoothHinge: "α is r/h, held within [0, 1]",
    Logistic: "α = 1/(1 + exp(−r/h))",
}
"""What a pair's multiplier is at the optimum."""

ANY_MULTIPLIER = "α is a slope of the loss at r"
"""True of every loss, so it serves for one that has no formula above."""


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Rows]
    """Paragraphs and tables."""


def describe(explanation: Explanation) -> str:
    """The few rows that matter, for a terminal."""
    blocks = []
    for title, parts in sections(explanation):
        shown = (
            textwrap.fill(part, WIDTH) if isinstance(part, str) else textwrap.indent(as_text(part), "  ")
            for part in parts
        )
        blocks.append(f"{title}\n{'-' * len(title)}\n" + "\n\n".join(shown))
    return "\n\n".join(blocks)


def sections(explanation: Explanation, most_features: int = FEATURES) -> list[Section]:
    """The pairs, the gap, the eigenvalues and the features."""
    return [_pairs(explanation), _gap(explanation), _cone(explanation), _features(explanation, most_features)]


def short(name: Any) -> str:
    """A name or a label, on one line and of modest length."""
    text = one_line(str(name))
    return text if len(text) <= NAME_LENGTH else f"{text[: NAME_LENGTH - 9]}…{text[-8:]}"


def most_changed(features: Sequence[Feature], count: int) -> list[int]:
    """The places of the features with the largest effects."""
    return np.argsort([-abs(feature.effect) for feature in features], kind="stable")[:count].tolist()


def tally(explanation: Explanation) -> str:
    counts = explanation.counts
    total = sum(counts.values())
    return f"{counted(total, 'pair')}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items())


def _number(value: float) -> str:
    return f"{value + 0.0:.6g}"


def _pairs(explanation: Explanation) -> Section:
    problem = explanation.solution.problem
    pairs = explanation.notable
    radius = explanation.solution.radius
    if math.isfinite(radius):
        proof = (
            f"M is within {scientific(radius)} of the optimum. A pair is violated or satisfied where that "
            "proves its side of the margin, and otherwise tight: on the margin, or too near it to tell."
        )
    else:
        proof = "There is no radius, so no pair's side of its margin is proven, and all count as tight."
    multiplier = MULTIPLIERS.get(type(problem.loss_function), ANY_MULTIPLIER)
    reading = (
        "Distances are squared, and r is how far one is on the wrong side of its margin. At the optimum the "
        f"multiplier {multiplier}. Rows count from 0."
    )
    labels = [] if problem.y is None else problem.y
    cells = {
        "status": pairs.status.tolist(),
        "rows": [f"{i}, {j}" for i, j in zip(pairs.i, pairs.j, strict=True)],
        "labels": [
            f"{short(labels[i])}, {short(labels[j])}"
            for i, j in zip(pairs.i, pairs.j, strict=True)
            if len(labels)
        ],
        "distance": [*map(_number, pairs.distance)],
        "should be": [
            f"{'≤' if s else '≥'} {_number(m)}" for s, m in zip(pairs.similar, pairs.margin, strict=True)
        ],
        "r": [*map(_number, pairs.residual)],
        "α": [*map(_number, pairs.alpha)],
        "weight": [_number(weight) for weight in pairs.weight if problem.weights is not None],
    }
    parts: list[str | Rows] = [f"{tally(explanation)}.", f"{proof} {reading}"]
    parts.append([*zip(*([name, *column] for name, column in cells.items() if column), strict=True)])
    if len(pairs) < len(problem.terms):
        first = "the most violated, and the others" if explanation.counts["violated"] else "the pairs"
        parts.append(f"These are {first} nearest their margins. --pairs-out FILE writes them all.")
    return Section("Pairs", parts)


def _gap(explanation: Explanation) -> Section:
    solution = explanation.solution
    terms = explanation.gap_terms
    opening = f"The bounds on F* are at most {scientific(solution.gap)} apart."
    if terms is None:
        reason = f"With the {solution.problem.penalty} penalty, that gap is not a sum of three terms."
        return Section("Gap", [f"{opening} {reason}"])
    pulls = "Σ w α s d dᵀ + 2λ(M − M_S) = Z"
    rows = [
        ["term", "is 0 when", "at most"],
        ["pairs", "each α is a slope of the loss at its r", scientific(terms.pairs)],
        ["cone", "⟨Z, M⟩ = 0", scientific(terms.cone)],
        ["stationarity", pulls, scientific(terms.stationarity)],
    ]
    words = (
        f"{opening} That gap has a term for each optimality condition. Here w is a pair's weight, d the "
        "difference of its rows, s is 1 if they are similar and otherwise −1, and Z is the multiplier "
        "of M ⪰ 0."
    )
    if solution.exact_lower == 0:
        words += " The terms can sum to more than the gap, since the lower bound is simply F* ≥ 0."
    return Section("Gap", [words, rows])


def _cone(explanation: Explanation) -> Section:
    solution = explanation.solution
    d = solution.problem.d
    rank = solution.rank
    shown = {*range(d)} if d <= EIGENVALUES else {0, 1, rank - 2, rank - 1, rank, rank + 1, d - 2, d - 1}
    rows = [["place", "of M", "of Z"]]
    last = -1
    for k in sorted(shown & {*range(d)}):
        rows += [["…", "", ""]] * (k > last + 1)
        rows.append(
            [str(k + 1), _number(explanation.M_eigenvalues[k]), _number(explanation.Z_eigenvalues[k])]
        )
        last = k
    words = (
        f"M has numerical rank {rank} of {d}. At the optimum, one of the two eigenvalues in each row is 0."
    )
    parts: list[str | Rows] = [words, rows]
    if d <= MATRIX_COLUMNS:
        matrices = {"M_S": solution.problem.source, "M": solution.M, "Z": explanation.Z}
        parts.append(_stacked(matrices, [short(feature.name) for feature in explanation.features]))
    return Section("Eigenvalues", parts)


def _stacked(matrices: dict[str, Floats], names: list[str]) -> Rows:
    rows = [["matrix", *names]]
    for title, matrix in matrices.items():
        rows += [[title * (k == 0), *map(_number, row)] for k, row in enumerate(matrix)]
    return rows


def _features(explanation: Explanation, most: int) -> Section:
    features = explanation.features
    statuses = [feature.status for feature in features]
    words = (
        "A feature's weight is its entry on the diagonal. The radius proves a gain against the source for "
        f"{statuses.count('gained'):,} of {len(features):,}, and a loss for {statuses.count('lost'):,}. The "
        "effect is the change times the feature's variance."
    )
    if len(features) > most:
        words += f" These {most} have the largest."
    rows = [["feature", "source", "learned", "effect", "status"]]
    for k in most_changed(features, most):
        name, *numbers, status = features[k]
        rows.append([short(name), *map(_number, numbers), status])
    return Section("Features", [words, rows])
