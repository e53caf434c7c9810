"""Is a matrix of doubles symmetric and positive semidefinite, up to rounding?

Floating point proposes eigenvectors; exact rational arithmetic decides.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from mhtl_cvx.arguments import number
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.rounding import round_down, round_up, sqrt_down, sqrt_up
from mhtl_cvx.errors import InputError
from mhtl_cvx.solver.linalg import psd_factor, symmetric

DOUBLE_ALLOWANCE, SINGLE_ALLOWANCE = 1e-9, 1e-5
"""The asymmetry and the negative eigenvalues that each precision may excuse, as a share of ‖M‖_F."""


@dataclass(frozen=True)
class Feasibility:
    """`asymmetry` bounds ‖M − Mᵀ‖_F from above, and `least_eigenvalue` encloses that of (M + Mᵀ)/2.

    Each may miss by `allowance`, which is `relative_allowance` times ‖M‖_F. `relative_violation` is a share
    of ‖M‖_F that would be enough.
    """

    symmetric: bool
    psd: bool
    asymmetry: float
    least_eigenvalue: Span
    allowance: float
    relative_allowance: float = DOUBLE_ALLOWANCE
    relative_violation: float = 0.0

    @property
    def feasible(self) -> bool:
        return self.symmetric and self.psd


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
    exact = _exact(M)
    norm_squared = _squared_norm(exact)
    allowance_squared = Fraction(str(share)) ** 2 * norm_squared
    asymmetry_squared = _squared_norm(exact - exact.transpose())
    allowance = sqrt_down(allowance_squared)
    symmetric_part = (exact + exact.transpose()) / 2
    least = _least_eigenvalue(M, symmetric_part)
    if least.low < -allowance <= least.high:
        psd = _is_psd(symmetric_part + _exact(np.eye(len(M))) * _rational(allowance))
    else:
        psd = least.low >= -allowance
    violation_squared = max(asymmetry_squared, min(least.low, Fraction(0)) ** 2)
    return Feasibility(
        symmetric=asymmetry_squared <= allowance_squared,
        psd=psd,
        asymmetry=round_up(sqrt_up(asymmetry_squared)),
        least_eigenvalue=least.floats(),
        allowance=round_down(allowance),
        relative_allowance=share,
        relative_violation=round_up(sqrt_up(violation_squared / norm_squared)) if norm_squared else 0.0,
    )


def project(M: np.ndarray) -> np.ndarray:
    """The symmetric PSD matrix nearest to `M`, in floating point."""
    factor = psd_factor(M / _scale(M))
    return factor.T @ factor * _scale(M)


def _scale(M: np.ndarray) -> float:
    """A power of two to divide by, which keeps the eigenvalues from overflowing."""
    return float(np.ldexp(0.5, np.frexp(np.abs(M).max())[1]))


def _least_eigenvalue(M: np.ndarray, symmetric_part: fmpq_mat) -> Interval:
    """For any μ, L and v ≠ 0:  μ − ‖S − μI − LᵀL‖_F ≤ λmin(S) ≤ vᵀSv / vᵀv."""
    scale = _scale(M)
    values, vectors = np.linalg.eigh(symmetric(M / scale))
    S = symmetric_part / _rational(scale)
    v = _exact(vectors[:, :1])
    L = _exact(np.sqrt(values - values[0])[:, None] * vectors.T)
    residual = S - _exact(values[0] * np.eye(len(M))) - L.transpose() * L
    low = Fraction(values[0]) - sqrt_up(_squared_norm(residual))
    high = _fraction((v.transpose() * S * v)[0, 0]) / _squared_norm(v)
    return Interval(low, high) * Fraction(scale)


def _is_psd(S: fmpq_mat) -> bool:
    """det(tI + S) has real roots, so none is positive exactly when no coefficient is negative."""
    return all(coefficient >= 0 for coefficient in (-S).charpoly().coeffs())


def _exact(A: np.ndarray) -> fmpq_mat:
    return fmpq_mat([[_rational(entry) for entry in row] for row in A.tolist()])


def _squared_norm(A: fmpq_mat) -> Fraction:
    return _fraction(sum((entry * entry for entry in A.entries()), fmpq(0)))


def _rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def _fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))
