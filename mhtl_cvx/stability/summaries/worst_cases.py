"""The replacements that made the largest changes, solved again for their certificates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.enumeration import replaced
from mhtl_cvx.stability.measuring.records import Rows
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.summaries.results import Result, WorstCase, WorstReplacement
from mhtl_cvx.stability.summaries.summary import SUPREMA, measured

Solved = Callable[..., tuple[Solution, bool]]
"""From λ, a sample and perhaps a start, to its solution and whether that met the tolerance."""


def worst_cases(
    solved: Solved, results: tuple[Result, ...], replacement: WorstReplacement | None
) -> dict[str, WorstCase]:
    """By quantity. `replacement` is what the design "worst" found."""
    cases = {key: case for key in SUPREMA if (case := _largest(solved, results, key))}
    if replacement and replacement.places_two:
        setting = results[0].setting
        cases["shift_two"] = _case(
            solved, setting, setting.sample, replacement.places_two, replacement.rows_two
        )
    return cases


def save_certificates(folder: Path, cases: Mapping[str, WorstCase], notes: Mapping[str, Any]) -> None:
    for key, case in cases.items():
        for side, solution in (("before", case.before), ("after", case.after)):
            own = {"stability": {"quantity": key, "side": side, **case.to_dict()}}
            solution.save(folder / f"{key}-{side}.cert.json", notes={**notes, **own})


def _largest(solved: Solved, results: tuple[Result, ...], key: str) -> WorstCase | None:
    """The trial with the largest proven change, in any setting but the scan's."""
    candidates = []
    for result in results:
        found = [(span, trial) for trial in result.trials if (span := measured(key, trial))]
        if found and not result.setting.scan:
            span, trial = max(found, key=lambda pair: pair[0])
            candidates.append((span, result.setting, trial))
    if not candidates:
        return None
    span, setting, trial = max(candidates, key=lambda candidate: candidate[0][0])
    return _case(solved, setting, trial.sample or setting.sample, trial.places, trial.rows, span)


def _case(
    solved: Solved, setting: Setting, sample: Rows, places: Rows, rows: Rows, observed: Span | None = None
) -> WorstCase:
    """By default, what is observed is the change of the metric."""
    before, _ = solved(setting.lam, sample)
    after, _ = solved(setting.lam, replaced(sample, places, rows), before)
    return WorstCase(
        setting, sample, places, rows, observed or measure.shift(before, after).floats(), before, after
    )
