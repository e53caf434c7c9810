"""A rough optimum and its band: L-BFGS on a factor of M, with the hinge smoothed.

With many pairs, each pass sums the active hinges into one linear term and samples the pairs near their
margins. The sample only has to correct for the signs that turn, so its error falls with the band.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver import band
from mhtl_cvx.solver.linalg import NARROW, psd_factor
from mhtl_cvx.solver.relaxation import Relaxation
from mhtl_cvx.solver.task import Events, Note, Task

LIFT = 1e-2
"""A zero row of the factor has a zero gradient and would stay, so each start gets this much of I."""

THINNING = 6
"""While the hinge is smoothed much, this small a part of a full band serves as well as all of it."""


def run(task: Task) -> Events:
    """The budget counts passes over all pairs."""
    problem, L = task.problem, task.start
    pair_set, size = problem.terms.distinct, band.band_size(problem.d)
    if problem.d > NARROW and len(pair_set) <= band.MOST_PAIRS:  # The dual method is quicker by itself.
        L = psd_factor(problem.source) if L is None else L
    elif len(pair_set) > size and not problem.loss_function.smooth:
        yield from _by_passes(task, size)
        return
    if L is None:
        if len(pair_set) < 2 * size // THINNING:
            sample, steps = Relaxation.of(problem, *pair_set.indices()), 25
        else:  # More steps would only fit the sample's noise.
            sample, steps = band.random_sample(problem, size // THINNING, np.random.default_rng(0)), 12
        L = improve(task, sample, _first_factor(task, sample), 0.1, steps)
    yield band.widest_band(problem, L, task.check_time).at(L)


def _by_passes(task: Task, size: int) -> Events:
    problem, rng, total = task.problem, np.random.default_rng(0), len(task.problem.terms.distinct)
    sample = band.random_sample(problem, size, rng)
    L = improve(task, sample, _first_factor(task, sample) if task.start is None else task.start, 0.05, 60)
    shrink = float(np.clip(np.sqrt(size / (problem.d * (problem.d + 1) / 2)) / 2, 2, 6))
    count = float(total)
    for number in range(1, task.budget + 1):
        yield sample.at(L)
        yield Note(f"pass {number} over {total:,} pairs")
        target = size if number == task.budget else max(count / shrink, size)
        width, last = band.width_for(sample, L, target / total), target <= size
        sample, count = band.scan(problem, L, width, band.MOST_TIES * last + size, rng, task.check_time)
        before, L = L, improve(task, sample, L, min(width / 8, 0.05), 40)
        if last:
            break
        turned = float(sample.rows.weight @ sample.turned(L, sample.slopes(before)))
        turned *= total / sample.pair_set.total_weight
        count = min(max(min(count, 2 * target), 2 * shrink * turned), total)
    yield sample.at(L)


def _first_factor(task: Task, relaxation: Relaxation) -> Floats:
    """The best of a few multiples of the source's PSD part and of N = I."""
    shapes = task.coordinates().W.T, psd_factor(task.problem.source)
    factors = [shape * size for shape in shapes for size in (1.0, 0.5, 0.1)]
    return min(factors, key=lambda L: relaxation.at(L).value)


def improve(task: Task, relaxation: Relaxation, L: Floats, width: float, steps: int) -> Floats:
    """Descend from LᵀL. The loss is rounded off at least where |r_p| is below `width` times its margin."""
    problem, coordinates, unit = task.problem, task.coordinates(), task.problem.scale
    W, stretch = coordinates.W, coordinates.stretch
    rows, G = relaxation.rows.mapped(W), W.T @ relaxation.G @ W
    source = coordinates.V.T @ problem.source @ coordinates.V
    zone = 2 * width * np.maximum(rows.margin, 1e-3 * max(problem.margins))
    pull = rows.sign * rows.weight

    def objective(flat: Floats) -> tuple[float, Floats]:
        K = flat.reshape(problem.d, problem.d)
        N = K.T @ K
        M, (losses, alpha) = stretch * N, problem.loss_function.softened(rows.residuals(N), zone)
        # The constant λ‖M_S‖² is left out: it can swamp all that varies.
        value = rows.weight @ losses + np.vdot(G, N) + problem.lam * np.vdot(M, M - 2 * source)
        gradient = K @ (rows.differences.scatter(pull * alpha) + G + 2 * problem.lam * stretch * (M - source))
        return value / unit, 2 / unit * gradient.ravel()

    def stop_in_time(_: Floats) -> None:
        if task.seconds_left() <= 0:
            raise StopIteration

    K = L @ coordinates.W_inverse.T
    values, vectors = np.linalg.eigh(K.T @ K)
    start = (vectors * np.sqrt(np.maximum(values, LIFT * width))).T.ravel()
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 0.0, "gtol": 1e-9}
    result = minimize(objective, start, jac=True, method="L-BFGS-B", callback=stop_in_time, options=options)
    return result.x.reshape(W.shape) @ W.T if np.isfinite(result.fun) else L
