"""Factors F of PSD matrices, with FᵀF near the matrix, in floating point. They prove nothing."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import symmetric_part


def psd_factor(A: Floats) -> Floats:
    """F with FᵀF = Π₊(A), one row for each positive eigenvalue, the largest first."""
    values, vectors = np.linalg.eigh(symmetric_part(A))
    keep = values > 0
    return (vectors[:, keep] * np.sqrt(values[keep])).T[::-1]


def graded_factor(A: Floats) -> Floats:
    """The same, but if A is PSD up to rounding, small entries keep their relative accuracy too."""
    scale = np.sqrt(np.diag(A).clip(0))
    safe = np.where(scale > 0, scale, 1.0)
    with np.errstate(over="ignore"):
        equilibrated = A / safe / safe[:, None]
    if A[scale == 0].any() or np.abs(equilibrated).max() > 2 or np.linalg.eigvalsh(equilibrated)[0] < -1e-13:
        return psd_factor(A)
    return psd_factor(equilibrated) * scale
