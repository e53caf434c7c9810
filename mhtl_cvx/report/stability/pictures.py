"""Which figures a stability report has, where they go, and their captions."""

from __future__ import annotations

from typing import NamedTuple

from matplotlib.figure import Figure

from mhtl_cvx.report.stability import overviews, plots, replacing, theorems
from mhtl_cvx.report.stability.deleting import Deletions
from mhtl_cvx.report.stability.parts import EXAMPLES, METRIC, THEOREMS, TRENDS
from mhtl_cvx.stability import Sweep
from mhtl_cvx.stability.findings import Findings, headline


class Picture(NamedTuple):
    name: str
    """Names its file."""
    section: str
    """The title of the section that it ends."""
    caption: str
    figure: Figure


def of_sweep(sweep: Sweep, found: Findings) -> list[Picture]:
    result = headline(sweep)
    setting = result.setting
    caption = (
        f"The measured changes against each bound, at n = {setting.n} and λ = {setting.lam:.6g}. A hollow "
        "mark is a bound that is uninformative. A bar is a proven interval, or for a Monte Carlo ε a 95% "
        "confidence interval. A change that cannot be told from 0 has no dot."
    )
    drawn = [Picture("bounds", THEOREMS, caption, overviews.bounds_figure(result, found))]
    if setting.sample:
        caption = "For each example of T, the proven bound on how far dropping its pairs moves the metric."
        figure = overviews.influence_figure(setting.sample, found.influence)
        drawn.append(Picture("influence", EXAMPLES, caption, figure))
    if result.spreads:
        caption = f"The spread over the replacements. {theorems.heading(result)}."
        drawn.append(Picture("spreads", METRIC, caption, plots.spread_figure(result)))
    if axes := replacing.varied(sweep):
        caption = (
            "The changes and their bounds. Slopes are least-squares fits to the means. Values that cannot be "
            "told from 0 are left out. The bars on ε are 95% confidence intervals, cut off at the foot."
        )
        drawn.append(Picture("trends", TRENDS, caption, plots.trend_figure(sweep, axes=axes)))
    return drawn


def of_deletions(run: Deletions) -> list[Picture]:
    caption = "How far deleting each example moves the metric: the high end of its proven interval."
    if len(run.left.flips):
        caption += " Beside it, how many test rows each deletion changes."
    return [Picture("influence", METRIC, caption, overviews.deletion_figure(run.sample, run.left))]
