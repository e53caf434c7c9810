"""The pictures of an explanation, each with its caption. They are in floating point, and prove nothing."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mhtl_cvx.arguments import Floats
from mhtl_cvx.explanation import STATUSES, Comparisons, Explanation, Pairs
from mhtl_cvx.explanation.result import FEW_PAIRS
from mhtl_cvx.explanation.table import SATISFIED, TIGHT, VIOLATED
from mhtl_cvx.problem import Problem
from mhtl_cvx.report.explanation.text import most_changed
from mhtl_cvx.report.explanation.words import noun, other_distance, short
from mhtl_cvx.report.panels import PANEL, grid, label_log_axis

# Okabe and Ito's colours. Classes have a marker each too, so that they can be told apart without colour.
CLASS_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "o^sDv"
STATUS_COLOURS = ("#D55E00", "#009E73", "#56B4E9")
SOURCE = "0.45"

POINTS, NUMBERED_POINTS, NAMED_CLASSES, NAMED_FEATURES, BINS = 1500, 15, 12, 20, 50
"""The most that a picture has of each."""

LARGEST = 1e100
"""The pictures square and sum the numbers, which must not overflow."""

FAR_ABOVE = 4
"""A comparison is far above the margin's line if it is over this many times as high as the line's end."""


def points(explanation: Explanation) -> tuple[Figure, str]:
    """The rows under the source and under M, each in the plane that shows most of their spread."""
    problem = explanation.solution.problem
    figure, panels = grid(2)
    figure.set_figheight(1.25 * PANEL[1])
    caption = "Each picture is the plane that holds most of the spread, with its own scale."
    values, vectors = np.linalg.eigh(problem.penalty_function.source)
    factor = (vectors * np.sqrt(values.clip(0))).T
    before = "Before: the source"
    if not factor.any():
        factor = np.eye(problem.d)
        before = "Before: Euclidean"
        if problem.penalty_function.has_source:
            before += ", as the source gives no distances"
    elif values[0] < -1e-9 * values[-1]:
        before += "'s positive part"
    X = problem.X - problem.X.mean(axis=0)
    old, old_share = _plane(X @ factor.T)
    new, new_share = _plane(X @ explanation.solution.L.T)
    new *= np.where((old * new).sum(axis=0) < 0, -1, 1)

    rows = np.sort(np.random.default_rng(0).permutation(problem.n)[:POINTS])
    if problem.n <= NUMBERED_POINTS:
        caption += " Rows count from 1."
    if len(rows) < problem.n:
        caption += f" It shows {len(rows):,} random rows of {problem.n:,}."
    codes = np.zeros(len(rows), dtype=np.intp) if problem.y is None else problem.codes[rows]
    kinds = len(CLASS_COLOURS) * len(MARKERS)
    size = float(np.clip(3000 / len(rows), 5, 40))
    for panel, title, plane, share in zip(
        panels, (before, "After: the learned metric"), (old, new), (old_share, new_share), strict=True
    ):
        for kind in np.unique(codes % kinds):
            x, y = plane[rows[codes % kinds == kind]].T
            panel.scatter(x, y, size, alpha=0.8, linewidths=0, **_look(kind))
        for row in rows if problem.n <= NUMBERED_POINTS else ():
            panel.annotate(str(row + 1), plane[row], (4, 4), textcoords="offset points", fontsize=8)
        panel.set_title(title, fontsize=10)
        panel.set_xlabel(f"{share:.0%} of the spread" if plane.any() else "all rows coincide")
        panel.set_aspect("equal", "datalim")
        panel.margins(0.08)
    if 0 < len(problem.classes) <= NAMED_CLASSES:
        marks = [Line2D([], [], linestyle="", **_look(kind)) for kind in range(len(problem.classes))]
        _legend(figure, marks, [short(name) for name in problem.classes])
    return figure, caption


def _plane(rows: Floats) -> tuple[Floats, float]:
    """Centred rows on their first two principal axes, and the share of the variance that those hold."""
    U, values, _ = np.linalg.svd(rows, full_matrices=False)
    plane = U[:, :2] * values[:2]
    variances = (values / (values[0] or 1)) ** 2
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1]))), variances[:2].sum() / (variances.sum() or 1)


def _look(kind: int) -> dict[str, Any]:
    return {"color": CLASS_COLOURS[kind % len(CLASS_COLOURS)], "marker": MARKERS[kind % len(MARKERS)]}


def _legend(figure: Figure, marks: list[Line2D], names: list[str]) -> None:
    """The names are set afterwards, since matplotlib drops one that begins with an underscore."""
    columns = 6 if max(map(len, names)) < 18 else 3
    legend = figure.legend(
        marks, ["name"] * len(marks), loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )
    for entry, name in zip(legend.get_texts(), names, strict=True):
        entry.set_text(name)


def distances(explanation: Explanation) -> tuple[Figure, str]:
    """The terms' squared distances against their margins."""
    problem = explanation.solution.problem
    sample = explanation.sample
    if isinstance(sample, Pairs):
        figure, caption = _pair_distances(problem, sample)
    else:
        figure, caption = _compared_distances(problem, sample)
    if len(sample) < len(problem.terms):
        caption += f" This is a random sample of {len(sample):,} {noun(problem)}s."
    return figure, caption


