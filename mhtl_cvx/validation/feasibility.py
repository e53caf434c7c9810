"""Is a matrix of doubles symmetric and positive semidefinite, up to rounding?

Floating point proposes eigenvectors; exact rational arithmetic decides, on upper triangles.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from mhtl_cvx.arguments import number
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.rounding import round_down, round_up, sqrt_down, sqrt_up
from mhtl_cvx.certificate.symmetric import full, inner, squared_distance, squared_norm, upper
from mhtl_cvx.errors import InputError
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.matrices import symmetric_part as symmetric

DOUBLE_ALLOWANCE, SINGLE_ALLOWANCE = 1e-9, 1e-5
"""The asymmetry and the negative eigenvalues that each precision may excuse, as a share of ‖M‖_F."""

POLYNOMIAL_COLUMNS = 100
"""Up to here the characteristic polynomial, which costs d⁵, settles what the eigenvalue's interval cannot."""

FACTOR_BITS = 58
"""A proposed factor is rounded to this many bits after the point, which keeps its exact square cheap."""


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
    above, below = Dyadic.of(upper(M)), Dyadic.of(upper(M.T))
    symmetric_part, asymmetry_squared = (above + below).scaled(-1), squared_distance(above, below)
    norm_squared = squared_norm(symmetric_part) + asymmetry_squared / 4
    allowance_squared = Fraction(str(share)) ** 2 * norm_squared
    allowance = sqrt_down(allowance_squared)
    least = _least_eigenvalue(M, symmetric_part)
    psd, decided = least.low >= -allowance, not least.low < -allowance <= least.high
    if not decided and len(M) <= POLYNOMIAL_COLUMNS:
        identity = Dyadic.of(upper(np.eye(len(M))))
        psd, decided = _is_psd(symmetric_part * allowance.denominator + identity * allowance.numerator), True
    violation_squared = max(asymmetry_squared, min(least.low, Fraction(0)) ** 2)
    return Feasibility(
        symmetric=asymmetry_squared <= allowance_squared,
        psd=psd,
        asymmetry=round_up(sqrt_up(asymmetry_squared)),
        least_eigenvalue=least.floats(),
        allowance=round_down(allowance),
        relative_allowance=share,
        relative_violation=round_up(sqrt_up(violation_squared / norm_squared)) if norm_squared else 0.0,
        psd_decided=decided,
    )


def project(M: np.ndarray) -> np.ndarray:
    """The symmetric PSD matrix nearest to `M`, in floating point."""
    factor = psd_factor(M / _scale(M))
    return factor.T @ factor * _scale(M)


def _scale(M: np.ndarray) -> float:
    """A power of two to divide by, which keeps the eigenvalues from overflowing."""
    return float(np.ldexp(0.5, np.frexp(np.abs(M).max())[1]))


def _least_eigenvalue(M: np.ndarray, symmetric_part: Dyadic) -> Interval:
    """For any μ, L and v ≠ 0:  μ − ‖S − μI − LᵀL‖_F ≤ λmin(S) ≤ vᵀSv / vᵀv."""
    scale = _scale(M)
    values, vectors = np.linalg.eigh(symmetric(M / scale))
    S = symmetric_part.scaled(1 - int(np.frexp(scale)[1]))
    v, factor = Dyadic.of(vectors.T[:1]), np.sqrt(values - values[0])[:, None] * vectors.T
    L = Dyadic.of(np.rint(np.ldexp(factor, FACTOR_BITS))).scaled(-FACTOR_BITS)
    shifted = S - Dyadic.of(values[0] * upper(np.eye(len(M))))
    low = Fraction(values[0]) - sqrt_up(squared_distance(shifted, L.gram))
    return Interval(low, inner(S, v.gram) / v.dot(v)) * Fraction(scale)


def _is_psd(S: Dyadic) -> bool:
    """det(tI + S) has real roots, so none is positive exactly when no coefficient is negative."""
    return all(coefficient >= 0 for coefficient in (-fmpz_mat(full(S.ints).tolist())).charpoly().coeffs())
