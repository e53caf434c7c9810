"""Looking up the α that a witness lists."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.bounds import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.blocks import Mask


class ListedAlpha:
    """A pair is listed for itself, in either order of its rows, or with `alike` by one that stands for it."""

    def __init__(self, problem: Problem, witness: Witness) -> None:
        self._names = problem.all_pairs.kinds if witness.alike else np.arange(problem.n)
        codes = self._codes(*witness.pairs.T)
        order = np.argsort(codes)
        self._listed = np.append(codes[order], np.iinfo(np.intp).max)  # So that every search ends on one.
        self._values = np.append(witness.alpha.floats()[order], 0.0)

    def find(self, *key: Indices) -> tuple[Mask, Floats]:
        """Which of these pairs are listed, and where they are, the double nearest to their α."""
        codes = self._codes(*key)
        found = np.searchsorted(self._listed, codes)
        return self._listed[found] == codes, self._values[found]

    def _codes(self, *key: Indices) -> Indices:
        """One number for each pair, which is the same for those that one listed α stands for."""
        if len(key) == 1:
            return key[0]
        one, other = self._names[key[0]], self._names[key[1]]
        return np.minimum(one, other) * len(self._names) + np.maximum(one, other)
