"""Newton's method on the dual, for a small hinge problem that starts near its optimum, as in a sweep.

In the scaling of `lagrangian.py`, M(a) = Π₊(B − Σ a_p s_p u_p u_pᵀ). The dual minimises
½‖M(a)‖² + Σ a_p s_p γ_p over 0 ≤ a ≤ cap. Each step takes the pairs inside that box and the few that most
want to leave their bounds, and minimises the quadratic model over those exactly. So one step does the pivots
of many steps of the dual method.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dsyev, dtrtrs
from scipy.optimize import nnls

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.solver.lagrangian import Scaled
from mhtl_cvx.solver.linalg import projection_slopes
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Task

MOST_COLUMNS = 24
"""With more, the pairs on their margins are too many to be chosen."""

ENTERING = 22
"""So many pairs may leave their bounds in a step."""

MOST_CHOSEN = 80
"""If a step would take more pairs than this, the start was not near."""

AIM = 1e-14
"""The run ends at this relative gap."""

GOOD = 1e-11
"""It also ends below this one, once rounding keeps a step from gaining a digit."""

RIDGE = 1e-8
"""Makes the model strictly convex where ties are dependent. It slows a step by about this share."""

FIRM = 1e3
"""The weight that holds a + (cap − a) to cap. It need only tell which bounds are met."""

ROUNDING = 1e-13
"""The dual's value may rise by this share of its terms without the step having overshot."""


@stage(Needs(terms=PairTerms, loss=Hinge, penalty=Squared, most_columns=MOST_COLUMNS))
def run(task: Task) -> Events:
    """The budget counts eigendecompositions. It yields a point only if it converges."""
    start = task.point
    scaled = Scaled(start.relaxation)
    U = scaled.U
    assert isinstance(U, Differences)
    sign = scaled.sign
    cap = scaled.cap
    margin = sign * scaled.margin
    objective = start.value / (2 * scaled.lam)
    a = cap * start.alpha
    unprojected = scaled.B - U.scatter(sign * a)
    least_dual = gap = np.inf
    chosen = np.zeros(0, dtype=np.intp)
    D = U.rows(chosen)
    step = a[chosen]
    for _ in range(task.budget):
        task.check_time()
        values, V, failed = dsyev(unprojected)
        if failed:
            raise np.linalg.LinAlgError("the eigenvalues did not converge")
        kept = np.maximum(values, 0)
        dual = float(kept @ kept / 2 + a @ margin)
        if dual > least_dual + ROUNDING * (kept @ kept + abs(least_dual)):
            # The cone bent on the way, so two thirds of the last step are taken back.
            new = a[chosen] - step * (2 / 3)
            step = step / 3
        else:
            least_dual = dual
            r = sign * U.distances((V * kept) @ V.T) - margin
            last_gap = gap
            gap = float(cap @ np.maximum(r, 0) - a @ r) / objective
            if gap < AIM or last_gap / 10 < gap < GOOD:
                yield replace(scaled.point(a, r, -values, V, 1.0), final=True)
                return
            chosen = _choose(a, r, cap)
            if len(chosen) > MOST_CHOSEN or not np.isfinite(gap):
                return
            D = U.rows(chosen)
            new = _best_in_box(_hessian(D @ V, sign[chosen], values), r[chosen], a[chosen], cap[chosen])
            step = new - a[chosen]
        unprojected -= (D.T * (sign[chosen] * (new - a[chosen]))) @ D
        a[chosen] = new


def _hessian(Y: Floats, sign: Floats, values: Floats) -> Floats:
    """That of the dual, for the pairs whose rows are Y in the basis where the eigenvalues are `values`."""
    F = (Y[:, :, None] * (Y * sign[:, None])[:, None]).reshape(len(Y), -1)
    return F * projection_slopes(values).ravel() @ F.T


def _choose(a: Floats, r: Floats, cap: Floats) -> Indices:
    """The pairs inside the box, those that most want to enter it, and as many that nearly do."""
    inside = np.flatnonzero((a > 0) & (a < cap))
    room = r * (2.0 * (a > 0) - 1)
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
    R = dpotrf(K)[0]
    k = np.arange(q)
    A = np.zeros((2 * q, 2 * q))
    A[:q, :q] = R
    A[q + k, k] = A[q + k, q + k] = FIRM
    target = np.concatenate([R @ a + dtrtrs(R, r, trans=1)[0], FIRM * cap])
    if not np.isfinite(target @ target):
        raise FloatingPointError("the model overflows")
    try:
        above, below = nnls(A, target)[0].reshape(2, q)
    except RuntimeError as error:  # SciPy's limit on the pivots.
        raise np.linalg.LinAlgError(str(error)) from error
    new = np.where(below > 0, above, cap)
    inside = (above > 0) & (below > 0)
    if inside.any():
        new[inside] += dposv(K[inside][:, inside], (r - K @ (new - a))[inside])[1]
    return np.minimum(np.maximum(new, 0), cap)
