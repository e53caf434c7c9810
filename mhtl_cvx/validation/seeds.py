"""Several runs of one method, and their medians."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.validation.convergence import Trace


class Moment(NamedTuple):
    """When the median run got somewhere, or None if it never did or has no times; and how many runs did."""

    iterations: float | None
    seconds: float | None
    seeds: int


@dataclass(frozen=True)
class Seeds:
    """The traces that have one name. `error` and `distance` bound the medians of their last iterates."""

    runs: tuple[Trace, ...]

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def name(self) -> str:
        return self.runs[0].name

    @property
    def error(self) -> float:
        return _median(run.error[-1, 1] for run in self.runs)

    @property
    def distance(self) -> float:
        return _median(run.distance[-1, 1] for run in self.runs)

    @property
    def feasible(self) -> int:
        """How many runs end on a feasible iterate."""
        return sum(bool(run.feasible[-1]) for run in self.runs)

    @property
    def end(self) -> Moment:
        return self._moment([-1] * len(self))

    def first_within(self, tol: float) -> Moment:
        """A run that never passes counts as later than any that does."""
        return self._moment([run.first_within(tol) for run in self.runs])

    def _moment(self, rows: Sequence[int | None]) -> Moment:
        def middle(axes: Iterable[np.ndarray | None]) -> float | None:
            times = [axis for axis in axes if axis is not None]
            if len(times) < len(self):
                return None
            value = _median(math.inf if k is None else axis[k] for axis, k in zip(times, rows, strict=True))
            return None if math.isinf(value) else int(value) if value.is_integer() else value

        iterations, seconds = zip(*((run.iterations, run.seconds) for run in self.runs), strict=True)
        return Moment(middle(iterations), middle(seconds), sum(row is not None for row in rows))


def aligned(xs: Sequence[np.ndarray], ys: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Common abscissae, from where every run has begun, and a row for each run: its latest value by then."""
    if len(xs) == 1:
        return xs[0], ys[0][None]
    x = np.unique(np.concatenate(xs))
    x = x[x >= max(own[0] for own in xs)]
    return x, np.array([y[np.searchsorted(own, x, side="right") - 1] for own, y in zip(xs, ys, strict=True)])


def _median(values: Iterable[float]) -> float:
    """Rounded up, so that the median of upper bounds is one too."""
    ordered = sorted(map(float, values))
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return high if math.isinf(high) else round_up((Fraction(low) + Fraction(high)) / 2)
