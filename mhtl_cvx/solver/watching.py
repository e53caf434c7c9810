"""Opening terms during a run of the interior-point method, just before its steps would turn them.

A term that joins while it is far from its margin hardly disturbs the iterate, so the run need not restart.
"""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver.path import Path
from mhtl_cvx.solver.screening.point import SETTLED
from mhtl_cvx.solver.screening.working_set import WorkingSet

TOLERATED = 3
"""A step is taken back if it turns terms, and opening them would multiply the gap by more than this."""

AHEAD = 2
"""A term is opened if so many steps like the last would turn it."""

MOST_GROWTH = 2
"""A step opens at most so many terms for each that is open already."""


def watched(path: Path, following: Path) -> Path:
    """`following`, or `path` if that step went too far, with the terms open that it was about to turn."""
    relaxation = path.relaxation
    if not isinstance(relaxation, WorkingSet):
        return following
    before = _leeway(relaxation, path.held_residuals)
    after = _leeway(relaxation, following.held_residuals)
    steps = np.where(after < before, before.clip(0) / (before - after), np.where(after < 0, 0, np.inf))
    steps[relaxation.is_open | ~relaxation.held.varies] = np.inf
    more = steps < AHEAD
    if not more.any():
        return following
    if more.sum() > (most := MOST_GROWTH * len(relaxation)):
        places = np.flatnonzero(more)
        more[places[np.argsort(steps[places])[most:]]] = False
    widened = following.widened(more)
    if widened.point.gap > TOLERATED * following.point.gap and np.any(steps < 1):
        return path.widened(more)
    return widened


def with_unsettled_terms(path: Path) -> Path:
    """With every held term open that the last steps may still turn."""
    relaxation = path.relaxation
    if not isinstance(relaxation, WorkingSet):
        return path
    reach = np.sqrt(SETTLED * path.iterate.mu) * relaxation.terms.margin_unit
    more = (_leeway(relaxation, path.held_residuals) < reach) & relaxation.held.varies & ~relaxation.is_open
    return path.widened(more) if more.any() else path


def _leeway(relaxation: WorkingSet, r: Floats) -> Floats:
    """How far each held term's residual may move before its slope is not the assumed one."""
    low, high = relaxation.held.loss.curved
    return np.where(relaxation.assumed > 0.5 * relaxation.alpha_unit, r - high, low - r)
