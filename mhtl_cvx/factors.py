"""Factors F of PSD matrices, with FᵀF near the matrix, in floating point. They prove nothing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import symmetric_part

DOUBLE_ROUNDING = 1e-13
"""A negative eigenvalue below this share of the largest comes from rounding a PSD matrix to doubles."""


def psd_factor(A: Floats) -> Floats:
    """F with FᵀF = Π₊(A), one row for each positive eigenvalue, the largest first."""
    values, vectors = np.linalg.eigh(symmetric_part(A))
    keep = values > 0
    return (vectors[:, keep] * np.sqrt(values[keep])).T[::-1]


class Spectrum(NamedTuple):
    """A = U V diag(values) Vᵀ U, with U = diag(units) and V = `vectors`. The values rise."""

    units: Floats
    values: Floats
    vectors: Floats

    def is_psd(self, slack: float) -> bool:
        """Whether no eigenvalue is below minus `slack` times the largest."""
        return bool(self.values[0] >= -slack * self.values[-1])


def graded_spectrum(A: Floats, slack: float) -> Spectrum:
    """That of the symmetric A with its diagonal scaled to 1, so that small entries stay accurate.

    The scaling would change Π₊(A), so it is left out unless the scaled matrix is PSD to within `slack`.
    """
    diagonal = np.diag(A)
    units = np.sqrt(np.where(diagonal > 0, diagonal, np.abs(A).max() or 1.0))
    with np.errstate(over="ignore"):
        scaled = A / units / units[:, None]
    if np.isfinite(scaled).all():
        spectrum = Spectrum(units, *np.linalg.eigh(scaled))
        if spectrum.is_psd(slack):
            return spectrum
    return Spectrum(np.ones(len(A)), *np.linalg.eigh(A))


def graded_factor(A: Floats, slack: float = DOUBLE_ROUNDING) -> Floats:
    """Like `psd_factor`, for a symmetric A, from its `graded_spectrum`. A column of zeros stays one."""
    units, values, vectors = graded_spectrum(A, slack)
    keep = values > 0
    return (vectors[:, keep] * np.sqrt(values[keep])).T[::-1] * (units * A.any(axis=0))
