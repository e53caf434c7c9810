"""What an explanation says of the terms, and of the constraints."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.certificate.enclosures.sides import BAND
from mhtl_cvx.explanation import Comparisons, Explanation, Pairs
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Contrastive, Hinge, Itml, Logistic, Loss, SmoothHinge, SquaredHinge
from mhtl_cvx.report.explanation.words import Section, noun, number, other_distance, rows_of, short
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.summary import counted
from mhtl_cvx.report.tables import Rows

MULTIPLIERS: dict[type[Loss], str] = {
    Hinge: "α is 1 for a violated {noun}, 0 for a satisfied one, and in [0, 1] on the margin",
    SquaredHinge: "α = 2 max(r, 0)",
    SmoothHinge: "α is r/h, held within [0, 1]",
    Logistic: "α = 1/(1 + exp(−r/h))",
    Contrastive: "α is |1 − √(margin/distance)| for a violated pair, and otherwise 0",
    Itml: "α is |1/margin − 1/distance| for a violated pair, and otherwise 0",
}
"""What a term's multiplier is at the optimum."""

ANY_MULTIPLIER = "α is a slope of the loss at r"
"""True of every loss, so it serves for one that has no formula above."""

ONLY_OF_M = "There is no radius, so a status is that of M, and is not proven of the optimum."


def tally(explanation: Explanation) -> str:
    counts = explanation.counts
    total = counted(sum(counts.values()), noun(explanation.solution.problem))
    return f"{total}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())


def terms_section(explanation: Explanation) -> Section:
    problem = explanation.solution.problem
    name = noun(problem)
    multiplier = MULTIPLIERS.get(type(problem.loss_function), ANY_MULTIPLIER).format(noun=name)
    words = (
        f"{_meaning_of_status(explanation)} {_meaning_of_r(problem)} At the optimum the multiplier "
        f"{multiplier}. Rows count from 1 here, and from 0 in the JSON and in --pairs-out."
    )
    parts: list[str | Rows] = [f"{tally(explanation)}.", words, _table(explanation.notable, problem)]
    if len(explanation.notable) < len(problem.terms):
        first = "the most violated, and the others" if explanation.counts["violated"] else f"the {name}s"
        parts.append(f"These are {first} nearest their margins. --pairs-out FILE writes them all.")
    return Section(f"{name.capitalize()}s", parts)


def _meaning_of_status(explanation: Explanation) -> str:
    solution = explanation.solution
    name = noun(solution.problem)
    if explanation.status_of == "M":
        band = number(BAND * solution.problem.terms.margin_unit)
        return f"{ONLY_OF_M} A {name} is tight where M puts it within {band} of its margin."
    return (
        f"M is within {scientific(solution.radius)} of the optimum. A {name} is violated or satisfied where "
        "that proves its side of the margin, and otherwise tight: on the margin, or too near it to tell."
    )


def _meaning_of_r(problem: Problem) -> str:
    if problem.margin is None:
        return "Distances are squared, and r is how far one is on the wrong side of its margin."
    rows = "i, j, l" if problem.quadruplets is None else "i, j, k, l"
    residual = f"{number(problem.margin)} + d(i, j) − {other_distance(problem)}"
    words = f"With the rows {rows} and the squared distance d, r = {residual}."
    if problem.targets is not None:
        words += (
            f" Each of {counted(len(problem.targets), 'target pair')} (i, j) has every l of another class."
        )
    return words


def _table(terms: Pairs | Comparisons, problem: Problem) -> Rows:
    shows_k = problem.quadruplets is not None  # A triplet's k is its i.
    ends = np.column_stack([rows for name, rows in terms.ends.items() if name != "k" or shows_k])
    labels = [] if problem.y is None else problem.y[ends]
    if isinstance(terms, Pairs):
        sides = np.where(terms.similar, "≤", "≥")
        distances = {
            "distance": [*map(number, terms.distance)],
            "should be": [
                f"{side} {number(margin)}" for side, margin in zip(sides, terms.margin, strict=True)
            ],
        }
    else:
        other = other_distance(problem)
        distances = {"d(i, j)": [*map(number, terms.distance)], other: [*map(number, terms.other_distance)]}
    return rows_of(
        {
            "status": terms.status.tolist(),
            "rows": [", ".join(map(str, rows + 1)) for rows in ends],
            "labels": [", ".join(map(short, of_rows)) for of_rows in labels],
            **distances,
            "r": [*map(number, terms.residual)],
            "α": [*map(number, terms.alpha)],
            "weight": [number(weight) for weight in terms.weight if problem.weights is not None],
        }
    )


def constraints_section(explanation: Explanation) -> Section:
    if explanation.status_of == "M":
        status = f"{ONLY_OF_M} A constraint is tight where its slack is at most {BAND:g} of Σ |A_ab M_ab|."
    else:
        status = "A constraint is satisfied where the radius proves that the optimum leaves it slack too."
    words = (
        f"M meets each constraint ⟨A, M⟩ ≤ b exactly. {status} At the optimum the multiplier ν is the "
        "price of a constraint: the rate at which F* falls as b rises. It is 0 where there is slack. "
        "Constraints count from 0."
    )
    rows = [["constraint", "status", "⟨A, M⟩", "b", "slack", "ν"]]
    for place, (*numbers, status) in enumerate(explanation.constraints):
        rows.append([str(place), status, *map(number, numbers)])
    return Section("Constraints", [words, rows])
