"""A start for the dual method on a wide problem with many rows: L-BFGS-B on the dual function.

A step costs one eigendecomposition, where one of Newton's costs a system in thousands of multipliers. A
hundred of them find the rank and the terms on their margins, which takes Newton's method dozens.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, minimize

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.solver.dual_function import DualFunction, Evaluation
from mhtl_cvx.solver.lagrangian import Scaled
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.systems import Iterative
from mhtl_cvx.solver.task import Events, Note, Task

STEPS = 40
"""In a round. The terms whose multipliers may move are chosen anew for each."""

MEMORY = 20
"""The steps that L-BFGS-B remembers."""

SPARE = 1.3
FEWEST_NEW = 1000
"""A round takes in so many times the terms that newly miss their margins, and at least this many."""

NEW_A_ROW = 10
"""It at most doubles the terms, except that the first may take so many for each row."""

PATIENCE = 3
GROWING = 0.05
"""It hands over to Newton's method once so many rounds have not halved the gap, unless the last has added
this share to the dual function. That happens on badly scaled columns."""

RESOLVED = 1e-10
"""A change of the dual function below this share of its value is partly rounding."""


@stage(Needs(loss=Hinge, penalty=Squared, system=Iterative))
def run(task: Task) -> Events:
    """The budget counts rounds."""
    scaled = Scaled(task.point.lifted().relaxation)
    a = np.zeros(len(scaled.cap))
    point = _point(scaled, a)
    total = 0.0
    least_gaps = [point.gap]
    for _ in range(task.budget):
        chosen = _movable(a, point.residuals / scaled.lengths, task.problem.n)
        yield Note(f"gap {point.gap / point.value:.0e}, on {len(chosen):,} terms")
        a[chosen], rise = _ascend(task, scaled, chosen, a[chosen])
        total += rise
        point = _point(scaled, a)
        yield point
        if point.within(task.tol / 2):
            yield replace(point, final=True)
            return
        least_gaps.append(min(point.gap, least_gaps[-1]))
        stalled = len(least_gaps) > PATIENCE and not least_gaps[-1] < least_gaps[-1 - PATIENCE] / 2
        if stalled and not rise > GROWING * total:
            return


def _point(scaled: Scaled, a: Floats) -> Point:
    values, vectors = np.linalg.eigh(scaled.U.scatter(scaled.sign * a) - scaled.B)
    return scaled.point(a, np.zeros(len(a)), values, vectors, 1.0)


def _movable(a: Floats, r: Floats, rows: int) -> Indices:
    """The terms that have a multiplier, and those of the others whose residuals are largest."""
    held = int(np.count_nonzero(a))
    wanted = max(int(SPARE * np.count_nonzero(r[a == 0] > 0)), FEWEST_NEW)
    size = held + min(wanted, max(held, NEW_A_ROW * rows))
    if size >= len(a):
        return np.arange(len(a))
    return np.sort(np.argpartition(np.where(a > 0, -np.inf, -r), size)[:size])


def _ascend(task: Task, scaled: Scaled, chosen: Indices, start: Floats) -> tuple[Floats, float]:
    """The multipliers of the chosen terms after one round, and by how much the dual function has risen."""
    options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "ftol": 0.0, "gtol": 0.0, "maxcor": MEMORY}
    bounds = Bounds(0.0, scaled.cap[chosen])
    fall = _Fall(task, scaled, chosen)
    result = minimize(fall, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return result.x, -float(result.fun)


class _Fall:
    """How far the dual function is below its value at the first call, and the gradient of that.

    Near the optimum the differences of its values are lost in rounding, but its gradients are not. It is
    quadratic there, so the trapezium rule gives the difference from those.
    """

    def __init__(self, task: Task, scaled: Scaled, chosen: Indices) -> None:
        self.check_time = task.check_time
        self.dual = DualFunction(scaled.B, scaled.U.take(chosen), scaled.sign[chosen], scaled.margin[chosen])
        self.first: Evaluation | None = None

    def __call__(self, a: Floats) -> tuple[float, Floats]:
        self.check_time()
        here = self.dual.at(a)
        first = self.first = self.first or here
        fall = here.value - first.value
        if abs(fall) < RESOLVED * abs(first.value):
            fall = float((here.gradient + first.gradient) @ (a - first.a)) / 2
        return fall, here.gradient
