"""What an explanation says, as sections that the terminal and the page share."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.explanation import Explanation, Feature
from mhtl_cvx.problem import Problem
from mhtl_cvx.report.explanation.terms import constraints_section, terms_section
from mhtl_cvx.report.explanation.words import Section, noun, number, rows_of, short
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.tables import Rows, as_text
from mhtl_cvx.report.validation import WIDTH

FEATURES = 10
"""The most features that the terminal lists."""

EIGENVALUES = 8
"""Of more eigenvalues than this, only those at the ends and around the rank are shown."""

MATRIX_COLUMNS = 4
"""Matrices with more columns are not printed."""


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
    """The terms, any constraints, the gap, the eigenvalues and the features."""
    constraints = [constraints_section(explanation)] if explanation.constraints else []
    rest = [_gap(explanation), _cone(explanation), _features(explanation, most_features)]
    return [terms_section(explanation), *constraints, *rest]


def most_changed(features: Sequence[Feature], count: int) -> list[int]:
    """The places of the features with the largest effects."""
    return np.argsort([-abs(feature.effect) for feature in features], kind="stable")[:count].tolist()


def _gap(explanation: Explanation) -> Section:
    solution = explanation.solution
    problem = solution.problem
    opening = f"The bounds on F* are at most {scientific(solution.gap)} apart."
    if explanation.gap_terms is None:
        penalty = f"With the {problem.penalty}" if problem.penalty_function.has_lam else "Without a"
        reason = f"{penalty} penalty, that gap is not split into a term for each optimality condition."
        return Section("Gap", [f"{opening} {reason}", *_guess(explanation)])

    formula, symbols = _stationarity(problem)
    conditions = {
        "pairs": [f"{noun(problem)}s", "each α is a slope of the loss at its r"],
        "cone": ["cone", "⟨Z, M⟩ = 0"],
        "stationarity": ["stationarity", formula],
        "constraints": ["constraints", "ν = 0 wherever there is slack"],
    }
    rows = [["term", "is 0 when", "at most"]]
    rows += [[*conditions[name], scientific(size)] for name, size in explanation.gap_terms._asdict().items()]
    words = f"{opening} That gap has a term for each optimality condition. {symbols}"
    if solution.exact_lower == 0:
        words += " The terms can sum to more than the gap, since the lower bound is simply F* ≥ 0."
    return Section("Gap", [words, rows, *_guess(explanation)])


def _stationarity(problem: Problem) -> tuple[str, str]:
    """The condition under the squared penalty, and what its symbols mean."""
    if problem.margin is None:
        summands = ["Σ w α s d dᵀ"]
        of_terms = "d the difference of its rows, s is 1 if they are similar and otherwise −1"
    else:
        summands = ["Σ w α (u uᵀ − v vᵀ)"]
        of_terms = "u and v are the differences of the rows of its first and its second pair"
    symbols = f"Here w is a {noun(problem)}'s weight, {of_terms}, and Z is the multiplier of M ⪰ 0."
    if problem.pull:
        summands.append("P")
        symbols += " P is the pull times Σ u uᵀ over the target pairs."
    if problem.constraints:
        summands.append("Σ ν A")
    formula = f"{' + '.join(summands)} + 2λ(M − M_S) = Z"
    return formula + (", on the diagonal" if problem.diagonal else ""), symbols


def _guess(explanation: Explanation) -> list[str]:
    """One paragraph, or none."""
    if (guess := explanation.guess) is None:
        return []
    if explanation.solution.exact_gap == 0:
        return [f"The bounds meet, so F* = {guess} exactly."]
    return [f"A guess: F* = {guess}. That lies between the bounds, but it is not proven."]


def _cone(explanation: Explanation) -> Section:
    solution = explanation.solution
    problem = solution.problem
    d = problem.d
    rank = solution.rank
    shown = {*range(d)} if d <= EIGENVALUES else {0, 1, rank - 2, rank - 1, rank, rank + 1, d - 2, d - 1}
    rows = [["place", "of M", "of Z"]]
    last = -1
    for k in sorted(shown & {*range(d)}):
        rows += [["…", "", ""]] * (k > last + 1)
        rows.append([str(k + 1), number(explanation.M_eigenvalues[k]), number(explanation.Z_eigenvalues[k])])
        last = k
    words = (
        f"M has numerical rank {rank} of {d}. At the optimum, one of the two eigenvalues in each row is 0."
    )
    if solution.bounds.uses_theta:
        theta = float(solution.witness.theta.total())
        words += (
            " Without a penalty, Z = P + θG: P is the gradient of any pull, G sums the gradients of the "
            f"terms and constraints times their multipliers, and θ = {theta!r}."
        )
    if failure := solution.bounds.failed_condition:
        words += f" Here {failure}, so the lower bound is simply F* ≥ 0."
    parts: list[str | Rows] = [words, rows]
    if d <= MATRIX_COLUMNS:
        source = {"M_S": problem.source} if problem.penalty_function.has_source else {}
        names = [short(feature.name) for feature in explanation.features]
        parts.append(_stacked(source | {"M": solution.M, "Z": explanation.Z}, names))
    return Section("Eigenvalues", parts)


def _stacked(matrices: dict[str, Floats], names: list[str]) -> Rows:
    rows = [["matrix", *names]]
    for title, matrix in matrices.items():
        rows += [[title * (k == 0), *map(number, row)] for k, row in enumerate(matrix)]
    return rows


def _features(explanation: Explanation, most: int) -> Section:
    features = explanation.features
    statuses = [feature.status for feature in features]
    proven = explanation.status_of == "optimum"
    words = "A feature's weight is its entry on the diagonal."
    if proven:
        words += (
            f" The radius proves a gain against the source for {statuses.count('gained'):,} of "
            f"{len(features):,}, and a loss for {statuses.count('lost'):,}."
        )
    else:
        words += " These weights are those of M. Without a radius, the optimum's may differ."
    change = "change" if explanation.solution.problem.penalty_function.has_source else "weight"
    words += f" The effect is the {change} times the feature's variance."
    if len(features) > most:
        words += f" These {most} have the largest."
    shown = [features[k] for k in most_changed(features, most)]
    columns = {
        "feature": [short(feature.name) for feature in shown],
        "source": [number(feature.source) for feature in shown if feature.source is not None],
        "learned": [number(feature.learned) for feature in shown],
        "effect": [number(feature.effect) for feature in shown],
        "status": [feature.status for feature in shown if proven],
    }
    return Section("Features", [words, rows_of(columns)])
