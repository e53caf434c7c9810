"""Is a matrix of doubles symmetric and positive semidefinite, up to rounding? Exact arithmetic decides."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mhtl_cvx.arguments import number
from mhtl_cvx.certificate import psd
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import round_down, round_up, sqrt_down, sqrt_up
from mhtl_cvx.certificate.symmetric import squared_distance, squared_norm, upper
from mhtl_cvx.errors import InputError
from mhtl_cvx.factors import psd_factor

DOUBLE_ALLOWANCE = 1e-9
"""The asymmetry and the negative eigenvalues that rounding to doubles may excuse, as a share of ‖M‖_F."""

SINGLE_ALLOWANCE = 1e-5
"""The same share, for a matrix of float32 numbers."""


@dataclass(frozen=True)
class Feasibility:
    """`asymmetry` bounds ‖M − Mᵀ‖_F from above, and `least_eigenvalue` encloses that of (M + Mᵀ)/2.

    Each may miss by `allowance`, which is `relative_allowance` times ‖M‖_F. `relative_violation` is a share
    of ‖M‖_F that would be enough. Without `psd_decided`, `psd` is False only for want of a proof.
    """

    symmetric: bool
    psd: bool
    asymmetry: float
    least_eigenvalue: Span
    allowance: float
    relative_allowance: float = DOUBLE_ALLOWANCE
    relative_violation: float = 0.0
    psd_decided: bool = True

    @property
    def feasible(self) -> bool:
        return self.symmetric and self.psd

    @property
    def decided(self) -> bool:
        return self.psd_decided or not self.symmetric


def as_allowance(feasibility: object) -> float | None:
    """The argument `feasibility`, checked."""
    share = None if feasibility is None else number("feasibility", feasibility, positive=False)
    if share is not None and share >= 1:
        raise InputError(
            f"feasibility is {share:g}, which would excuse any eigenvalue. It is a share of ‖M‖_F: "
            f"give a small one, such as {SINGLE_ALLOWANCE:g}."
        )
    return share


def is_single(M: np.ndarray) -> bool:
    """Whether every entry is a float32 number, as it still is after a conversion to doubles."""
    with np.errstate(over="ignore", under="ignore"):
        return np.array_equal(M.astype(np.float32), M)


def check_feasibility(M: np.ndarray, share: float | None = None) -> Feasibility:
    """Compare the asymmetry and the least eigenvalue of the d × d matrix `M` with `share` times ‖M‖_F."""
    if share is None:
        share = SINGLE_ALLOWANCE if is_single(M) else DOUBLE_ALLOWANCE
    above = Dyadic.of(upper(M))
    below = Dyadic.of(upper(M.T))
    symmetric_part = (above + below).scaled(-1)
    asymmetry_squared = squared_distance(above, below)
    norm_squared = squared_norm(symmetric_part) + asymmetry_squared / 4

    allowance_squared = Fraction(str(share)) ** 2 * norm_squared
    allowance = sqrt_down(allowance_squared)
    verdict = psd.decide(symmetric_part, allowance)
    least = verdict.least_eigenvalue
    violation_squared = max(asymmetry_squared, min(least.low, Fraction(0)) ** 2)
    return Feasibility(
        symmetric=asymmetry_squared <= allowance_squared,
        psd=verdict.psd,
        asymmetry=round_up(sqrt_up(asymmetry_squared)),
        least_eigenvalue=least.floats(),
        allowance=round_down(allowance),
        relative_allowance=share,
        relative_violation=round_up(sqrt_up(violation_squared / norm_squared)) if norm_squared else 0.0,
        psd_decided=verdict.decided,
    )


def project(M: np.ndarray) -> np.ndarray:
    """The symmetric PSD matrix nearest to `M`, in floating point."""
    factor = psd_factor(M / _scale(M))
    return factor.T @ factor * _scale(M)


def _scale(M: np.ndarray) -> float:
    """A power of two to divide by, which keeps the eigenvalues from overflowing."""
    return float(np.ldexp(0.5, np.frexp(np.abs(M).max())[1]))
