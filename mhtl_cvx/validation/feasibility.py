"""Is a matrix of doubles in a problem's feasible set, up to rounding? Exact arithmetic decides."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import number
from mhtl_cvx.certificate import psd
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import round_down, round_up, sqrt_down, sqrt_up
from mhtl_cvx.certificate.symmetric import inner, squared_distance, squared_norm, upper
from mhtl_cvx.errors import InputError
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem.feasible import Feasible

DOUBLE_ALLOWANCE = 1e-9
"""How far from each condition rounding to doubles may leave M, as a share of ‖M‖_F."""

SINGLE_ALLOWANCE = 1e-5
"""The same share, for a matrix of float32 numbers."""


@dataclass(frozen=True)
class Feasibility:
    """`asymmetry` bounds ‖M − Mᵀ‖_F from above, and `least_eigenvalue` encloses that of (M + Mᵀ)/2.

    Where M must be diagonal, `off_diagonal` bounds the norm of its other entries. `constraint_excess` bounds
    ⟨A, M⟩ − b for each constraint, and `broken_constraints` has the places of those that M misses.

    Each condition may be missed by `allowance`, which is `relative_allowance` times ‖M‖_F, and a constraint
    by ‖A‖_F times that. `relative_violation` is a share of ‖M‖_F that would be enough. Without `psd_decided`,
    `psd` is False only for want of a proof.
    """

    symmetric: bool
    psd: bool
    asymmetry: float
    least_eigenvalue: Span
    allowance: float
    relative_allowance: float = DOUBLE_ALLOWANCE
    relative_violation: float = 0.0
    psd_decided: bool = True
    off_diagonal: float = 0.0
    breaks_diagonal: bool = False
    constraint_excess: tuple[float, ...] = ()
    broken_constraints: tuple[int, ...] = ()

    @property
    def in_cone(self) -> bool:
        """Whether M is symmetric and PSD, to within the allowance."""
        return self.symmetric and self.psd

    @property
    def meets_constraints(self) -> bool:
        """The linear ones, and that of a diagonal M."""
        return not (self.breaks_diagonal or self.broken_constraints)

    @property
    def feasible(self) -> bool:
        """Whether it also meets the constraints."""
        return self.in_cone and self.meets_constraints

    @property
    def decided(self) -> bool:
        """Whether `feasible` is proven, either way."""
        return self.psd_decided or not self.symmetric or not self.meets_constraints

    @property
    def needs_no_allowance(self) -> bool:
        """Whether (M + Mᵀ)/2 is proven to be feasible as it stands, so that F(M) ≥ F*."""
        excess = max(self.constraint_excess, default=0.0)
        return self.least_eigenvalue[0] >= 0 and self.off_diagonal == 0 and excess <= 0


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


def check_feasibility(
    M: np.ndarray, share: float | None = None, feasible: Feasible | None = None
) -> Feasibility:
    """Compare how far the d × d matrix `M` is from each condition with `share` times ‖M‖_F.

    Without `feasible`, the set is the whole PSD cone.
    """
    if feasible is None:
        feasible = Feasible(False, np.zeros((0, *M.shape)), np.zeros(0))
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
    off_diagonal_squared = _off_diagonal_squared(M) if feasible.diagonal else Fraction(0)
    misses = [_miss(A, b, symmetric_part) for A, b in zip(feasible.A, feasible.b, strict=True)]
    violation_squared = max(
        asymmetry_squared,
        min(least.low, Fraction(0)) ** 2,
        off_diagonal_squared,
        *(miss.distance_squared for miss in misses),
    )
    return Feasibility(
        symmetric=asymmetry_squared <= allowance_squared,
        psd=verdict.psd,
        asymmetry=round_up(sqrt_up(asymmetry_squared)),
        least_eigenvalue=least.floats(),
        allowance=round_down(allowance),
        relative_allowance=share,
        relative_violation=_share(violation_squared, norm_squared),
        psd_decided=verdict.decided,
        off_diagonal=round_up(sqrt_up(off_diagonal_squared)),
        breaks_diagonal=off_diagonal_squared > allowance_squared,
        constraint_excess=tuple(round_up(miss.excess) for miss in misses),
        broken_constraints=tuple(
            place for place, miss in enumerate(misses) if miss.distance_squared > allowance_squared
        ),
    )


class _Miss(NamedTuple):
    excess: Fraction
    """⟨A, M⟩ − b."""
    distance_squared: Fraction
    """From M to the nearest matrix that meets the constraint."""


def _miss(A: np.ndarray, b: float, M: Dyadic) -> _Miss:
    triangle = Dyadic.of(upper(A))
    excess = inner(triangle, M) - Fraction(b)
    # A problem that has a solution has no constraint with A = 0 and b < 0.
    return _Miss(excess, excess**2 / squared_norm(triangle) if excess > 0 else Fraction(0))


def _off_diagonal_squared(M: np.ndarray) -> Fraction:
    entries = Dyadic.of(M - np.diag(M.diagonal()))
    return entries.dot(entries)


def _share(violation_squared: Fraction, norm_squared: Fraction) -> float:
    if norm_squared == 0:
        return math.inf if violation_squared else 0.0
    return round_up(sqrt_up(violation_squared / norm_squared))


def project(M: np.ndarray) -> np.ndarray:
    """The symmetric PSD matrix nearest to `M`, in floating point."""
    factor = psd_factor(M / _scale(M))
    return factor.T @ factor * _scale(M)


def _scale(M: np.ndarray) -> float:
    """A power of two to divide by, which keeps the eigenvalues from overflowing."""
    return float(np.ldexp(0.5, np.frexp(np.abs(M).max())[1]))
