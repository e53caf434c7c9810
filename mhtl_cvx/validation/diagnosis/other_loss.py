"""Finding another loss, or another smoothing h, for which a candidate is the optimum."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize_scalar

from mhtl_cvx.problem.losses import RESIDUAL_LOSSES, SMOOTHED, Contrastive, named_loss
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.validation.diagnosis.clearance import subgradient, to_line
from mhtl_cvx.validation.diagnosis.lam_factor import CLOSE_WHEN_FITTED, EXACT
from mhtl_cvx.validation.diagnosis.neighbours import miss_with, optimum_with
from mhtl_cvx.validation.diagnosis.suspect import CLOSE, Suspect
from mhtl_cvx.validation.feasibility import project

NamedLoss = tuple[str, float | None]
"""A loss and its smoothing, which is None for a loss that has none."""


LOG_SHARES = np.log(np.geomspace(1e-4, 1, 9))
"""The search for h starts from these shares of the larger margin. With a far larger h, the optimum is one
short gradient step from the source, where a correct solver may pause."""

MOST_TERMS = 1_000_000
"""The search makes about 25 passes over the terms, so with more than this only the usual h are tried."""

DIP = 0.05
"""A fitted h counts only if it misses by this share of what any simpler account misses by."""


class LossSearch:
    """The other losses whose optimum may be one candidate."""

    def __init__(self, suspect: Suspect) -> None:
        self.suspect = suspect
        self.misses: dict[NamedLoss, float] = {}

    def usual(self) -> tuple[NamedLoss, ...]:
        """Those that fit with the problem's h, or with 1."""
        problem = self.suspect.problem
        names = [*RESIDUAL_LOSSES, *([Contrastive.name] if isinstance(problem.terms, PairTerms) else [])]
        own = _named(problem.loss_name, problem.smoothing)
        for loss in (_named(name, h) for name in names for h in (problem.smoothing, 1.0)):
            if loss != own and loss not in self.misses:
                self.misses[loss] = miss_with(self.suspect, loss=loss[0], smoothing=loss[1] or 1.0)
        close = min(CLOSE, max(2 * min(self.misses.values()), EXACT))
        return tuple(loss for loss, miss in self.misses.items() if miss <= close)

    def best(self) -> tuple[NamedLoss, ...]:
        """One with a fitted h if that fits far better, and otherwise the usual ones."""
        problem = self.suspect.problem
        usual = self.usual()
        least = min(self.misses.values())
        # The fit takes projected gradient steps of length 1/(2λ).
        can_fit = problem.lam > 0 and problem.feasible.is_whole_cone and len(problem.terms) <= MOST_TERMS
        if least > EXACT and can_fit:
            for name in SMOOTHED:
                h = _fitted_smoothing(self.suspect, name)
                if h is not None and _is_telling(self.suspect, name, h, min(CLOSE, DIP * least)):
                    return ((name, h),)
        return usual


def describe_losses(losses: Iterable[NamedLoss]) -> str:
    """What a matrix is that is optimal for each of these."""
    names = (name if h is None else f"{name} with smoothing {h:.3g}" for name, h in losses)
    return f"the optimum for the loss {' or '.join(names)}"


def _named(name: str, h: float) -> NamedLoss:
    return name, h if name in SMOOTHED else None


def _is_telling(suspect: Suspect, name: str, h: float, close: float) -> bool:
    """Whether M is the optimum at a fitted h, at a place where the path of those optima bends.

    With one kind of pair on its margin the path is straight, and a correct dual method walks along it.
    """
    miss = suspect.miss(optimum_with(suspect, loss=name, smoothing=h))
    if miss > close:
        return False
    nearer = optimum_with(suspect, loss=name, smoothing=h / 2)
    if nearer is None:
        return False
    optimum = suspect.reference.M
    bend = min(to_line(suspect.M, optimum, way * (nearer - optimum), longest=np.inf) for way in (1, -1))
    return bend / suspect.yardstick > max(CLOSE_WHEN_FITTED, miss / DIP)


def _fitted_smoothing(suspect: Suspect, name: str) -> float | None:
    """The h at which a projected gradient step moves M least, if that stands out. No solve is needed."""
    problem = suspect.problem
    M = project(suspect.M)
    if not math.isfinite(problem.penalty_function.value(M)):
        return None

    def residual(log_h: float) -> float:
        if suspect.budget.is_spent():
            return math.inf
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
