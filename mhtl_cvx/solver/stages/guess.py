"""A rough optimum and its band: L-BFGS on a factor of M, with the hinge smoothed.

With many terms, each pass sums the active hinges into one linear term and samples the terms near their
margins. The sample only has to correct for the signs that turn, so its error falls with the band.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from mhtl_cvx.arguments import Floats
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.penalties import NewtonPenalty
from mhtl_cvx.solver.screening import band
from mhtl_cvx.solver.screening.growing import best_between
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

STIFFNESS = 0.1
"""A constraint that is broken by the share `width` of its size costs about this share of F."""

DOUBTFUL_FALL = 0.2
"""If a band's objective falls by more than this share, the terms that it lacks may undo the gain."""

UNSAMPLED = 2
"""Bands that hold every active term have so many times the usual size."""

SETTLED_FALL = 0.05
"""They end once the objective of one falls by less than this share."""

LARGEST_FALL = 0.7
"""With a flat penalty a band's objective may have no least value, so it may lose only this share of F."""


@stage(Needs(penalty=NewtonPenalty, whole_cone=False), Reached.GUESS)
def run(task: Task) -> Events:
    """The budget counts passes over all terms."""
    choices = task.choices
    size = band.band_size(task.problem.d)
    L = task.start
    # The dual method is quicker by itself on a wide problem, and where it need only reach a target.
    if (choices.system.dear_steps or task.target is not None) and band.fits_in_memory(choices):
        L = psd_factor(task.problem.penalty_function.source) if L is None else L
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
    in_doubt = float(total)  # About how many terms may still turn.
    for number in range(1, task.budget + 1):
        yield held.at(L)
        yield Note(f"pass {number} over {total:,} terms")
        wanted = size if number == task.budget else max(in_doubt / shrink, size)
        is_last = wanted <= size
        width = band.width_for(held, L, wanted / total)
        most = choices.policy.band_capacity(size) if is_last else size
        held, near = band.scan(choices, L, width, most, rng, task.check_time)
        before = L
        L = improve(task, held, L, width=min(width / 8, 0.05), steps=40)
        if held.at(L).objective < (1 - DOUBTFUL_FALL) * held.at(before).objective:
            L = best_between(task.problem, before, held.at(L))
            if band.has_few_active(Sample.draw(choices, size, rng), L, UNSAMPLED * size):
                yield from _by_active_terms(task, L, UNSAMPLED * size, task.budget)
                return
            is_last = False
        if is_last:
            break
        turned = float(held.rows.weight @ held.turned(L, held.slopes(before)))
        turned *= total / held.terms.total_weight
        in_doubt = min(max(min(near, 2 * wanted), 2 * shrink * turned), total)
    yield held.at(L)


def _by_active_terms(task: Task, L: Floats, size: int, passes: int) -> Events:
    """Where few terms are active, a sample has too few. So each band has them all, and the nearest."""
    for number in range(passes):
        yield Note(f"pass {number + 1} over the active terms")
        held = band.band_around(task.choices, L, size, task.check_time)
        before = held.at(L)
        yield before
        after = held.at(improve(task, held, L, width=0.05, steps=40))
        L = best_between(task.problem, L, after)
        if after.objective > (1 - SETTLED_FALL) * before.objective:
            break
    yield held.at(L)


def _first_factor(task: Task, relaxation: Relaxation) -> Floats:
    """The best of a few multiples of the source's PSD part and of N = I."""
    shapes = task.choices.coordinates.W.T, psd_factor(task.problem.penalty_function.source)
    factors = [shape * size for shape in shapes for size in (1.0, 0.5, 0.1)]
    return min(factors, key=lambda L: relaxation.at(L).value)


def improve(task: Task, relaxation: Relaxation, L: Floats, *, width: float, steps: int) -> Floats:
    """Descend from LᵀL. The loss is rounded off at least where |r_p| is below `width` times its margin."""
    coordinates = task.choices.coordinates
    K = L @ coordinates.W_inverse.T
    values, vectors = np.linalg.eigh(task.problem.feasible.visible(K.T @ K))
    start = (vectors * np.sqrt(np.maximum(values, LIFT * width))).T
    objective = _Objective(relaxation, width, start)

    def stop_in_time(intermediate_result: OptimizeResult) -> None:
        if task.seconds_left() <= 0:
            raise StopIteration

    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 0.0, "gtol": 1e-9}
    result = minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", callback=stop_in_time, options=options
    )
    return result.x.reshape(start.shape) @ coordinates.W.T if np.isfinite(result.fun) else L


class _Objective:
    """Of K, where M = W KᵀK Wᵀ, over the problem's scale. The penalty's constant, which can swamp all that
    varies, is left out. A broken constraint costs the square of its excess.
    """

    def __init__(self, relaxation: Relaxation, width: float, start: Floats) -> None:
        problem = relaxation.problem
        penalty = problem.penalty_function
        assert isinstance(penalty, NewtonPenalty)
        coordinates = relaxation.choices.coordinates
        W = coordinates.W
        self.rows = relaxation.rows.mapped(W)
        self.loss = relaxation.loss
        self.penalty = penalty
        self.C = W.T @ relaxation.G @ W + penalty.mapped_linear_part(W)
        self.curvature = penalty.curvature * coordinates.stretch**2
        self.feasible = problem.feasible.mapped(W)
        terms = problem.terms
        self.zone = (
            2 * width * np.maximum(terms.yardstick(self.rows.margin), LEAST_MARGIN * terms.margin_unit)
        )
        self.unit = problem.scale
        self.stiffness = self.feasible.b
        self.least = -np.inf
        """A value below this is an artefact of the terms that the relaxation lacks."""
        if len(self.feasible.b) or not penalty.curvature:
            value = relaxation.at(start @ W.T).value
            sizes = np.abs(self.feasible.b) + np.sum(np.abs(self.feasible.A * (start.T @ start)), axis=(1, 2))
            self.stiffness = value / (width * np.where(sizes > 0, sizes, 1)) ** 2 * STIFFNESS
            if isinstance(relaxation, band.Band) and not penalty.curvature:
                self.least = self(start.ravel())[0] - LARGEST_FALL * value / self.unit

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        rows = self.rows
        K = flat.reshape(self.C.shape)
        N = K.T @ K
        losses, alpha = self.loss.softened(rows.residuals(N), self.zone)
        value = rows.weight @ losses + np.vdot(self.C + self.curvature / 2 * N, N)
        slope = rows.combination(rows.weight * alpha) + self.C + self.curvature * N
        if len(self.stiffness):
            excess = self.feasible.excess(N).clip(0)
            value += self.stiffness @ excess**2 / 2
            slope += self.feasible.combination(self.stiffness * excess)
        gradient = K @ self.feasible.visible(slope)
        if barrier := self.penalty.barrier:
            value -= 2 * barrier * np.linalg.slogdet(K).logabsdet
            gradient -= barrier * np.linalg.inv(K).T
        if value / self.unit < self.least:  # A floor, so that a line search does not run away.
            return self.least, np.zeros_like(flat)
        return float(value) / self.unit, 2 / self.unit * gradient.ravel()
