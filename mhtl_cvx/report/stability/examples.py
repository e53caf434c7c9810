"""The examples behind a sweep's numbers: the worst replacements, the most influential, the furthest apart."""

from __future__ import annotations

from mhtl_cvx.report.explanation.words import short
from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.stability.parts import COUNTING, EXAMPLES, LOW, Note, Part, Section, Table
from mhtl_cvx.stability import QUANTITIES, Sweep
from mhtl_cvx.stability.findings import Findings
from mhtl_cvx.stability.summaries.examples import Example

HEADER = ("Example", "Label", "Values, the furthest from the mean first")

VALUES_WIDTH = 56
"""Characters. The values of an example that do not fit are left out, so that its table fits a page."""

WORST = "The largest changes among the replacements solved"


def section(sweep: Sweep, found: Findings) -> Section:
    d = sweep.pool.d
    parts: list[Part] = []
    if found.change[0] > 0:
        swap = [["out", *cells(found.replaced, d)], ["in", *cells(found.replacement, d)]]
        parts += [
            "The largest change found comes from this replacement:",
            Table("replacement", [["Goes", *HEADER], *swap], has_users_text=True),
        ]
    influential = [[rounded(one.bound, digits=3), *cells(one.example, d)] for one in found.influential]
    mean = found.mean_squared_distance
    times = f", {sweep.k / mean:.3g} times the mean squared distance" if mean > 0 else ""
    parts += [
        "These examples of T can have the most influence. Dropping the pairs of one (of one copy, if T "
        "repeats it) moves the metric by at most its bound. Deleting the row also reweighs the other pairs, "
        "and can move it further: the design leave-one-out measures that.",
        Table("influential", [["Bound", *HEADER], *influential], has_users_text=True),
        f"These rows are furthest apart. They set k = {sweep.k:.6g}{times}, and the paper's bounds "
        "grow with k:",
        Table("furthest", [HEADER, *(cells(one, d) for one in found.furthest)], has_users_text=True),
    ]
    if not sweep.replacement or sweep.replacement.distance[0] > 0:
        among = ", outside the scan" * any(result.setting.scan for result in sweep.results)
        parts += [f"{WORST}{among}:", _largest_changes(sweep, found)]
    parts.append(Note(f"{COUNTING} So do places in T."))
    return Section(EXAMPLES, parts)


def influence_table(sweep: Sweep, found: Findings) -> Table:
    """A row for each place in T."""
    sample = sweep.worst["shift_one"].sample
    rows = [
        [str(place + 1), str(row + 1), rounded(bound)]
        for place, (row, bound) in enumerate(zip(sample, found.influence, strict=True))
    ]
    return Table("influence", [["Place in T", "Row", "Bound"], *rows])


def cells(example: Example, d: int) -> list[str]:
    """Those under `HEADER`, for an example of d columns."""
    values = [f"{short(name)} = {value:.5g}" for name, value in example.values]
    while len(", ".join(values)) > VALUES_WIDTH:
        values.pop()
    return [example.name, short(example.label), ", ".join(values + ["…"] * (len(values) < d))]


def row_name(row: int, found: Findings) -> str:
    """Of a row of the pool, which counts from 0."""
    return f"row {row + 1}" if row < found.data_rows else f"new row {row + 1 - found.data_rows}"


def _largest_changes(sweep: Sweep, found: Findings) -> Table:
    """A row for each example that is replaced."""
    rows = [["Quantity", LOW, "n", "λ", "Place in T", "Out", "In"]]
    for key, case in sweep.worst.items():
        change = [QUANTITIES[key].symbol, rounded(case.observed[0], up=False)]
        setting = [str(case.setting.n), f"{case.setting.lam:.6g}"]
        for place, row in zip(case.places, case.rows, strict=True):
            swap = [row_name(case.sample[place], found), row_name(row, found)]
            rows.append([*change, *setting, str(place + 1), *swap])
    return Table("largest-changes", rows)
