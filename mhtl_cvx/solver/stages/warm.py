"""Newton's method on the dual, for a small hinge problem that starts near its optimum, as in a sweep.

In the scaling of `dual`, M(a) = Π₊(B − Σ a_p s_p u_p u_pᵀ), and the dual minimises ½‖M(a)‖² + Σ a_p s_p γ_p
over 0 ≤ a ≤ cap. Each step takes the pairs inside that box and the few that most want to leave their bounds,
and minimises the quadratic model over those exactly. So one step does the pivots of many steps of `dual`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dsyev, dtrtrs
from scipy.optimize import nnls

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.solver.linalg import projection_slopes
from mhtl_cvx.solver.stages.dual import Scaled
from mhtl_cvx.solver.task import Events, Task

ENTERING, MOST_CHOSEN = 22, 80
"""So many pairs may leave their bounds in a step. With more than the most in all, the start was not near."""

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
    a, size = cap * start.alpha, start.value / (2 * scaled.lam)
    A, least, gap = scaled.B - U.scatter(sign * a), np.inf, np.inf
    chosen = np.zeros(0, dtype=np.intp)
    D, step = U.rows(chosen), a[chosen]
    for _ in range(task.budget):
        task.check_time()
        values, V, failed = dsyev(A)
        if failed:
            raise np.linalg.LinAlgError("the eigenvalues did not converge")
        kept = np.maximum(values, 0)
        if (value := float(kept @ kept / 2 + a @ margin)) > least + ROUNDING * (kept @ kept + abs(least)):
            new, step = a[chosen] - step * (2 / 3), step / 3  # The cone bent on the way.
        else:
            r = sign * U.distances((V * kept) @ V.T) - margin
            least, before, gap = value, gap, float(cap @ np.maximum(r, 0) - a @ r) / size
            if gap < AIM or before / 10 < gap < GOOD:
                yield replace(scaled.point(a, r, -values, V, 1.0), final=True)
                return
            if len(chosen := _choose(a, r, cap)) > MOST_CHOSEN or not np.isfinite(gap):
                return
            Y = (D := U.rows(chosen)) @ V
            F = (Y[:, :, None] * (Y * sign[chosen, None])[:, None]).reshape(len(Y), -1)
            new = _best_in_box(F * projection_slopes(values).ravel() @ F.T, r[chosen], a[chosen], cap[chosen])
            step = new - a[chosen]
        A -= (D.T * (sign[chosen] * (new - a[chosen]))) @ D
        a[chosen] = new


def _choose(a: Floats, r: Floats, cap: Floats) -> Indices:
    """The pairs inside the box, those that most want to enter it, and as many that nearly do."""
    inside, room = np.flatnonzero((a > 0) & (a < cap)), r * (2.0 * (a > 0) - 1)
    room[inside] = -np.inf
    entering = min(2 * (int(np.count_nonzero(room < 0)) - len(inside)) + 1, ENTERING)
    count = min(len(inside) + entering, len(a))
    return np.argpartition(room, count - 1)[:count]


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
    try:
        above, below = nnls(A, target)[0].reshape(2, q)
    except RuntimeError as error:  # SciPy's limit on the pivots.
        raise np.linalg.LinAlgError(str(error)) from error
    new, inside = np.where(below > 0, above, cap), (above > 0) & (below > 0)
    if inside.any():
        new[inside] += dposv(K[inside][:, inside], (r - K @ (new - a))[inside])[1]
    return np.minimum(np.maximum(new, 0), cap)
