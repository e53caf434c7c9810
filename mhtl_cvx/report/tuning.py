"""The curve of a cross-validation, for the terminal."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.estimator.classifiers import Classifier
from mhtl_cvx.estimator.tuning import LUCKY_ROWS, LamCurve

BAR = 30
"""The characters of an accuracy of 100%."""

NO_SCORE = "no score"


def describe_curve(curve: LamCurve) -> str:
    """A line for each λ, with the mean accuracy and its range over the folds; then any other spreads."""
    classifier = Classifier(curve.classifier, curve.n_neighbors)
    heading = f"{'λ':>10}  {classifier} accuracy on {curve.fold_accuracy.shape[1]} folds (least to most)"
    if curve.spreads != (1,):
        heading += f", at the spread {curve.spread:g}"
    lines = [heading, *(_line(curve, place) for place in np.argsort(curve.lams))]
    if len(curve.lams) > 2 and curve.problem.lam in (curve.lams.min(), curve.lams.max()):
        lines.append("The best λ is at an end of the grid, so one beyond it may do better.")
    if len(curve.spreads) > 1:
        lines += ["", *_table(curve)]
        lines.append(f"Of the settings within {LUCKY_ROWS} rows of the best, the most central is chosen.")
    return "\n".join(lines)


def _line(curve: LamCurve, place: int) -> str:
    lam = curve.lams[place]
    folds = curve.fold_accuracy[place]
    chosen = " chosen" if lam == curve.problem.lam else ""
    if np.isnan(folds).any():
        return f"{lam:>10.3g}  {NO_SCORE}{chosen}"
    extent = f"({folds.min():.0%} to {folds.max():.0%})"
    bar = "#" * round(BAR * folds.mean())
    return f"{lam:>10.3g}  {folds.mean():6.1%} {extent:<14} {bar:<{BAR}}{chosen}".rstrip()


def _table(curve: LamCurve) -> list[str]:
    """The mean accuracies, with a row for each λ and a column for each spread."""
    lines = [f"{'λ':>10}" + "".join(f"{f'spread {spread:g}':>12}" for spread in curve.spreads)]
    for place in np.argsort(curve.lams):
        cells = [NO_SCORE if np.isnan(mean) else f"{mean:.1%}" for mean in curve.grid_accuracy[:, place]]
        lines.append(f"{curve.lams[place]:>10.3g}" + "".join(f"{cell:>12}" for cell in cells))
    return lines
