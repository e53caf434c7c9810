"""The part of the held terms that a method is given."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mhtl_cvx.arguments import Floats, Mask
from mhtl_cvx.solver.screening.point import Point
from mhtl_cvx.solver.screening.relaxation import Relaxation


@dataclass(frozen=True, eq=False)
class WorkingSet(Relaxation):
    held: Relaxation
    """The terms that are in memory. It is never a working set itself."""
    is_open: Mask
    """For each of its rows."""
    assumed: Floats
    """The slope of each of its rows that is not open."""

    def lift(self, point: Point) -> Point:
        alpha = self.assumed.copy()
        alpha[self.is_open] = point.alpha
        lifted = replace(point, relaxation=self.held, alpha=alpha)
        if point.stated_gap is None:
            return lifted
        missed = self.held.loss.shortfall(lifted.residuals, self.assumed) * ~self.is_open
        return replace(lifted, stated_gap=point.stated_gap + float(self.held.rows.weight @ missed))

    def misjudged(self, L: Floats) -> Mask | bool:
        return ~self.is_open & self.held.turned(L, self.assumed)

    def widened(self, more: Mask) -> Relaxation:
        """With these of the held terms open too."""
        return narrowed(self.held, self.is_open | more, self.assumed)


def narrowed(relaxation: Relaxation, keep: Mask, slopes: Floats) -> Relaxation:
    """Keep some rows open. The others become their tangents with these slopes."""
    if keep.all():
        return relaxation
    held = relaxation
    is_open = keep
    assumed = slopes
    if isinstance(relaxation, WorkingSet):
        held = relaxation.held
        is_open = relaxation.is_open.copy()
        is_open[relaxation.is_open] = keep
        assumed = relaxation.assumed.copy()
        assumed[relaxation.is_open] = slopes
    G, offset = relaxation.tangents(slopes * ~keep)
    members = keep[relaxation.row_of]
    return WorkingSet(
        choices=relaxation.choices,
        terms=relaxation.terms,
        rows=relaxation.rows.take(keep),
        G=relaxation.G + G,
        offset=relaxation.offset + offset,
        keys=relaxation.keys[members],
        row_of=(np.cumsum(keep) - 1)[relaxation.row_of[members]],
        held=held,
        is_open=is_open,
        assumed=assumed,
    )


def narrowed_point(point: Point, keep: Mask, slopes: Floats) -> Point:
    """The same point, on its relaxation `narrowed`."""
    if keep.all():
        return point
    return Point(narrowed(point.relaxation, keep, slopes), point.L, point.R, point.alpha[keep], point.nu)
