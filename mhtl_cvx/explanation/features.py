"""Which features gained or lost weight against the source."""

from __future__ import annotations

import contextlib
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.data.preprocessing import Preprocessing
from mhtl_cvx.errors import InputError


class Feature(NamedTuple):
    """One column of X. Its weight is its entry on the diagonal of the metric."""

    name: str
    source: float | None
    """None if the problem has no source. The change is then the weight itself."""
    learned: float
    effect: float
    """The change of weight times the column's variance, so that columns in different units compare."""
    status: str
    """At the optimum: "gained" or "lost" where the radius proves it, and otherwise "undecided"."""


def features(solution: Solution) -> tuple[Feature, ...]:
    """One for each column, in their order."""
    before = np.diag(solution.problem.penalty_function.source)
    after = np.diag(solution.M)
    radius = solution.radius
    with np.errstate(all="ignore"):
        effects = (after - before) * solution.problem.X.var(axis=0)

    def status(old: float, new: float) -> str:
        if math.isinf(radius) or abs(Fraction(new) - Fraction(old)) <= Fraction(radius):
            return "undecided"
        return "gained" if new > old else "lost"

    rows = zip(_names(solution), before.tolist(), after.tolist(), effects.tolist(), strict=True)
    has_source = solution.problem.penalty_function.has_source
    return tuple(
        Feature(name, old if has_source else None, new, effect, status(old, new))
        for name, old, new, effect in rows
    )


def _names(solution: Solution) -> tuple[str, ...]:
    """From the notes, if they are there and suit the problem."""
    d = solution.problem.d
    word = "feature"
    with contextlib.suppress(InputError):
        recorded = Preprocessing.from_notes(solution.notes)
        if recorded.d == d:
            if recorded.components is None:
                return recorded.encoded_names
            word = "component"
    return tuple(f"{word} {k + 1}" for k in range(d))
