"""The trends and the spreads of a sweep as figures. They need no display, and leave pyplot's state alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mhtl_cvx.report.panels import MOST_TICKS, grid, label_log_axis
from mhtl_cvx.report.stability.replacing import AXES
from mhtl_cvx.stability import QUANTITIES, Result, Sweep
from mhtl_cvx.stability.summaries.results import Trend

# Okabe and Ito's colours, with a line style each, so that they can be told apart without colour too.
BOUND_STYLES = {"paper": ("#D55E00", "--", "paper's bound"), "sharper": ("#E69F00", "-.", "sharper bound")}
LARGEST, MEAN = "#0072B2", "#009E73"
MOMENTS = "#CC79A7"

BINS = 30

SMALLEST_SHOWN = 1e-9
"""Of the largest change. A smaller one is rounding, and would take up most of a logarithmic axis."""


def trend_figure(
    sweep: Sweep, *, quantities: Sequence[str] = tuple(QUANTITIES), axes: Sequence[str] = tuple(AXES)
) -> Figure:
    """The observed change and both bounds, log-log, for each quantity against "n", "lam" or both."""
    cells = [(key, axis) for key in quantities for axis in axes]
    figure, panels = grid(len(cells))
    for panel, (key, axis) in zip(panels, cells, strict=False):
        _draw_trend(panel, sweep.trend(axis), key)
    return figure


def spread_figure(result: Result) -> Figure:
    """Histograms of each quantity over the replacements of one setting."""
    figure, panels = grid(len(result.spreads))
    for panel, key in zip(panels, result.spreads, strict=False):
        _draw_spread(panel, result, key)
    return figure


def _draw_trend(panel: Axes, trend: Trend, key: str) -> None:
    quantity = QUANTITIES[key]
    results = [result for result in trend.results if key in result.spreads]
    held = trend.results[0].setting
    fixed = f"λ = {held.lam:.3g}" if trend.axis == "n" else f"n = {held.n}"
    panel.set_title(quantity.title, fontsize=10)
    panel.set(xlabel=f"{AXES[trend.axis]}   (at {fixed})", ylabel=quantity.symbol)
    results = [result for result in results if result.check(key).bound > 0]
    if not results:
        panel.text(0.5, 0.5, "nothing to show", ha="center", transform=panel.transAxes)
        return
    x = np.array([getattr(result.setting, trend.axis) for result in results])
    for against, (colour, style, label) in BOUND_STYLES.items():
        bounds = [result.check(key, against).bound for result in results]
        if np.isfinite(bounds).any():
            panel.loglog(x, bounds, linestyle=style, marker=".", color=colour, label=label)
    if key == "epsilon":
        # A sweep that an earlier release pickled has no bound in moments.
        moments = [one.moment_checks[0].bound if one.moment_checks else np.inf for one in results]
        if np.isfinite(moments).all():
            panel.loglog(x, moments, linestyle=":", marker=".", color=MOMENTS, label="bound in moments")
    else:
        largest = np.array([result.check(key).observed[0] for result in results])
        panel.loglog(x[largest > 0], largest[largest > 0], "^", color=LARGEST, label="largest observed")
    _draw_means(panel, trend, key)
    for place, result in zip(x, results, strict=True):
        confidence = result.check(key).confidence
        if confidence and np.isfinite(confidence[1]) and confidence[1] > 0:
            panel.vlines(place, max(confidence[0], panel.get_ylim()[0]), confidence[1], color=MEAN, alpha=0.5)
    label_log_axis(panel.xaxis)
    label_log_axis(panel.yaxis)
    if len(x) <= MOST_TICKS:
        panel.set_xticks(x, [str(at) if trend.axis == "n" else f"{at:.3g}" for at in x])
    _legend(panel)


def _legend(panel: Axes) -> None:
    if panel.get_legend_handles_labels()[0]:
        panel.legend(fontsize=8, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def _draw_means(panel: Axes, trend: Trend, key: str) -> None:
    points = np.array(trend.points(key)).reshape(-1, 2)
    slope = trend.slope(key)
    label = "mean" if slope is None else f"mean, fitted slope {slope:+.2f}"
    panel.loglog(*points.T, "o", color=MEAN, markersize=5, label=label)
    if slope is not None:
        logs = np.log(points)
        fitted = logs[:, 1].mean() + slope * (logs[:, 0] - logs[:, 0].mean())
        panel.loglog(points[:, 0], np.exp(fitted), color=MEAN, linewidth=1)


def _draw_spread(panel: Axes, result: Result, key: str) -> None:
    quantity = QUANTITIES[key]
    spread = result.spreads[key]
    values = np.array(spread.values)
    weights = 100 * np.array(spread.weights)
    panel.set_title(quantity.title, fontsize=10)
    panel.set_ylabel("% of replacements")
    if key == "epsilon":
        reach = np.abs(values).max() or 1.0
        panel.hist(values, np.linspace(-reach, reach, BINS).tolist(), weights=weights, color=LARGEST)
        panel.set_xlabel("change of the loss on the replaced pair")
        return
    moved = values > max(2 * spread.error, SMALLEST_SHOWN * values.max())
    still = f"   ({weights[~moved].sum():.3g}% too small to show)" * bool((~moved).any())
    panel.set_xlabel(quantity.symbol + still)
    if not moved.any():
        return
    edges = np.geomspace(values[moved].min() / 1.1, values[moved].max() * 1.1, BINS + 1)
    panel.hist(values[moved], edges.tolist(), weights=weights[moved], color=LARGEST)
    panel.set_xscale("log")
    for against, (colour, style, label) in BOUND_STYLES.items():
        if np.isfinite(bound := result.check(key, against).bound):
            panel.axvline(bound, color=colour, linestyle=style, label=label)
    label_log_axis(panel.xaxis)
    _legend(panel)
