"""What the reports' figures have in common."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

PANEL = (4.9, 3.5)
"""Inches."""

MOST_TICKS = 8


def grid(count: int) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, two in a row."""
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(PANEL[0] * columns, PANEL[1] * rows))
    figure.set_layout_engine("constrained", hspace=0.06, wspace=0.04)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    return figure, panels


def label_log_axis(axis: Axis) -> None:
    """Plain numbers and no minor ticks, which take most of the time of drawing."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5), numticks=MOST_TICKS))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())
