"""A rough optimum and its band: L-BFGS on a factor of M, with the hinge smoothed.

With many pairs, each pass sums the active hinges into one linear term and samples the pairs near their
margins. The sample only has to correct for the signs that turn, so its error falls with the band.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize

from mhtl_cvx.arguments import Floats
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.penalties import Squared
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.solver.screening import band
from mhtl_cvx.solver.screening.relaxation import Relaxation, Whole
from mhtl_cvx.solver.screening.sample import Sample
from mhtl_cvx.solver.stage import Needs, stage
from mhtl_cvx.solver.task import Events, Note, Reached, Task

LIFT = 1e-2
"""A zero row of the factor has a zero gradient and would stay, so each start gets this much of I."""

THINNING = 6
"""While the hinge is smoothed much, this small a part of a full band serves as well as all of it."""

LEAST_MARGIN = 1e-3
"""A margin of 0 would leave its hinge sharp, so each counts as at least this share of the larger one."""


@stage(Needs(terms=PairTerms, penalty=Squared), Reached.GUESS)
def run(task: Task) -> Events:
    """The budget counts passes over all pairs."""
    choices = task.choices
    size = band.band_size(task.problem.d)
    L = task.start
    # The dual method is quicker by itself on a wide problem, and where it need only reach a target.
    if (choices.system.dear_steps or task.target is not None) and band.fits_in_memory(choices):
        L = psd_factor(task.problem.source) if L is None else L
    elif choices.policy.settles_terms and len(task.problem.terms.distinct) > size:
        yield from _by_passes(task, size)
        return
    if L is None:
        L = _from_one_sample(task, size)
    yield band.widest_band(choices, L, task.check_time).at(L)


def _from_one_sample(task: Task, size: int) -> Floats:
    sample: Relaxation
    if len(task.problem.terms.distinct) < 2 * size // THINNING:
        sample = Whole.of(task.choices)
        steps = 25
    else:
        sample = Sample.draw(task.choices, size // THINNING, np.random.default_rng(0))
        steps = 12  # More would only fit the sample's noise.
    return improve(task, sample, _first_factor(task, sample), width=0.1, steps=steps)


def _by_passes(task: Task, size: int) -> Events:
    """Each pass aims at a narrower band, unless many signs turned in the last one."""
    choices = task.choices
    d = task.problem.d
    total = len(task.problem.terms.distinct)
    rng = np.random.default_rng(0)
    held: Relaxation = Sample.draw(choices, size, rng)
    L = _first_factor(task, held) if task.start is None else task.start
    L = improve(task, held, L, width=0.05, steps=60)
    shrink = float(np.clip(np.sqrt(size / (d * (d + 1) / 2)) / 2, 2, 6))
    in_doubt = float(total)  # About how many pairs may still turn.
    for number in range(1, task.budget + 1):
        yield held.at(L)
        yield Note(f"pass {number} over {total:,} pairs")
        wanted = size if number == task.budget else max(in_doubt / shrink, size)
        is_last = wanted <= size
        width = band.width_for(held, L, wanted / total)
        most = choices.policy.band_capacity(size) if is_last else size
        held, near = band.scan(choices, L, width, most, rng, task.check_time)
        before = L
        L = improve(task, held, L, width=min(width / 8, 0.05), steps=40)
        if is_last:
            break
        turned = float(held.rows.weight @ held.turned(L, held.slopes(before)))
        turned *= total / held.terms.total_weight
        in_doubt = min(max(min(near, 2 * wanted), 2 * shrink * turned), total)
    yield held.at(L)


def _first_factor(task: Task, relaxation: Relaxation) -> Floats:
    """The best of a few multiples of the source's PSD part and of N = I."""
    shapes = task.choices.coordinates.W.T, psd_factor(task.problem.source)
    factors = [shape * size for shape in shapes for size in (1.0, 0.5, 0.1)]
    return min(factors, key=lambda L: relaxation.at(L).value)


def improve(task: Task, relaxation: Relaxation, L: Floats, *, width: float, steps: int) -> Floats:
    """Descend from LᵀL. The loss is rounded off at least where |r_p| is below `width` times its margin."""
    problem = task.problem
    coordinates = task.choices.coordinates
    W = coordinates.W
    stretch = coordinates.stretch
    rows = relaxation.rows.mapped(W)
    G = W.T @ relaxation.G @ W
    source = coordinates.V.T @ problem.source @ coordinates.V
    zone = 2 * width * np.maximum(rows.margin, LEAST_MARGIN * problem.terms.margin_unit)
    pull = rows.sign * rows.weight
    unit = problem.scale

    def objective(flat: Floats) -> tuple[float, Floats]:
        K = flat.reshape(problem.d, problem.d)
        N = K.T @ K
        M = stretch * N
        losses, alpha = problem.loss_function.softened(rows.residuals(N), zone)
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
