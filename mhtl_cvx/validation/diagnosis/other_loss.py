"""Finding another loss, or another smoothing h, for which a candidate is the optimum."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize_scalar

from mhtl_cvx.problem.losses import RESIDUAL_LOSSES, SMOOTHED, named_loss
from mhtl_cvx.validation.diagnosis.clearance import subgradient, to_line
from mhtl_cvx.validation.diagnosis.lam_factor import CLOSE_WHEN_FITTED, EXACT
from mhtl_cvx.validation.diagnosis.neighbours import CLOSE, Suspect, neighbour_of
from mhtl_cvx.validation.feasibility import project
from mhtl_cvx.validation.reference import is_wide

NamedLoss = tuple[str, float | None]
"""A loss and its smoothing, which is None for a loss that has none."""


LOG_SHARES = np.log(np.geomspace(1e-4, 1, 9))
"""The search for h starts from these shares of the larger margin. With a far larger h, the optimum is one
short gradient step from the source, where a correct solver may pause."""

MOST_PAIRS = 1_000_000
"""The search makes about 25 passes over the pairs, so with more than this only the usual h are tried."""

DIP = 0.05
"""A fitted h counts only if it misses by this share of what any simpler account misses by."""


def fitting_losses(suspect: Suspect) -> tuple[NamedLoss, ...]:
    """The other losses whose optimum is M: with the problem's h or 1, or else with a fitted h."""
    problem = suspect.problem
    usual = [_named(name, h) for name in RESIDUAL_LOSSES for h in (problem.smoothing, 1.0)]
    own = _named(problem.loss_name, problem.smoothing)
    misses = {loss: suspect.miss(_optimum(suspect, loss)) for loss in dict.fromkeys(usual) if loss != own}
    least = min(misses.values())
    if least > EXACT and len(problem.terms) <= MOST_PAIRS:
        for name in SMOOTHED:
            h = None if suspect.gives_up() else _fitted_smoothing(suspect, name)
            if h is not None and _is_telling(suspect, name, h, min(CLOSE, DIP * least)):
                return ((name, h),)
    return tuple(loss for loss, miss in misses.items() if miss <= min(CLOSE, max(2 * least, EXACT)))


def describe_losses(losses: Iterable[NamedLoss]) -> str:
    """What a matrix is that is optimal for each of these."""
    names = (name if h is None else f"{name} with smoothing {h:.3g}" for name, h in losses)
    return f"the optimum for the loss {' or '.join(names)}"


def _named(name: str, h: float) -> NamedLoss:
    return name, h if name in SMOOTHED else None


def _optimum(suspect: Suspect, loss: NamedLoss) -> np.ndarray | None:
    find = suspect.neighbour if is_wide(suspect.problem) else functools.partial(_kept, suspect.reference)
    name, smoothing = loss
    return find(loss=name, smoothing=smoothing or 1.0)


_kept = functools.lru_cache(maxsize=8)(neighbour_of)
"""One reference often judges many candidates."""


def _is_telling(suspect: Suspect, name: str, h: float, close: float) -> bool:
    """Whether M is the optimum at a fitted h, at a place where the path of those optima bends.

    With one kind of pair on its margin the path is straight, and a correct dual method walks along it.
    """
    miss = suspect.miss(suspect.neighbour(loss=name, smoothing=h))
    if miss > close:
        return False
    nearer = suspect.neighbour(loss=name, smoothing=h / 2)
    if nearer is None:
        return False
    optimum = suspect.reference.M
    bend = min(to_line(suspect.M, optimum, way * (nearer - optimum), longest=np.inf) for way in (1, -1))
    return bend / suspect.yardstick > max(CLOSE_WHEN_FITTED, miss / DIP)


def _fitted_smoothing(suspect: Suspect, name: str) -> float | None:
    """The h at which a projected gradient step moves M least, if that stands out. No solve is needed."""
    problem = suspect.problem
    M = project(suspect.M)

    def residual(log_h: float) -> float:
        moved = M - subgradient(problem, M, named_loss(name, math.exp(log_h))) / (2 * problem.lam)
        return float(np.sum((project(moved) - M) ** 2)) if np.isfinite(moved).all() else math.inf

    grid = LOG_SHARES + math.log(problem.terms.margin_unit)
    start = min(grid, key=residual)
    stride = grid[1] - grid[0]
    best = minimize_scalar(residual, bounds=(start - stride, start + stride), options={"xatol": 1e-7})
    aside = min(residual(best.x - math.log(2)), residual(best.x + math.log(2)))
    if not best.fun < DIP**2 * aside:
        return None
    h = math.exp(best.x)
    short = float(f"{h:.2g}")  # What someone would type, which the cases of a run can then agree on.
    return short if math.isclose(short, h, rel_tol=CLOSE / 2) else h
