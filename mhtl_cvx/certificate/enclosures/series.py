"""The functions behind the logistic loss, from + × ÷ alone: NumPy promises no accuracy for its own."""

from __future__ import annotations

import math

import numpy as np

from mhtl_cvx.arguments import Floats

REACH = 40
"""The series are used up to this argument. Beyond it, e⁻ᵗ is below 5e-18."""

SQUARINGS = 6
"""eᵗ is found by squaring e^(t/2⁶) so many times."""

EXP_COEFFICIENTS = [1 / math.factorial(power) for power in range(17, -1, -1)]
"""The Taylor series of eˣ, the highest power first."""

ARTANH_COEFFICIENTS = [1 / power for power in range(27, 0, -2)]
"""The Taylor series of artanh(s)/s in powers of s², the highest first."""

SIGMOID_ERROR = 1e-12
"""At least the absolute error of `sigmoid`, which derives it."""

SOFTPLUS_ERROR = 2.0**-40
"""Six times the absolute error of `softplus_tail`, which derives it."""


def exp(t: Floats) -> Floats:
    """eᵗ for 0 ≤ t ≤ `REACH`, with a relative error below 2500u.

    The series has positive terms, so it gives e^(t/64) with a relative error below 37u. Each squaring doubles
    that error, and adds u.
    """
    power: Floats = np.asarray(np.polyval(EXP_COEFFICIENTS, t / 2**SQUARINGS), np.float64)
    for _ in range(SQUARINGS):
        power *= power
    return power


def sigmoid(t: Floats) -> Floats:
    """1/(1 + e⁻ᵗ), to within `SIGMOID_ERROR`.

    Cutting |t| off at `REACH` moves the result by less than 5e-18. `exp` has a relative error below 3e-13,
    and the quotient's absolute error is below half of that.
    """
    power = exp(np.minimum(np.abs(t), REACH))
    return np.where(t > 0, power, 1) / (1 + power)


def softplus_tail(t: Floats) -> Floats:
    """log(1 + e⁻ᵗ) for 0 ≤ t ≤ `REACH`, as 2 artanh(1/(1 + 2eᵗ)).

    The error of eᵗ moves that by at most 1250u. Less than 100u comes from the series for artanh, whose terms
    are positive, and from the caller's part: rounding t, cutting it off, and rounding a product and a sum.
    """
    s = 1 / (1 + 2 * exp(t))
    return 2 * s * np.polyval(ARTANH_COEFFICIENTS, s * s)
