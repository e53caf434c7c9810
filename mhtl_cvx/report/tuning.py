"""The curve of a cross-validation, for the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mhtl_cvx.estimator.tuning import LamCurve

BAR = 30
"""The characters of an accuracy of 100%."""


def describe_curve(curve: LamCurve) -> str:
    """A line for each λ: the mean accuracy, its range over the folds, and a bar."""
    lines = [
        f"{'λ':>10}  {curve.n_neighbors}-NN accuracy on {curve.fold_accuracy.shape[1]} folds (least to most)"
    ]
    for place in np.argsort(curve.lams):
        lam, folds = curve.lams[place], curve.fold_accuracy[place]
        spread, bar = f"({folds.min():.0%} to {folds.max():.0%})", "#" * round(BAR * folds.mean())
        chosen = " chosen" if lam == curve.problem.lam else ""
        lines.append(f"{lam:>10.3g}  {folds.mean():6.1%} {spread:<14} {bar:<{BAR}}{chosen}".rstrip())
    if len(curve.lams) > 2 and curve.problem.lam in (curve.lams.min(), curve.lams.max()):
        lines.append("The best λ is at an end of the grid, so one beyond it may do better.")
    return "\n".join(lines)
