"""ℓ(r) for single pairs, in rationals and in doubles, each with a proven bound on its error."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.problem.losses import LOGISTIC_REACH, Logistic, Loss

BITS = 128
"""The logistic loss is irrational. `value` gives it to within h times 2 to minus this."""

EXP = [1 / math.factorial(power) for power in range(17, -1, -1)]
ARTANH = [1 / power for power in range(27, 0, -2)]
"""Taylor coefficients, the highest first: of e^x, and of artanh(s)/s in powers of s²."""


def value(loss: Loss, r: Dyadic) -> list[Fraction]:
    """ℓ of each exact residual, to within `value_error`."""
    if not loss.smooth:
        return [max(one, Fraction(0)) for one in r.fractions().tolist()]
    one = Dyadic.of([1.0])
    enclosures = [
        exact_twin_of_loss(loss).losses(r[at : at + 1], one, BITS + 64).total for at in range(len(r))
    ]
    if any(ends.high - ends.low > value_error(loss) for ends in enclosures):
        raise FloatingPointError("the logistic loss could not be enclosed")
    return [ends.low for ends in enclosures]


def value_error(loss: Loss) -> Fraction:
    """0 for the three losses that are rational."""
    return Fraction(loss.h) / 2**BITS if isinstance(loss, Logistic) else Fraction(0)


def growth(t: Floats) -> Floats:
    """eᵗ for 0 ≤ t ≤ 40, to within a share 2500u, where u = 2⁻⁵³. NumPy promises no accuracy for its exp.

    The series has positive terms, so it gives e^(t/64) to within a share 37u. Six squarings follow.
    """
    power: Floats = np.asarray(np.polyval(EXP, t / 64), np.float64)
    for _ in range(6):
        power *= power
    return power


def estimate(loss: Loss, r: Floats) -> Floats:
    """ℓ(r) in doubles. The error is at most 4u·ℓ′(r)·[r]₊ plus `estimate_error`.

    The logistic loss takes only + × ÷. For t = |r|/h it is [r]₊ + 2h artanh(1/(1 + 2eᵗ)), and the error of eᵗ
    moves that by at most 1250uh. The series for artanh, whose terms are positive, the rounding of t, cutting
    t off and the last sum add less than 100uh beside 2u[r]₊.
    """
    if not isinstance(loss, Logistic):
        return loss.value(r)
    s = 1 / (1 + 2 * growth(np.minimum(np.abs(r), LOGISTIC_REACH * loss.h) / loss.h))
    return np.maximum(r, 0) + loss.h * (2 * s * np.polyval(ARTANH, s * s))


def estimate_error(loss: Loss) -> float:
    """The part of that error which does not shrink with r, six times over."""
    return 2.0**-40 * loss.h if isinstance(loss, Logistic) else 0.0