def _compared_distances(problem: Problem, sample: Comparisons) -> tuple[Figure, str]:
    """Each comparison as a point, under M and under any source. The tight ones are drawn on top."""
    views = {"Under the learned metric": (sample.distance, sample.other_distance)}
    if sample.source_distance is not None and sample.other_source_distance is not None:
        views = {"Under the source": (sample.source_distance, sample.other_source_distance)} | views
    figure, panels = grid(len(views))
    figure.set_size_inches(2 * PANEL[0], 1.25 * PANEL[1])
    order = np.random.default_rng(0).permutation(len(sample))
    members = [order[sample.status_code[order] == code] for code in range(len(STATUSES))]
    size = float(np.clip(3000 / len(sample), 5, 30))
    for panel, (title, (first, second)) in zip(panels, views.items(), strict=True):
        for code in SATISFIED, VIOLATED, TIGHT:
            drawn = members[code][:POINTS]
            panel.scatter(first[drawn], second[drawn], size, STATUS_COLOURS[code], linewidths=0)
        _draw_margin(panel, first, second, sample.margin[0])
        panel.set_title(title, fontsize=10)
        scale = "" if panel.get_yscale() == "linear" else ", logarithmic above the line"
        panel.set(xlabel="d(i, j)", ylabel=other_distance(problem) + scale)
    marks = [Line2D([], [], linestyle="", marker="o", color=colour) for colour in STATUS_COLOURS]
    _legend(
        figure, [*marks, Line2D([], [], color="black", linestyle="--", linewidth=1)], [*STATUSES, "margin"]
    )
    caption = f"The two squared distances of each {noun(problem)}, which should lie above the line."
    if max(map(len, members)) > POINTS:
        caption += f" At most {POINTS:,} of each status are drawn."
    return figure, caption


def _draw_margin(panel: Axes, first: Floats, second: Floats, margin: float) -> None:
    """The line on which r = 0. Far points would flatten it, so the axis turns logarithmic past its end."""
    ends = np.array([min(first.min(), 0), max(first.max(), 0)])
    panel.plot(ends, ends + margin, color="black", linestyle="--", linewidth=1)
    height = ends[1] + margin
    if height > 1 / LARGEST and second.max() > FAR_ABOVE * height:
        decades = np.log10(second.max()) - np.log10(height)
        panel.set_yscale("symlog", linthresh=height, linscale=decades)  # Each part gets half of the axis.
        panel.yaxis.set_major_formatter("{x:g}")


