"""A comparison of source metrics as text and as a plot, and the picture of a transfer."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx.arguments import real_array
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.report.outward import rounded
from mhtl_cvx.report.tables import printable
from mhtl_cvx.sources import SourceComparison, SourceReview, Theorem5

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DIGITS = 4
WIDTH = 88
PANELS_IN_A_ROW = 3
PANEL_INCHES = 3.6
MARKERS = "os^Dv<>"
"""Classes differ in shape as well as colour. Seven shapes and ten colours give seventy combinations."""


def describe(comparison: SourceComparison) -> str:
    """For each source: β*, C, and Theorem 5's bound written out. Then which source is best."""
    parts = [_describe_review(review) for review in comparison]
    if len(parts) > 1:
        parts.append(textwrap.fill(_ranking(comparison), WIDTH))
    return "\n\n".join(parts)


def describe_bound(bound: Theorem5) -> str:
    """The inequality in symbols and in numbers, whether it is vacuous, and what it takes for granted."""
    terms = " + ".join(map(_up, (bound.loss, bound.fast_term, bound.slow_term)))
    lines = [
        f"Theorem 5, with n = {bound.n} and δ = {bound.delta:g}:",
        "  L_D(M*) ≤ L_T(M*) + 2K/n + (2K + 4σ + 2m) √(ln(2/δ)/(2n))",
        f"          ≤ {terms}",
        f"  L_D(M*) ≤ {_up(bound.value)}",
        f"  k = {bound.k:.{DIGITS}g}, K = 4k²/λ = {bound.K:.{DIGITS}g}, σ = {bound.sigma:.{DIGITS}g}, "
        f"m = 2kC = {bound.m:.{DIGITS}g}",
        f"The bound is {'vacuous' if bound.vacuous else 'not vacuous'}: "
        f"without it, no pair's loss exceeds {_up(bound.trivial)}.",
    ]
    if bound.from_sample:
        caveat = "It is no guarantee, since the theorem fixes in advance what came from this sample: "
        lines.append(textwrap.fill(f"{caveat}{', '.join(bound.from_sample)}.", WIDTH))
    return "\n".join(lines)


def plot(comparison: SourceComparison, *, path: PathLike | None = None) -> Figure:
    """C(βM_S) against β, a panel for each source, with β* and β = 1 marked. `path` also saves it."""
    figure, panels = _panels(len(comparison.reviews), share_y=comparison.comparable)
    for axes, review in zip(panels, comparison, strict=True):
        # A source on another scale has a huge C at β = 1, which would flatten the minimum out of sight.
        shown = review.curve <= (2 * review.curve[0] or math.inf)
        axes.plot(review.betas[shown], review.curve[shown])
        label = f"β* = {review.beta:.3g}: C = {review.bound.complexity:.{DIGITS}g}"
        label += ", source discarded" if review.discarded else ""
        axes.plot(review.beta, review.bound.complexity, "o", color="C3", label=label, clip_on=False)
        one = shown & (review.betas == 1)
        label = f"β = 1: C = {review.unweighted:.{DIGITS}g}" + ("" if one.any() else ", off the plot")
        axes.plot(review.betas[one], review.curve[one], "s", color="0.3", fillstyle="none", label=label)
        axes.set_title(printable(review.name), parse_math=False)
        axes.set(xlabel="β", ylabel=r"$C(\beta M_S)$")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left", fontsize="small")
    return _finish(figure, path)


def plot_points(views: Mapping[str, ArrayLike], y: ArrayLike, *, path: PathLike | None = None) -> Figure:
    """The same labelled rows under several maps: for each title, the two leading principal components."""
    figure, panels = _panels(len(views), share_y=False)
    labels = np.asarray(y)
    for axes, (title, view) in zip(panels, views.items(), strict=True):
        rows = real_array("X", view)
        if rows.ndim != 2 or len(rows) < 2 or not rows.size:
            raise InputError(
                f"{title!r} has shape {rows.shape}. Give at least two rows, of one column or more."
            )
        points = _leading_plane(rows)
        if labels.shape != (len(points),):
            raise InputError(f"{title!r} has {len(points)} rows. Give one row for each label in y.")
        for place, label in enumerate(np.unique(labels)):
            marker = MARKERS[place % len(MARKERS)]
            axes.plot(*points[labels == label].T, linestyle="none", marker=marker, markersize=3.5, alpha=0.7)
        axes.set_title(printable(title), parse_math=False, fontsize="medium")
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", adjustable="datalim")
    names = [printable(str(label)) for label in np.unique(labels)]
    legend = figure.legend(panels[0].lines, names, loc="outside right center", title="class", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return _finish(figure, path)


def _describe_review(review: SourceReview) -> str:
    problem = review.solution.problem
    near, far = problem.margins
    lines = [
        f"λ = {problem.lam:.{DIGITS}g}, margins = ({near:.{DIGITS}g}, {far:.{DIGITS}g})",
        f"β* = {review.beta:.{DIGITS}g}, where C = {review.bound.complexity:.{DIGITS}g}. "
        f"At β = 1, C = {review.unweighted:.{DIGITS}g}.",
    ]
    if review.discarded:
        lines.append("β* = 0 discards this source: the penalty pulls toward the zero matrix.")
    body = "\n".join([*lines, describe_bound(review.bound)])
    return f"{printable(review.name)}\n{textwrap.indent(body, '  ')}"


def _ranking(comparison: SourceComparison) -> str:
    if not comparison.comparable:
        return (
            "Each source has its own λ and margins, so their values of C cannot be compared. "
            "To rank them, pass shared=True, or give lam and margins."
        )
    if comparison.best is None:
        return "β* = 0 for every source: none has a smaller C than the zero matrix."
    return f"The source with the least C is {printable(comparison.best.name)}."


def _up(value: float) -> str:
    """A few digits that are not below `value`, so that a printed bound is still one."""
    return "∞" if math.isinf(value) else rounded(value, digits=DIGITS, plain_digits=DIGITS)


def _leading_plane(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    plane = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    return np.pad(plane, [(0, 0), (0, 2 - plane.shape[1])])


def _panels(count: int, *, share_y: bool) -> tuple[Figure, list[Axes]]:
    # A bare Figure needs no display, and leaves pyplot's state alone.
    from matplotlib.figure import Figure

    columns = min(count, PANELS_IN_A_ROW)
    rows = math.ceil(count / columns)
    figure = Figure(
        figsize=(PANEL_INCHES * columns + 0.6, PANEL_INCHES * rows), dpi=110, layout="constrained"
    )
    panels = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def _finish(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        kind = Path(path).suffix.lstrip(".").lower()
        if kind not in figure.canvas.get_supported_filetypes():
            raise InputError(f"cannot tell a picture format from {path}. End it in .png, .svg or .pdf.")
        content = io.BytesIO()
        figure.savefig(content, format=kind)
        write_atomically(path, content.getvalue())
    return figure
