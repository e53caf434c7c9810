"""Looking up the α that a witness lists."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem


class ListedAlpha:
    """A term is listed for itself, or with `alike` by one that stands for it."""

    def __init__(self, problem: Problem, witness: Witness) -> None:
        self._terms = problem.terms
        self._alike = witness.alike
        serials = self._terms.serials(*witness.keys.T, alike=self._alike)
        order = np.argsort(serials)
        self._serials = np.append(serials[order], np.iinfo(np.intp).max)  # So that every search ends on one.
        self._values = np.append(witness.alpha.floats()[order], 0.0)

    def find(self, *key: Indices) -> tuple[Mask, Floats]:
        """Which of these terms are listed, and where they are, the double nearest to their α."""
        serials = self._terms.serials(*key, alike=self._alike)
        found = np.searchsorted(self._serials, serials)
        return self._serials[found] == serials, self._values[found]