def _pair_distances(problem: Problem, sample: Pairs) -> tuple[Figure, str]:
    """The similar and the dissimilar pairs against their margins: one by one if few, or as histograms."""
    figure, panels = grid(2)
    few = len(sample) <= FEW_PAIRS
    titles = "Similar pairs should be left of the margin", "Dissimilar pairs should be right of it"
    for panel, similar, margin, title in zip(panels, (True, False), problem.margins, titles, strict=True):
        pairs = sample.take(sample.similar == similar)
        panel.set_title(title, fontsize=10)
        panel.set_xlabel("squared distance")
        if len(pairs):
            (_draw_each if few else _draw_histogram)(panel, pairs)
            panel.axvline(margin, color="black", linestyle="--", linewidth=1)
        else:
            panel.text(0.5, 0.5, "there are none", ha="center", transform=panel.transAxes)
            panel.set_axis_off()
    if few:
        figure.set_figheight(1.6 + 0.17 * max(sample.similar.sum(), (~sample.similar).sum()))
    marks = [Line2D([], [], linestyle="", marker="o" if few else "s", color=c) for c in STATUS_COLOURS]
    margin_mark = Line2D([], [], color="black", linestyle="--", linewidth=1)
    if sample.source_distance is None:
        _legend(figure, [*marks, margin_mark], [*STATUSES, "margin"])
        return figure, "The squared distances under the learned metric."
    source = Line2D([], [], color=SOURCE, marker="o" if few else "", markerfacecolor="white")
    _legend(figure, [*marks, source, margin_mark], [*STATUSES, "under the source", "margin"])
    return figure, "The squared distances under the learned metric, and in grey under the source."


def _draw_each(panel: Axes, pairs: Pairs) -> None:
    height = np.arange(len(pairs))
    colours = [STATUS_COLOURS[code] for code in pairs.status_code]
    if pairs.source_distance is not None:
        panel.hlines(height, pairs.source_distance, pairs.distance, color=SOURCE, linewidth=1)
        panel.scatter(pairs.source_distance, height, 22, "white", edgecolors=SOURCE, zorder=2)
    panel.scatter(pairs.distance, height, 30, colours, zorder=3)
    panel.set_yticks(height, [f"{i + 1}, {j + 1}" for i, j in zip(pairs.i, pairs.j, strict=True)], fontsize=8)
    panel.set(ylabel="rows, from 1", ylim=(len(pairs) - 0.5, -0.5))


def _draw_histogram(panel: Axes, pairs: Pairs) -> None:
    """On a logarithmic axis, with an edge at the margin. The ends take in what lies beyond them."""
    margin = pairs.margin[0]
    before = np.zeros(0) if pairs.source_distance is None else pairs.source_distance
    both = np.r_[pairs.distance, before]
    positive = both[both > 1 / LARGEST] if np.any(both > 1 / LARGEST) else np.array([margin or 1.0])
    low, high = np.log(np.quantile(positive, [0.002, 1]))
    anchor = np.log(margin) if margin > 1 / LARGEST else low
    low, high = min(low, anchor - 0.5), max(high, anchor + 0.5)
    step = (high - low) / BINS
    edges = np.exp(anchor + step * np.arange((low - anchor) // step, (high - anchor) // step + 2))
    learned, source = (values.clip(edges[0], edges[-1]) for values in (pairs.distance, before))
    groups = [learned[pairs.status_code == code] for code in range(len(STATUSES))]
    panel.hist(groups, edges.tolist(), stacked=True, color=STATUS_COLOURS, histtype="stepfilled")
    if before.any():
        panel.hist(source, edges.tolist(), histtype="step", color=SOURCE, linewidth=1.3)
    panel.set(xscale="log", ylabel="pairs")
    panel.tick_params(labelsize=8)
    label_log_axis(panel.xaxis)


def change(explanation: Explanation) -> tuple[Figure, str]:
    """M − M_S, or M if there is no source, of the features with the largest effects."""
    solution = explanation.solution
    features = explanation.features
    kept = sorted(most_changed(features, NAMED_FEATURES))
    penalty = solution.problem.penalty_function
    shift = (solution.M - penalty.source)[np.ix_(kept, kept)]
    reach = np.abs(shift).max() or 1.0
    names = [short(features[k].name) for k in kept]
    figure = Figure(figsize=(2 * PANEL[0], 3 + 0.16 * len(kept)), layout="compressed")
    panel = figure.add_subplot()
    cells = panel.imshow(shift, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="none")
    panel.set_xticks(range(len(kept)), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    panel.set_yticks(range(len(kept)), names, fontsize=8)
    panel.set_title("M − M_S" if penalty.has_source else "M", fontsize=10)
    figure.colorbar(cells, shrink=0.8)
    if penalty.has_source:
        caption = "The change of the metric, in the units of the data. Red entries rose, and blue ones fell."
    else:
        caption = "The metric, in the units of the data. Red entries are positive, and blue ones negative."
    if len(kept) < len(features):
        caption += f" It shows the {len(kept)} features of {len(features):,} with the largest effects."
    return figure, caption
