"""Choosing the distance up to which a pair is called similar, by metric-learn's strategies."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError

RATES = ("max_tpr", "max_tnr")

NONE_SIMILAR = -1.0
"""A threshold below every distance."""


@dataclass(frozen=True)
class Calibration:
    """The keywords of `MHTLPairs.calibrate_threshold`."""

    strategy: str = "accuracy"
    min_rate: float | None = None
    beta: float = 1.0

    def __post_init__(self) -> None:
        if arguments.choice("strategy", self.strategy, ("accuracy", "f_beta", *RATES)) == "f_beta":
            is_number = isinstance(self.beta, numbers.Real) and not isinstance(self.beta, bool)
            if not (is_number and abs(self.beta) < math.inf):  # Only its square counts, so either sign does.
                raise InputError(f"beta must be a finite number, not {self.beta!r}.")
        if self.strategy in RATES and arguments.number("min_rate", self.min_rate, positive=False) > 1:
            raise InputError(f"min_rate must be from 0 to 1, not {self.min_rate}.")

    def check(self, similar: NDArray[np.bool_]) -> None:
        """Refuse pairs on which the strategy has no meaning."""
        if self.strategy != "accuracy" and (similar.all() or not similar.any()):
            raise InputError(f"The strategy {self.strategy!r} needs both kinds of pair. Give y = 1 and -1.")

    def threshold(
        self, distances: Floats, similar: NDArray[np.bool_], weights: Floats | None = None
    ) -> float:
        """The best one. It lies midway between two distances, where rounding cannot move a pair across."""
        self.check(similar)
        levels = np.unique(distances)
        cuts = np.concatenate([[NONE_SIMILAR], (levels[:-1] + levels[1:]) / 2, levels[-1:]])
        cuts[1:-1] = np.minimum(cuts[1:-1], np.nextafter(levels[1:], 0))
        weights = np.ones(len(distances)) if weights is None else weights
        hits = _weight_up_to(cuts, distances[similar], weights[similar])
        alarms = _weight_up_to(cuts, distances[~similar], weights[~similar])
        positives, negatives = hits[-1], alarms[-1]
        if self.strategy == "accuracy":
            merit = hits - alarms
        elif self.strategy == "f_beta":
            merit = hits / np.where(hits > 0, self.beta**2 * positives + hits + alarms, 1)
        elif self.strategy == "max_tpr":
            merit = np.where((negatives - alarms) / negatives >= self.min_rate, hits, -np.inf)
        else:
            merit = np.where(hits / positives >= self.min_rate, -alarms, -np.inf)
        best = np.flatnonzero(merit == merit.max())
        # Of equally good cuts, the last has the most hits, and the first has the fewest false alarms.
        return float(cuts[best[-1] if self.strategy == "max_tnr" else best[0]])


def _weight_up_to(cuts: Floats, distances: Floats, weights: Floats) -> Floats:
    """For each cut, the weight of the pairs that are at most so far apart."""
    order = np.argsort(distances)
    totals = np.concatenate([[0.0], weights[order].cumsum()])
    return totals[distances[order].searchsorted(cuts, "right")]
