"""Results as small HTML tables, for a notebook. Bounds are rounded outward, and users' text stays text."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.report.outward import rounded, scientific, two_digits_up
from mhtl_cvx.report.pages import table, tag
from mhtl_cvx.report.stability import verdicts
from mhtl_cvx.report.stability.parts import HIGH, LOW, ends
from mhtl_cvx.report.tables import Rows, printable
from mhtl_cvx.stability import Check, Comparison, Influence, LeaveOneOut, Result, Sweep, WorstReplacement
from mhtl_cvx.validation import Assessment, Conformance

MOST_ROWS = 12
"""Below its header, a table is cut to so many rows."""

NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
"""With these classes, a notebook does not typeset what stands between dollar signs."""

PROVEN = ("Proven", LOW, HIGH)


@functools.singledispatch
def as_html(result: object) -> str:
    """The table that a notebook shows for a solution, an assessment or a result of `stability`."""
    raise TypeError(f"there is no table for a {type(result).__name__}")


@as_html.register
def _solution(solution: Solution) -> str:
    problem = solution.problem
    rows = [
        PROVEN,
        ["the optimum F*", *solution.decimal_bounds()],
        ["the gap", "", two_digits_up(solution.exact_gap)],
        ["‖M − M*‖_F", "", scientific(solution.radius)],
    ]
    about = f"The loss is {problem.loss_name}, the penalty {problem.penalty}, and λ = {problem.lam:g}."
    return _shown(f"A solution for {problem.n:,} rows of {problem.d:,} columns", rows, about)


@as_html.register
def _assessment(assessment: Assessment) -> str:
    rows = [
        PROVEN,
        ["F(M)", *ends(assessment.objective)],
        ["F(M) − F*", *ends(assessment.suboptimality)],
        ["the relative error", *ends(assessment.error)],
        ["‖M − M*‖_F", *ends(assessment.distance)],
    ]
    return _shown(f"At tol = {assessment.tol:g}: {assessment.status}", rows, assessment.diagnosis)


@as_html.register
def _conformance(run: Conformance) -> str:
    rows = [["Case", "Status", "Error, at most", "Causes"]]
    for case in sorted(run.cases, key=bool):  # The failures come first.
        error = "" if case.error is None else scientific(case.error)
        rows.append([case.name, case.status, error, ", ".join(case.causes)])
    passed = sum(case.passed for case in run.cases)
    return _shown(f"{passed} of {len(run.cases)} cases passed at tol = {run.tol:g}", rows, run.diagnosis)


@as_html.register
def _sweep(sweep: Sweep) -> str:
    rows = _checks([*sweep.checks, *sweep.two_checks, *sweep.moment_checks])
    return _shown(f"Stability, from {sweep.solves:,} solves", rows, verdicts.conclusion(sweep))


@as_html.register
def _setting(result: Result) -> str:
    rows = _checks([*result.checks, *result.two_checks, *result.moment_checks])
    return _shown("Stability at one n and one λ", rows)


@as_html.register
def _worst(worst: WorstReplacement) -> str:
    rows = [
        PROVEN,
        ["‖M* − Mⁱ*‖_F", *ends(worst.distance)],
        ["the change of a loss (Definition 4)", *ends(worst.loss_change)],
        ["‖M* − Mⁱʲ*‖_F", *ends(worst.distance_two)],
    ]
    about = f"New row {worst.row} in place {worst.place}, counted from 0, reaches the first low end."
    if worst.stopped:
        about += f" The search stopped early ({worst.stopped})."
    return _shown(f"The worst of {worst.replacements:,} replacements", rows, about)


@as_html.register
def _left_out(left: LeaveOneOut) -> str:
    rows = [["Row, from 0", f"Change of M, {LOW.lower()}", HIGH, "Predicted", "Right"]]
    for row in left.order:
        change = ends(tuple(left.distances[row]))
        rows.append([str(row), *change, str(left.predictions[row]), "yes" if left.correct[row] else "no"])
    about = f"The leave-one-out accuracy of {left.n_neighbors}-NN is {left.accuracy:.1%}."
    return _shown("Deleting each example", rows, about)


@as_html.register
def _influence(influence: Influence) -> str:
    rows = [[str(row), rounded(influence.bounds[row])] for row in influence.order]
    return _shown("Dropping each example's pairs", [["Row, from 0", "Change of M, at most"], *rows])


@as_html.register
def _comparison(comparison: Comparison) -> str:
    return _shown("Two optima", [PROVEN, ["‖M* − M′*‖_F", *ends(comparison.distance)]])


def _checks(checks: Sequence[Check]) -> Rows:
    rows = [["Check", "n", "λ", LOW, HIGH, "Bound", "Verdict"]]
    for check in sorted(checks, key=lambda check: check.passed):  # The failures come first.
        setting = [str(check.n), f"{check.lam:.3g}"]
        rows.append(
            [check.name, *setting, *ends(check.observed), rounded(check.bound), verdicts.verdict(check)]
        )
    return rows


def _shown(title: str, rows: Rows, about: str = "") -> str:
    header, *body = rows
    kept = [[printable(cell) for cell in row] for row in body[:MOST_ROWS]]
    notes = [f"{len(body) - MOST_ROWS:,} more rows are not shown."] if len(body) > MOST_ROWS else []
    paragraphs = [tag("p", line) for line in [*notes, *about.splitlines()] if line]
    parts = [tag("strong", title), table([header, *kept]), *paragraphs]
    return f'<div class="{NO_FORMULAS}">{"".join(parts)}</div>'
