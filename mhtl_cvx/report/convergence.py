"""Several solvers' runs on one problem, as one table and one plot."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.report.validation import bound, columns
from mhtl_cvx.validation import Trace

PLOT_FORMATS = (".png", ".svg", ".pdf")
LINE_STYLES = ("-", "--", "-.", ":")


def convergence_table(traces: Trace | Iterable[Trace], *, tolerances: Sequence[float] = (1e-3, 1e-6)) -> str:
    """For each solver: where it ended, and the first recorded iterate that passes at each tolerance."""
    header = ["solver", "iterations", "seconds", "last error ≤", "last distance ≤"]
    header += [f"passes {tol:g} at" for tol in tolerances]
    return columns([header, *(_row(run, tolerances) for run in _as_list(traces))])


def plot_convergence(
    traces: Trace | Iterable[Trace], path: PathLike | None = None, *, against: str = "iteration"
) -> Figure:
    """Plot |F(M) − F*| and ‖M − M*‖_F against "iteration" or "time", and write the plot to `path` if given.

    The lines are the proven upper bounds. A cross marks an infeasible iterate.
    """
    runs = _as_list(traces)
    if against not in ("iteration", "time"):
        raise InputError(f"against must be 'iteration' or 'time', not {against!r}.")
    if path is not None and Path(path).suffix.lower() not in PLOT_FORMATS:
        raise InputError(
            f"cannot write a plot as {path}. End the name with one of {', '.join(PLOT_FORMATS)}."
        )
    figure = Figure(figsize=(9, 3.8), dpi=120, layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    handles = []
    for number, run in enumerate(runs):
        x = _abscissa(run, against)
        handles.append(_draw(left, x, np.abs(run.suboptimality).max(axis=1), run.feasible, number))
        _draw(right, x, run.distance[:, 1], run.feasible, number)
    _label(left, r"suboptimality $|F(M) - F^*|$", against)
    _label(right, r"distance $\Vert M - M^* \Vert_F$", against)
    names = [run.name for run in runs]
    if not all(run.feasible.all() for run in runs):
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


def _as_list(traces: Trace | Iterable[Trace]) -> list[Trace]:
    runs = [traces] if isinstance(traces, Trace) else list(traces)
    if not runs or not all(isinstance(run, Trace) for run in runs):
        raise InputError("give one or more results of validation.trace.")
    return runs


def _row(run: Trace, tolerances: Sequence[float]) -> list[str]:
    return [
        run.name,
        f"{run.iterations[-1]:,}",
        "-" if run.seconds is None else f"{run.seconds[-1]:.3g}",
        bound(run.error[-1, 1]) + ("" if run.feasible[-1] else " (infeasible)"),
        bound(run.distance[-1, 1]),
        *(_moment(run, run.first_within(tol)) for tol in tolerances),
    ]


def _moment(run: Trace, row: int | None) -> str:
    if row is None:
        return "never"
    return f"{run.iterations[row]:,}" + ("" if run.seconds is None else f" ({run.seconds[row]:.2g} s)")


def _abscissa(run: Trace, against: str) -> np.ndarray:
    if against == "iteration":
        return run.iterations
    if run.seconds is None:
        raise InputError(f"{run.name!r} has no times. Give seconds= to trace, or use a Recorder.")
    return run.seconds


def _draw(axes: Axes, x: np.ndarray, y: np.ndarray, feasible: np.ndarray, number: int) -> Line2D:
    y = np.where((y > 0) & np.isfinite(y), y, np.nan)
    style = LINE_STYLES[number % len(LINE_STYLES)]
    (line,) = axes.plot(x, y, style, color=f"C{number}", marker="o", markersize=3, markevery=[-1])
    axes.plot(x[~feasible], y[~feasible], "x", color=f"C{number}", markersize=4)
    return line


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
