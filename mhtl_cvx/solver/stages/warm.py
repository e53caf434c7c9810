"""Newton's method on the dual, for a small hinge problem that starts near its optimum, as in a sweep.

In the scaling of `dual`, M(a) = Π₊(B − Σ a_p s_p u_p u_pᵀ), and the dual minimises ½‖M(a)‖² + Σ a_p s_p γ_p
over 0 ≤ a ≤ cap. Each step takes the pairs inside that box and the few that most want to leave their bounds,
and minimises the quadratic model over those exactly. So one step does the pivots of many steps of `dual`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtrs
from scipy.optimize import nnls

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver.linalg import projection_slopes
from mhtl_cvx.solver.stages.dual import Scaled
from mhtl_cvx.solver.task import Events, Note, Task

ENTERING, MOST_INSIDE = 22, 60
"""So many pairs may leave their bounds in a step. With more than the most inside, the start was not near."""

AIM, GOOD = 1e-14, 1e-11
"""It ends at the first relative gap, or at the second if rounding stops it there."""

RIDGE = 1e-8
"""Makes the model strictly convex where ties are dependent. It slows a step by about this share."""

FIRM = 1e3
"""The weight that holds a + (cap − a) to cap. It need only tell which bounds are met."""

ROUNDING = 1e-13
"""The dual's value may rise by this share of its terms without the step having overshot."""


def run(task: Task) -> Events:
    """The budget counts eigendecompositions. It yields a point only if it converges."""
    start = task.point
    scaled = Scaled(start.relaxation)
    U, sign, cap, margin = scaled.U, scaled.sign, scaled.cap, scaled.sign * scaled.margin
    a = last = cap * start.alpha
    least, gap, size = np.inf, np.inf, start.value / (2 * scaled.lam)
    for _ in range(task.budget):
        task.check_time()
        values, V = np.linalg.eigh(scaled.B - U.scatter(sign * a))
        kept = np.maximum(values, 0)
        if (value := float(kept @ kept / 2 + a @ margin)) > least + ROUNDING * (kept @ kept + abs(least)):
            a = (a + 2 * last) / 3  # The cone bent on the way.
            continue
        r = sign * U.distances((V * kept) @ V.T) - margin
        least, last, before, gap = value, a, gap, float(cap @ np.maximum(r, 0) - a @ r) / size
        if gap < AIM or before / 10 < gap < GOOD:
            yield replace(scaled.point(a, r, -values, V, 1.0), final=True)
            return
        inside = (a > 0) & (a < cap)
        if (count := int(inside.sum())) > MOST_INSIDE or not np.isfinite(gap):
            return
        room = np.where(inside, np.inf, np.where(a > 0, r, -r))
        count = min(count + min(2 * int(np.count_nonzero(room < 0)) + 1, ENTERING), len(a))
        room[inside] = -np.inf
        chosen = np.argpartition(room, count - 1)[:count]
        Y = U.rows(chosen) @ V
        F = (Y[:, :, None] * (Y * sign[chosen, None])[:, None]).reshape(count, -1)
        a = a.copy()
        try:
            a[chosen] = _best_in_box(
                F * projection_slopes(values).ravel() @ F.T, r[chosen], a[chosen], cap[chosen]
            )
        except RuntimeError as error:  # SciPy's limit on the pivots.
            yield Note(error=error)
            return


def _best_in_box(K: Floats, r: Floats, a: Floats, cap: Floats) -> Floats:
    """a + x in [0, cap], where x minimises ½ xᵀ K x − rᵀ x.

    Non-negative least squares in a and cap − a finds the bounds that are met, and one solve the rest.
    """
    q = len(a)
    K.flat[:: q + 1] += RIDGE
    R, A, k = dpotrf(K)[0], np.zeros((2 * q, 2 * q)), np.arange(q)
    A[:q, :q], A[q + k, k], A[q + k, q + k] = R, FIRM, FIRM
    target = np.concatenate([R @ a + dtrtrs(R, r, trans=1)[0], FIRM * cap])
    if not np.isfinite(target @ target):
        raise FloatingPointError("the model overflows")
    above, below = nnls(A, target)[0].reshape(2, q)
    new, inside = np.where(below > 0, above, cap), (above > 0) & (below > 0)
    if inside.any():
        new[inside] += dposv(K[inside][:, inside], (r - K @ (new - a))[inside])[1]
    return np.minimum(np.maximum(new, 0), cap)
