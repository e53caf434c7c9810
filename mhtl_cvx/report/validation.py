"""Assessments and runs of the conformance suite, as plain text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence

from mhtl_cvx.report.outward import scientific, scientific_interval
from mhtl_cvx.validation import Assessment, Case, CaseResult, Conformance
from mhtl_cvx.validation.wording import broken_constraints

WIDTH = 100
OUTPUT_LINES = 8
"""The last lines of a solver's printing that a report shows. The JSON form has more."""


def describe_assessment(result: Assessment) -> str:
    """The verdict, the proven intervals and the diagnosis."""
    return f"{describe_verdict(result)}\n{describe_diagnosis(result)}"


def describe_diagnosis(result: Assessment) -> str:
    return _wrap(result.diagnosis + _tags(result.causes))


def describe_verdict(result: Assessment) -> str:
    """All that is proven."""
    feasibility = result.feasibility
    share = f"{feasibility.relative_allowance:g}".replace("e-0", "e-")
    psd = _yes(feasibility.psd) if feasibility.psd_decided else "undecided"
    rows = [
        ("F*", scientific_interval((result.reference.lower, result.reference.upper), digits=12)),
        *_measurements(result),
        ("symmetric", f"{_yes(feasibility.symmetric)}: ‖M − Mᵀ‖_F ≤ {scientific(feasibility.asymmetry)}"),
        ("PSD", f"{psd}: the least eigenvalue is in {scientific_interval(feasibility.least_eigenvalue)}"),
        *_constraints(result),
        ("allowance", f"{feasibility.allowance:.2g} for each, which is {share} ‖M‖_F"),
    ]
    parts = [_headline(result), _indent(columns(rows))]
    if result.projection is not None:
        parts += [f"Its PSD projection: {_headline(result.projection)}"]
        parts += [_indent(columns(_measurements(result.projection)))]
    return "\n".join(parts)


def describe_conformance(run: Conformance) -> str:
    """A row for each case, the reasons for cases without an answer, and the verdict."""
    header = ("case", "n", "d", "result", "error ≤", "distance ≤", "seconds", "causes")
    parts = [columns([header, *map(_case_row, run.cases)])]
    failed = [result for result in run.cases if not result.passed]
    if len(failed) == 1:
        parts.append(_details(failed[0]))
    else:
        parts += _breakdowns(result for result in failed if result.assessment is None)
    count = f"{len(run.cases) - len(failed)} of {len(run.cases)} cases pass at tol = {run.tol:g}"
    seconds = sum(result.seconds for result in run.cases)
    verdict = f"{'FAILED' if failed else 'PASSED'}: {count}. The solver took {seconds:.2f} s."
    parts.append(f"{verdict}\n{_wrap(run.diagnosis)}" if len(failed) > 1 else verdict)
    return "\n\n".join(parts)


def describe_cases(cases: Iterable[Case]) -> str:
    """A row for each case, with the mistake that it exposes."""
    rows = [(case.name, case.tier, str(case.problem.n), str(case.problem.d), case.exposes) for case in cases]
    return columns([("case", "tier", "n", "d", "exposes"), *rows])


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as aligned lines."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _headline(result: Assessment) -> str:
    return f"{'PASSED' if result.passed else f'FAILED ({result.status})'} at tol = {result.tol:g}"


def _measurements(result: Assessment) -> list[tuple[str, str]]:
    unbounded = math.isinf(result.reference.radius)
    return [
        ("F(M) − F*", scientific_interval(result.suboptimality)),
        ("relative error", scientific_interval(result.error)),
        ("‖M − M*‖_F", "no bound is proven" if unbounded else scientific_interval(result.distance)),
    ]


def _constraints(result: Assessment) -> list[tuple[str, str]]:
    found = result.feasibility
    rows = []
    if result.reference.problem.diagonal:
        others = f"the other entries have a norm ≤ {scientific(found.off_diagonal)}"
        rows.append(("diagonal", f"{_yes(not found.breaks_diagonal)}: {others}"))
    if found.broken_constraints:
        rows.append(("constraints", f"no: it breaks {broken_constraints(found)}"))
    elif found.constraint_excess:
        rows.append(("constraints", f"yes: each ⟨A, M⟩ − b ≤ {scientific(max(found.constraint_excess))}"))
    return rows


def _case_row(result: CaseResult) -> tuple[str, ...]:
    found = result.assessment
    problem = result.case.problem
    errors = ("-", "-") if found is None else (scientific(found.error[1]), _distance(found))
    size = str(problem.n), str(problem.d)
    return result.name, *size, result.status, *errors, f"{result.seconds:.3f}", ", ".join(result.causes)


def _distance(result: Assessment) -> str:
    return "-" if math.isinf(result.distance[1]) else scientific(result.distance[1])


def _details(result: CaseResult) -> str:
    reason = result.reason + _tags(result.causes)
    body = _wrap(reason) if result.assessment is None else describe_assessment(result.assessment)
    return "\n".join(
        [_wrap(f"The case {result.name} is there to expose {result.case.exposes}."), body, *_printed(result)]
    )


def _breakdowns(results: Iterable[CaseResult]) -> list[str]:
    """One paragraph for each distinct reason, with the output of its first case."""
    groups: dict[str, list[CaseResult]] = {}
    for result in results:
        groups.setdefault(result.reason, []).append(result)
    return [
        "\n".join([_wrap(f"{', '.join(result.name for result in group)}: {reason}"), *_printed(group[0])])
        for reason, group in groups.items()
    ]


def _printed(result: CaseResult) -> list[str]:
    return [f"  | {line[: 2 * WIDTH]}" for line in result.output.strip().splitlines()[-OUTPUT_LINES:]]


def _tags(causes: Sequence[str]) -> str:
    return f" [{', '.join(causes)}]" if causes else ""


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def _indent(text: str) -> str:
    return textwrap.indent(text, "  ")
