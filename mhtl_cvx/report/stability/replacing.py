"""The report of a sweep: what was learned, and then the evidence in the same order."""

from __future__ import annotations

from mhtl_cvx.report.stability import (
    examples,
    expectations,
    generalisation,
    metric,
    parameters,
    predictions,
    theorems,
    verdicts,
)
from mhtl_cvx.report.stability.parts import TRENDS, Note, Part, Report, Section, Table
from mhtl_cvx.report.summary import counted
from mhtl_cvx.stability import QUANTITIES, Sweep
from mhtl_cvx.stability.findings import Findings

AXES = {"n": "n", "lam": "λ"}


def report(sweep: Sweep, found: Findings) -> Report:
    lams = sorted({result.setting.lam for result in sweep.results if not result.setting.scan})
    work = f"{counted(sweep.solves, 'solve')}, with seed {sweep.seed}, and k = max ‖x − x′‖² = {sweep.k:.6g}."
    return Report(
        lessons=[metric.lesson(sweep, found), predictions.lesson(sweep), theorems.lesson(sweep, found)],
        sections=[
            metric.section(sweep, found),
            *predictions.sections(sweep, found),
            theorems.section(sweep, found),
            *expectations.sections(sweep, found),
            generalisation.section(found),
            examples.section(sweep, found),
            *_trends(sweep),
            parameters.section(sweep.pool, sweep.origins, lams, work),
        ],
        appendix=[
            theorems.all_checks(sweep, found),
            examples.influence_table(sweep, found),
            *predictions.appendix(sweep),
        ],
        failure="" if sweep.passed else verdicts.conclusion(sweep),
    )


def varied(sweep: Sweep) -> list[str]:
    """The keys of `AXES` along which there is a trend."""
    return [axis for axis in AXES if len(sweep.trend(axis).results) > 1]


def _trends(sweep: Sweep) -> list[Section]:
    """One, if there is a second n or a second λ."""
    trends = [sweep.trend(axis) for axis in varied(sweep)]
    if not trends:
        return []
    header = ["Mean of"]
    for trend in trends:
        first, last = (getattr(trend.results[end].setting, trend.axis) for end in (0, -1))
        header.append(f"{AXES[trend.axis]} = {first:.4g} to {last:.4g}")
    rows = [
        [quantity.symbol, *("" if (s := trend.slope(key)) is None else f"{s:.2f}" for trend in trends)]
        for key, quantity in QUANTITIES.items()
    ]
    mixed = len({bool(result.setting.sample) for result in sweep.results}) > 1
    scan = "; the scan draws its own samples from the whole pool" * mixed
    parts: list[Part] = [
        f"Log-log slopes (the paper's bounds have −1){scan}:",
        Table("slopes", [header, *rows]),
    ]
    if not all(cell for row in rows for cell in row):
        parts.append(Note("There is no slope where fewer than two means can be told from 0."))
    return [Section(TRENDS, parts)]
