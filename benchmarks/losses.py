"""The four losses: against their textbook models, and on a million listed pairs."""

from __future__ import annotations

import functools
import statistics
import timeit
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from benchmarks import textbook
from benchmarks.measuring import Row, gaussian_classes, in_fresh_process, peak_gib, timed, unit_seconds
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES


def speed_rows() -> Iterator[Row]:
    X, y = load_wine(return_X_y=True)
    for loss in RESIDUAL_LOSSES[1:]:  # The section "speed" has the hinge.
        solve = functools.partial(mc.solve, mc.from_rules(scale(X), y, loss=loss))
        optimum, before = solve(), timeit.repeat(solve, number=1, repeat=9)
        slow = textbook.fastest(optimum)
        seconds = statistics.median(before + timeit.repeat(solve, number=1, repeat=9))
        figure = (
            f"{slow.seconds / seconds:.0f} times faster ({seconds:.3f} s; {slow.solver} {slow.seconds:.1f} s)"
        )
        yield f"wine, {loss}, against the textbook", figure, "≥ 50", slow.seconds >= 50 * seconds


def _long_list(loss: str) -> tuple[bool, float, float]:
    pairs = np.random.default_rng(1).integers(100_000, size=(1_000_000, 2))
    problem = mc.from_rules(*gaussian_classes(100_000, 20), pairs=pairs, loss=loss)
    before, (solution, seconds), after = unit_seconds(), timed(problem), unit_seconds()
    return solution.meets(1e-9), 2 * seconds / (before + after), peak_gib()


def list_rows() -> Iterator[Row]:
    for loss in RESIDUAL_LOSSES:
        (certified, units, gib), most = in_fresh_process(_long_list, loss), 60 if loss == "hinge" else 150
        figure = f"{'' if certified else 'not certified, '}{units:.0f} units, {gib:.2f} GiB"
        yield (
            f"1,000,000 pairs, {loss}",
            figure,
            f"≤ {most}, ≤ 2 GiB",
            certified and units <= most and gib <= 2,
        )
