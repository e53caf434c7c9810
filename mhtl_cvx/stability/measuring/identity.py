"""Estimating ε from one solve for each T, by an identity that needs no Tⁱʲ.

    ε = (1 − 1/n) E L_D(M*) − E L_T(M*) + l(M, z, z)/n

The same expression is 0 for any matrix that does not depend on T. So it may be subtracted for such a *pilot*.
If that is near the typical optimum, most of the noise of L_T goes with it.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from mhtl_cvx.arguments import Floats
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.measure import Enclosure
from mhtl_cvx.stability.measuring.records import RiskDraw


class Pilot(NamedTuple):
    """Any matrix that does not depend on T."""

    M: Floats
    radius: float = 0.0


def risk_draw(domain: Domain, sample: Sequence[int], optimum: Enclosure, pilot: Pilot) -> RiskDraw:
    """For the T that has these rows of the pool, and its optimum."""
    n = len(sample)
    true, empirical = measure.risks(domain, sample, optimum)
    pilot_true, pilot_empirical = measure.risks(domain, sample, pilot)
    term = (true - pilot_true) * Fraction(n - 1, n) - (empirical - pilot_empirical)
    return RiskDraw(term.floats(), true.floats())
