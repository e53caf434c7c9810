"""Figures of one setting: every change against every bound, and the influence of each example."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.report.panels import PANEL, grid, label_log_axis
from mhtl_cvx.report.stability.plots import BOUND_STYLES, LARGEST, MOMENTS
from mhtl_cvx.stability import QUANTITIES, LeaveOneOut, Result
from mhtl_cvx.stability.findings import Findings

MARKS = {
    "one solve": ("0.25", "v", "bound from one solve"),
    "moments": (MOMENTS, "^", "bound in moments"),
    "sharper": (BOUND_STYLES["sharper"][0], "D", "sharper bound"),
    "paper": (BOUND_STYLES["paper"][0], "s", "paper's bound"),
}
"""The colour, the marker and the name of each bound."""

WRONG = BOUND_STYLES["paper"][0]

WIDE = (2 * PANEL[0], 3.2)
"""Inches: a single panel across the page."""

DRAWABLE = (1e-150, 1e150)
"""A logarithmic axis overflows when its margins and ticks pass the range of the doubles."""

NAMED = 30
"""Up to so many examples, each has its row under its bar."""

POINTED_OUT = 3
"""Of more, so many of the largest are named."""


def bounds_figure(result: Result, found: Findings) -> Figure:
    """A line for each quantity, with what was measured and its bounds, on one logarithmic axis."""
    figure, (panel,) = grid(1)
    figure.set_size_inches(WIDE)
    panel.set_xscale("log")
    setting = result.setting
    checks = [check for check in (*result.checks, *result.two_checks) if check.quantity]
    measured = {check.quantity: check.confidence or check.observed for check in checks}
    if result.epsilon_estimate:
        measured["epsilon"] = result.epsilon_estimate.confidence
    bounds = [
        (one.quantity, one.against, one.bound, one.vacuous) for one in checks if one.quantity != "epsilon"
    ]
    for one in found.epsilon_bounds:
        if (one.n, one.lam) == (setting.n, setting.lam):
            bounds.append(("epsilon", one.against, one.bound, one.vacuous))
    if found.one_solve_bound is not None and setting.sample:  # Other designs have other samples too.
        bounds.append(("shift_one", "one solve", found.one_solve_bound, False))
    bounds = [bound for bound in bounds if _drawable(bound[2])]

    keys = [key for key in QUANTITIES if key in measured or any(bound[0] == key for bound in bounds)]
    for key, against, value, vacuous in bounds:
        colour, marker, name = MARKS[against]
        face = "white" if vacuous else colour
        panel.plot(value, keys.index(key), marker, color=colour, mfc=face, ms=8, label=name)
    for key, span in measured.items():
        estimate = result.epsilon_estimate if key == "epsilon" else None
        dot = estimate.mean if estimate and span[0] > 0 else span[0]
        if _drawable(dot):
            panel.plot(dot, keys.index(key), "o", color=LARGEST, ms=7, zorder=3, label="measured")
    _draw_intervals(panel, {keys.index(key): span for key, span in measured.items()})

    names = [QUANTITIES[key].symbol + " (not measured)" * (key not in measured) for key in keys]
    panel.set_yticks(range(len(keys)), names)
    panel.set(ylim=(len(keys) - 0.5, -0.5), xlabel="change of the metric, or of a loss")
    label_log_axis(panel.xaxis)
    used = [mark for against, mark in MARKS.items() if any(bound[1] == against for bound in bounds)]
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=name)
        for colour, marker, name in [(LARGEST, "o", "measured"), *used]
    ]
    figure.legend(handles=handles, frameon=False, ncols=len(handles), loc="outside lower center")
    return figure


def influence_figure(sample: Sequence[int], bounds: Sequence[float]) -> Figure:
    """The bound on the influence of each example. `sample` has their rows, from 0."""
    figure, (panel,) = grid(1)
    figure.set_size_inches(WIDE)
    _draw_ranked(panel, sample, np.array(bounds), np.zeros(len(sample), dtype=bool))
    panel.set_ylabel("bound on ‖ΔM‖, its pairs dropped")
    return figure


def deletion_figure(sample: Sequence[int], left: LeaveOneOut) -> Figure:
    """The true influence of each example, and with test rows, the predictions that its deletion changes."""
    figure, (panel, *others) = grid(2 if len(left.flips) else 1)
    figure.set_size_inches(WIDE)
    changes = left.distances[:, 1]
    _draw_ranked(panel, sample, changes, ~left.correct)
    panel.set_ylabel("‖ΔM‖, one deleted")
    kinds = (left.correct, LARGEST, "o", "classified correctly"), (~left.correct, WRONG, "x", "misclassified")
    for other in others:
        for chosen, colour, marker, _ in kinds:
            other.plot(changes[chosen], left.flips_by_example[chosen], marker, color=colour, ms=4)
        other.set(xlabel="‖ΔM‖, one deleted", ylabel="test rows changed")
        other.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    handles = [
        Line2D([], [], color=c, marker=marker, linestyle="", label=name) for _, c, marker, name in kinds
    ]
    figure.legend(handles=handles, frameon=False, ncols=len(handles), loc="outside lower center")
    return figure


def _drawable(value: float) -> bool:
    return DRAWABLE[0] < value < DRAWABLE[1]


def _draw_intervals(panel: Axes, spans: dict[int, Span]) -> None:
    """By line. One that reaches 0 runs from the left edge, so this comes after all the marks."""
    highs = [high for _, high in spans.values() if _drawable(high)]
    panel.plot(highs, np.zeros(len(highs)), alpha=0)  # They must be within the axis.
    edge, _ = panel.set_xlim(panel.get_xlim())
    for line, (low, high) in spans.items():
        if _drawable(high):
            panel.hlines(line, max(low, edge), high, color=LARGEST, linewidth=3, alpha=0.6)


def _draw_ranked(panel: Axes, sample: Sequence[int], values: Floats, marked: Mask) -> None:
    """A stem for each example, the largest first."""
    order = [place for place in np.argsort(-values, kind="stable") if math.isfinite(values[place])]
    ranks = np.arange(1, len(order) + 1)
    heights = values[order]
    size = 5 if len(order) <= NAMED else 3
    for chosen, colour, marker in ((~marked[order], LARGEST, "o"), (marked[order], WRONG, "x")):
        panel.vlines(ranks[chosen], 0, heights[chosen], color=colour, linewidth=1, alpha=0.4)
        panel.plot(ranks[chosen], heights[chosen], marker, color=colour, ms=size)
    panel.set_ylim(bottom=0)
    panel.grid(visible=False, axis="x")
    if len(order) <= NAMED:
        panel.set_xticks(ranks, [str(sample[place] + 1) for place in order], rotation=90, fontsize=8)
        panel.set_xlabel("row, counted from 1")
        return
    panel.set_xlabel("examples by rank")
    for rank, place in enumerate(order[:POINTED_OUT]):
        panel.annotate(
            f"row {sample[place] + 1}",
            (rank + 1, values[place]),
            (0.25, 0.93 - 0.1 * rank),
            textcoords="axes fraction",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "0.6", "linewidth": 0.6, "relpos": (0, 0.5)},
        )
