"""Several solvers' runs on one problem, as one table and one plot."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mhtl_cvx.arguments import choice, items, number
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.report.outward import scientific
from mhtl_cvx.report.tables import TABLES
from mhtl_cvx.validation import Trace
from mhtl_cvx.validation.seeds import Moment, Seeds, aligned

PLOT_FORMATS = (".png", ".svg", ".pdf")
LINE_STYLES = ("-", "--", "-.", ":")


def convergence_table(
    traces: Trace | Iterable[Trace], *, tolerances: Sequence[float] = (1e-3, 1e-6), format: str = "text"
) -> str:
    """For each method: where it ended, and the first recorded iterate that passes at each tolerance.

    Traces with the same name are seeds of one method, and each figure is their median. `format` is "text",
    "csv", "latex" or "markdown". In CSV each cell after the name is one plain number, or empty.
    """
    methods = _by_name(traces)
    tolerances = [
        number("a tolerance", tol, positive=True) for tol in items("tolerances", tolerances, "numbers")
    ]
    if choice("format", format, tuple(TABLES)) == "csv":
        header = ["solver", "seeds", "iterations", "seconds", "last_error", "last_distance", "feasible_seeds"]
        header += [f"{what}_to_{tol:g}" for tol in tolerances for what in ("iterations", "seconds", "seeds")]
        return TABLES[format]([header, *(_plain_row(seeds, tolerances) for seeds in methods)])
    header = ["solver", "seeds", "iterations", "seconds", "last error ≤", "last distance ≤"]
    header += [f"passes {tol:g} at" for tol in tolerances]
    rows = [header, *(_row(seeds, tolerances) for seeds in methods)]
    if all(len(seeds) == 1 for seeds in methods):
        rows = [[row[0], *row[2:]] for row in rows]
    return TABLES[format](rows)


def plot_convergence(
    traces: Trace | Iterable[Trace], path: PathLike | None = None, *, against: str = "iteration"
) -> Figure:
    """Plot |F(M) − F*| and ‖M − M*‖_F against "iteration" or "time", and write the plot to `path` if given.

    The lines are the proven upper bounds. A cross marks an infeasible iterate. Traces with the same name
    are seeds of one method: the line is their median, and the band runs from the best to the worst. Where
    the optimum need not be unique, no distance is proven, and that panel is hidden.
    """
    methods = _by_name(traces)
    if against not in ("iteration", "time"):
        raise InputError(f"against must be 'iteration' or 'time', not {against!r}.")
    if path is not None and Path(path).suffix.lower() not in PLOT_FORMATS:
        raise InputError(
            f"cannot write a plot as {path}. End the name with one of {', '.join(PLOT_FORMATS)}."
        )
    figure = Figure(figsize=(9, 3.8), dpi=120, layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    handles = []
    for place, seeds in enumerate(methods):
        excess = [np.abs(run.suboptimality).max(axis=1) for run in seeds.runs]
        handles.append(_draw(left, seeds, against, excess, place))
        _draw(right, seeds, against, [run.distance[:, 1] for run in seeds.runs], place)
    _label(left, r"suboptimality $|F(M) - F^*|$", against)
    _label(right, r"distance $\Vert M - M^* \Vert_F$", against)
    if all(math.isinf(high) for seeds in methods for run in seeds.runs for high in run.distance[:, 1]):
        right.set_visible(False)
        left.set_subplotspec(left.get_gridspec()[:])
    names = [seeds.name for seeds in methods]
    if not all(run.feasible.all() for seeds in methods for run in seeds.runs):
        handles.append(Line2D([], [], color="black", marker="x", linestyle=""))
        names.append("infeasible")
    legend = figure.legend(
        handles, names, loc="outside upper center", ncols=min(len(names), 4), frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    if path is not None:
        stream = io.BytesIO()
        figure.savefig(stream, format=Path(path).suffix.lower()[1:])
        write_atomically(path, stream.getvalue())
    return figure


def _by_name(traces: Trace | Iterable[Trace]) -> list[Seeds]:
    runs = list(traces) if isinstance(traces, Iterable) else [traces]
    if not runs or not all(isinstance(run, Trace) for run in runs):
        raise InputError("give one or more results of validation.trace.")
    names = dict.fromkeys(run.name for run in runs)
    return [Seeds(tuple(run for run in runs if run.name == name)) for name in names]


def _row(seeds: Seeds, tolerances: Sequence[float]) -> list[str]:
    def some(count: int) -> str:
        return f" in {count} of {len(seeds)}" if 0 < count < len(seeds) else ""

    def moment(reached: Moment) -> str:
        if reached.iterations is None:
            return f"only{some(reached.seeds)}" if reached.seeds else "never"
        time = "" if reached.seconds is None else f" ({reached.seconds:.2g} s)"
        return f"{reached.iterations:,}{time}{some(reached.seeds)}"

    end = seeds.end
    outside = len(seeds) - seeds.feasible
    return [
        seeds.name,
        str(len(seeds)),
        f"{end.iterations:,}",
        "-" if end.seconds is None else f"{end.seconds:.3g}",
        scientific(seeds.error) + (f" (infeasible{some(outside)})" if outside else ""),
        "no bound" if math.isinf(seeds.distance) else scientific(seeds.distance),
        *(moment(seeds.first_within(tol)) for tol in tolerances),
    ]


def _plain_row(seeds: Seeds, tolerances: Sequence[float]) -> list[str]:
    values = [
        len(seeds),
        seeds.end.iterations,
        seeds.end.seconds,
        seeds.error,
        seeds.distance,
        seeds.feasible,
    ]
    values += [value for tol in tolerances for value in seeds.first_within(tol)]
    return [seeds.name, *("" if value is None else str(value) for value in values)]


def _abscissa(run: Trace, against: str) -> np.ndarray:
    if against == "iteration":
        return run.iterations
    if run.seconds is None:
        raise InputError(f"{run.name!r} has no times. Give seconds= to trace, or use a Recorder.")
    return run.seconds


def _draw(axes: Axes, seeds: Seeds, against: str, curves: list[np.ndarray], place: int) -> Line2D:
    xs = [_abscissa(run, against) for run in seeds.runs]
    color = f"C{place}"
    x, values = aligned(xs, curves)
    style = LINE_STYLES[place % len(LINE_STYLES)]
    middle = _visible(np.median(values, axis=0))
    (line,) = axes.plot(x, middle, style, color=color, marker="o", markersize=3, markevery=[-1])
    if len(seeds) > 1:
        low, high = _visible(values.min(axis=0)), _visible(values.max(axis=0))
        axes.fill_between(x, low, high, color=color, alpha=0.25, linewidth=0)
    for run, own_x, y in zip(seeds.runs, xs, curves, strict=True):
        axes.plot(own_x[~run.feasible], _visible(y)[~run.feasible], "x", color=color, markersize=4)
    return line


def _visible(y: np.ndarray) -> np.ndarray:
    return np.where((y > 0) & np.isfinite(y), y, np.nan)


def _label(axes: Axes, quantity: str, against: str) -> None:
    axes.set(xlabel="iteration" if against == "iteration" else "seconds", ylabel=quantity)
    if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
        axes.text(0.5, 0.5, "0 throughout, or no bound", ha="center", transform=axes.transAxes)
        return
    axes.set_yscale("log")
    if against == "iteration":
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xlim(0, 1.5 * max(axes.dataLim.x1, 1))
    elif axes.dataLim.x1 > 0:
        axes.set_xscale("log", nonpositive="mask")
    axes.grid(alpha=0.3)
